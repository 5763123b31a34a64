#include "backends/cpu/codegen/kernel_body.h"

#include <algorithm>

#include "backends/llvm/conversions.h"
#include "backends/plan/kernel_form.h"

namespace hlocheck {
namespace {

using enum Opcode;

// Other ops on complex numbers are calls, or are seldom met.
bool TakesComplexVectors(Opcode opcode) {
  constexpr Opcode kOps[] = {
      kAbs,       kAdd,     kBroadcast, kComplex,      kConcatenate,
      kConstant,  kConvert, kDivide,    kDynamicSlice, kDynamicUpdateSlice,
      kGather,    kImag,    kMultiply,  kNegate,       kPad,
      kParameter, kReal,    kReduce,    kReshape,      kReverse,
      kSelect,    kSlice,   kSubtract,  kTranspose,    kTuple};
  return std::ranges::count(kOps, opcode) > 0;
}

// The bytes that a lane needs. Narrow floats are computed in f32, and the types
// that x86 has no vectors for need more than a register.
int LaneBytesOf(const Computation& computation) {
  constexpr int kTooMany = 1024;
  int bytes = 4;
  for (const Instruction& op : computation.instructions()) {
    std::vector<Shape> leaves = op.shape.Leaves();
    if (op.opcode == kCompare || op.opcode == kBitcast)
      leaves.push_back(computation.operand(op, 0).shape);
    for (const Shape& leaf : leaves) {
      const ElementType type = ComponentType(leaf.type());
      const bool has_vectors =
          (!IsComplex(leaf.type()) || TakesComplexVectors(op.opcode)) &&
          (BitWidth(type) >= 8 || type == ElementType::kPred) &&
          (op.opcode != kMulhi || BitWidth(type) < 64);
      bytes = std::max(bytes, has_vectors ? ByteSize(type) : kTooMany);
    }
    for (const ComputationPtr& callee : op.called)
      bytes = std::max(bytes, LaneBytesOf(*callee));
  }
  return bytes;
}

}  // namespace

KernelBody::KernelBody(Emitter& emitter, const KernelSpec& kernel,
                       std::span<Value* const> arrays, int vector_bytes,
                       bool operands_are_invariant)
    : GeneratedBody(emitter, *kernel.body),
      spec(kernel),
      vector_bytes(vector_bytes),
      native_lanes(std::max(vector_bytes / LaneBytesOf(body), 1)) {
  auto next = arrays.begin();
  std::vector<Generators> arguments;
  for (const Shape& shape : body.ParameterShapes()) {
    const bool is_kept =
        std::ranges::count(spec.overwritten, std::ssize(operands)) == 0;
    operands.push_back({shape, *next++, operands_are_invariant && is_kept});
    arguments.push_back({FromMemory(e, operands.back())});
  }
  for (InstructionId id : RootsOf(body)) {
    for (const Shape& shape : body.at(id).shape.Leaves())
      results.push_back({shape, *next++});
  }
  while (next != arrays.end())
    scratch.push_back({results[scratch.size()].shape, *next++});
  values = GenerateAll(e, body, arguments);
}

void KernelBody::Write(size_t result, const Index& index, Element x) const {
  const Shape& shape = results[result].shape;
  e.Store(results[result], Linearize(index, shape.dims()),
          EmitConvert(e, x.value, x.type, shape.type()));
}

int KernelBody::LanesFor(int64_t length, int registers) const {
  if (native_lanes == 1) return 1;
  return ChooseWidth(length, native_lanes, native_lanes * registers, false)
      .lanes;
}

Width KernelBody::WidthFor(const Dims& dims, int registers) const {
  // A mask would keep the small arrays of a loop out of registers.
  constexpr int64_t kMinMaskedElements = 32;
  if (native_lanes == 1 || dims.empty()) return 1;
  const bool has_masks = vector_bytes >= 32;
  return ChooseWidth(dims.back(), native_lanes, native_lanes * registers,
                     has_masks && Product(dims) >= kMinMaskedElements);
}

void EmitKernelBody(const KernelBody& k) {
  switch (k.root.opcode) {
    case kConcatenate:
      return k.root.shape.dims().back() <= kMaxInterleaved &&
                     k.root.Get(attr::kDimensions)[0] + 1 == k.root.shape.rank()
                 ? EmitDomainLoops(k)
                 : EmitConcatenate(k);
    case kConvolution:
      return EmitConvolution(k);
    case kDynamicUpdateSlice:
      return EmitDynamicUpdateSlice(k);
    case kReduceWindow:
      return EmitReduceWindow(k);
    case kScatter:
      return EmitScatter(k);
    case kSelectAndScatter:
      return EmitSelectAndScatter(k);
    case kSort:
      return EmitSort(k);
    default:
      if (k.root.opcode != kTranspose || !EmitTiledTranspose(k))
        EmitDomainLoops(k);
  }
}

void CombineInto(const KernelBody& k, const Index& target,
                 const std::vector<Element>& updates) {
  std::vector<Element> arguments;
  for (const ArrayInMemory& result : k.results)
    arguments.push_back(FromMemory(k.e, result).ElementAt(target));
  arguments.insert(arguments.end(), updates.begin(), updates.end());
  const std::vector<Element> next =
      EmitScalarCall(k.e, *k.root.called.back(), arguments);
  for (size_t i = 0; i < next.size(); ++i) k.Write(i, target, next[i]);
}

}  // namespace hlocheck

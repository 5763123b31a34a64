#include "backends/cpu/codegen/kernel_body.h"

#include <algorithm>

#include "backends/llvm/conversions.h"
#include "backends/plan/kernel_form.h"

namespace hlocheck {
namespace {

using enum Opcode;

// The bytes that a lane needs. Narrow floats are computed in f32, and the types
// that x86 has no vectors for need more than a register.
int LaneBytesOf(const Computation& computation) {
  constexpr int kTooMany = 1024;
  int bytes = 4;
  for (const Instruction& op : computation.instructions()) {
    for (const Shape& leaf : op.shape.Leaves()) {
      const ElementType type = leaf.type();
      const bool has_vectors =
          !IsComplex(type) &&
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
  return ChooseLanes(length, native_lanes, native_lanes * registers);
}

void EmitKernelBody(const KernelBody& k) {
  switch (k.root.opcode) {
    case kConcatenate:
      return EmitConcatenate(k);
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

#include "backends/plan/kernel_form.h"

#include <algorithm>
#include <cmath>

namespace hlocheck {
namespace {

using enum Opcode;

// Custom-calls that give their operands as they are.
constexpr std::string_view kMarkers[] = {"LayoutConstraint",
                                         "MoveToDevice",
                                         "MoveToHost",
                                         "Sharding",
                                         "annotate_device_placement",
                                         "xla.sdy.FuncResultSharding",
                                         "xla.sdy.PropagationBarrier"};

bool IsReduce(const Instruction& op) { return op.opcode == kReduce; }

const Dims& DomainOfRoot(const Computation& body, const Instruction& root) {
  switch (root.opcode) {
    case kReduce:
    case kSort:
      return body.operand(root, 0).shape.dims();
    case kDynamicUpdateSlice:
    case kSelectAndScatter:
      return body.operand(root, 1).shape.dims();
    case kScatter:
      return body.at(root.operands.back()).shape.dims();
    default:
      return (root.shape.is_tuple() ? root.shape.element(0) : root.shape)
          .dims();
  }
}

// The planner deals better with these one by one.
bool IsBetterUnfused(const Computation& body, const Instruction& op) {
  if (op.opcode != kBitcast && op.opcode != kBitcastConvert)
    return op.opcode == kDynamicUpdateSlice;
  const ElementType from = body.operand(op, 0).shape.type();
  const ElementType to = op.shape.type();
  return from != to &&
         (IsComplex(from) || IsComplex(to) ||
          (op.opcode == kBitcast && BitWidth(from) != BitWidth(to)));
}

bool UpdatesOwnParameters(const Computation& body, const Instruction& root,
                          const std::vector<int>& uses) {
  const std::vector<Shape> results = root.shape.Leaves();
  for (size_t k = 0; k < results.size(); ++k) {
    const Instruction& target = body.operand(root, k);
    const ElementType type = results[k].type();
    if (target.opcode != kParameter || uses[root.operands[k]] > 1 ||
        target.shape.type() != type ||
        (root.opcode == kScatter &&
         root.called[0]->ParameterShapes()[k].type() != type)) {
      return false;
    }
  }
  return true;
}

double WorkPerElement(const Computation& computation) {
  constexpr double kWorkOfFunction = 10;
  constexpr Opcode kFunctions[] = {kAtan2, kCos,   kErf,      kExp,   kExpm1,
                                   kLog,   kLog1p, kLogistic, kPower, kSin,
                                   kTan,   kTanh,  kExp2,     kLog2};
  double work = 0;
  for (const Instruction& op : computation.instructions()) {
    if (op.opcode == kParameter || op.opcode == kConstant) continue;
    work += std::ranges::count(kFunctions, op.opcode) > 0 ? kWorkOfFunction : 1;
  }
  return std::max(work, 1.0);
}

}  // namespace

bool IsElemental(const Instruction& op) {
  switch (FamilyOf(op.opcode)) {
    case OpFamily::kSource:
    case OpFamily::kElementwise:
    case OpFamily::kMovement:
    case OpFamily::kStructure:
      return true;
    case OpFamily::kCustom:
      return std::ranges::count(kMarkers, op.Get(attr::kCustomCallTarget)) > 0;
    default:
      return (op.opcode == kMap || op.opcode == kCall ||
              op.opcode == kFusion) &&
             std::ranges::all_of(op.called[0]->instructions(), IsElemental);
  }
}

std::vector<InstructionId> RootsOf(const Computation& body) {
  return body.root().opcode == kTuple ? body.root().operands
                                      : std::vector{body.root_id()};
}

KernelRoots::KernelRoots(const Computation& body) {
  size_t result = 0;
  for (InstructionId id : RootsOf(body)) {
    const Instruction& op = body.at(id);
    (IsReduce(op) ? reduces : stores).push_back({id, &op, result});
    result += op.shape.Leaves().size();
  }
}

bool IsOneKernel(const Computation& body) {
  const std::vector<InstructionId> roots = RootsOf(body);
  if (roots.empty() ||
      !std::ranges::all_of(body.ParameterShapes(), &Shape::is_array)) {
    return false;
  }
  std::vector<int> uses(body.size());
  for (const Instruction& op : body.instructions()) {
    if (&op == &body.root() && op.opcode == kTuple) continue;
    for (InstructionId operand : op.operands) ++uses[operand];
  }
  const bool updates = UpdatedOperandCount(body.root()) > 0;
  for (InstructionId id = 0; id < body.size(); ++id) {
    const Instruction& op = body.at(id);
    const bool has_loops = IsReduce(op) || (updates && id == body.root_id());
    if (has_loops ? uses[id] > 0
                  : !IsElemental(op) || IsBetterUnfused(body, op))
      return false;
  }
  if (updates) return UpdatesOwnParameters(body, body.root(), uses);
  const Instruction* reduce = FirstReduce(body);
  return std::ranges::all_of(roots, [&](InstructionId id) {
    const Instruction& root = body.at(id);
    if (!IsReduce(root) && !root.shape.is_array()) return false;
    return DomainOfRoot(body, root) == DomainOf(body) &&
           (!IsReduce(root) ||
            root.Get(attr::kDimensions) == reduce->Get(attr::kDimensions));
  });
}

const Instruction* FirstReduce(const Computation& body) {
  for (InstructionId id : RootsOf(body)) {
    if (IsReduce(body.at(id))) return &body.at(id);
  }
  return nullptr;
}

const Dims& DomainOf(const Computation& body) {
  return DomainOfRoot(body, body.at(RootsOf(body)[0]));
}

size_t UpdatedOperandCount(const Instruction& root) {
  if (root.opcode == kScatter) return root.operands.size() / 2;
  return root.opcode == kDynamicUpdateSlice ? 1 : 0;
}

bool IsReadInStep(const Computation& body, InstructionId parameter) {
  const int64_t count = Product(DomainOf(body));
  std::vector<bool> reads(body.size());
  reads[parameter] = true;
  for (InstructionId id = parameter + 1; id < body.size(); ++id) {
    const Instruction& op = body.at(id);
    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (!reads[op.operands[i]]) continue;
      reads[id] = true;
      const bool keeps_position =
          (FamilyOf(op.opcode) == OpFamily::kElementwise ||
           op.opcode == kReshape) &&
          op.shape.element_count() == count;
      const bool is_folded = IsReduce(op) && 2 * i < op.operands.size();
      const bool is_result = op.opcode == kTuple && id == body.root_id();
      if (!keeps_position && !is_folded && !is_result) return false;
    }
  }
  return body.at(parameter).shape.element_count() == count;
}

std::optional<DenseAxes> DenseAxesOf(const Instruction& transpose) {
  const Dims& order = transpose.Get(attr::kDimensions);
  Dims axes = DimsExcept(order.size());
  std::erase_if(axes, [&](int64_t d) { return transpose.shape.dim(d) == 1; });
  if (axes.empty()) return std::nullopt;
  const int64_t read =
      std::ranges::max(axes, {}, [&](int64_t d) { return order[d]; });
  if (read == axes.back()) return std::nullopt;
  return DenseAxes{read, axes.back()};
}

Dims MajorToMinor(const Shape& shape) {
  const Dims order = shape.MinorToMajor();
  return {order.rbegin(), order.rend()};
}

double WorkOf(const Computation& body) {
  const Instruction& root = body.root();
  const Dims& domain = DomainOf(body);
  double work = WorkPerElement(body) * static_cast<double>(Product(domain));
  if (const Instruction* reduce = FirstReduce(body))
    work += static_cast<double>(reduce->shape.Leaves()[0].element_count());
  for (const WindowDim& w : root.Get(attr::kWindow)) work *= w.size;
  if (root.opcode == kConvolution) {
    work *= body.operand(root, 1).shape.dim(
        root.Get(attr::kDimLabels).kernel_input_feature);
  }
  if (root.opcode == kSort)
    work *= WorkPerElement(*root.called[0]) * 4 * std::log2(domain.back());
  return work;
}

std::optional<Opcode> ReorderableOpOf(const Computation& combiner) {
  constexpr Opcode kReorderable[] = {kAdd,      kAnd, kMaximum, kMinimum,
                                     kMultiply, kOr,  kXor};
  const Instruction& root = combiner.root();
  const ElementType type = root.shape.type();
  // The others lose nothing by running in f32.
  const bool is_narrow_product =
      root.opcode == kMultiply && IsNarrowFloat(type);
  if (std::ranges::count(kReorderable, root.opcode) == 0 || IsComplex(type) ||
      is_narrow_product ||
      !std::ranges::is_permutation(root.operands, combiner.parameters()) ||
      std::ranges::count(combiner.ParameterShapes(), type, &Shape::type) != 2) {
    return std::nullopt;
  }
  return root.opcode;
}

Literal NeutralElementOf(Opcode opcode, ElementType type) {
  if (IsFloat(type)) {
    return Literal::FromDoubles(type, {},
                                {opcode == kAdd        ? -0.0
                                 : opcode == kMultiply ? 1
                                 : opcode == kMaximum  ? -INFINITY
                                                       : INFINITY});
  }
  Literal identity(type, {});
  if (opcode == kMultiply) identity.SetBits(0, 1);
  if (opcode == kAnd)
    identity.SetBits(0, IsSigned(type) ? -1 : MaxInteger(type));
  if (opcode == kMaximum) identity.SetBits(0, MinInteger(type));
  if (opcode == kMinimum) identity.SetBits(0, MaxInteger(type));
  return identity;
}

}  // namespace hlocheck

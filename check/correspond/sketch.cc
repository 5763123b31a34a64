#include "check/correspond/sketch.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "check/judges/large/reads.h"
#include "interpreter/devices/communication.h"
#include "interpreter/elementwise.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

using enum Opcode;

// A fold of n terms scales by n to this power. So a tree of folds scales as one
// fold does, and a hundred layers stay in range.
constexpr double kGrowth = 1.0 / 32;
// Enough for a few constants that were folded in f32, and in a narrower type.
constexpr double kTolerance = 0x1p-14;
constexpr double kNarrowTolerance = 0x1p-5;
// What f64 itself loses.
constexpr double kNoDistance = 0x1p-40;

ElementType Widened(ElementType type) {
  if (IsComplex(type)) return ElementType::kC128;
  return IsInteger(type) || type == ElementType::kPred ? type
                                                       : ElementType::kF64;
}

Literal Number(ElementType type, double value) {
  return ConvertTo(Widened(type),
                   Literal::FromDoubles(ElementType::kF64, {}, {value}));
}

// From 1 to 2 for a float, and up to 16 for an integer.
Literal Arbitrary(ElementType type, Label label) {
  const double fraction = static_cast<double>(label >> 11) * 0x1p-53;
  return Number(type, 1 + fraction * (IsInteger(type) ? 15 : 1));
}

std::optional<Literal> Computed(const Node& node,
                                std::vector<Literal> operands) {
  const Instruction& op = *node.op;
  std::vector<ElementType> types;
  for (const Literal& x : operands) types.push_back(x.type());
  const std::optional<Kernel> kernel =
      Kernel::For({.opcode = op.opcode,
                   .shape = Shape(Widened(op.shape.type())),
                   .attributes = op.attributes},
                  types);
  if (!kernel || op.opcode == kReducePrecision) return std::nullopt;
  return ApplyKernel(*kernel, operands, {});
}

double ScaleOf(const Node& node, const Topology& topology) {
  const Instruction& op = *node.op;
  const int64_t terms =
      op.opcode == kAllReduce || op.opcode == kReduceScatter
          ? std::ssize(GroupOf({topology}, op).value_or(Dims{0}))
          : TermsInAResult(*node.computation, op);
  return terms == 1 ? 1 : std::pow(static_cast<double>(terms), kGrowth);
}

Literal OfOp(const Node& node, const Topology& topology) {
  const Instruction& op = *node.op;
  const ElementType type = op.shape.type();
  if (op.opcode == kPartitionId || op.opcode == kReplicaId) {
    return Number(type, static_cast<double>(op.opcode == kReplicaId
                                                ? topology.replicas - 1
                                                : topology.partitions - 1));
  }
  if (op.opcode == kIota) {
    return Number(type, static_cast<double>(
                            op.shape.dim(op.Get(attr::kIotaDimension)) - 1));
  }
  if (op.literal && op.shape.is_array() && op.literal->element_count() > 0) {
    return ConvertTo(
        Widened(type),
        TakeElements(*op.literal, {{op.literal->element_count() - 1}}, {}));
  }
  if (node.operands.empty()) return Arbitrary(type, node.label);

  std::vector<Literal> operands;
  for (const Node* operand : node.operands)
    operands.push_back(operand->seen()[0]);
  if (FamilyOf(op.opcode) == OpFamily::kElementwise) {
    if (std::optional<Literal> value = Computed(node, operands))
      return *std::move(value);
  }
  const Literal& source =
      operands[op.opcode == kConcatenate ? operands.size() - 1 : 0];
  const double scale = ScaleOf(node, topology);
  if (FamilyOf(op.opcode) == OpFamily::kContraction)
    return Number(type, scale * source.GetDouble(0) * operands[1].GetDouble(0));
  if (op.opcode == kScatter)
    return Number(type, source.GetDouble(0) + operands.back().GetDouble(0));
  return scale == 1 ? ConvertTo(Widened(type), source)
                    : Number(type, scale * source.GetDouble(0));
}

}  // namespace

Literal SketchOf(const Node& node, const Topology& topology) {
  const ElementType type = node.shape->type();
  if (node.kind == Node::Kind::kInput)
    return Arbitrary(type, Labels::Of(absl::StrCat(node.index)));
  if (node.kind == Node::Kind::kElement) {
    // An op that takes and gives lists of arrays mostly pairs them up.
    const Node& tuple = *node.operands[0];
    if (node.index >= std::ssize(tuple.operands))
      return Arbitrary(type, node.label);
    const double scale = ScaleOf(tuple, topology);
    return Number(type,
                  scale * tuple.operands[node.index]->seen()[0].GetDouble(0));
  }
  const Literal sketch = OfOp(node, topology);
  // One NaN or zero would make all that follows look alike.
  const double size = std::abs(sketch.GetComplex(0));
  const bool is_telling =
      sketch.type() != ElementType::kF64 || (size > 1e-100 && size < 1e100);
  return node.constant_depth > 0 || is_telling
             ? sketch
             : Number(type, std::numbers::phi);
}

double SketchDistance(const Node& a, const Node& b) {
  const Literal& x = a.values[0];
  const Literal& y = b.values[0];
  if (x == y) return 0;
  const ElementType type = ComponentType(a.shape->type());
  if (!IsFloat(type)) return INFINITY;
  const double distance =
      std::abs(x.GetComplex(0) - y.GetComplex(0)) / std::abs(x.GetComplex(0));
  if (distance <= kNoDistance || x.GetComplex(0) == y.GetComplex(0)) return 0;
  return distance <= (BitWidth(type) < 32 ? kNarrowTolerance : kTolerance)
             ? distance
             : INFINITY;
}

}  // namespace hlocheck

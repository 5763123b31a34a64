#include "check/judges/widening.h"

#include <unordered_map>
#include <utility>

#include "hlo/builder/builder.h"
#include "hlo/builder/ops.h"
#include "hlo/status_macros.h"
#include "interpreter/calls/custom_calls.h"
#include "interpreter/devices/tiling.h"
#include "interpreter/elementwise.h"

namespace hlocheck {
namespace {

using enum Opcode;

Shape Wide(const Shape& shape) {
  if (shape.is_tuple()) {
    std::vector<Shape> elements;
    for (const Shape& element : shape.elements())
      elements.push_back(Wide(element));
    return Shape::Tuple(std::move(elements));
  }
  if (!IsFloat(ComponentType(shape.type()))) return shape;
  Shape wide = shape.WithType(IsComplex(shape.type()) ? ElementType::kC128
                                                      : ElementType::kF64);
  if (shape.layout()) wide.set_layout(Layout{shape.MinorToMajor()});
  return wide;
}

bool NeedsItsTypes(const Computation& computation, const Instruction& op,
                   bool keeps_converts) {
  switch (op.opcode) {
    case kBitcast:
      return computation.operand(op, 0).shape.type() != op.shape.type();
    case kConvert:
      return keeps_converts;
    case kCustomCall:
      return !IsMarker(op) && !EntersManualRegion(op) &&
             !LeavesManualRegion(op);
    case kScaledDot:
    case kDotGeneral:
      return true;
    default:
      return HasTrait(op.opcode, trait::kSeesFormat) ||
             FamilyOf(op.opcode) == OpFamily::kRandom || op.opcode == kInfeed ||
             op.opcode == kOutfeed;
  }
}

Op Retyped(Builder& b, Op x, const Shape& shape) {
  if (Compatible(x.shape(), shape)) return x;
  if (shape.is_array())
    return b.Copy({.opcode = kConvert, .shape = shape}, {x});
  Ops elements = Untuple(x);
  for (size_t i = 0; i < elements.size(); ++i)
    elements[i] = Retyped(b, elements[i], shape.element(i));
  return Tuple(b, elements);
}

using Widened = std::unordered_map<const Computation*, ComputationPtr>;

absl::StatusOr<ComputationPtr> Widen(const Computation& computation,
                                     const Widened& callees,
                                     bool keeps_converts) {
  Builder b(computation.name());
  Ops values;
  for (const Instruction& own : computation.instructions()) {
    const bool stays = NeedsItsTypes(computation, own, keeps_converts);
    Ops operands;
    for (const InstructionId id : own.operands) {
      operands.push_back(stays
                             ? Retyped(b, values[id], computation.at(id).shape)
                             : values[id]);
    }
    Instruction op = own;
    op.control_predecessors.clear();
    if (!stays) {
      op.shape = Wide(op.shape);
      if (op.literal) op.literal = InDoubles(*op.literal);
      if (FamilyOf(op.opcode) == OpFamily::kContraction)
        op.attributes.Erase(AttributeId::kAlgorithm);
      for (ComputationPtr& callee : op.called)
        callee = callees.at(callee.get());
    }
    values.push_back(
        Retyped(b, b.Copy(std::move(op), operands), Wide(own.shape)));
  }
  return b.Build(values[computation.root_id()], computation.annotations());
}

}  // namespace

Literal InDoubles(const Literal& value) {
  return WithTypesOf(Wide(value.shape()), value);
}

absl::StatusOr<Module> InDoubles(const Module& module, bool keeps_converts) {
  Widened widened;
  for (const ComputationPtr& computation : module.Computations()) {
    ASSIGN_OR_RETURN(ComputationPtr wide,
                     Widen(*computation, widened, keeps_converts));
    widened[computation.get()] = std::move(wide);
  }
  Module wide = module;
  wide.entry = widened.at(module.entry.get());
  return wide;
}

}  // namespace hlocheck

#include "interpreter/envelope/element_bounds.h"

#include <algorithm>

#include "interpreter/elementwise.h"

namespace hlocheck {
namespace {

Range BoundSelect(const ElementOp& op) {
  const bool on_true = op.operands[0]->center[0].bits != 0;
  const Bounded& chosen = *op.operands[on_true ? 1 : 2];
  if (op.range(0).pinned) return chosen.range;
  return Either(op.kernel.type, chosen, *op.operands[on_true ? 2 : 1]);
}

Range BoundInOwnType(const ElementOp& op) {
  const Kernel& kernel = op.kernel;
  switch (kernel.opcode) {
    case Opcode::kSelect:
      return BoundSelect(op);
    case Opcode::kBitcastConvert:
    case Opcode::kStochasticConvert:
      return op.all_pinned() ? PinnedRange(kernel.result_type, op.center)
                             : Range::Everything(kernel.result_type);
    default:
      break;
  }
  if (IsComplex(kernel.type) || IsComplex(kernel.result_type)) {
    return BoundComplexOp(op);
  }
  if (kernel.opcode == Opcode::kConvert) return BoundConversion(op);
  if (kernel.opcode == Opcode::kCompare) return BoundComparison(op);
  return IsFloat(kernel.type) ? BoundFloatOp(op) : BoundIntegerOp(op);
}

Basis BasisOnKnownOperands(const Kernel& kernel) {
  // The ranges of these are estimates even then.
  if (IsComplex(kernel.type) || IsComplex(kernel.result_type) ||
      kernel.opcode == Opcode::kStochasticConvert) {
    return Basis::kOneOp;
  }
  return IsFloat(kernel.result_type) ? Basis::kAllowed : Basis::kChoice;
}

}  // namespace

bool ElementOp::all_pinned() const {
  return std::ranges::all_of(operands,
                             [](const Bounded* x) { return x->range.pinned; });
}

Range BoundElement(const ElementOp& op) {
  const Range range = BoundInOwnType(op);
  const ElementType type = op.kernel.result_type;
  if (!op.kernel.narrows || !IsFloat(type)) return range;
  RoundedRange narrowed(type, op.policy, op.policy.excess_precision);
  narrowed.Add(range);
  return Settle(type, op.center, narrowed.range());
}

Enclosure BoundElementwise(const Kernel& kernel, const Policy& policy,
                           std::span<const Enclosure* const> operands,
                           Literal center) {
  const int64_t count = center.element_count();
  const size_t arity = operands.size();
  Bounded elements[3];
  const Bounded* pointers[3];
  for (size_t k = 0; k < arity; ++k) {
    pointers[k] =
        &elements[std::ranges::find(operands, operands[k]) - operands.begin()];
  }
  const Basis on_known_operands = BasisOnKnownOperands(kernel);
  std::vector<Range> ranges(count);
  for (int64_t i = 0; i < count; ++i) {
    Basis basis = on_known_operands;
    for (size_t k = 0; k < arity; ++k) {
      const Enclosure& operand = *operands[k];
      Range& range = elements[k].range;
      elements[k] = operand.at(operand.element_count() == count ? i : 0);
      if (!range.pinned) basis = Basis::kGrown;
      range = Flushed(operand.type(), policy, elements[k]);
    }
    Lane value[2];
    LoadLanes(center, i, 1, value);
    ranges[i] = BoundElement({kernel, policy, {pointers, arity}, value});
    ranges[i].basis = std::max(ranges[i].basis, basis);
  }
  return {std::move(center), std::move(ranges)};
}

Enclosure BoundConverted(ElementType type, const Policy& policy,
                         const Enclosure& x) {
  if (x.type() == type) return x;
  return BoundElementwise(Kernel::Convert(x.type(), type), policy, {{&x}},
                          ConvertTo(type, x.center()));
}

}  // namespace hlocheck

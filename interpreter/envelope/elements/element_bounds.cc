#include "interpreter/envelope/elements/element_bounds.h"

#include <algorithm>

#include "interpreter/elementwise.h"
#include "interpreter/envelope/elements/plain_bounds.h"
#include "interpreter/parallel.h"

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
    case Opcode::kStochasticConvert:
      // XLA expands it to a plain convert, after it has clamped the numbers.
      if (op.policy.open_integer_results && op.range(0).may_nan)
        return Range::Everything(kernel.result_type);
      [[fallthrough]];
    case Opcode::kBitcastConvert:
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
  if (IsComplex(kernel.type) || IsComplex(kernel.result_type))
    return Basis::kOneOp;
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

Range BoundOne(const Kernel& kernel, const Policy& policy,
               std::span<const Enclosure* const> operands,
               const Literal& center, int64_t i) {
  Bounded elements[3];
  const Bounded* pointers[3];
  Basis basis = BasisOnKnownOperands(kernel);
  for (size_t k = 0; k < operands.size(); ++k) {
    const Enclosure& operand = *operands[k];
    pointers[k] =
        &elements[std::ranges::find(operands, &operand) - operands.begin()];
    elements[k] =
        operand.at(operand.element_count() == center.element_count() ? i : 0);
    if (!elements[k].range.pinned) basis = Basis::kGrown;
    elements[k].range = Flushed(operand.type(), policy, elements[k]);
  }
  Lane value[2];
  LoadLanes(center, i, 1, value);
  Range range =
      BoundElement({kernel, policy, {pointers, operands.size()}, value});
  range.basis = std::max(range.basis, basis);
  return range;
}

Enclosure BoundElementwise(const Kernel& kernel, const Policy& policy,
                           std::span<const Enclosure* const> operands,
                           Literal center, int threads) {
  constexpr int64_t kElementsPerThread = 64 * kBlock;
  const int64_t count = center.element_count();
  const std::optional<PlainBounds> plain = PlainBounds::For(kernel, policy);
  // Weights are often widened, and need no ranges for that.
  if (plain && kernel.opcode == Opcode::kConvert &&
      kernel.result_type == ElementType::kF32 && operands[0]->pinned() &&
      HasOnlyPlainValues(center))
    return Enclosure(std::move(center));

  std::vector<Range> ranges(count);
  ParallelFor(
      threads, count, kElementsPerThread, [&](int64_t begin, int64_t end) {
        for (int64_t first = begin; first < end; first += kBlock) {
          const std::span<Range> block =
              std::span(ranges).subspan(first, std::min(kBlock, end - first));
          const std::bitset<kBlock> left =
              plain ? plain->Run(operands, center, first, block)
                    : std::bitset<kBlock>().set();
          for (size_t i = 0; left.any() && i < block.size(); ++i) {
            if (left[i])
              block[i] = BoundOne(kernel, policy, operands, center, first + i);
          }
        }
      });
  return {std::move(center), std::move(ranges)};
}

Enclosure BoundConverted(ElementType type, const Policy& policy,
                         const Enclosure& x) {
  if (x.type() == type) return x;
  return BoundElementwise(Kernel::Convert(x.type(), type), policy, {{&x}},
                          ConvertTo(type, x.center()));
}

}  // namespace hlocheck

#include "interpreter/envelope/noise/noise_limits.h"

#include <algorithm>
#include <cmath>

#include "interpreter/envelope/thresholds.h"

namespace hlocheck {
namespace {

// Whether padding is multiplied or skipped decides between NaN and a number, if
// a weight is not finite.
bool MayMultiplyPadding(const Instruction& op,
                        std::span<const Enclosure> operands) {
  if (op.opcode != Opcode::kConvolution) return false;
  const Literal weights = operands[1].center();
  for (int64_t i = 0; i < weights.element_count(); ++i) {
    if (!std::isfinite(std::abs(weights.GetComplex(i)))) return true;
  }
  return false;
}

// At a branch cut, at an infinity or at a huge angle, a complex op turns
// operands that are well known into a result that is not.
bool IsComplexEdge(const OpToBound& in, const Enclosure& result) {
  constexpr double kWellKnown = 1e-3;
  const Opcode opcode = in.op.opcode;
  if (FamilyOf(opcode) != OpFamily::kElementwise || !IsComplex(result.type()) ||
      opcode == Opcode::kAdd || opcode == Opcode::kSubtract ||
      result.pinned()) {
    return false;
  }
  auto is_within = [](const Enclosure& x, int64_t i, double share) {
    const Bounded element = x.at(i % x.element_count());
    return element.range.pinned ||
           (IsComplex(x.type()) &&
            RadiusOf(x.type(), element) <=
                share * MagnitudeOf(x.type(), element) +
                    std::sqrt(FormatOf(x.type()).MinNormal()));
  };
  for (int64_t i = 0; i < result.element_count(); ++i) {
    if (!is_within(result, i, kWideShare) &&
        std::ranges::all_of(in.operands, [&](const Enclosure& x) {
          return is_within(x, i, kWellKnown);
        })) {
      return true;
    }
  }
  return false;
}

// In some orders it overflows, and in others it does not.
bool MayOverflowOnTheWay(const OpToBound& in, const Enclosure& result) {
  if (FamilyOf(in.op.opcode) != OpFamily::kReduction ||
      !in.has_known_operands()) {
    return false;
  }
  for (const Enclosure& array : result.Leaves()) {
    for (int64_t i = 0; i < array.element_count(); ++i) {
      const Range range = array.at(i).range;
      if (range.has_numbers() && !range.is_finite() && !range.is_point())
        return true;
    }
  }
  return false;
}

}  // namespace

bool DefiesNoise(const OpToBound& in, const Enclosure& result) {
  if (result.pinned()) return false;
  return in.op.opcode == Opcode::kRng || result.Has(Basis::kChoice) ||
         MayMultiplyPadding(in.op, in.operands) || IsComplexEdge(in, result) ||
         MayOverflowOnTheWay(in, result);
}

}  // namespace hlocheck

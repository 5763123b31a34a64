// Bounds for ops on integers, and for those that turn floats into integers.

#include <algorithm>
#include <cmath>

#include "interpreter/arithmetic/kernel.h"
#include "interpreter/envelope/elements/element_bounds.h"

namespace hlocheck {
namespace {

using enum Opcode;

// Every value of the type, if some of [lo, hi] would wrap.
Range Unwrapped(ElementType type, long double lo, long double hi) {
  if (lo < MinInteger(type) || hi > MaxInteger(type)) {
    return Range::Everything(type);
  }
  return {Bracket::Of(lo).below, Bracket::Of(hi).above};
}

bool IsOpenResult(const ElementOp& op) {
  const ElementType type = op.kernel.type;
  switch (op.kernel.opcode) {
    case kDivide:
    case kRemainder:
      return op.range(1).lo == 0 ||
             (op.range(1).lo == -1 &&
              op.operands[0]->center[0].integer() == MinInteger(type));
    case kPower:
      // Overflow, and the reciprocal of -1, on which XLA's compiler and
      // evaluator disagree; and that of 0.
      return (op.range(1).lo >= 64 && op.range(0).magnitude() > 1) ||
             (op.range(1).lo < 0 &&
              (op.range(0).lo == -1 || op.range(0).lo == 0));
    default:
      return false;
  }
}

Range OverRanges(const ElementOp& op) {
  const ElementType type = op.kernel.type;
  const Range& a = op.range(0);
  const Range& b = op.operands.back()->range;
  const long double lo = a.lo;
  const long double hi = a.hi;
  Opcode opcode = op.kernel.opcode;
  if (type == ElementType::kPred) {
    if (opcode == kNot) return {1 - a.hi, 1 - a.lo};
    if (opcode == kAnd || opcode == kMultiply) opcode = kMinimum;
    if (opcode == kOr || opcode == kAdd) opcode = kMaximum;
  }
  switch (opcode) {
    case kAdd:
      return Unwrapped(type, lo + b.lo, hi + b.hi);
    case kSubtract:
      return Unwrapped(type, lo - b.hi, hi - b.lo);
    case kNegate:
      return Unwrapped(type, -hi, -lo);
    case kMultiply: {
      const auto [least, most] =
          std::minmax({lo * b.lo, lo * b.hi, hi * b.lo, hi * b.hi});
      return Unwrapped(type, least, most);
    }
    case kMaximum:
      return {std::max(a.lo, b.lo), std::max(a.hi, b.hi)};
    case kMinimum:
      return {std::min(a.lo, b.lo), std::min(a.hi, b.hi)};
    case kClamp:
      return {std::min(std::max(a.lo, op.range(1).lo), b.lo),
              std::min(std::max(a.hi, op.range(1).hi), b.hi)};
    default:
      return Range::Everything(type);
  }
}

struct Outcomes {
  bool less;
  bool equal;
  bool greater;
  bool unordered;
};

template <typename T>
Outcomes OutcomesOf(T a_lo, T a_hi, T b_lo, T b_hi) {
  return {a_lo < b_hi, a_lo <= b_hi && b_lo <= a_hi, a_hi > b_lo, false};
}

Outcomes PossibleOutcomes(const ElementOp& op) {
  const Range& a = op.range(0);
  const Range& b = op.range(1);
  const bool may_nan = a.may_nan || b.may_nan;
  const bool orders_nan = op.kernel.order != Order::kPartial;
  if (op.operands[0] == op.operands[1])
    return {false, a.has_numbers() || orders_nan, false,
            may_nan && !orders_nan};
  if (op.kernel.order == Order::kWeak) {
    auto key = [](double x) { return WeakOrderKey(Lane::Of(x)); };
    auto lo = [&](const Range& x) { return key(x.has_numbers() ? x.lo : NAN); };
    auto hi = [&](const Range& x) { return key(x.may_nan ? NAN : x.hi); };
    return OutcomesOf(lo(a), hi(a), lo(b), hi(b));
  }
  if (orders_nan) {
    if (may_nan) return {true, true, true, false};
    auto key = [](double x) { return TotalOrderKey(Lane::Of(x)); };
    return OutcomesOf(key(a.lo), key(a.hi), key(b.lo), key(b.hi));
  }
  Outcomes outcomes = a.has_numbers() && b.has_numbers()
                          ? OutcomesOf(a.lo, a.hi, b.lo, b.hi)
                          : Outcomes{};
  outcomes.unordered = may_nan;
  return outcomes;
}

Range FloatToInteger(const ElementOp& op) {
  const ElementType type = op.kernel.result_type;
  const Range& x = op.range(0);
  const Range all = Range::Everything(type);
  const bool fits =
      !x.may_nan && std::trunc(x.lo) >= all.lo &&
      std::trunc(static_cast<long double>(x.hi)) <= MaxInteger(type);
  if (!fits && op.policy.open_integer_results) return all;
  if (x.pinned) return PinnedRange(type, op.center);
  Range range;
  if (x.may_nan) range.Include(0);
  if (x.has_numbers()) {
    range.Include(std::clamp(std::trunc(x.lo), all.lo, all.hi));
    range.Include(std::clamp(std::trunc(x.hi), all.lo, all.hi));
  }
  return Settle(type, op.center, range);
}

}  // namespace

Range BoundIntegerOp(const ElementOp& op) {
  const ElementType type = op.kernel.type;
  if (!op.all_pinned()) return Settle(type, op.center, OverRanges(op));
  return op.policy.open_integer_results && IsOpenResult(op)
             ? Range::Everything(type)
             : PinnedRange(type, op.center);
}

Range BoundComparison(const ElementOp& op) {
  if (op.all_pinned()) return PinnedRange(ElementType::kPred, op.center);
  using enum Direction;
  const Direction d = op.kernel.direction;
  const Outcomes can = PossibleOutcomes(op);
  Range range;
  auto include = [&](bool holds) { range.Include(holds ? 1 : 0); };
  if (can.less) include(d == kLt || d == kLe || d == kNe);
  if (can.equal) include(d == kEq || d == kLe || d == kGe);
  if (can.greater) include(d == kGt || d == kGe || d == kNe);
  if (can.unordered) include(d == kNe);
  return Settle(ElementType::kPred, op.center, range);
}

Range BoundConversion(const ElementOp& op) {
  const ElementType from = op.kernel.type;
  const ElementType to = op.kernel.result_type;
  const Range& x = op.range(0);
  if (IsFloat(to)) {
    // The sign of a zero survives, unlike the bits of a NaN.
    if (x.pinned && x.lo == 0 && op.center->real() == 0) {
      return PinnedRange(to, op.center);
    }
    RoundedRange rounded(to, op.policy,
                         IsFloat(from) && op.policy.excess_precision);
    rounded.Add(x);
    return Settle(to, op.center, rounded.range());
  }
  if (IsFloat(from) && to != ElementType::kPred) return FloatToInteger(op);
  if (x.pinned) return PinnedRange(to, op.center);
  if (to != ElementType::kPred) {
    return Settle(to, op.center, Unwrapped(to, x.lo, x.hi));
  }
  Range range;
  if (x.Covers(0)) range.Include(0);
  if (x.may_nan || x.magnitude() > 0) range.Include(1);
  return Settle(to, op.center, range);
}

}  // namespace hlocheck

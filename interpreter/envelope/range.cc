#include "interpreter/envelope/range.h"

#include <algorithm>

#include "interpreter/arithmetic/rounding.h"

namespace hlocheck {
namespace {

long double IntegerValue(ElementType type, Lane lane) {
  return IsSigned(type) ? static_cast<long double>(lane.integer())
                        : static_cast<long double>(lane.bits);
}

// Infinite if either is not finite.
double Distance(const Lane* a, const Lane* b) {
  const double distance =
      std::hypot(a[0].real() - b[0].real(), a[1].real() - b[1].real());
  return std::isnan(distance) ? kInfinity : distance;
}

bool SameBits(ElementType type, const Lane* a, const Lane* b) {
  return a[0].bits == b[0].bits && (!IsComplex(type) || a[1].bits == b[1].bits);
}

bool EqualParts(ElementType type, const Lane* a, const Lane* b) {
  for (int i = 0; i < LanesPer(type); ++i) {
    const bool both_nan = std::isnan(a[i].real()) && std::isnan(b[i].real());
    if (a[i].real() != b[i].real() && !both_nan) return false;
  }
  return true;
}

bool IsOrdinary(double x) { return x != 0 && !std::isnan(x); }

}  // namespace

Range Range::Everything(ElementType type, Basis basis) {
  if (IsFloat(type) || IsComplex(type))
    return {.lo = -kInfinity, .hi = kInfinity, .may_nan = true, .basis = basis};
  return {.lo = static_cast<double>(MinInteger(type)),
          .hi = Bracket::Of(MaxInteger(type)).above,
          .basis = basis};
}

void Range::Include(double x) {
  may_nan |= std::isnan(x);
  if (x < lo) lo = x;
  if (x > hi) hi = x;
}

void Range::Include(const Range& other) {
  lo = std::min(lo, other.lo);
  hi = std::max(hi, other.hi);
  may_nan |= other.may_nan;
}

Range PinnedRange(ElementType type, const Lane* center) {
  Range range{.pinned = true};
  if (IsComplex(type)) {
    range.Include(0);
  } else if (IsFloat(type)) {
    range.Include(center->real());
  } else {
    const Bracket value = Bracket::Of(IntegerValue(type, *center));
    range.lo = value.below;
    range.hi = value.above;
  }
  return range;
}

Range Settle(ElementType type, const Lane* center, Range range) {
  range.Include(PinnedRange(type, center));
  if (IsComplex(type)) {
    range.may_nan |= range.hi == kInfinity ||
                     (range.hi > 0 && Distance(center, center) != 0);
    range.pinned = range.is_point() && IsOrdinary(center[0].real()) &&
                   IsOrdinary(center[1].real());
  } else if (IsFloat(type)) {
    range.pinned = range.is_point() && range.lo != 0;
    if (range.lo == 0) range.lo = -0.0;
    if (range.hi == 0) range.hi = 0.0;
  } else {
    range.pinned = range.is_point();
  }
  return range;
}

Range Either(ElementType type, const Bounded& a, const Bounded& b) {
  const bool same = SameBits(type, a.center, b.center);
  if (a.range.pinned && b.range.pinned && same) return a.range;
  Range other = b.range;
  if (IsComplex(type) && !same) other.hi += Distance(a.center, b.center);
  other.Include(a.range);
  other.basis = Basis::kGrown;
  return Settle(type, a.center, other);
}

double MagnitudeOf(ElementType type, const Bounded& x) {
  return std::hypot(x.center[0].real(),
                    IsComplex(type) ? x.center[1].real() : 0);
}

double RadiusOf(ElementType type, const Bounded& x) {
  if (x.range.may_nan || !std::isfinite(MagnitudeOf(type, x))) return kInfinity;
  if (IsComplex(type)) return x.range.hi;
  return std::max(x.range.hi - x.center[0].real(),
                  x.center[0].real() - x.range.lo);
}

Range Within(ElementType type, const Lane* center, double radius) {
  if (!std::isfinite(radius)) return Range::Everything(type);
  return Settle(type, center,
                IsComplex(type)
                    ? Range{0, radius}
                    : Range{center->real() - radius, center->real() + radius});
}

Range Flushed(ElementType type, const Policy& policy, const Bounded& x) {
  if (!policy.flushes_subnormals || !IsFloat(ComponentType(type)) ||
      FormatOf(type).exponent_bits < 8 || BitWidth(type) == 8) {
    return x.range;
  }
  const double min_normal = FormatOf(type).MinNormal();
  auto is_subnormal = [&](double v) {
    return v != 0 && std::fabs(v) < min_normal;
  };
  Range range = x.range;
  if (IsComplex(type)) {
    if (!is_subnormal(x.center[0].real()) &&
        !is_subnormal(x.center[1].real())) {
      return range;
    }
    range.hi += 2 * min_normal;
  } else {
    if (!is_subnormal(range.lo) && !is_subnormal(range.hi)) return range;
    range.Include(0);
  }
  return Settle(type, x.center, range);
}

Bracket Bracket::Of(long double x) {
  Bracket bracket = Exactly(static_cast<double>(x));
  if (bracket.nearest > x) {
    bracket.below = std::nextafter(bracket.nearest, -kInfinity);
  } else if (bracket.nearest < x) {
    bracket.above = std::nextafter(bracket.nearest, kInfinity);
  }
  return bracket;
}

RoundedRange::RoundedRange(ElementType type, const Policy& policy,
                           bool may_stay_unrounded)
    : format_(FormatOf(type)),
      narrow_(BitWidth(type) < 32),
      by_way_of_f16_(BitWidth(type) <= 8 && policy.excess_precision &&
                     format_.exponent_bits <= 5),
      keep_unrounded_(may_stay_unrounded || policy.algebraic ||
                      (narrow_ && policy.excess_precision)) {}

void RoundedRange::AddRoundings(double value) {
  const double rounded = RoundTo(format_, value);
  range_.Include(rounded);
  if (std::isnan(value)) {
    // What NaN becomes in a format without one is undefined.
    if (!format_.has_nan()) range_.Include({-kInfinity, kInfinity});
  } else if (std::isnan(rounded)) {
    // An end that overflows to NaN leaves the finite values before it legal.
    range_.Include(value == 0 ? format_.MinPositive()
                              : std::copysign(format_.MaxFinite(), value));
  }
  if (keep_unrounded_) range_.Include(value);
}

void RoundedRange::Add(const Bracket& value) {
  if (IsDouble(format_) && !keep_unrounded_) {
    range_.Include(value.nearest);
    return;
  }
  for (double end : {value.below, value.above}) {
    AddRoundings(end);
    if (narrow_) AddRoundings(static_cast<float>(end));
    if (by_way_of_f16_) AddRoundings(FormatOf(ElementType::kF16).Round(end));
    if (value.below == value.above) break;
  }
}

void RoundedRange::Add(const Range& values) {
  if (values.may_nan) AddNan();
  if (!values.has_numbers()) return;
  Add(values.lo);
  Add(values.hi);
}

bool Admits(ElementType type, const Policy& policy, const Bounded& bounds,
            const Lane* observed) {
  if (SameValue(type, bounds.center, observed)) return true;
  if (policy.exact) return false;
  const Range range = Flushed(type, policy, bounds);
  if (IsComplex(type)) {
    if (bounds.range.may_nan || EqualParts(type, bounds.center, observed))
      return true;
    if (std::isfinite(Distance(bounds.center, bounds.center)))
      return Distance(bounds.center, observed) <= range.hi;
    // A disc around an infinity or NaN holds everything, but a flush only
    // clears the other part.
    Lane flushed[] = {bounds.center[0], bounds.center[1]};
    for (Lane& part : flushed) {
      if (std::isfinite(part.real())) part = Lane::Of(0.0);
    }
    return range.may_nan && EqualParts(type, flushed, observed);
  }
  if (!IsFloat(type)) {
    const long double value = IntegerValue(type, *observed);
    return !range.pinned && range.lo <= value && value <= range.hi;
  }
  // No slack beyond rounding the ends: an ulp of it would hide truncation.
  Range rounded = range;
  if (range.has_numbers()) {
    rounded.Include(RoundTo(FormatOf(type), range.lo));
    rounded.Include(RoundTo(FormatOf(type), range.hi));
  }
  const double value = observed->real();
  return std::isnan(value) ? rounded.may_nan : rounded.Covers(value);
}

bool SameValue(ElementType type, const Lane* a, const Lane* b) {
  if (!IsFloat(ComponentType(type))) return a->bits == b->bits;
  for (int i = 0; i < LanesPer(type); ++i) {
    const bool both_nan = std::isnan(a[i].real()) && std::isnan(b[i].real());
    if (a[i].bits != b[i].bits && !both_nan) return false;
  }
  return true;
}

}  // namespace hlocheck

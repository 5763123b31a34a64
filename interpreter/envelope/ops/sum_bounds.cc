#include "interpreter/envelope/ops/sum_bounds.h"

#include <algorithm>
#include <cmath>

#include "interpreter/arithmetic/matrix.h"

namespace hlocheck {
namespace {

// Of our own arithmetic.
constexpr long double kLongDoubleRoundoff = 0x1p-63L;

}  // namespace

SumBounds::SumBounds(ElementType accumulator, const Policy& policy)
    : format_(FormatOf(accumulator)),
      underflow_(policy.flushes_subnormals && format_.exponent_bits >= 8
                     ? format_.MinNormal()
                     : 0) {}

void SumBounds::AddEnds(long double lo, long double hi) {
  if (lo == 0 && hi == 0) return;
  ++terms_;
  has_positive_infinity_ |= lo == kInfinity;
  has_negative_infinity_ |= hi == -kInfinity;
  lo_ += lo;
  hi_ += hi;
  positive_ += std::max(hi, 0.0L);
  negative_ -= std::min(lo, 0.0L);
}

void SumBounds::Add(const Range& term) {
  may_nan_ |= term.may_nan;
  is_nan_ |= !term.has_numbers();
  if (!term.has_numbers()) return;
  AddEnds(term.lo, term.hi);
  quantum_ = std::min(quantum_, term.lo == term.hi ? Quantum(term.lo) : 0);
}

void SumBounds::AddProduct(const Range& a, const Range& b,
                           double relative_error) {
  has_products_ = true;
  quantum_ = 0;
  may_nan_ |= a.may_nan || b.may_nan ||
              (a.Covers(0) && b.magnitude() == kInfinity) ||
              (b.Covers(0) && a.magnitude() == kInfinity);
  long double lo = kInfinity;
  long double hi = -kInfinity;
  if (a.has_numbers() && b.has_numbers()) {
    for (long double x : {a.lo, a.hi, std::clamp(0.0, a.lo, a.hi)}) {
      for (double y : {b.lo, b.hi, std::clamp(0.0, b.lo, b.hi)}) {
        for (long double scale :
             {1.0L - relative_error, 1.0L + relative_error}) {
          lo = std::fmin(lo, x * y * scale);
          hi = std::fmax(hi, x * y * scale);
        }
      }
    }
  }
  is_nan_ |= lo > hi;
  if (lo <= hi) AddEnds(lo, hi);
}

void SumBounds::AddTo(RoundedRange& out) const {
  if (is_nan_ || (has_positive_infinity_ && has_negative_infinity_)) {
    return out.AddNan();
  }
  const long double magnitude = positive_ + negative_;
  const double u = format_.UnitRoundoff();
  // No partial sum needs more digits than the accumulator has.
  const bool exact = magnitude * u <= quantum_ && quantum_ >= underflow_;
  // Two plain terms meet in the last rounding alone.
  const int64_t roundings =
      has_products_ ? terms_ : (terms_ <= 2 || exact ? 0 : terms_ - 1);
  const long double growth =
      roundings * static_cast<long double>(u) +
      (exact || terms_ < 2 ? 0 : terms_ * kLongDoubleRoundoff);
  const long double underflow =
      roundings * static_cast<long double>(std::max(
                      underflow_, has_products_ ? format_.MinPositive() : 0));
  const bool may_rise = positive_ * (1 + growth) > format_.MaxFinite();
  const bool may_fall = negative_ * (1 + growth) > format_.MaxFinite();

  if (may_nan_ || (may_rise && may_fall)) out.AddNan();
  if ((may_rise || may_fall) && !format_.has_infinity()) {
    return out.Add(Range{-kInfinity, kInfinity});
  }
  if (may_rise && !has_negative_infinity_) out.Add(kInfinity);
  if (may_fall && !has_positive_infinity_) out.Add(-kInfinity);
  if (has_positive_infinity_ || has_negative_infinity_) return;
  // Terms of one sign keep that sign. An end is NaN where infinities of both
  // signs were only possible, and then the other tests have covered it.
  const long double error = (growth == 0 ? 0 : growth * magnitude) + underflow;
  // And then no partial sum is past the last, so each addition errs by at most
  // a rounding of that.
  auto least = [&](long double size) {
    return has_products_ ? 0 : std::fmax(size / (1 + growth) - underflow, 0);
  };
  out.Add(Bracket::Of(
      std::fmax(lo_ - error, negative_ == 0 ? least(lo_) : -kInfinity)));
  out.Add(Bracket::Of(
      std::fmin(hi_ + error, positive_ == 0 ? -least(-hi_) : kInfinity)));
}

void ProductBounds::Multiply(const Range& factor) {
  is_nan_ |= !factor.has_numbers();
  if (is_nan_ || (factor.is_point() && factor.lo == 1)) return;
  may_nan_ |= factor.may_nan;
  may_be_zero_ |= factor.Covers(0);
  if (factor.lo == factor.hi && std::isinf(factor.lo)) {
    has_infinity_ = true;
    const double sign = std::copysign(1, factor.lo);
    return Multiply({sign, sign});
  }
  is_bounded_ &= std::isfinite(factor.magnitude());
  if (!is_bounded_) return;
  ++factors_;
  const auto [least, most] = std::minmax(
      {lo_ * factor.lo, lo_ * factor.hi, hi_ * factor.lo, hi_ * factor.hi});
  lo_ = least;
  hi_ = most;
  largest_ *= std::max(factor.magnitude(), 1.0);
  if (factor.magnitude() == 0) return;
  smallest_ *=
      factor.Covers(0)
          ? 0
          : std::min({std::fabs(factor.lo), std::fabs(factor.hi), 1.0});
}

void ProductBounds::AddTo(RoundedRange& out) const {
  if (is_nan_) return out.AddNan();
  const long double u = format_.UnitRoundoff() + kLongDoubleRoundoff;
  const long double growth =
      std::expm1(std::max<int64_t>(factors_ - 1, 0) * std::log1p(u));
  const long double reach = largest_ * (1 + growth);
  if (!is_bounded_ || !std::isfinite(reach))
    return out.Add(Range{-kInfinity, kInfinity, true});
  const bool may_underflow = smallest_ * (1 - growth) < format_.MinNormal();
  const bool may_overflow = has_infinity_ || reach > format_.MaxFinite();
  if (may_nan_ || (may_overflow && (may_be_zero_ || may_underflow)))
    out.AddNan();
  if (may_overflow && !format_.has_infinity())
    return out.Add(Range{-kInfinity, kInfinity, true});
  if (may_overflow && (!std::signbit(hi_) || may_be_zero_)) out.Add(kInfinity);
  if (may_overflow && (std::signbit(lo_) || may_be_zero_)) out.Add(-kInfinity);
  if (has_infinity_) return;
  // What a partial product loses to underflow, the other factors then scale.
  const long double underflow =
      may_underflow ? factors_ * format_.MinNormal() * reach : 0;
  // No number of roundings changes the sign.
  const long double shrinkage = std::min(growth, 1.0L);
  out.Add(Bracket::Of(lo_ - std::fabs(lo_) * (lo_ > 0 ? shrinkage : growth) -
                      underflow));
  out.Add(Bracket::Of(hi_ + std::fabs(hi_) * (hi_ < 0 ? shrinkage : growth) +
                      underflow));
}

}  // namespace hlocheck

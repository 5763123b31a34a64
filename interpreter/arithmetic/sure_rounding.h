// Rounds a number that is known only to within a radius, in a form that
// vectorizes. It settles the usual case, and leaves the rest to TryRound.

#ifndef INTERPRETER_ARITHMETIC_SURE_ROUNDING_H_
#define INTERPRETER_ARITHMETIC_SURE_ROUNDING_H_

#include <cmath>
#include <cstdint>

#include "hlo/float_format.h"
#include "interpreter/arithmetic/lanes.h"

namespace hlocheck {

class SureRounding {
 public:
  explicit SureRounding(const FloatFormat& format)
      : least_(PowerOfTwo(format.min_exponent())),
        most_(format.has_negative_zero() && format.precision() < 53
                  ? PowerOfTwo((1 << format.exponent_bits) - 2 - format.bias)
                  : -1),
        ulp_(uint64_t{1} << (52 - format.mantissa_bits)) {}

  // Sets out[i] to the rounding of every number within radius(i) of center(i),
  // or to NaN unless those all are zero or round to one normal number. The
  // radius must allow for one rounding of each end. Gives whether no NaN was
  // needed. Call it inside Vectorized.
  [[gnu::always_inline]] bool Round(int64_t count, auto center, auto radius,
                                    Lane* __restrict out) const {
    uint64_t doubts = 0;
#pragma clang loop interleave_count(1)
    for (int64_t i = 0; i < count; ++i) {
      const double low = std::fabs(center(i)) - radius(i);
      const double high = std::fabs(center(i)) + radius(i);
      // A tie at either end counts against it.
      const uint64_t down = (Lane::Of(low).bits + ulp_ / 2 - 1) & -ulp_;
      const uint64_t up = (Lane::Of(high).bits + ulp_ / 2) & -ulp_;
      const bool is_sure =
          (down == up) & ((low >= least_) | (high == 0)) & (high <= most_);
      doubts |= is_sure ? 0 : 1;
      out[i] =
          Lane::Of(is_sure ? std::copysign(Lane{up}.real(), center(i)) : NAN);
    }
    return doubts == 0;
  }

 private:
  static double PowerOfTwo(int exponent) {
    return Lane{static_cast<uint64_t>(1023 + exponent) << 52}.real();
  }

  double least_;
  double most_;
  uint64_t ulp_;
};

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_SURE_ROUNDING_H_

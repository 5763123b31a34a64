// How far apart two results are. It is there to be shown, and decides nothing.

#ifndef CHECK_REPORT_DIFFERENCE_H_
#define CHECK_REPORT_DIFFERENCE_H_

#include <cstdint>

#include "hlo/literal.h"

namespace hlocheck {

struct Difference {
  int64_t elements = 0;
  int64_t differing = 0;
  // The largest distance in any array, over that array's largest finite
  // magnitude in either result. At most 2; a NaN or an infinity that only one
  // of them has counts as that.
  double relative = 0;
};

// For element `i` of two arrays of one shape. A NaN is no distance from
// another, and infinitely far from all else.
double DistanceAt(const Literal& a, const Literal& b, int64_t i);

// Arrays whose sizes disagree differ throughout.
Difference DifferenceOf(const Literal& expected, const Literal& observed);

}  // namespace hlocheck

#endif  // CHECK_REPORT_DIFFERENCE_H_

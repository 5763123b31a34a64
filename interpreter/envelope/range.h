// The legal values of one element, as an interval around one legal value, with
// whether NaN is among them. enclosure.h has the same for whole arrays.

#ifndef INTERPRETER_ENVELOPE_RANGE_H_
#define INTERPRETER_ENVELOPE_RANGE_H_

#include <cmath>
#include <cstdint>
#include <limits>

#include "hlo/element_type.h"
#include "interpreter/arithmetic/lanes.h"
#include "interpreter/envelope/policy.h"

namespace hlocheck {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Why a range is as wide as it is. Only the last two are open: they vouch for
// a value inside them, where the first two merely fail to rule it out.
enum class Basis : uint8_t {
  kGrown,    // An estimate that has grown through several ops, or no bound.
  kOneOp,    // An estimate of the worst that one op does to known operands.
  kAllowed,  // The error that the policy allows one op, or a result's scratch.
  kChoice,   // A choice that is no matter of rounding, as among ties.
};

// For a real type, every value in [lo, hi]; the ends need not be values of the
// type. For a complex type, every value within `hi` of the center, and with
// `may_nan`, any value at all.
struct Range {
  static Range Everything(ElementType type, Basis basis = Basis::kGrown);

  bool is_open() const { return basis >= Basis::kAllowed; }
  bool has_numbers() const { return lo <= hi; }
  bool is_point() const { return lo == hi && !may_nan; }
  bool is_finite() const {
    return !may_nan && std::isfinite(lo) && std::isfinite(hi);
  }
  bool Covers(double x) const { return lo <= x && x <= hi; }
  double magnitude() const { return std::fmax(std::fabs(lo), std::fabs(hi)); }

  void Include(double x);
  void Include(const Range& other);

  double lo = kInfinity;
  double hi = -kInfinity;
  bool may_nan = false;
  // The very bits of the center are the only legal ones. That says more than
  // lo == hi for zeros, NaNs and 64-bit integers.
  bool pinned = false;
  Basis basis = Basis::kGrown;
};

// The center is one legal value: what the reference computes from the centers
// of the operands.
struct Bounded {
  Lane center[2];
  Range range;
};

Range PinnedRange(ElementType type, const Lane* center);

// The last step in making a range: takes in the center, opens the sign of a
// zero end, and pins what has only one value left.
Range Settle(ElementType type, const Lane* center, Range range);

// The range of an element that is either `a` or `b`, around the center of `a`.
Range Either(ElementType type, const Bounded& a, const Bounded& b);

// For a float or a complex number: the size of the center, and how far from it
// the range reaches. That is infinite if it may be NaN.
double MagnitudeOf(ElementType type, const Bounded& x);
double RadiusOf(ElementType type, const Bounded& x);
// Everything that near to the center.
Range Within(ElementType type, const Lane* center, double radius);

// With zero taken in wherever the policy may flush to it.
Range Flushed(ElementType type, const Policy& policy, const Bounded& x);

// A real number that a double may not hold, between the two nearest doubles.
struct Bracket {
  static Bracket Exactly(double x) { return {x, x, x}; }
  static Bracket Of(long double x);

  double below;
  double nearest;
  double above;
};

// Collects the real values that an op may compute, and rounds them.
class RoundedRange {
 public:
  // With `may_stay_unrounded`, the real values themselves are legal too.
  RoundedRange(ElementType type, const Policy& policy,
               bool may_stay_unrounded = false);

  void Add(const Bracket& value);
  void Add(double value) { Add(Bracket::Exactly(value)); }
  void AddNan() { Add(std::numeric_limits<double>::quiet_NaN()); }
  // Both ends, and NaN if it may be one.
  void Add(const Range& values);

  const Range& range() const { return range_; }

 private:
  void AddRoundings(double value);

  const FloatFormat& format_;
  bool narrow_;
  bool by_way_of_f16_;
  bool keep_unrounded_;
  Range range_;
};

// Whether `observed`, a value of the type, is legal.
bool Admits(ElementType type, const Policy& policy, const Bounded& bounds,
            const Lane* observed);

// The same bits, or NaN for NaN.
bool SameValue(ElementType type, const Lane* a, const Lane* b);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_RANGE_H_

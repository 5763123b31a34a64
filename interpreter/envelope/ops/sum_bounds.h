// Bounds on a sum or product of floats in any order.

#ifndef INTERPRETER_ENVELOPE_OPS_SUM_BOUNDS_H_
#define INTERPRETER_ENVELOPE_OPS_SUM_BOUNDS_H_

#include <cstdint>

#include "interpreter/envelope/range.h"

namespace hlocheck {

class SumBounds {
 public:
  // Each partial sum is rounded to `accumulator`.
  SumBounds(ElementType accumulator, const Policy& policy);

  void Add(const Range& term);
  // A term that may itself be rounded to the accumulator, or be off by
  // `relative_error`.
  void AddProduct(const Range& a, const Range& b, double relative_error);

  // The sum before its last rounding, to the result's type.
  void AddTo(RoundedRange& out) const;

 private:
  void AddEnds(long double lo, long double hi);

  const FloatFormat& format_;
  double underflow_;   // What one rounding may lose near zero.
  int64_t terms_ = 0;  // That are not zero.
  bool has_products_ = false;
  long double lo_ = 0;
  long double hi_ = 0;
  long double positive_ = 0;
  long double negative_ = 0;
  // Every term is a multiple of this; 0 if one is not a single number.
  double quantum_ = kInfinity;
  bool may_nan_ = false;
  bool is_nan_ = false;
  bool has_positive_infinity_ = false;
  bool has_negative_infinity_ = false;
};

class ProductBounds {
 public:
  explicit ProductBounds(ElementType type) : format_(FormatOf(type)) {}

  void Multiply(const Range& factor);
  void AddTo(RoundedRange& out) const;

 private:
  const FloatFormat& format_;
  int64_t factors_ = 0;  // That are not 1.
  long double lo_ = 1;
  long double hi_ = 1;
  // The extremes that a partial product can reach, zeros aside.
  long double largest_ = 1;
  long double smallest_ = 1;
  bool is_nan_ = false;
  bool may_nan_ = false;
  bool may_be_zero_ = false;
  bool has_infinity_ = false;
  bool is_bounded_ = true;  // Each factor that is not just an infinity.
};

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_OPS_SUM_BOUNDS_H_

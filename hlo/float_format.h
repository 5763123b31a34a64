// Binary floating-point formats as data, and exact conversion to and from
// double, which holds every value of every format.

#ifndef HLO_FLOAT_FORMAT_H_
#define HLO_FLOAT_FORMAT_H_

#include <cstdint>

namespace hlocheck {

enum class FloatSpecials : uint8_t {
  kIeee,             // Infinities and NaNs in the top binade.
  kNanAllOnes,       // No infinity; all ones, with either sign, is NaN ("fn").
  kNanNegativeZero,  // No infinity; the pattern of -0 is NaN ("fnuz").
  kFiniteOnly,       // Neither; overflow saturates (f4, f6).
  kUnsigned,         // No sign or infinity; all ones is NaN (e5m3).
  kPowersOfTwo,      // No sign, zero or infinity; all ones is NaN (e8m0).
};

struct FloatFormat {
  int exponent_bits = 0;
  int mantissa_bits = 0;  // Without the implicit bit.
  int bias = 0;
  FloatSpecials specials = FloatSpecials::kIeee;

  int precision() const { return mantissa_bits + 1; }
  bool has_infinity() const { return specials == FloatSpecials::kIeee; }
  bool has_nan() const { return specials != FloatSpecials::kFiniteOnly; }
  // Without one, a negative number rounds to NaN.
  bool has_sign() const {
    return specials != FloatSpecials::kUnsigned &&
           specials != FloatSpecials::kPowersOfTwo;
  }
  bool has_negative_zero() const {
    return has_sign() && specials != FloatSpecials::kNanNegativeZero;
  }
  // The exponent of the smallest normal number.
  int min_exponent() const {
    return specials == FloatSpecials::kPowersOfTwo ? -bias : 1 - bias;
  }

  double MaxFinite() const;
  double MinNormal() const;
  double MinPositive() const;
  // 2^-precision: the largest relative error of one rounding.
  double UnitRoundoff() const;

  // A NaN keeps its sign and payload, so Encode(Decode(bits)) == bits.
  double Decode(uint64_t bits) const;

  // Rounds to nearest, ties to even. What a format cannot hold follows XLA:
  // overflow gives infinity, else NaN, else the largest finite value, and in a
  // format without NaN, NaN gives -0.
  uint64_t Encode(double value) const;

  double Round(double value) const { return Decode(Encode(value)); }
};

}  // namespace hlocheck

#endif  // HLO_FLOAT_FORMAT_H_

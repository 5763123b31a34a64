#include "hlo/float_format.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace hlocheck {
namespace {

constexpr int kDoubleMantissa = 52;
constexpr int kDoubleBias = 1023;
constexpr uint64_t kDoubleSign = uint64_t{1} << 63;
constexpr uint64_t kDoubleInfinity = uint64_t{0x7ff} << kDoubleMantissa;
constexpr uint64_t kDoubleQuietNan = uint64_t{0xfff} << (kDoubleMantissa - 1);

constexpr uint64_t Ones(int bits) { return (uint64_t{1} << bits) - 1; }

double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kDoubleBias)
                               << kDoubleMantissa);
}

uint64_t SignBit(const FloatFormat& f) {
  return uint64_t{1} << (f.exponent_bits + f.mantissa_bits);
}

uint64_t MaxFiniteBits(const FloatFormat& f) {
  const uint64_t all_ones = SignBit(f) - 1;
  switch (f.specials) {
    case FloatSpecials::kIeee:
      return all_ones - (uint64_t{1} << f.mantissa_bits);
    case FloatSpecials::kNanAllOnes:
    case FloatSpecials::kUnsigned:
    case FloatSpecials::kPowersOfTwo:
      return all_ones - 1;
    case FloatSpecials::kNanNegativeZero:
    case FloatSpecials::kFiniteOnly:
      break;
  }
  return all_ones;
}

uint64_t EncodeNan(const FloatFormat& f, uint64_t sign, uint64_t magnitude) {
  if (f.specials == FloatSpecials::kIeee) {
    const uint64_t payload =
        (magnitude >> (kDoubleMantissa - f.mantissa_bits)) &
        Ones(f.mantissa_bits);
    const uint64_t quiet = uint64_t{1} << (f.mantissa_bits - 1);
    return sign | (MaxFiniteBits(f) + 1) | (payload != 0 ? payload : quiet);
  }
  if (f.specials == FloatSpecials::kNanAllOnes) return sign | (SignBit(f) - 1);
  return SignBit(f);
}

uint64_t EncodeOverflow(const FloatFormat& f, uint64_t sign) {
  if (f.specials == FloatSpecials::kNanNegativeZero) return SignBit(f);
  return sign | (MaxFiniteBits(f) + (f.has_nan() ? 1 : 0));
}

// With no mantissa there is no even neighbour: ties go up, as in ml_dtypes.
uint64_t EncodePowerOfTwo(const FloatFormat& f, double value) {
  const uint64_t nan = Ones(f.exponent_bits);
  if (!(value > 0)) return nan;
  const uint64_t half = uint64_t{1} << (kDoubleMantissa - 1);
  const int64_t exponent =
      (std::bit_cast<uint64_t>(value) + half) >> kDoubleMantissa;
  return std::clamp<int64_t>(exponent - kDoubleBias + f.bias, 0, nan);
}

}  // namespace

double FloatFormat::MaxFinite() const { return Decode(MaxFiniteBits(*this)); }

double FloatFormat::MinNormal() const { return PowerOfTwo(min_exponent()); }

double FloatFormat::MinPositive() const {
  return MinNormal() * PowerOfTwo(-mantissa_bits);
}

double FloatFormat::UnitRoundoff() const { return PowerOfTwo(-precision()); }

double FloatFormat::Decode(uint64_t bits) const {
  if (mantissa_bits == kDoubleMantissa) return std::bit_cast<double>(bits);
  if (specials == FloatSpecials::kPowersOfTwo) {
    return bits == Ones(exponent_bits)
               ? std::bit_cast<double>(kDoubleQuietNan)
               : PowerOfTwo(static_cast<int>(bits) - bias);
  }
  const uint64_t sign = (bits & SignBit(*this)) != 0 ? kDoubleSign : 0;
  const uint64_t magnitude = bits & (SignBit(*this) - 1);
  const uint64_t mantissa = bits & Ones(mantissa_bits);
  const uint64_t fraction = mantissa << (kDoubleMantissa - mantissa_bits);
  if (magnitude > MaxFiniteBits(*this) ||
      (specials == FloatSpecials::kNanNegativeZero && bits == SignBit(*this))) {
    return std::bit_cast<double>(
        sign | (has_infinity() ? kDoubleInfinity | fraction : kDoubleQuietNan));
  }
  const uint64_t exponent = magnitude >> mantissa_bits;
  if (exponent == 0) {
    const double subnormal = static_cast<double>(mantissa) * MinPositive();
    return sign != 0 ? -subnormal : subnormal;
  }
  return std::bit_cast<double>(
      sign | (exponent + kDoubleBias - bias) << kDoubleMantissa | fraction);
}

uint64_t FloatFormat::Encode(double value) const {
  const auto bits = std::bit_cast<uint64_t>(value);
  if (mantissa_bits == kDoubleMantissa) return bits;
  if (specials == FloatSpecials::kPowersOfTwo) {
    return EncodePowerOfTwo(*this, value);
  }
  if (!has_sign() && !(value >= 0)) return SignBit(*this) - 1;
  const uint64_t sign =
      has_sign() && (bits & kDoubleSign) != 0 ? SignBit(*this) : 0;
  const uint64_t magnitude = bits & ~kDoubleSign;
  if (magnitude > kDoubleInfinity) return EncodeNan(*this, sign, magnitude);

  const int exponent =
      static_cast<int>(magnitude >> kDoubleMantissa) - kDoubleBias;
  const int binade = std::max(exponent, min_exponent());
  const int dropped =
      std::min(kDoubleMantissa - mantissa_bits + binade - exponent, 63);
  const uint64_t significand =
      (magnitude & Ones(kDoubleMantissa)) | uint64_t{1} << kDoubleMantissa;
  const uint64_t odd = (significand >> dropped) & 1;
  // A carry out of the mantissa lands in the exponent, where it belongs.
  const uint64_t rounded =
      (static_cast<uint64_t>(binade - min_exponent()) << mantissa_bits) +
      ((significand + Ones(dropped - 1) + odd) >> dropped);
  if (rounded > MaxFiniteBits(*this)) return EncodeOverflow(*this, sign);
  if (rounded == 0 && specials == FloatSpecials::kNanNegativeZero) return 0;
  return sign | rounded;
}

}  // namespace hlocheck

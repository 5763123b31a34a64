#include "interpreter/arithmetic/complex_estimates.h"

#include <cmath>

#include "interpreter/arithmetic/functions.h"
#include "interpreter/arithmetic/rounding.h"

namespace hlocheck {
namespace {

using enum Opcode;

constexpr long double kRoundoff = 0x1p-64L;
// Past this, an exponential or its square may leave the range of long double.
constexpr long double kLargestExponent = 4000;
// Radii are carried to first order, which holds while they are this small.
constexpr long double kLargestRadius = 0x1p-20L;

// The true value is within `radius` of `value`. NaN stands for "unknown".
struct Ball {
  long double value;
  long double radius = 0;

  bool is_narrow() const { return radius <= kLargestRadius * std::fabs(value); }
};

constexpr Ball kUnknown = {NAN};

Ball Rounded(long double value, long double radius) {
  return {value, radius + kRoundoff * std::fabs(value)};
}

Ball FromLibrary(long double value, long double radius = 0) {
  return {value, radius + kLongDoubleEstimateError * std::fabs(value)};
}

Ball operator-(Ball a) { return {-a.value, a.radius}; }

Ball operator+(Ball a, Ball b) {
  return Rounded(a.value + b.value, a.radius + b.radius);
}

Ball operator-(Ball a, Ball b) { return a + -b; }

Ball operator*(Ball a, Ball b) {
  return Rounded(a.value * b.value, a.radius * (std::fabs(b.value) + b.radius) +
                                        b.radius * std::fabs(a.value));
}

Ball operator/(Ball a, Ball b) {
  if (!b.is_narrow()) return kUnknown;
  const long double value = a.value / b.value;
  return Rounded(value,
                 (a.radius + b.radius * std::fabs(value)) / std::fabs(b.value));
}

Ball Half(Ball a) { return {a.value / 2, a.radius / 2}; }

Ball Sqrt(Ball a) {
  if (!a.is_narrow()) return kUnknown;
  const long double value = std::sqrt(a.value);
  return Rounded(value, a.radius / (2 * value));
}

Ball Log(Ball a) {
  if (!a.is_narrow()) return kUnknown;
  return FromLibrary(std::log(a.value), a.radius / a.value);
}

Ball Log1p(Ball a) {
  const Ball sum = {1 + a.value, a.radius};
  if (!sum.is_narrow()) return kUnknown;
  return FromLibrary(std::log1p(a.value), a.radius / sum.value);
}

Ball Exp(Ball a) {
  if (a.radius > kLargestRadius || std::fabs(a.value) > kLargestExponent)
    return kUnknown;
  const long double value = std::exp(a.value);
  return FromLibrary(value, a.radius * value);
}

Ball Sin(Ball a) { return FromLibrary(std::sin(a.value), a.radius); }
Ball Cos(Ball a) { return FromLibrary(std::cos(a.value), a.radius); }

struct ComplexBall {
  Ball re;
  Ball im;

  Ball Norm() const { return re * re + im * im; }
  ComplexBall Conjugate() const { return {re, -im}; }
  ComplexBall TimesI() const { return {-im, re}; }
  ComplexBall OverI() const { return {im, -re}; }
};

ComplexBall operator*(ComplexBall a, ComplexBall b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

ComplexBall operator/(ComplexBall a, Ball b) { return {a.re / b, a.im / b}; }

ComplexBall Exp(ComplexBall z) {
  const Ball size = Exp(z.re);
  return {size * Cos(z.im), size * Sin(z.im)};
}

// From here on, the argument is exact.

ComplexBall Sqrt(ComplexBall z) {
  const Ball large = Sqrt(Half(Sqrt(z.Norm()) + Ball{std::fabs(z.re.value)}));
  const Ball small = Half(z.im / large);
  if (z.re.value >= 0) return {large, small};
  return z.im.value < 0 ? ComplexBall{-small, -large}
                        : ComplexBall{small, large};
}

ComplexBall Log(ComplexBall z) {
  return {Half(Log(z.Norm())), FromLibrary(std::atan2(z.im.value, z.re.value))};
}

ComplexBall Log1p(ComplexBall z) {
  // The rounding of the sum moves the angle by no larger a share.
  const Ball angle = FromLibrary(std::atan2(z.im.value, 1 + z.re.value));
  return {Half(Log1p(z.re * (z.re + Ball{2}) + z.im * z.im)),
          Rounded(angle.value, angle.radius)};
}

ComplexBall Expm1(ComplexBall z) {
  const Ball half_sine = Sin(Half(z.im));
  return {FromLibrary(std::expm1(z.re.value)) * Cos(z.im) -
              Ball{2} * half_sine * half_sine,
          Exp(z.re) * Sin(z.im)};
}

ComplexBall Hyperbolic(Opcode opcode, ComplexBall z) {
  if (std::fabs(z.re.value) > kLargestExponent) return {kUnknown, kUnknown};
  const Ball sinh = FromLibrary(std::sinh(z.re.value));
  const Ball cosh = FromLibrary(std::cosh(z.re.value));
  const Ball sin = Sin(z.im);
  const Ball cos = Cos(z.im);
  if (opcode == kSinh) return {sinh * cos, cosh * sin};
  if (opcode == kCosh) return {cosh * cos, sinh * sin};
  return ComplexBall{sinh * cosh, sin * cos} / (sinh * sinh + cos * cos);
}

ComplexBall Logistic(ComplexBall z) {
  ComplexBall sum = Exp(ComplexBall{-z.re, -z.im});
  sum.re = sum.re + Ball{1};
  return sum.Conjugate() / sum.Norm();
}

ComplexBall Estimate(Opcode opcode, ComplexBall z, ComplexBall w) {
  switch (opcode) {
    case kCos:
      return Hyperbolic(kCosh, z.TimesI());
    case kCosh:
    case kSinh:
    case kTanh:
      return Hyperbolic(opcode, z);
    case kDivide:
      return z * w.Conjugate() / w.Norm();
    case kExp:
      return Exp(z);
    case kExpm1:
      return Expm1(z);
    case kLog:
      return Log(z);
    case kLog1p:
      return Log1p(z);
    case kLogistic:
      return Logistic(z);
    case kPower:
      return Exp(w * Log(z));
    case kRsqrt:
      return Sqrt(z).Conjugate() / Sqrt(z.Norm());
    case kSign:
      return z / Sqrt(z.Norm());
    case kSin:
      return Hyperbolic(kSinh, z.TimesI()).OverI();
    case kSqrt:
      return Sqrt(z);
    case kTan:
      return Hyperbolic(kTanh, z.TimesI()).OverI();
    default:
      return {kUnknown, kUnknown};
  }
}

std::optional<double> SureRounding(const FloatFormat& format, Ball part) {
  if (part.value == 0 || !std::isfinite(part.value) || !part.is_narrow())
    return std::nullopt;
  // For the terms of second order, and the roundings of the two ends.
  const long double radius = Rounded(part.value, part.radius).radius * 1.01L;
  const double below = RoundLongDouble(format, part.value - radius);
  if (below != RoundLongDouble(format, part.value + radius))
    return std::nullopt;
  return below;
}

}  // namespace

std::optional<std::complex<double>> TryComplexFunction(
    Opcode opcode, const FloatFormat& format, std::complex<double> z,
    std::complex<double> w) {
  // On a branch cut, the sign of the zero decides.
  if (z.imag() == 0 && z.real() <= 0) return std::nullopt;
  const ComplexBall estimate =
      Estimate(opcode, {{z.real()}, {z.imag()}}, {{w.real()}, {w.imag()}});
  const std::optional<double> real = SureRounding(format, estimate.re);
  const std::optional<double> imaginary = SureRounding(format, estimate.im);
  if (!real || !imaginary) return std::nullopt;
  return std::complex(*real, *imaginary);
}

}  // namespace hlocheck

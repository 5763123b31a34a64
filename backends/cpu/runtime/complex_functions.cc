// The complex ops that have no short formula.

#include <cmath>
#include <complex>
#include <numbers>

#include "backends/cpu/runtime/library.h"

namespace hlocheck {
namespace {

// Its range and precision absorb what the plain formulas lose.
using Complex = std::complex<long double>;

Complex Expm1(Complex z) {
  if (std::abs(z) > 1) return std::exp(z) - 1.0L;
  return 2.0L * std::exp(z / 2.0L) * std::sinh(z / 2.0L);
}

Complex Log1p(Complex z) {
  if (!(std::abs(z) < 0.5L)) return std::log(z + 1.0L);
  return 2.0L * std::atanh(z / (z + 2.0L));
}

Complex Power(Complex z, Complex w) {
  if (w == 0.0L || z == 1.0L) return 1;
  if (z == 0.0L && w.imag() == 0 && w.real() > 0) return 0;
  return std::exp(w * std::log(z));
}

Complex Apply(Opcode opcode, Complex z, Complex w) {
  using enum Opcode;
  constexpr Complex kI(0, 1);
  constexpr long double kLn2 = std::numbers::ln2_v<long double>;
  // clang-format off
  switch (opcode) {
    case kAcos: return std::acos(z);
    case kAcosh: return std::acosh(z);
    case kAsin: return std::asin(z);
    case kAsinh: return std::asinh(z);
    case kAtan2: return std::log((w + kI * z) / std::sqrt(z * z + w * w)) / kI;
    case kAtanh: return std::atanh(z);
    case kCos: return std::cos(z);
    case kCosh: return std::cosh(z);
    case kDivide: return z / w;
    case kExp: return std::exp(z);
    case kExp2: return std::exp(z * kLn2);
    case kExpm1: return Expm1(z);
    case kLog: return std::log(z);
    case kLog1p: return Log1p(z);
    case kLog2: return std::log(z) / kLn2;
    case kLogistic: return 1.0L / (std::exp(-z) + 1.0L);
    case kPower: return Power(z, w);
    case kRsqrt: return 1.0L / std::sqrt(z);
    case kSign: return z == 0.0L ? z : z / std::abs(z);
    case kSin: return std::sin(z);
    case kSinh: return std::sinh(z);
    case kSqrt: return std::sqrt(z);
    case kTan: return std::tan(z);
    default: return std::tanh(z);
  }
  // clang-format on
}

}  // namespace

void RunComplexFunction(int opcode, double z_real, double z_imag, double w_real,
                        double w_imag, double* result) {
  const Complex value =
      Apply(static_cast<Opcode>(opcode), {z_real, z_imag}, {w_real, w_imag});
  result[0] = static_cast<double>(value.real());
  result[1] = static_cast<double>(value.imag());
}

}  // namespace hlocheck

#include "interpreter/arithmetic/complex_functions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "interpreter/arithmetic/complex_estimates.h"
#include "interpreter/arithmetic/exact_sum.h"
#include "interpreter/arithmetic/multiprecision.h"

namespace hlocheck {
namespace {

using enum Opcode;
using Wide = std::complex<long double>;

// Past this, exp overflows or vanishes in every format, and MPC takes time in
// proportion to the argument to find that out.
constexpr double kHugeExponent = 4000;

bool IsFinite(Complex z) {
  return std::isfinite(z.real()) && std::isfinite(z.imag());
}

Wide EvaluateWithLibrary(Opcode opcode, Wide z, Wide w) {
  constexpr Wide kI(0, 1);
  switch (opcode) {
    case kAcos:
      return std::acos(z);
    case kAcosh:
      return std::acosh(z);
    case kAsin:
      return std::asin(z);
    case kAsinh:
      return std::asinh(z);
    case kAtan2:
      return -kI * std::log((w + kI * z) / std::sqrt(w * w + z * z));
    case kAtanh:
      return std::atanh(z);
    case kCos:
      return std::cos(z);
    case kCosh:
      return std::cosh(z);
    case kDivide:
      return z / w;
    case kExp:
      return std::exp(z);
    case kExp2:
      return std::exp(z * std::numbers::ln2_v<long double>);
    case kLog2:
      return std::log(z) / std::numbers::ln2_v<long double>;
    case kExpm1:
      return std::exp(z) - 1.0L;
    case kLog:
      return std::log(z);
    case kLog1p:
      return std::log(z + 1.0L);
    case kLogistic:
      return 1.0L / (1.0L + std::exp(-z));
    case kPower:
      return std::exp(w * std::log(z));
    case kRsqrt:
      return 1.0L / std::sqrt(z);
    case kSign:
      return z == 0.0L ? z : z / std::abs(z);
    case kSin:
      return std::sin(z);
    case kSinh:
      return std::sinh(z);
    case kSqrt:
      return std::sqrt(z);
    case kTan:
      return std::tan(z);
    default:
      return std::tanh(z);
  }
}

// MPC has no special values of its own, and is slow where results saturate.
bool NeedsLibrary(Opcode opcode, Complex z, Complex w) {
  if (!IsFinite(z) || !IsFinite(w)) return true;
  switch (opcode) {
    case kDivide:
      return w == 0.0;
    case kAtan2:
      return z == 0.0 && w == 0.0;
    case kRsqrt:
    case kSign:
      return z == 0.0;
    case kPower:
      return z == 0.0 ||
             std::fabs((Wide(w) * std::log(Wide(z))).real()) > kHugeExponent;
    case kCos:
    case kSin:
    case kTan:
      return std::fabs(z.imag()) > kHugeExponent;
    case kCosh:
    case kExp:
    case kExp2:
    case kExpm1:
    case kLogistic:
    case kSinh:
    case kTanh:
      return std::fabs(z.real()) > kHugeExponent;
    default:
      return false;
  }
}

using MpcFunction = int (*)(mpc_ptr, mpc_srcptr, mpc_rnd_t);

MpcFunction DirectFunction(Opcode opcode) {
  constexpr std::pair<Opcode, MpcFunction> kDirect[] = {
      {kAcos, mpc_acos},   {kAcosh, mpc_acosh}, {kAsin, mpc_asin},
      {kAsinh, mpc_asinh}, {kAtanh, mpc_atanh}, {kCos, mpc_cos},
      {kCosh, mpc_cosh},   {kExp, mpc_exp},     {kSin, mpc_sin},
      {kSinh, mpc_sinh},   {kSqrt, mpc_sqrt},   {kTan, mpc_tan},
      {kTanh, mpc_tanh}};
  for (const auto& [key, function] : kDirect) {
    if (key == opcode) return function;
  }
  return nullptr;
}

// Functions made of several steps cancel by up to the spread of their
// arguments' exponents, a few times over.
int WorkingPrecision(Complex z, Complex w) {
  int spread = 0;
  for (double part : {z.real(), z.imag(), w.real(), w.imag()}) {
    if (part != 0) spread = std::max(spread, std::abs(std::ilogb(part)));
  }
  return 256 + 4 * spread;
}

// mpc_log of MPC 1.4 loses digits next to the unit circle. `precision` must
// hold the square of the modulus exactly.
int Log(mpc_ptr out, mpc_srcptr z, int precision) {
  BigFloat norm(precision);
  mpc_norm(norm.get(), z, MPFR_RNDN);
  const int real = mpfr_log(mpc_realref(out), norm.get(), MPFR_RNDZ);
  mpfr_div_2ui(mpc_realref(out), mpc_realref(out), 1, MPFR_RNDZ);
  const int imaginary = mpc_arg(mpc_imagref(out), z, MPFR_RNDZ);
  return MPC_INEX(real, imaginary);
}

int Log2(mpc_ptr out, mpc_srcptr z, int precision) {
  BigFloat t(precision);
  BigFloat ln2(precision);
  mpc_norm(t.get(), z, MPFR_RNDN);
  const int real = mpfr_log2(mpc_realref(out), t.get(), MPFR_RNDZ);
  mpfr_div_2ui(mpc_realref(out), mpc_realref(out), 1, MPFR_RNDZ);
  mpc_arg(t.get(), z, MPFR_RNDN);
  mpfr_const_log2(ln2.get(), MPFR_RNDN);
  const int imaginary =
      mpfr_div(mpc_imagref(out), t.get(), ln2.get(), MPFR_RNDZ);
  return MPC_INEX(real, imaginary);
}

// mpc_ui_div of MPC 1.4 leaks memory.
int Reciprocal(mpc_ptr out, mpc_srcptr z) {
  const int ternary = mpc_div(out, BigComplex(2, 1).get(), z, MPC_RNDZZ);
  // That of the conjugate, for a zero too.
  mpfr_setsign(mpc_imagref(out), mpc_imagref(out),
               !mpfr_signbit(mpc_imagref(z)), MPFR_RNDZ);
  return ternary;
}

// Rounds toward zero, and gives MPC's ternary value of the last step.
int Compose(Opcode opcode, mpc_ptr out, mpc_srcptr z, mpc_srcptr w,
            int precision) {
  BigComplex scratch(precision);
  mpc_ptr t = scratch.get();
  switch (opcode) {
    case kExpm1:
      mpc_exp(t, z, MPC_RNDNN);
      return mpc_sub_ui(out, t, 1, MPC_RNDZZ);
    case kLog:
      return Log(out, z, precision);
    case kExp2:
      return mpc_pow(out, BigComplex(2, 2).get(), z, MPC_RNDZZ);
    case kLog2:
      return Log2(out, z, precision);
    case kLog1p:
      mpc_add_ui(t, z, 1, MPC_RNDNN);
      return Log(out, t, precision);
    case kLogistic:
      mpc_neg(t, z, MPC_RNDNN);
      mpc_exp(t, t, MPC_RNDNN);
      mpc_add_ui(t, t, 1, MPC_RNDNN);
      return Reciprocal(out, t);
    case kRsqrt:
      mpc_sqrt(t, z, MPC_RNDNN);
      return Reciprocal(out, t);
    case kSign:
      mpc_abs(mpc_realref(t), z, MPFR_RNDN);
      return mpc_div_fr(out, z, mpc_realref(t), MPC_RNDZZ);
    default: {  // atan2(z, w) = -i log((w + i z) / sqrt(w^2 + z^2))
      BigComplex norm(precision);
      mpc_sqr(norm.get(), w, MPC_RNDNN);
      mpc_fma(norm.get(), z, z, norm.get(), MPC_RNDNN);
      mpc_sqrt(norm.get(), norm.get(), MPC_RNDNN);
      mpc_mul_i(t, z, 1, MPC_RNDNN);
      mpc_add(t, t, w, MPC_RNDNN);
      mpc_div(t, t, norm.get(), MPC_RNDNN);
      mpc_log(t, t, MPC_RNDNN);
      return mpc_mul_i(out, t, -1, MPC_RNDZZ);
    }
  }
}

double SumOfProducts(const FloatFormat& format, double a, double b, double c,
                     double d) {
  if (!IsDouble(format)) {
    const TwoSum sum(a * b, c * d);
    if (auto rounded = TryRound(format, sum.sum, sum.error, 0)) return *rounded;
  }
  ExactSum sum;
  sum.AddProduct(a, b);
  sum.AddProduct(c, d);
  return sum.Round(format);
}

}  // namespace

bool IsComplexFunction(Opcode opcode) {
  constexpr Opcode kOthers[] = {kAtan2,    kDivide, kExp2,  kExpm1,
                                kLog,      kLog1p,  kLog2,  kLogistic,
                                kMultiply, kPower,  kRsqrt, kSign};
  return DirectFunction(opcode) != nullptr ||
         std::ranges::count(kOthers, opcode) > 0;
}

Complex EvaluateComplexFunction(Opcode opcode, const FloatFormat& format,
                                Complex z, Complex w) {
  if (InfoOf(opcode).arity == 1) w = 0;
  if (opcode == kMultiply) {
    // XLA does not recover infinities from NaN parts as C does.
    return {SumOfProducts(format, z.real(), w.real(), -z.imag(), w.imag()),
            SumOfProducts(format, z.real(), w.imag(), z.imag(), w.real())};
  }
  if (opcode == kPower) {
    if (w == 0.0 || z == 1.0) return 1;
    if (z == 0.0 && w.real() > 0 && w.imag() == 0) return 0;
  }
  if (NeedsLibrary(opcode, z, w)) {
    const Wide value = EvaluateWithLibrary(opcode, z, w);
    return {RoundLongDouble(format, value.real()),
            RoundLongDouble(format, value.imag())};
  }
  if (const std::optional<Complex> sure =
          TryComplexFunction(opcode, format, z, w))
    return *sure;
  return EvaluateWithMpc(opcode, format, z, w);
}

Complex EvaluateWithMpc(Opcode opcode, const FloatFormat& format, Complex z,
                        Complex w) {
  BigComplex out(kOddPrecision);
  BigComplex x(53, z);
  BigComplex y(53, w);
  int ternary = 0;
  if (const MpcFunction function = DirectFunction(opcode)) {
    ternary = function(out.get(), x.get(), MPC_RNDZZ);
  } else if (opcode == kDivide || opcode == kPower) {
    ternary = (opcode == kDivide ? mpc_div : mpc_pow)(out.get(), x.get(),
                                                      y.get(), MPC_RNDZZ);
  } else {
    ternary =
        Compose(opcode, out.get(), x.get(), y.get(), WorkingPrecision(z, w));
  }
  return {
      RoundTruncated(format, mpc_realref(out.get()), MPC_INEX_RE(ternary) != 0),
      RoundTruncated(format, mpc_imagref(out.get()),
                     MPC_INEX_IM(ternary) != 0)};
}

double ComplexAbs(const FloatFormat& format, Complex z) {
  const double estimate = std::abs(z);
  if (!IsFinite(z)) return estimate;
  if (!IsDouble(format)) {
    if (auto rounded = TryRound(format, estimate, 0, estimate * 0x1p-50)) {
      return *rounded;
    }
  }
  BigFloat out(kOddPrecision);
  const int ternary = mpc_abs(out.get(), BigComplex(53, z).get(), MPFR_RNDZ);
  return RoundTruncated(format, out.get(), ternary != 0);
}

}  // namespace hlocheck

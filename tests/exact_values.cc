#include "tests/exact_values.h"

#include <mpc.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/cleanup/cleanup.h"

namespace hlocheck {
namespace {

using enum Opcode;

constexpr Opcode kUnary[] = {kSqrt,  kRsqrt,    kCbrt, kExp,  kExpm1, kLog,
                             kLog1p, kLogistic, kTanh, kSin,  kCos,   kTan,
                             kErf,   kSinh,     kCosh, kAsin, kAcos,  kAsinh,
                             kAcosh, kAtanh,    kExp2, kLog2};
constexpr Opcode kBinary[] = {kAdd,       kSubtract, kMultiply, kDivide,
                              kRemainder, kPower,    kAtan2};
constexpr Opcode kOnComplex[] = {
    kMultiply, kDivide,   kPower, kSqrt,  kRsqrt, kExp,  kExpm1, kLog,
    kLog1p,    kLogistic, kTanh,  kSin,   kCos,   kTan,  kSinh,  kCosh,
    kAsin,     kAcos,     kAsinh, kAcosh, kAtanh, kExp2, kLog2};

// The inverse of a value that is set already, as in 1 / sqrt(x).
int Invert(mpfr_ptr out) { return mpfr_ui_div(out, 1, out, MPFR_RNDN); }

// Gives MPFR's ternary value.
int Compute(Opcode opcode, mpfr_ptr out, mpfr_srcptr x, mpfr_srcptr y) {
  constexpr std::pair<Opcode, int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)>
      kOfOne[] = {
          {kSqrt, mpfr_sqrt},   {kCbrt, mpfr_cbrt},   {kExp, mpfr_exp},
          {kExpm1, mpfr_expm1}, {kLog, mpfr_log},     {kLog1p, mpfr_log1p},
          {kTanh, mpfr_tanh},   {kSin, mpfr_sin},     {kCos, mpfr_cos},
          {kTan, mpfr_tan},     {kErf, mpfr_erf},     {kSinh, mpfr_sinh},
          {kCosh, mpfr_cosh},   {kAsin, mpfr_asin},   {kAcos, mpfr_acos},
          {kAsinh, mpfr_asinh}, {kAcosh, mpfr_acosh}, {kAtanh, mpfr_atanh},
          {kExp2, mpfr_exp2},   {kLog2, mpfr_log2}};
  constexpr std::pair<Opcode,
                      int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t)>
      kOfTwo[] = {{kAdd, mpfr_add},        {kSubtract, mpfr_sub},
                  {kMultiply, mpfr_mul},   {kDivide, mpfr_div},
                  {kRemainder, mpfr_fmod}, {kPower, mpfr_pow},
                  {kAtan2, mpfr_atan2}};
  for (const auto& [key, function] : kOfOne) {
    if (key == opcode) return function(out, x, MPFR_RNDN);
  }
  for (const auto& [key, function] : kOfTwo) {
    if (key == opcode) return function(out, x, y, MPFR_RNDN);
  }
  if (opcode == kRsqrt) {
    mpfr_sqrt(out, x, MPFR_RNDN);
    return Invert(out);
  }
  mpfr_neg(out, x, MPFR_RNDN);
  mpfr_exp(out, out, MPFR_RNDN);
  mpfr_add_ui(out, out, 1, MPFR_RNDN);
  return Invert(out);
}

void Compute(Opcode opcode, mpc_ptr out, mpc_srcptr z, mpc_srcptr w) {
  constexpr std::pair<Opcode, int (*)(mpc_ptr, mpc_srcptr, mpc_rnd_t)>
      kFirstStep[] = {
          {kSqrt, mpc_sqrt},   {kRsqrt, mpc_sqrt},  {kExp, mpc_exp},
          {kExpm1, mpc_exp},   {kLog, mpc_log},     {kTanh, mpc_tanh},
          {kSin, mpc_sin},     {kCos, mpc_cos},     {kTan, mpc_tan},
          {kSinh, mpc_sinh},   {kCosh, mpc_cosh},   {kAsin, mpc_asin},
          {kAcos, mpc_acos},   {kAsinh, mpc_asinh}, {kAcosh, mpc_acosh},
          {kAtanh, mpc_atanh}, {kLogistic, mpc_neg}};
  for (const auto& [key, function] : kFirstStep) {
    if (key == opcode) function(out, z, MPC_RNDNN);
  }
  if (opcode == kMultiply) mpc_mul(out, z, w, MPC_RNDNN);
  if (opcode == kDivide) mpc_div(out, z, w, MPC_RNDNN);
  if (opcode == kPower) mpc_pow(out, z, w, MPC_RNDNN);
  if (opcode == kExp2 || opcode == kLog2) {
    MPFR_DECL_INIT(ln2, 2200);
    mpfr_const_log2(ln2, MPFR_RNDN);
    if (opcode == kExp2) {
      mpc_mul_fr(out, z, ln2, MPC_RNDNN);
      mpc_exp(out, out, MPC_RNDNN);
    } else {
      mpc_log(out, z, MPC_RNDNN);
      mpc_div_fr(out, out, ln2, MPC_RNDNN);
    }
  }
  if (opcode == kExpm1) mpc_sub_ui(out, out, 1, MPC_RNDNN);
  if (opcode == kLog1p) {
    mpc_add_ui(out, z, 1, MPC_RNDNN);
    mpc_log(out, out, MPC_RNDNN);
  }
  if (opcode == kLogistic) {
    mpc_exp(out, out, MPC_RNDNN);
    mpc_add_ui(out, out, 1, MPC_RNDNN);
  }
  if (opcode == kRsqrt || opcode == kLogistic)
    mpc_ui_div(out, 1, out, MPC_RNDNN);
}

template <typename Use>
auto WithResult(Opcode opcode, double x, double y, Use use) {
  MPFR_DECL_INIT(out, 192);
  MPFR_DECL_INIT(a, 53);
  MPFR_DECL_INIT(b, 53);
  mpfr_set_d(a, x, MPFR_RNDN);
  mpfr_set_d(b, y, MPFR_RNDN);
  // Steps toward the true value, which settles a tie and an underflow alike.
  const int ternary = Compute(opcode, out, a, b);
  if (ternary != 0) (ternary < 0 ? mpfr_nextabove : mpfr_nextbelow)(out);
  return use(out);
}

}  // namespace

std::span<const Opcode> UnaryRealOps() { return kUnary; }
std::span<const Opcode> BinaryRealOps() { return kBinary; }
std::span<const Opcode> ComplexOps() { return kOnComplex; }

double RoundOnce(const FloatFormat& format, mpfr_srcptr x) {
  if (format.precision() == 53) return mpfr_get_d(x, MPFR_RNDN);
  const double truncated = mpfr_get_d(x, MPFR_RNDZ);
  const bool exact = std::isnan(truncated) || mpfr_cmp_d(x, truncated) == 0;
  return format.Round(std::bit_cast<double>(std::bit_cast<uint64_t>(truncated) |
                                            (exact ? 0 : 1)));
}

double ExactReal(Opcode opcode, const FloatFormat& format, double x, double y) {
  return WithResult(opcode, x, y,
                    [&](mpfr_srcptr out) { return RoundOnce(format, out); });
}

long double NearlyExactReal(Opcode opcode, double x, double y) {
  return WithResult(opcode, x, y, [](mpfr_srcptr out) {
    return mpfr_get_ld(out, MPFR_RNDN);
  });
}

std::complex<double> ExactComplex(Opcode opcode, const FloatFormat& format,
                                  std::complex<double> z,
                                  std::complex<double> w) {
  mpc_t numbers[3];
  for (mpc_t& number : numbers) mpc_init2(number, 700);
  const absl::Cleanup clear = [&] {
    for (mpc_t& number : numbers) mpc_clear(number);
  };
  mpc_set_d_d(numbers[1], z.real(), z.imag(), MPC_RNDNN);
  mpc_set_d_d(numbers[2], w.real(), w.imag(), MPC_RNDNN);
  Compute(opcode, numbers[0], numbers[1], numbers[2]);
  return {RoundOnce(format, mpc_realref(numbers[0])),
          RoundOnce(format, mpc_imagref(numbers[0]))};
}

}  // namespace hlocheck

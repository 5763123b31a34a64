#include "interpreter/arithmetic/functions.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "interpreter/arithmetic/estimates.h"
#include "interpreter/arithmetic/multiprecision.h"
#include "interpreter/arithmetic/rounding.h"
#include "interpreter/arithmetic/sure_rounding.h"
#include "interpreter/arithmetic/vectorized.h"

namespace hlocheck {
namespace {

struct Function {
  Opcode opcode;
  double (*estimate)(double, double);
  long double (*precise_estimate)(long double, long double);
  // Rounds toward zero, and gives MPFR's ternary value.
  int (*truncate)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr);
};

template <int (*kFunction)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)>
int Unary(mpfr_ptr out, mpfr_srcptr x, mpfr_srcptr /*y*/) {
  return kFunction(out, x, MPFR_RNDZ);
}

template <int (*kFunction)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t)>
int Binary(mpfr_ptr out, mpfr_srcptr x, mpfr_srcptr y) {
  return kFunction(out, x, y, MPFR_RNDZ);
}

// Brackets the value ever more tightly, until both ends truncate alike. It is
// irrational except at 0, so that ends.
int TruncateLogistic(mpfr_ptr out, mpfr_srcptr x, mpfr_srcptr /*y*/) {
  if (mpfr_zero_p(x)) return mpfr_set_d(out, 0.5, MPFR_RNDZ);
  for (int precision = 128;; precision *= 2) {
    auto bound = [&](mpfr_ptr end, mpfr_rnd_t outward, mpfr_rnd_t inward) {
      BigFloat t(precision);
      mpfr_neg(t.get(), x, inward);
      mpfr_exp(t.get(), t.get(), inward);
      mpfr_add_ui(t.get(), t.get(), 1, inward);
      mpfr_ui_div(t.get(), 1, t.get(), outward);
      mpfr_set(end, t.get(), MPFR_RNDZ);
    };
    BigFloat upper(kOddPrecision);
    bound(out, MPFR_RNDD, MPFR_RNDU);
    bound(upper.get(), MPFR_RNDU, MPFR_RNDD);
    // The value is below 1, however close.
    if (mpfr_cmp_ui(upper.get(), 1) == 0) mpfr_nextbelow(upper.get());
    if (mpfr_equal_p(out, upper.get()) != 0) return -1;
  }
}

template <typename T>
T Logistic(T x) {
  const T e = std::exp(-std::fabs(x));
  return (x < 0 ? e : 1) / (1 + e);
}

template <typename T>
T Power(T x, T y) {
  // The C library makes an exception for a signaling NaN.
  if (y == 0 || x == 1) return 1;
  const T power = std::pow(x, y);
  // f8e8m0fnu has no zero to underflow to.
  const bool vanished =
      power == 0 && x != 0 && std::isfinite(x) && std::isfinite(y);
  return vanished ? std::copysign(std::numeric_limits<T>::denorm_min(), power)
                  : power;
}

#define FUNCTION(opcode, expression, truncate)                          \
  Function {                                                            \
    Opcode::opcode,                                                     \
        [](double x, [[maybe_unused]] double y) { return expression; }, \
        [](long double x, [[maybe_unused]] long double y) {             \
          return expression;                                            \
        },                                                              \
        truncate                                                        \
  }

constexpr Function kFunctions[] = {
    FUNCTION(kExp, std::exp(x), Unary<mpfr_exp>),
    FUNCTION(kLog, std::log(x), Unary<mpfr_log>),
    FUNCTION(kTanh, std::tanh(x), Unary<mpfr_tanh>),
    FUNCTION(kRsqrt, 1 / std::sqrt(x), Unary<mpfr_rec_sqrt>),
    FUNCTION(kLogistic, Logistic(x), TruncateLogistic),
    FUNCTION(kPower, Power(x, y), Binary<mpfr_pow>),
    FUNCTION(kAcos, std::acos(x), Unary<mpfr_acos>),
    FUNCTION(kAcosh, std::acosh(x), Unary<mpfr_acosh>),
    FUNCTION(kAsin, std::asin(x), Unary<mpfr_asin>),
    FUNCTION(kAsinh, std::asinh(x), Unary<mpfr_asinh>),
    FUNCTION(kAtan2, std::atan2(x, y), Binary<mpfr_atan2>),
    FUNCTION(kAtanh, std::atanh(x), Unary<mpfr_atanh>),
    FUNCTION(kCbrt, std::cbrt(x), Unary<mpfr_cbrt>),
    FUNCTION(kCos, std::cos(x), Unary<mpfr_cos>),
    FUNCTION(kCosh, std::cosh(x), Unary<mpfr_cosh>),
    FUNCTION(kErf, std::erf(x), Unary<mpfr_erf>),
    FUNCTION(kExp2, Power<decltype(x)>(2, x), Unary<mpfr_exp2>),
    FUNCTION(kLog2, std::log2(x), Unary<mpfr_log2>),
    FUNCTION(kExpm1, std::expm1(x), Unary<mpfr_expm1>),
    FUNCTION(kLog1p, std::log1p(x), Unary<mpfr_log1p>),
    FUNCTION(kSin, std::sin(x), Unary<mpfr_sin>),
    FUNCTION(kSinh, std::sinh(x), Unary<mpfr_sinh>),
    FUNCTION(kTan, std::tan(x), Unary<mpfr_tan>),
};
#undef FUNCTION

template <typename Test>
bool AnyOf(int64_t count, Test test) {
  return Vectorized([=] {
    int64_t any = 0;
    for (int64_t i = 0; i < count; ++i) any |= static_cast<int64_t>(test(i));
    return any != 0;
  });
}

const Function* Find(Opcode opcode) {
  const Function* found =
      std::ranges::find(kFunctions, opcode, &Function::opcode);
  return found == std::end(kFunctions) ? nullptr : found;
}

double EvaluateWithMpfr(const Function& function, const FloatFormat& format,
                        double x, double y) {
  BigFloat out(kOddPrecision);
  const int ternary = function.truncate(out.get(), BigFloat(53, x).get(),
                                        BigFloat(53, y).get());
  return RoundTruncated(format, out.get(), ternary != 0);
}

double EvaluateInDouble(const Function& function, double x, double y) {
  const long double estimate = function.precise_estimate(x, y);
  const auto below =
      static_cast<double>(estimate * (1 - kLongDoubleEstimateError));
  const auto above =
      static_cast<double>(estimate * (1 + kLongDoubleEstimateError));
  if (below == above || std::isnan(below)) return below;
  return EvaluateWithMpfr(function, FormatOf(ElementType::kF64), x, y);
}

}  // namespace

bool IsRealFunction(Opcode opcode) { return Find(opcode) != nullptr; }

double EstimateFunction(Opcode opcode, double x, double y) {
  return Find(opcode)->estimate(x, y);
}

long double EstimateFunctionPrecisely(Opcode opcode, double x, double y) {
  return Find(opcode)->precise_estimate(x, y);
}

void EvaluateFunction(Opcode opcode, ElementType type, const Lane* x,
                      const Lane* y, Lane* out, int64_t count) {
  const Function& function = *Find(opcode);
  if (type == ElementType::kF64) {
    for (int64_t i = 0; i < count; ++i) {
      out[i] = Lane::Of(EvaluateInDouble(function, x[i].real(), y[i].real()));
    }
    return;
  }
  Lane below[kBlock];
  Lane above[kBlock];
  for (int64_t first = 0; first < count; first += kBlock) {
    const int64_t n = std::min(kBlock, count - first);
    EstimateQuickly(opcode, x + first, below, n);
    if (Vectorized([&below, &above, n, format = FormatOf(type)] {
          auto estimate = [&](int64_t i) { return below[i].real(); };
          auto radius = [&](int64_t i) {
            return std::fabs(estimate(i)) * (2 * kDoubleEstimateError);
          };
          return SureRounding(format).Round(n, estimate, radius, above);
        })) {
      std::copy_n(above, n, out + first);
      continue;
    }
    if (AnyOf(n, [&](int64_t i) { return std::isnan(below[i].real()); })) {
      for (int64_t i = 0; i < n; ++i) {
        if (!std::isnan(below[i].real())) continue;
        below[i] = Lane::Of(
            function.estimate(x[first + i].real(), y[first + i].real()));
      }
    }
    Vectorized([n, &below, &above] {
      for (int64_t i = 0; i < n; ++i) {
        above[i] = Lane::Of(below[i].real() * (1 + kDoubleEstimateError));
        below[i] = Lane::Of(below[i].real() * (1 - kDoubleEstimateError));
      }
    });
    NarrowLanes(type, below, n);
    NarrowLanes(type, above, n);
    if (AnyOf(n, [&](int64_t i) { return below[i].bits != above[i].bits; })) {
      for (int64_t i = 0; i < n; ++i) {
        if (below[i].bits == above[i].bits) continue;
        below[i] = Lane::Of(EvaluateWithMpfr(function, FormatOf(type),
                                             x[first + i].real(),
                                             y[first + i].real()));
      }
    }
    std::copy_n(below, n, out + first);
  }
}

void FreeThreadCaches() { mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE); }

}  // namespace hlocheck

#include "interpreter/arithmetic/gamma.h"

#include <cmath>
#include <numbers>

#include "interpreter/arithmetic/multiprecision.h"

namespace hlocheck {
namespace {

struct Estimate {
  long double value;
  long double error;
};

// The terms may cancel, so the error goes by their sizes.
Estimate EstimateDigamma(long double x) {
  constexpr long double kPi = std::numbers::pi_v<long double>;
  long double sum = 0;
  long double size = 0;
  if (x < 0) {
    sum = -kPi / std::tan(kPi * std::remainder(x, 1.0L));
    size = std::fabs(sum) + kPi;
    x = 1 - x;
  }
  long double skipped = 0;
  while (x < 24) skipped += 1 / x++;
  // The asymptotic series, whose terms are B(2k) / (2k x^2k).
  long double series = 0;
  for (const long double term :
       {1.0L / 12, -691.0L / 32760, 1.0L / 132, -1.0L / 240, 1.0L / 252,
        -1.0L / 120, 1.0L / 12}) {
    series = (series + term) / (x * x);
  }
  const long double log = std::log(x);
  return {sum + (log - 1 / (2 * x) - series - skipped),
          (size + log + skipped) * 0x1p-59L};
}

// Nothing at poles and infinities, which are left to MPFR.
std::optional<Estimate> EstimateQuickly(GammaFunction function, double x) {
  if (!std::isfinite(x) || (x <= 0 && x == std::floor(x))) return std::nullopt;
  if (function == GammaFunction::kDigamma) return EstimateDigamma(x);
  int sign = 0;
  const long double value = lgammal_r(x, &sign);
  return Estimate{value, (std::fabs(value) + 1) * 0x1p-59L};
}

// Rounds toward zero, and says whether that lost anything.
bool Truncate(GammaFunction function, double x, mpfr_ptr out) {
  int sign = 0;
  BigFloat in(53, x);
  return (function == GammaFunction::kDigamma
              ? mpfr_digamma(out, in.get(), MPFR_RNDZ)
              : mpfr_lgamma(out, &sign, in.get(), MPFR_RNDZ)) != 0;
}

}  // namespace

std::optional<GammaFunction> GammaFunctionOf(std::string_view target) {
  for (const auto& [name, function] : kGammaTargets) {
    if (name == target) return function;
  }
  return std::nullopt;
}

double EvaluateGamma(GammaFunction function, const FloatFormat& format,
                     double x) {
  if (const std::optional<Estimate> near = EstimateQuickly(function, x)) {
    const double below = RoundLongDouble(format, near->value - near->error);
    const double above = RoundLongDouble(format, near->value + near->error);
    if (below == above && std::signbit(below) == std::signbit(above))
      return below;
  }
  BigFloat out(kOddPrecision);
  const bool is_inexact = Truncate(function, x, out.get());
  return RoundTruncated(format, out.get(), is_inexact);
}

long double EstimateGamma(GammaFunction function, double x,
                          long double relative_error) {
  const std::optional<Estimate> near = EstimateQuickly(function, x);
  if (near && near->error <= relative_error * std::fabs(near->value))
    return near->value;
  BigFloat out(kOddPrecision);
  Truncate(function, x, out.get());
  return mpfr_get_ld(out.get(), MPFR_RNDZ);
}

}  // namespace hlocheck

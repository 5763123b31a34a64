#include "interpreter/arithmetic/estimates.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numbers>

#include "interpreter/arithmetic/float_exp.h"
#include "interpreter/arithmetic/machine_floats.h"
#include "interpreter/arithmetic/vectorized.h"

// An estimate may differ between machines; what is rounded from it does not.
#pragma clang fp contract(on)

namespace hlocheck {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
// ln 2, with the first part short enough to multiply exactly.
constexpr double kLn2High = 0x1.62e42fee00000p-1;
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

// What an estimate is within, where only an f32 is rounded from it. Fewer terms
// would save less than the doubts that they cause would cost.
constexpr double kCoarseError = 0x1p-41;

template <size_t kTerms>
[[gnu::always_inline]] inline double Polynomial(
    const std::array<double, kTerms>& coefficients, double x) {
  double sum = coefficients.back();
#pragma unroll
  for (size_t i = kTerms - 1; i > 0; --i) sum = sum * x + coefficients[i - 1];
  return sum;
}

// (exp(r) - 1 - r) / r^2 for |r| < 0.3467, within 2^-40.9 and 2^-53: Taylor's
// series, less its higher Chebyshev components. Times r^2 that is at most 0.18
// as much of exp(r), and 0.42 as much of exp(r) - 1.
constexpr std::array kCoarseSeries = {
    0x1.fffffffffe04fp-2,  0x1.5555555553b69p-3,  0x1.55555565cf1d5p-5,
    0x1.1111111c4c617p-7,  0x1.6c166bc5df0fbp-10, 0x1.a019ad8b8273cp-13,
    0x1.a136e7bcd4b21p-16, 0x1.72c74d8744c7cp-19};
constexpr std::array kFineSeries = {
    0x1.0000000000001p-1,  0x1.5555555555557p-3,  0x1.5555555553d55p-5,
    0x1.11111111100d2p-7,  0x1.6c16c17891214p-10, 0x1.a01a01abecf31p-13,
    0x1.a019b8f8c56ffp-16, 0x1.71de0221ee58cp-19, 0x1.28919d85e600cp-22,
    0x1.af4e09f575337p-26};

// exp(x) is scale * (1 + excess), for |x| <= 200.
template <bool kIsFine>
struct Exponential {
  [[gnu::always_inline]] explicit Exponential(double x) {
    constexpr double kShifter = 0x1.8p52 + 1023;
    const double shifted = x * std::numbers::log2e + kShifter;
    const double k = shifted - kShifter;
    // The coarse one is within 2^-45.
    const double r =
        kIsFine ? x - k * kLn2High - k * kLn2Low : x - k * std::numbers::ln2;
    excess = r + r * r *
                     (kIsFine ? Polynomial(kFineSeries, r)
                              : Polynomial(kCoarseSeries, r));
    scale = Lane{Lane::Of(shifted).bits << 52}.real();
  }
  double value() const { return scale * excess + scale; }
  double minus_one() const { return scale * excess + (scale - 1); }

  double scale;
  double excess;
};

// A NaN stays.
[[gnu::always_inline]] inline double Clamped(double x) {
  return std::min(std::max(x, -200.0), 200.0);
}

// erf(x) is x exp(-x^2) times this series in x^2. All terms are positive, so
// summing them is within 2^-46, and those left out are below 2^-45 of the sum
// up to x = 4. From there on it rounds to 1 in f32.
constexpr auto kErfSeries = [] {
  std::array<double, 56> series = {2 * std::numbers::inv_sqrtpi};
  for (size_t n = 1; n < series.size(); ++n)
    series[n] = series[n - 1] / (static_cast<double>(n) + 0.5);
  return series;
}();

[[gnu::always_inline]] inline double CoarseErf(double x) {
  x = std::min(std::max(x, -4.0), 4.0);
  return x * Exponential<false>(-x * x).value() * Polynomial(kErfSeries, x * x);
}

// With x = 2^k m and m near 1, log(m) is 2 atanh((m - 1) / (m + 1)).
[[gnu::always_inline]] inline double Log(double x) {
  constexpr uint64_t kSqrtHalf = 0x3fe6a09e667f3bcd;
  constexpr uint64_t kOne = uint64_t{1023} << 52;
  const uint64_t biased = (Lane::Of(x).bits + (kOne - kSqrtHalf)) >> 52;
  const double m = Lane{Lane::Of(x).bits + kOne - (biased << 52)}.real();
  const double k =
      Lane{Lane::Of(0x1p52).bits + biased}.real() - (0x1p52 + 1023);
  const double t = (m - 1) / (m + 1);
  const double s = t * t;
  const double series =
      1.0 / 3 +
      s * (1.0 / 5 +
           s * (1.0 / 7 +
                s * (1.0 / 9 +
                     s * (1.0 / 11 +
                          s * (1.0 / 13 +
                               s * (1.0 / 15 +
                                    s * (1.0 / 17 + s * (1.0 / 19))))))));
  return x > 0 && x < INFINITY
             ? k * kLn2High + (2 * t + (2 * t * s * series + k * kLn2Low))
             : kNan;
}

// Gives use(estimate) for a function that has one, and else false or null.
template <bool kIsFine>
auto WithEstimate(Opcode opcode, auto use) {
  using Exp = Exponential<kIsFine>;
  switch (opcode) {
    case Opcode::kExp:
      return use([](double v) { return Exp(Clamped(v)).value(); });
    case Opcode::kExpm1:
      return use([](double v) {
        return std::copysign(Exp(Clamped(v)).minus_one(), v);
      });
    case Opcode::kLogistic:
      return use([](double v) { return 1 / (1 + Exp(Clamped(-v)).value()); });
    case Opcode::kTanh:
      return use([](double v) {
        const double size = std::min(std::fabs(v), 100.0);
        const double e = Exp(size + size).minus_one();
        return std::copysign(e / (e + 2), v);
      });
    case Opcode::kLog:
      return use([](double v) { return Log(v); });
    case Opcode::kLog2:
      return use([](double v) { return Log(v) * std::numbers::log2e; });
    case Opcode::kRsqrt:
      return use([](double v) { return 1 / std::sqrt(v); });
    default:
      return decltype(use(std::negate<double>())){};
  }
}

// Estimating and rounding are two loops, with many elements a step: one long
// chain of operations would leave the processor waiting.
template <typename Estimate>
bool RoundEstimates(const std::byte* x, const std::byte* /*y*/, std::byte* out,
                    int64_t count) {
  return Vectorized([=] {
    uint32_t doubts = 0;
    for (int64_t first = 0; first < count; first += kBlock) {
      const int64_t n = std::min(kBlock, count - first);
      alignas(64) double values[kBlock];
#pragma clang loop interleave_count(8)
      for (int64_t i = 0; i < n; ++i)
        values[i] = Estimate{}(ReadFloat<float>(x, first + i));
      for (int64_t i = 0; i < n; ++i) {
        const auto below = static_cast<float>(values[i] * (1 - kCoarseError));
        const auto above = static_cast<float>(values[i] * (1 + kCoarseError));
        doubts |= std::bit_cast<uint32_t>(above - below);  // Or NaN.
        std::memcpy(out + (first + i) * sizeof below, &below, sizeof below);
      }
    }
    return doubts == 0;
  });
}

DirectLoop CoarseLoop(Opcode opcode) {
  auto loop = []<typename Estimate>(Estimate) -> DirectLoop {
    return RoundEstimates<Estimate>;
  };
  if (opcode == Opcode::kErf)
    return loop([](double v) { return CoarseErf(v); });
  return WithEstimate<false>(opcode, loop);
}

}  // namespace

void EstimateQuickly(Opcode opcode, const Lane* x, Lane* out, int64_t count) {
  const bool has_estimate = WithEstimate<true>(opcode, [=](auto estimate) {
    Vectorized([=] {
#pragma clang loop interleave_count(4)
      for (int64_t i = 0; i < count; ++i) {
        const double value = estimate(x[i].real());
        out[i] = Lane::Of(std::isfinite(x[i].real()) ? value : kNan);
      }
    });
    return true;
  });
  if (!has_estimate) std::fill_n(out, count, Lane::Of(kNan));
}

DirectLoop EstimatingLoop(Opcode opcode) {
  if (opcode != Opcode::kExp || !__builtin_cpu_supports("x86-64-v4"))
    return CoarseLoop(opcode);
  return [](const std::byte* x, const std::byte*, std::byte* out, int64_t n) {
    return ExpInFloats(x, out, n, CoarseLoop(Opcode::kExp));
  };
}

}  // namespace hlocheck

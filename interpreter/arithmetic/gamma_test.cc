// The quick estimates, and fma, against MPFR alone.

#include "interpreter/arithmetic/gamma.h"

#include <cmath>
#include <random>

#include "gtest/gtest.h"
#include "interpreter/arithmetic/kernel.h"
#include "interpreter/arithmetic/multiprecision.h"

namespace hlocheck {
namespace {

using enum ElementType;

TEST(GammaTest, IsCorrectlyRounded) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a test must repeat.
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  for (int i = 0; i < 4000; ++i) {
    const FloatFormat& format = FormatOf(i % 2 == 0 ? kF32 : kF64);
    // Where the functions are zero, and at every scale.
    constexpr double kCenters[] = {0, 1, 2, 1.4616321449683623, -2.457, -0.504};
    const double x = format.Round(kCenters[i / 2 % 6] +
                                  std::ldexp(normal(random), i % 41 - 25));
    BigFloat in(53, x);
    BigFloat out(kOddPrecision);
    int sign = 0;
    bool is_inexact = mpfr_lgamma(out.get(), &sign, in.get(), MPFR_RNDZ) != 0;
    ASSERT_EQ(EvaluateGamma(GammaFunction::kLgamma, format, x),
              RoundTruncated(format, out.get(), is_inexact))
        << x;
    if (x == std::floor(x)) continue;
    is_inexact = mpfr_digamma(out.get(), in.get(), MPFR_RNDZ) != 0;
    ASSERT_EQ(EvaluateGamma(GammaFunction::kDigamma, format, x),
              RoundTruncated(format, out.get(), is_inexact))
        << x;
  }
}

TEST(FmaTest, IsCorrectlyRounded) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a test must repeat.
  std::mt19937_64 random(2);
  for (const ElementType type : {kF8E4M3FN, kF8E5M2, kBF16, kF16, kF32, kF64}) {
    const FloatFormat& format = FormatOf(type);
    const Kernel kernel = Kernel::For(Opcode::kFma, type).value();
    for (int i = 0; i < 20000; ++i) {
      Lane x[3];
      for (Lane& lane : x)
        lane = Lane::Of(format.Decode(random() >> (64 - BitWidth(type))));
      if (i % 2 == 0) x[2] = Lane::Of(format.Round(-x[0].real() * x[1].real()));
      const Lane* operands[] = {&x[0], &x[1], &x[2]};
      Lane got;
      kernel.Run(operands, &got, 1);
      BigFloat out(kOddPrecision);
      const int ternary = mpfr_fma(out.get(), BigFloat(53, x[0].real()).get(),
                                   BigFloat(53, x[1].real()).get(),
                                   BigFloat(53, x[2].real()).get(), MPFR_RNDZ);
      const double want = RoundTruncated(format, out.get(), ternary != 0);
      ASSERT_TRUE(got.real() == want ||
                  (std::isnan(got.real()) && std::isnan(want)))
          << NameOf(type) << " " << i;
    }
  }
}

}  // namespace
}  // namespace hlocheck

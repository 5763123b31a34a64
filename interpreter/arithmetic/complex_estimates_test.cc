#include "interpreter/arithmetic/complex_estimates.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

#include "gtest/gtest.h"
#include "hlo/element_type.h"
#include "interpreter/arithmetic/complex_functions.h"
#include "interpreter/arithmetic/rounding.h"

namespace hlocheck {
namespace {

using enum Opcode;

constexpr int kDraws = 6000;

// Ordinary numbers, those near which something cancels, and all sizes.
Complex Draw(const FloatFormat& format, int kind, std::mt19937_64& random) {
  auto uniform = [&](double limit) {
    return std::uniform_real_distribution(-limit, limit)(random);
  };
  auto part = [&] {
    const double near = uniform(1) * std::exp2(-std::fabs(uniform(60)));
    switch (kind) {
      case 0:
        return uniform(3);
      case 1:
        return std::round(uniform(2)) + near;
      case 2:
        return std::round(uniform(4)) * std::numbers::pi / 2 + near;
      case 3:
        return std::round(uniform(6)) / 2;
      default:
        return uniform(1) * std::exp2(uniform(random() % 8 == 0 ? 120 : 11));
    }
  };
  const Complex z = kind == 4
                        ? std::polar(1.0, uniform(4)) - std::round(uniform(1))
                        : Complex{part(), part()};
  return {RoundTo(format, z.real()), RoundTo(format, z.imag())};
}

TEST(TryComplexFunction, AgreesWithMpcAndIsMostlySure) {
  for (const Opcode opcode :
       {kCos, kCosh, kDivide, kExp, kExpm1, kLog, kLog1p, kLogistic, kPower,
        kRsqrt, kSign, kSin, kSinh, kSqrt, kTan, kTanh}) {
    for (const ElementType type : {ElementType::kF32, ElementType::kF64}) {
      SCOPED_TRACE(::testing::Message() << NameOf(opcode) << NameOf(type));
      const FloatFormat& format = FormatOf(type);
      std::mt19937_64 random(static_cast<int>(opcode));
      int ordinary_and_sure = 0;
      for (int i = 0; i < kDraws; ++i) {
        const Complex z = Draw(format, i % 6, random);
        const Complex w =
            InfoOf(opcode).arity == 1 ? 0 : Draw(format, i % 6, random);
        const auto quick = TryComplexFunction(opcode, format, z, w);
        if (!quick) continue;
        ordinary_and_sure += i % 6 == 0 ? 1 : 0;
        const Complex right = EvaluateWithMpc(opcode, format, z, w);
        ASSERT_EQ(std::bit_cast<uint64_t>(quick->real()),
                  std::bit_cast<uint64_t>(right.real()))
            << z << w;
        ASSERT_EQ(std::bit_cast<uint64_t>(quick->imag()),
                  std::bit_cast<uint64_t>(right.imag()))
            << z << w;
      }
      EXPECT_GT(ordinary_and_sure, kDraws / 6 / 2);
    }
  }
}

}  // namespace
}  // namespace hlocheck

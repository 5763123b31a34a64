#include "interpreter/arithmetic/streamed_product.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "hlo/literal.h"
#include "interpreter/arithmetic/exact_sum.h"

namespace hlocheck {
namespace {

using enum ElementType;

// Rows of one size each, anywhere in the type's range. Few digits make ties
// and zeros, and a rare special value spoils one row.
Literal DrawFactor(ElementType type, int64_t rows, int64_t depth,
                   std::mt19937_64& random) {
  auto below = [&](int n) { return static_cast<int>(random() % n); };
  const int reach = std::array{1, 30, type == kF64 ? 1070 : 140}[below(3)];
  const int digits = std::array{1, 4, 13, 27, 53}[below(5)];
  const int spread = std::array{1, 3, 30, 120}[below(4)];
  const int specials = std::array{2, 500, INT32_MAX}[below(3)];
  Literal x(type, {rows, depth});
  for (int64_t i = 0; i < rows; ++i) {
    const int exponent = below(2 * reach) - reach - digits;
    for (int64_t k = 0; k < depth; ++k) {
      double value = std::ldexp(static_cast<double>(random() >> (64 - digits)),
                                exponent - below(spread));
      if (below(specials) == 0)
        value = std::array<double, 3>{0, INFINITY,
                                      NAN}[specials == 2 ? 0 : below(3)];
      x.SetDouble(i * depth + k, below(2) == 0 ? value : -value);
    }
  }
  return x;
}

TEST(StreamedProductTest, EachElementIsTheExactSumRoundedOnce) {
  for (int seed = 0; seed < 3000; ++seed) {
    std::mt19937_64 random(seed);
    const ElementType type = std::array{kBF16, kF32, kF64, kF64}[random() % 4];
    const FloatFormat& format =
        FormatOf(std::array{kF16, kBF16, kF32, kF64, type}[random() % 5]);
    const auto rows = static_cast<int64_t>(1 + random() % 30);
    const auto columns = static_cast<int64_t>(1 + random() % 40);
    const auto depth =
        static_cast<int64_t>(1 + random() % (seed % 50 == 0 ? 1200 : 20));
    const Literal a = DrawFactor(type, rows, depth, random);
    const Literal b = DrawFactor(type, columns, depth, random);
    std::vector<int64_t> terms(depth);
    std::iota(terms.begin(), terms.end(), 0);
    std::vector<int64_t> lines(std::max(rows, columns));
    for (int64_t i = 0; i < std::ssize(lines); ++i) lines[i] = i * depth;

    std::vector<Lane> got;
    StreamProduct({type, a.data(), std::span(lines).first(rows), terms},
                  {type, b.data(), std::span(lines).first(columns), terms},
                  type != kF64, format,
                  [&](int64_t /*first*/, int64_t count, const Lane* lanes) {
                    got.insert(got.end(), lanes, lanes + count * columns);
                  });
    ASSERT_EQ(got.size(), rows * columns);
    for (int64_t at = 0; at < rows * columns; ++at) {
      ExactSum sum;
      sum.Add(0);  // A dot starts from +0.
      for (int64_t k = 0; k < depth; ++k) {
        sum.AddProduct(a.GetDouble(at / columns * depth + k),
                       b.GetDouble(at % columns * depth + k));
      }
      const double want = sum.Round(format);
      ASSERT_TRUE(std::isnan(want) ? std::isnan(got[at].real())
                                   : got[at].bits == Lane::Of(want).bits)
          << "seed " << seed << ", element " << at << ": " << got[at].real()
          << " for " << want;
    }
  }
}

}  // namespace
}  // namespace hlocheck

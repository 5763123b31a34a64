#include "interpreter/arithmetic/product_rounding.h"

#include <algorithm>
#include <cmath>

#include "interpreter/arithmetic/exact_sum.h"
#include "interpreter/arithmetic/matrix.h"
#include "interpreter/arithmetic/vectorized.h"

namespace hlocheck {

double NormOfTiny(std::span<const double> x) {
  return std::ranges::all_of(x, [](double element) { return element == 0; })
             ? 0
             : kLeastNorm;
}

void NormsOfRows(const double* rows, int64_t count, int64_t length,
                 double* norms) {
  Vectorized([=] {
    for (int64_t i = 0; i < count; ++i) {
#pragma clang fp reassociate(on) contract(fast)
      const double* row = rows + i * length;
      double squares = 0;
#pragma clang loop interleave_count(2)
      for (int64_t k = 0; k < length; ++k) squares += row[k] * row[k];
      norms[i] = NormFromSquares(squares);
    }
  });
  for (int64_t i = 0; i < count; ++i) {
    if (norms[i] < kLeastNorm)
      norms[i] = NormOfTiny({rows + i * length, rows + (i + 1) * length});
  }
}

double QuantumOf(std::span<const double> x) {
  // The bits of positive numbers order as they do.
  return Vectorized([=] {
    uint64_t least = Lane::Of(INFINITY).bits;
    for (const double element : x)
      least = std::min(least, Lane::Of(Quantum(element)).bits);
    return Lane{least}.real();
  });
}

double ExactElement(std::span<const double> a, std::span<const double> b,
                    const FloatFormat& format) {
  // Each product is two doubles, unless it is near the bottom of their range.
  QuickSum quick(0);
  bool splits = true;
  for (int64_t first = 0; first < std::ssize(a); first += kBlock) {
    const int64_t n = std::min(kBlock, std::ssize(a) - first);
    Lane halves[2 * kBlock];
    splits &= Vectorized([n, x = &a[first], y = &b[first], out = +halves] {
      int64_t tiny = 0;
      for (int64_t k = 0; k < n; ++k) {
        const double product = x[k] * y[k];
        tiny |= static_cast<int64_t>(std::fabs(product) < 0x1p-900) &
                static_cast<int64_t>(x[k] != 0) &
                static_cast<int64_t>(y[k] != 0);
        out[k] = Lane::Of(product);
        out[n + k] = Lane::Of(std::fma(x[k], y[k], -product));
      }
      return tiny == 0;
    });
    quick.Add(halves, 2 * n);
  }
  if (const auto rounded = quick.TryRound(format); rounded && splits)
    return *rounded;
  ExactSum sum;
  sum.Add(0);
  for (size_t k = 0; k < a.size(); ++k) sum.AddProduct(a[k], b[k]);
  return sum.Round(format);
}

}  // namespace hlocheck

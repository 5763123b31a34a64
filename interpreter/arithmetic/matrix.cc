#include "interpreter/arithmetic/matrix.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "interpreter/arithmetic/double_gemm.h"
#include "interpreter/arithmetic/exact_sum.h"
#include "interpreter/arithmetic/lanes.h"
#include "interpreter/arithmetic/rounding.h"
#include "interpreter/arithmetic/vectorized.h"

namespace hlocheck {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Summing in runs of this many terms keeps the error bound of a long sum small.
constexpr int64_t kRun = 512;

void RunOnHost(const DoubleGemm& gemm) {
  if (__builtin_cpu_supports("x86-64-v4")) return gemm.V4();
  if (__builtin_cpu_supports("x86-64-v3")) return gemm.V3();
  gemm.V1();
}

[[gnu::always_inline]] inline double SumOfSquares(const double* x,
                                                  int64_t count) {
  constexpr int kWidth = 16;
  double columns[kWidth] = {};
  int64_t i = 0;
  for (; i + kWidth <= count; i += kWidth) {
    for (int k = 0; k < kWidth; ++k) columns[k] += x[i + k] * x[i + k];
  }
  double sum = 0;
  for (; i < count; ++i) sum += x[i] * x[i];
  for (double column : columns) sum += column;
  return sum;
}

// Upper bounds on the rows' lengths. By Cauchy and Schwarz, two of them bound
// the sum of the terms' magnitudes, which spares a second product.
std::vector<double> RowNorms(const Matrix& m) {
  std::vector<double> norms(m.rows);
  for (int64_t i = 0; i < m.rows; ++i) {
    const std::span<const double> row = m.row(i);
    const double squares =
        Vectorized([=] { return SumOfSquares(row.data(), std::ssize(row)); });
    norms[i] = std::sqrt(squares) * (1 + 0x1p-16);
    // The squares may have underflowed.
    if (norms[i] < 0x1p-480 &&
        std::ranges::any_of(row, [](double x) { return x != 0; })) {
      norms[i] = 0x1p-479;
    }
  }
  return norms;
}

double ExactElement(std::span<const double> a, std::span<const double> b,
                    const FloatFormat& format) {
  // Each product is two doubles, unless it is near the bottom of their range.
  std::vector<Lane> halves(2 * a.size());
  const bool splits = Vectorized([=, out = halves.data()] {
    int64_t tiny = 0;
    for (size_t k = 0; k < a.size(); ++k) {
      const double product = a[k] * b[k];
      tiny |= static_cast<int64_t>(std::fabs(product) < 0x1p-900 && a[k] != 0 &&
                                   b[k] != 0);
      out[k] = Lane::Of(product);
      out[a.size() + k] = Lane::Of(std::fma(a[k], b[k], -product));
    }
    return tiny == 0;
  });
  QuickSum quick(0);
  quick.Add(halves.data(), std::ssize(halves));
  if (const auto rounded = quick.TryRound(format); rounded && splits)
    return *rounded;
  ExactSum sum;
  sum.Add(0);
  for (size_t k = 0; k < a.size(); ++k) sum.AddProduct(a[k], b[k]);
  return sum.Round(format);
}

// Found on first use: only a failed rounding test asks.
class RowQuanta {
 public:
  explicit RowQuanta(const Matrix& m) : matrix_(m), quanta_(m.rows) {}

  double operator[](int64_t i) {
    if (quanta_[i] == 0) {
      quanta_[i] = kInfinity;
      for (double x : matrix_.row(i)) {
        quanta_[i] = std::min(quanta_[i], Quantum(x));
      }
    }
    return quanta_[i];
  }

 private:
  const Matrix& matrix_;
  std::vector<double> quanta_;
};

Matrix NarrowProduct(const Matrix& a, const Matrix& b, ElementType type) {
  const FloatFormat& format = FormatOf(type);
  Matrix c = ApproximateProduct(a, b);
  const std::vector<double> a_norms = RowNorms(a);
  const std::vector<double> b_norms = RowNorms(b);
  RowQuanta a_quanta(a);
  RowQuanta b_quanta(b);
  const double error = ProductError(a.columns);
  std::vector<Lane> ends(2 * c.columns);
  for (int64_t i = 0; i < c.rows; ++i) {
    // TryRound, for a whole row at once.
    Vectorized([sums = c.row(i), norms = b_norms.data(),
                scale = error * a_norms[i], out = ends.data()] {
      for (size_t j = 0; j < sums.size(); ++j) {
        const double radius = scale * norms[j] + std::fabs(sums[j]) * 0x1p-51;
        out[j] = Lane::Of(sums[j] + 0.0 - radius);
        out[sums.size() + j] = Lane::Of(sums[j] + 0.0 + radius);
      }
    });
    NarrowLanes(type, ends.data(), 2 * c.columns);
    for (int64_t j = 0; j < c.columns; ++j) {
      const double sum = c.at(i, j) + 0.0;
      if (ends[j].bits == ends[c.columns + j].bits &&
          !std::isnan(ends[j].real())) {
        c.at(i, j) = ends[j].real();
      } else if (!std::isfinite(sum) ||  // Not an overflow, so order is moot.
                 a_norms[i] * b_norms[j] <=
                     0x1p53 * a_quanta[i] * b_quanta[j]) {  // Exact.
        c.at(i, j) = RoundTo(format, sum);
      } else {
        c.at(i, j) = ExactElement(a.row(i), b.row(j), format);
      }
    }
  }
  return c;
}

// Each row as its leading bits plus the rest. The leading parts of two rows
// multiply and add up without any rounding.
struct Split {
  explicit Split(const Matrix& m) : head(m), tail(m) {
    const int bits = (53 - std::bit_width<uint64_t>(m.columns)) / 2;
    for (int64_t i = 0; i < m.rows; ++i) {
      double largest = 0;
      for (double x : m.row(i)) largest = std::max(largest, std::fabs(x));
      if (largest == 0) continue;
      // NaN sends a row near the ends of the range to the exact sum.
      const double shifter =
          largest > 0x1p-400 && largest < 0x1p400
              ? std::ldexp(1.5, std::ilogb(largest) + 1 - bits + 52)
              : std::numeric_limits<double>::quiet_NaN();
      for (int64_t k = 0; k < m.columns; ++k) {
        head.at(i, k) = m.at(i, k) + shifter - shifter;
        tail.at(i, k) = m.at(i, k) - head.at(i, k);
      }
    }
  }
  Matrix head;
  Matrix tail;
};

Matrix WideProduct(const Matrix& a, const Matrix& b,
                   const FloatFormat& format) {
  const Split x(a);
  const Split y(b);
  Matrix c = ApproximateProduct(x.head, y.head);
  const Matrix head_tail = ApproximateProduct(x.head, y.tail);
  const Matrix tail_whole = ApproximateProduct(x.tail, b);
  const std::vector<double> x_head = RowNorms(x.head);
  const std::vector<double> x_tail = RowNorms(x.tail);
  const std::vector<double> y_tail = RowNorms(y.tail);
  const std::vector<double> y_whole = RowNorms(b);
  const double error = ProductError(a.columns) + 0x1p-52;
  for (int64_t i = 0; i < c.rows; ++i) {
    for (int64_t j = 0; j < c.columns; ++j) {
      const auto rounded = TryRound(
          format, c.at(i, j) + 0.0, head_tail.at(i, j) + tail_whole.at(i, j),
          error * (x_head[i] * y_tail[j] + x_tail[i] * y_whole[j]));
      c.at(i, j) =
          rounded ? *rounded : ExactElement(a.row(i), b.row(j), format);
    }
  }
  return c;
}

}  // namespace

Matrix ApproximateProduct(const Matrix& a, const Matrix& b) {
  Matrix c(a.rows, b.rows);
  if (c.values.empty()) return c;
  std::vector<double> run(a.columns > kRun ? c.values.size() : 0);
  for (int64_t k = 0; k < a.columns; k += kRun) {
    RunOnHost({.a = &a.values[k],
               .b = &b.values[k],
               .c = k == 0 ? c.values.data() : run.data(),
               .rows = c.rows,
               .columns = c.columns,
               .depth = std::min(kRun, a.columns - k),
               .stride = a.columns});
    if (k == 0) continue;
    for (size_t i = 0; i < run.size(); ++i) c.values[i] += run[i];
  }
  return c;
}

double ProductError(int64_t terms) {
  const int64_t roundings = std::min(terms, kRun) + terms / kRun + 2;
  return static_cast<double>(roundings) * 0x1p-53;
}

Matrix RoundedProduct(const Matrix& a, const Matrix& b, bool narrow,
                      ElementType type) {
  return narrow ? NarrowProduct(a, b, type) : WideProduct(a, b, FormatOf(type));
}

}  // namespace hlocheck

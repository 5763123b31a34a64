#include "interpreter/arithmetic/streamed_product.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "interpreter/arithmetic/double_gemm.h"
#include "interpreter/arithmetic/machine_floats.h"
#include "interpreter/arithmetic/matrix.h"
#include "interpreter/arithmetic/product_rounding.h"
#include "interpreter/arithmetic/rounding.h"
#include "interpreter/arithmetic/sure_rounding.h"
#include "interpreter/arithmetic/vectorized.h"

namespace hlocheck {
namespace {

constexpr int64_t kPanel = PanelGemm::kPanel;
constexpr int64_t kStrip = 2 * PanelGemm::kRowsAtOnce;

int64_t RoundedUp(int64_t x, int64_t unit) {
  return (x + unit - 1) / unit * unit;
}

// Doubles that start on a cache line, and are not set to anything.
class Buffer {
 public:
  explicit Buffer(int64_t count)
      : storage_(std::make_unique_for_overwrite<double[]>(count + 8)),
        data_(storage_.get() +
              -reinterpret_cast<uintptr_t>(storage_.get()) % 64 / 8) {}
  double* data() const { return data_; }

 private:
  std::unique_ptr<double[]> storage_;
  double* data_;
};

template <typename T>
void Widen(const std::byte* __restrict from, int64_t count,
           double* __restrict to) {
#pragma clang loop interleave_count(1)
  for (int64_t k = 0; k < count; ++k) to[k] = ReadFloat<T>(from, k);
}

// Loads the elements at these offsets from one base after another.
class OffsetReader {
 public:
  OffsetReader(const StoredFactor& x, std::span<const int64_t> offsets)
      : x_(x), offsets_(offsets) {
    for (size_t i = 0; i < offsets.size(); ++i) {
      if (i == 0 || offsets[i] != offsets[i - 1] + 1) starts_.push_back(i);
    }
    constexpr size_t kShortestRun = 8;
    if (starts_.size() * kShortestRun > offsets.size()) starts_.clear();
    starts_.push_back(std::ssize(offsets));
  }

  void Load(std::span<const int64_t> bases, double* to, int64_t stride) const {
    WithStorageOf(x_.type, [&]<typename T>(T) {
      Vectorized(
          [=, data = x_.data, offsets = offsets_, starts = std::span(starts_)] {
            for (size_t i = 0; i < bases.size(); ++i) {
              const std::byte* from = data + bases[i] * sizeof(T);
              double* line = to + i * stride;
              for (size_t r = 0; r + 1 < starts.size(); ++r) {
                Widen<T>(from + offsets[starts[r]] * sizeof(T),
                         starts[r + 1] - starts[r], line + starts[r]);
              }
              if (starts.size() > 1) continue;
              for (size_t k = 0; k < offsets.size(); ++k)
                line[k] = ReadFloat<T>(from, offsets[k]);
            }
          });
    });
  }

 private:
  const StoredFactor& x_;
  std::span<const int64_t> offsets_;
  std::vector<int64_t> starts_;  // Of the runs of neighbours if they are long,
                                 // and the end.
};

// The right factor as PanelGemm takes it, padded with zeros.
class Panels {
 public:
  explicit Panels(const StoredFactor& b)
      : depth_(std::ssize(b.terms)),
        values_(RoundedUp(std::ssize(b.lines), kPanel) * depth_),
        norms_(RoundedUp(std::ssize(b.lines), kPanel)) {
    for (int64_t first = 0; first < std::ssize(b.lines); first += kPanel) {
      const int64_t count = std::min(kPanel, std::ssize(b.lines) - first);
      double* panel = values_.data() + first * depth_;
      if (count < kPanel) std::fill_n(panel, kPanel * depth_, 0);
      OffsetReader(b, b.lines.subspan(first, count))
          .Load(b.terms, panel, kPanel);
      Vectorized([panel, depth = depth_, norms = &norms_[first]] {
        double squares[kPanel] = {};
        for (int64_t k = 0; k < depth; ++k) {
#pragma unroll
          for (int64_t j = 0; j < kPanel; ++j)
            squares[j] += panel[k * kPanel + j] * panel[k * kPanel + j];
        }
        for (int64_t j = 0; j < kPanel; ++j)
          norms[j] = NormFromSquares(squares[j]);
      });
    }
    norms_.resize(b.lines.size());
    for (size_t j = 0; b.type == ElementType::kF64 && j < norms_.size(); ++j) {
      if (norms_[j] < kLeastNorm) norms_[j] = NormOfTiny(Column(j));
    }
  }

  const double* data() const { return values_.data(); }
  const std::vector<double>& norms() const { return norms_; }

  // Lasts until the next call.
  std::span<const double> Column(int64_t j) {
    column_.resize(depth_);
    const double* top = data() + j / kPanel * kPanel * depth_ + j % kPanel;
    for (int64_t k = 0; k < depth_; ++k) column_[k] = top[k * kPanel];
    return column_;
  }

  double QuantumOfColumn(int64_t j) {
    quanta_.resize(norms_.size());
    if (quanta_[j] == 0) quanta_[j] = QuantumOf(Column(j));
    return quanta_[j];
  }

 private:
  int64_t depth_;
  Buffer values_;
  std::vector<double> norms_;
  std::vector<double> column_;
  std::vector<double> quanta_;  // 0 until a failed rounding test asks.
};

// A few rows of the left factor, and their products with all columns.
//
// Where the factors are narrow, each term is exact in a double, and a plain sum
// nearly always settles a narrow result. Otherwise the sum is compensated.
class Strip {
 public:
  Strip(const StoredFactor& a, const StoredFactor& b, bool is_compensated,
        const FloatFormat& format)
      : reader_(a, a.terms),
        b_(b),
        format_(format),
        is_compensated_(is_compensated),
        columns_(std::ssize(b.lines)),
        width_(RoundedUp(columns_, kPanel / 2)),
        depth_(std::ssize(a.terms)),
        stride_(RoundedUp(depth_, 8)),
        a_(kStrip * stride_),
        high_(kStrip * width_),
        low_(kStrip * width_),
        rounded_(kStrip * columns_) {
    std::fill_n(a_.data(), kStrip * stride_, 0);
    std::fill_n(high_.data(), kStrip * width_, 0);
  }

  const Lane* Multiply(std::span<const int64_t> lines) {
    rows_ = std::ssize(lines);
    reader_.Load(lines, a_.data(), stride_);
    NormsOfRows(a_.data(), rows_, stride_, norms_);
    is_compensated_ ? SumCompensated() : SumPlainly();
    is_compensated_ ? RoundCompensated() : RoundPlain();
    for (int64_t i = 0; i < rows_; ++i) {
      if (is_sure_[i]) continue;
      Lane* out = &rounded_[i * columns_];
      double quantum = 0;
      for (int64_t j = 0; j < columns_; ++j) {
        if (!std::isnan(out[j].real())) continue;
        if (quantum == 0) quantum = QuantumOf(Row(i));
        out[j] = Lane::Of(Settle(i, j, quantum));
      }
    }
    return rounded_.data();
  }

 private:
  std::span<const double> Row(int64_t i) const {
    return {a_.data() + i * stride_, static_cast<size_t>(depth_)};
  }

  PanelGemm Gemm(int64_t first_term, int64_t terms, double* sums) const {
    return {.a = a_.data() + first_term,
            .a_stride = stride_,
            .b = b_.data() + first_term * kPanel,
            .panel_stride = depth_ * kPanel,
            .c = sums,
            .rows = rows_,
            .columns = width_,
            .depth = terms};
  }

  void SumPlainly() {
    for (int64_t k = 0; k < depth_; k += kTermsOfRun) {
      PanelGemm gemm = Gemm(k, std::min(kTermsOfRun, depth_ - k), high_.data());
      gemm.adds = k > 0;
      RunOnHost(gemm);
    }
  }

  void RoundPlain() {
    Vectorized([&, error = ProductError(depth_)] {
      const SureRounding rounding(format_);
      const double* norms = b_.norms().data();
      for (int64_t i = 0; i < rows_; ++i) {
        const double* sums = high_.data() + i * width_;
        const double scale = error * norms_[i];
        // ProductError has room for the rounding of the ends.
        is_sure_[i] = rounding.Round(
            columns_, [=](int64_t j) { return sums[j] + 0.0; },
            [=](int64_t j) { return scale * norms[j]; },
            &rounded_[i * columns_]);
      }
    });
  }

  void SumCompensated() {
    Vectorized([&, columns = columns_, norms = b_.norms().data()] {
      for (int64_t i = 0; i < rows_; ++i) {
        double* sums = high_.data() + i * width_;
        const double norm = norms_[i];
        for (int64_t j = 0; j < columns; ++j) sums[j] = Bias(norm, norms[j]);
      }
    });
    PanelGemm gemm = Gemm(0, depth_, high_.data());
    gemm.rests = low_.data();
    RunOnHost(gemm);
  }

  void RoundCompensated() {
    Vectorized([&, columns = columns_, norms = b_.norms().data(),
                error = CompensatedError(depth_)] {
      for (int64_t i = 0; i < rows_; ++i) {
        const double* high = high_.data() + i * width_;
        const double* low = low_.data() + i * width_;
        Lane* out = &rounded_[i * columns];
        auto bias = [=, norm = norms_[i]](int64_t j) {
          return Bias(norm, norms[j]);
        };
        if (!IsDouble(format_)) {
          auto sum = [=](int64_t j) { return high[j] - bias(j) + low[j]; };
          auto radius = [=](int64_t j) {
            return error * bias(j) + 0x1p-51 * std::fabs(sum(j));
          };
          is_sure_[i] = SureRounding(format_).Round(columns, sum, radius, out);
          continue;
        }
        int64_t doubts = 0;
        for (int64_t j = 0; j < columns; ++j) {
          const double below = high[j] - bias(j) + (low[j] - error * bias(j));
          const double above = high[j] - bias(j) + (low[j] + error * bias(j));
          doubts |= static_cast<int64_t>(below != above);
          out[j] = Lane::Of(below == above ? above : NAN);
        }
        is_sure_[i] = doubts == 0;
      }
    });
  }

  // An element whose rounding was in doubt. Factors of few bits often give a
  // tie or a zero, but then no addition was rounded: each gave a multiple of
  // the least bit of any term, by less than 2^53. (A rest may be a multiple
  // only of an ulp of the bias, but it is at most a few of those.)
  double Settle(int64_t i, int64_t j, double quantum_of_row) {
    const double high = high_.data()[i * width_ + j] + 0.0;
    const double norm = b_.norms()[j];
    const double exact_below = 0x1p53 * quantum_of_row * b_.QuantumOfColumn(j);
    std::optional<double> rounded;
    if (is_compensated_) {
      const double bias = Bias(norms_[i], norm);
      const double low = low_.data()[i * width_ + j];
      const bool is_exact =
          exact_below > 0x1p-900 && RestSize(depth_) * bias <= exact_below;
      const TwoSum sum(high - bias, low);
      if (is_exact && IsDouble(format_) && std::isfinite(sum.sum))
        return sum.sum;
      rounded = TryRound(format_, sum.sum, sum.error,
                         is_exact ? 0 : CompensatedError(depth_) * bias);
    } else if (!std::isfinite(high) ||  // Not an overflow, so order is moot.
               norms_[i] * norm <= exact_below) {
      rounded = RoundTo(format_, high);
    } else {
      rounded =
          TryRound(format_, high, 0, ProductError(depth_) * norms_[i] * norm);
    }
    return rounded ? *rounded : ExactElement(Row(i), b_.Column(j), format_);
  }

  OffsetReader reader_;
  Panels b_;
  const FloatFormat& format_;
  bool is_compensated_;
  int64_t rows_ = 0;
  int64_t columns_;
  int64_t width_;  // Between the rows of high_ and low_.
  int64_t depth_;
  int64_t stride_;  // Between those of a_.
  Buffer a_;
  Buffer high_;
  Buffer low_;
  double norms_[kStrip] = {};
  std::vector<Lane> rounded_;  // NaN where there is doubt.
  bool is_sure_[kStrip] = {};  // Of each row.
};

void MultiplyOneByOne(const StoredFactor& a, const StoredFactor& b,
                      const FloatFormat& format, RowSink sink) {
  auto load = [](const StoredFactor& x) {
    Matrix m(std::ssize(x.lines), std::ssize(x.terms));
    OffsetReader(x, x.terms).Load(x.lines, m.values.data(), m.columns);
    return m;
  };
  const Matrix left = load(a);
  const Matrix right = load(b);
  std::vector<Lane> rows;
  for (int64_t i = 0; i < left.rows; ++i) {
    for (int64_t j = 0; j < right.rows; ++j)
      rows.push_back(Lane::Of(ExactElement(left.row(i), right.row(j), format)));
  }
  sink(0, left.rows, rows.data());
}

}  // namespace

void StreamProduct(const StoredFactor& a, const StoredFactor& b, bool is_narrow,
                   const FloatFormat& format, RowSink sink) {
  // Padding would take most of the time, or of the memory.
  if (a.lines.size() * b.lines.size() < (a.terms.size() >> 16 == 0 ? 8 : 64))
    return MultiplyOneByOne(a, b, format, sink);
  Strip strip(a, b, !is_narrow || IsDouble(format), format);
  for (int64_t first = 0; first < std::ssize(a.lines); first += kStrip) {
    const int64_t count = std::min(kStrip, std::ssize(a.lines) - first);
    sink(first, count, strip.Multiply(a.lines.subspan(first, count)));
  }
}

}  // namespace hlocheck

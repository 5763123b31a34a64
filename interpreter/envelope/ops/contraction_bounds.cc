// Bounds for dot and convolution, by midpoint and radius: a few ordinary matrix
// products.

#include <algorithm>
#include <cmath>

#include "interpreter/arithmetic/matrix.h"
#include "interpreter/arithmetic/vectorized.h"
#include "interpreter/contraction.h"
#include "interpreter/elementwise.h"
#include "interpreter/envelope/elements/element_bounds.h"
#include "interpreter/envelope/elements/plain_bounds.h"
#include "interpreter/envelope/ops/op_bounds.h"
#include "interpreter/envelope/ops/product_error.h"
#include "interpreter/envelope/ops/sum_bounds.h"
#include "interpreter/packed_factors.h"
#include "interpreter/products.h"

namespace hlocheck {
namespace {

// Takes in the two values of the format on either side of `x`.
void IncludeNeighbours(const FloatFormat& format, double x, Range& range) {
  const double size = std::fabs(x);
  const double nearest = format.Round(size);
  range.Include(std::copysign(nearest, x));
  if (nearest == size || std::isnan(size)) return;
  const uint64_t code = format.Encode(nearest);
  range.Include(
      std::copysign(format.Decode(nearest < size ? code + 1 : code - 1), x));
}

// What the algorithm may make of a real operand.
Range AsOperand(const Range& given, const DotAlgorithm& algorithm,
                const Policy& policy) {
  if (!algorithm.operand_format || !given.has_numbers()) return given;
  Range range = given;
  if (!policy.excess_precision && !policy.exceeds_algorithms)
    range = {.may_nan = given.may_nan};
  for (const double end : {given.lo, given.hi}) {
    range.Include(algorithm.operand_format->Round(end));
    if (algorithm.coarse_format)
      IncludeNeighbours(*algorithm.coarse_format, end, range);
  }
  return range;
}

// For a complex operand, the range of its magnitude.
Range AsOperand(const Bounded& given, const DotAlgorithm& algorithm) {
  const double norm =
      std::hypot(given.center[0].real(), given.center[1].real());
  double radius = given.range.hi;
  const std::optional<FloatFormat>& format = algorithm.coarse_format
                                                 ? algorithm.coarse_format
                                                 : algorithm.operand_format;
  if (format && norm + radius > format->MaxFinite()) radius = kInfinity;
  // Once for the rounding in the center, and twice for a truncation.
  if (format && norm + radius > 0) {
    radius +=
        3 * (format->UnitRoundoff() * (norm + radius) + format->MinPositive());
  }
  return {norm - radius, norm + radius, given.range.may_nan};
}

// Widens the operands of one row or column by what their slices may lose.
void AllowForSlices(const DotAlgorithm& algorithm, std::span<Range> line) {
  if (algorithm.slice_floor == 0 && algorithm.scaled_slice_floor == 0) return;
  double largest = 0;
  for (const Range& x : line)
    largest = x.is_finite() ? std::max(largest, x.magnitude()) : kInfinity;
  for (Range& x : line) {
    // An infinity leaves the whole line without a scale.
    x.may_nan |= algorithm.scaled_slice_floor > 0 && std::isinf(largest);
    // The first slice may round to infinity, and leave NaN for the next.
    x.may_nan |= x.is_finite() && algorithm.slice_floor > 0 &&
                 x.magnitude() > FormatOf(ElementType::kBF16).MaxFinite();
    if (!x.is_finite() || x.magnitude() == 0) continue;
    const double loss = algorithm.scaled_slice_floor > 0
                            ? algorithm.scaled_slice_floor * largest
                            : algorithm.slice_floor;
    x.lo -= loss;
    x.hi += loss;
  }
}

// The ranges of one side of a matrix product, by middle and radius. What is not
// finite counts as zero here, and marks its row.
class FactorBounds {
 public:
  // `is_plain` promises that it is pinned, and that the algorithm and the
  // policy leave each element as it is.
  FactorBounds(const Enclosure& x, bool is_plain, const Factor& factor,
               const Policy& policy, const DotAlgorithm& algorithm)
      : middle(is_plain ? LoadMatrix(x.center(), factor, std::nullopt)
                        : Matrix(factor.lines.size(), factor.terms.size())),
        size(middle.rows, middle.columns),
        radius(is_plain ? 0 : middle.rows, middle.columns),
        is_finite(middle.rows, true),
        has_any_value(middle.rows, false) {
    for (int64_t i = 0; !is_plain && i < middle.rows; ++i) {
      for (int64_t k = 0; k < middle.columns; ++k) {
        const Bounded element =
            x.Read(factor.base + factor.lines[i] + factor.terms[k], policy);
        ranges_.push_back(IsComplex(x.type())
                              ? AsOperand(element, algorithm)
                              : AsOperand(element.range, algorithm, policy));
      }
      const std::span<Range> line = std::span(ranges_).last(middle.columns);
      AllowForSlices(algorithm, line);
      for (int64_t k = 0; k < middle.columns; ++k) Store(i, k, line[k]);
    }
    std::ranges::transform(middle.values, size.values.begin(),
                           [](double it) { return std::fabs(it); });
    if (algorithm.least_operand > 0) RaiseSizes(algorithm.least_operand);
    for (int64_t i = 0; i < middle.rows; ++i)
      quanta.push_back(QuantumOf(middle.row(i)));
  }

  Range at(int64_t i, int64_t k) const {
    return ranges_.empty() ? Range{middle.at(i, k), middle.at(i, k)}
                           : ranges_[i * middle.columns + k];
  }

  Matrix middle;
  Matrix size;
  Matrix radius;
  std::vector<double> quanta;
  std::vector<bool> is_finite;
  std::vector<bool> has_any_value;  // An element that may be anything, or NaN.
  bool has_radius = false;

 private:
  static double QuantumOf(std::span<const double> row) {
    return Vectorized([=] {
      double least = kInfinity;
      for (const double x : row) least = std::min(least, Quantum(x));
      return least;
    });
  }

  void RaiseSizes(double least) {
    for (size_t i = 0; i < size.values.size(); ++i) {
      if (size.values[i] > 0 || (has_radius && radius.values[i] > 0))
        size.values[i] = std::max(size.values[i], least);
    }
  }

  void Store(int64_t i, int64_t k, const Range& range) {
    if (!range.is_finite()) {
      is_finite[i] = false;
      if (range.may_nan && range.lo == -kInfinity && range.hi == kInfinity)
        has_any_value[i] = true;
      return;
    }
    const double mid =
        range.is_point() ? range.lo : range.lo / 2 + range.hi / 2;
    middle.at(i, k) = mid;
    radius.at(i, k) = std::max(range.hi - mid, mid - range.lo);
    has_radius |= !range.is_point();
  }

  std::vector<Range> ranges_;  // Empty if it is plain.
};

// How far the exact sums move as the operands cross their ranges.
Matrix Spread(const FactorBounds& a, const FactorBounds& b) {
  if (!b.has_radius) {
    return a.has_radius ? ApproximateProduct(a.radius, b.size)
                        : Matrix(a.size.rows, b.size.rows);
  }
  Matrix spread = ApproximateProduct(a.size, b.radius);
  if (!a.has_radius) return spread;
  Matrix b_largest = b.size;
  for (size_t i = 0; i < b_largest.values.size(); ++i) {
    b_largest.values[i] += b.radius.values[i];
  }
  const Matrix rest = ApproximateProduct(a.radius, b_largest);
  for (size_t i = 0; i < rest.values.size(); ++i) {
    spread.values[i] += rest.values[i];
  }
  return spread;
}

class ContractionBounds {
 public:
  explicit ContractionBounds(const OpToBound& in)
      : policy_(in.policy),
        type_(in.center.type()),
        algorithm_(LoosestAlgorithm(in.computation, in.op, in.policy)),
        lhs_(Factors(in.operands[0])),
        rhs_(Factors(in.operands[1])),
        is_plain_{IsPlain(lhs_), IsPlain(rhs_)},
        centers_(in.center),
        ranges_(centers_.element_count()) {
    if (in.op.opcode == Opcode::kConvolution && !is_plain_[1])
      FindInfiniteFilters(in.op);
  }

  // Several threads may call it at once.
  void Bound(const MatrixProduct& product) {
    const FactorBounds a(lhs_, is_plain_[0], product.lhs, policy_, algorithm_);
    const FactorBounds b(rhs_, is_plain_[1], product.rhs, policy_, algorithm_);
    const Matrix sums = ApproximateProduct(a.middle, b.middle);
    const Matrix sizes = ApproximateProduct(a.size, b.size);
    const Matrix spreads = Spread(a, b);

    const FloatFormat& format = FormatOf(*algorithm_.accumulator);
    const int64_t terms = a.middle.columns;
    const auto roundings =
        static_cast<double>(IsComplex(type_) ? 4 * terms + 4 : terms);
    const double inexactness =
        algorithm_.relative_error + roundings * algorithm_.sum_error;
    const double roundoff = format.UnitRoundoff();
    const double largest = format.MaxFinite();
    const double truncation = roundings * algorithm_.truncation;
    const double growth = roundings * roundoff + inexactness + truncation +
                          2 * ProductError(terms);
    const double underflow =
        policy_.flushes_subnormals ? format.MinNormal() : format.MinPositive();
    const RoundedRange nothing(type_, policy_);
    std::vector<Lane> centers(sums.columns * LanesPer(type_));

    for (int64_t i = 0; i < sums.rows; ++i) {
      const int64_t line = product.result.base + product.result.lines[i];
      GatherLanes(centers_.center(), line, product.result.terms.data(),
                  sums.columns, centers.data());
      for (int64_t j = 0; j < sums.columns; ++j) {
        const int64_t at = line + product.result.terms[j];
        const double size = sizes.at(i, j) + spreads.at(i, j);
        const double quantum = a.quanta[i] * b.quanta[j];
        const bool exact = spreads.at(i, j) == 0 && quantum >= underflow &&
                           size * roundoff <= quantum && inexactness == 0 &&
                           !IsComplex(type_);
        const double error =
            exact ? 0
                  : spreads.at(i, j) + growth * size + roundings * underflow;
        const bool ordinary =
            a.is_finite[i] && b.is_finite[j] && size + error <= largest;
        Range range = Range::Everything(type_);
        RoundedRange out = nothing;
        if (IsComplex(type_)) {
          if (ordinary) range = {0, error};
        } else if (ordinary) {
          out.Add(Range{sums.at(i, j) - error, sums.at(i, j) + error});
          range = out.range();
        } else if (terms <= kMostTermsOfAnyValue ||
                   (!a.has_any_value[i] && !b.has_any_value[j])) {
          SumBounds sum(*algorithm_.accumulator, policy_);
          for (int64_t k = 0; k < terms; ++k)
            sum.AddProduct(a.at(i, k), b.at(j, k), inexactness + truncation);
          sum.AddTo(out);
          range = out.range();
        }
        // Padding may be multiplied as zero instead of skipped.
        range.may_nan |= product.skips_padding && HasInfiniteFilter(at);
        ranges_[at] = Settle(type_, &centers[j * LanesPer(type_)], range);
      }
    }
  }

  Enclosure Finish() && {
    // What no product reaches is all padding, which may be multiplied as zero.
    for (int64_t i = 0; i < std::ssize(ranges_); ++i) {
      if (ranges_[i].has_numbers() || ranges_[i].may_nan) continue;
      ranges_[i] = Settle(type_, centers_.at(i).center,
                          {.may_nan = HasInfiniteFilter(i)});
    }
    return {centers_.center(), std::move(ranges_)};
  }

 private:
  // With a term that may be anything, only a factor of zero or an infinity
  // could say more of the sum. That is looked for in short sums alone.
  static constexpr int64_t kMostTermsOfAnyValue = 16;

  bool IsPlain(const Enclosure& x) const {
    return x.pinned() && IsFloat(x.type()) && !algorithm_.operand_format &&
           algorithm_.slice_floor == 0 && algorithm_.scaled_slice_floor == 0 &&
           HasOnlyPlainValues(x.center());
  }

  void FindInfiniteFilters(const Instruction& convolution) {
    const ConvolutionDims& labels = convolution.Get(attr::kDimLabels);
    const Dims dims = rhs_.center().dims();
    const int64_t stride = RowMajorStrides(dims)[labels.kernel_output_feature];
    is_infinite_.resize(dims[labels.kernel_output_feature]);
    for (int64_t i = 0; i < rhs_.element_count(); ++i) {
      if (!rhs_.at(i).range.is_finite())
        is_infinite_[i / stride % is_infinite_.size()] = true;
    }
    feature_stride_ =
        RowMajorStrides(centers_.center().dims())[labels.output_feature];
  }

  bool HasInfiniteFilter(int64_t result) const {
    return !is_infinite_.empty() &&
           is_infinite_[result / feature_stride_ % is_infinite_.size()];
  }

  Enclosure Factors(const Enclosure& x) const {
    return BoundConverted(FactorType(x.type(), type_), policy_, x);
  }

  const Policy& policy_;
  ElementType type_;
  DotAlgorithm algorithm_;
  Enclosure lhs_;
  Enclosure rhs_;
  bool is_plain_[2];
  Enclosure centers_;
  // For each feature of a convolution's result, whether a weight is not finite.
  std::vector<bool> is_infinite_;
  int64_t feature_stride_ = 1;
  std::vector<Range> ranges_;
};

// Unless the result is f64, a factor may be scaled in f32, which rounds its
// difference from the zero point and then the product.
Enclosure Unpacked(const Literal& factor, ElementType result) {
  if (factor.type() != ElementType::kF64 || result == ElementType::kF64)
    return Enclosure(factor);
  const Enclosure centers(ConvertTo(ElementType::kF32, factor));
  std::vector<Range> ranges(factor.element_count());
  for (size_t i = 0; i < ranges.size(); ++i) {
    for (const double error : {-0x1p-23, 0x1p-23})
      ranges[i].Include(factor.GetDouble(i) * (1 + error));
    ranges[i] = Settle(ElementType::kF32, centers.at(i).center, ranges[i]);
  }
  return {centers.center(), std::move(ranges)};
}

}  // namespace

Enclosure BoundContraction(const OpToBound& in) {
  if (in.op.opcode == Opcode::kDotGeneral &&
      HasStraySlot(in.op, CentersOf(in.operands))) {
    return Enclosure::Unbounded(in.center);
  }
  if (!IsFloat(ComponentType(in.center.type()))) {
    return std::ranges::all_of(in.operands, &Enclosure::pinned)
               ? Enclosure(in.center)
               : Enclosure::Unbounded(in.center);
  }
  // Group sizes and scales.
  if (!std::ranges::all_of(in.operands.subspan(2), &Enclosure::pinned))
    return Enclosure::Unbounded(in.center);
  std::vector<Enclosure> factors(in.operands.begin(), in.operands.begin() + 2);
  const bool is_packed =
      in.op.opcode == Opcode::kScaledDot || in.op.opcode == Opcode::kDotGeneral;
  for (int i = 0; i < 2 && is_packed; ++i) {
    if (!factors[i].pinned()) return Enclosure::Unbounded(in.center);
    factors[i] = Unpacked(PlainFactor(in.op, CentersOf(in.operands), i),
                          in.center.type());
  }
  ContractionBounds bounds({in.computation, in.op, factors, in.center,
                            in.policy, in.evaluator, in.call});
  ShareProducts(in.op, factors[0].center(), factors[1].center(),
                CentersOf(in.operands), in.threads,
                [&](const MatrixProduct& product) { bounds.Bound(product); });
  return std::move(bounds).Finish();
}

}  // namespace hlocheck

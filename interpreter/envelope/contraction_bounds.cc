// Bounds for dot and convolution, by midpoint and radius: a few ordinary matrix
// products.

#include <algorithm>
#include <cmath>

#include "interpreter/arithmetic/matrix.h"
#include "interpreter/contraction.h"
#include "interpreter/elementwise.h"
#include "interpreter/envelope/element_bounds.h"
#include "interpreter/envelope/op_bounds.h"
#include "interpreter/envelope/product_error.h"
#include "interpreter/envelope/sum_bounds.h"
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

// What is not finite counts as zero here, and marks its row.
struct FactorBounds {
  FactorBounds(const Enclosure& x, const Factor& factor, const Policy& policy,
               const DotAlgorithm& algorithm)
      : middle(factor.lines.size(), factor.terms.size()),
        size(middle),
        radius(middle),
        quanta(middle.rows, kInfinity),
        is_finite(middle.rows, true) {
    for (int64_t i = 0; i < middle.rows; ++i) {
      for (int64_t k = 0; k < middle.columns; ++k) {
        const Bounded element =
            x.Read(factor.base + factor.lines[i] + factor.terms[k], policy);
        ranges.push_back(IsComplex(x.type())
                             ? AsOperand(element, algorithm)
                             : AsOperand(element.range, algorithm, policy));
      }
      const std::span<Range> line = std::span(ranges).last(middle.columns);
      AllowForSlices(algorithm, line);
      for (int64_t k = 0; k < middle.columns; ++k) Store(i, k, line[k]);
    }
  }

  void Store(int64_t i, int64_t k, const Range& range) {
    if (!range.is_finite()) {
      is_finite[i] = false;
      return;
    }
    const double mid =
        range.is_point() ? range.lo : range.lo / 2 + range.hi / 2;
    middle.at(i, k) = mid;
    size.at(i, k) = std::fabs(mid);
    radius.at(i, k) = std::max(range.hi - mid, mid - range.lo);
    has_radius |= !range.is_point();
    quanta[i] = std::min(quanta[i], Quantum(mid));
  }

  Matrix middle;
  Matrix size;
  Matrix radius;
  std::vector<double> quanta;
  std::vector<bool> is_finite;
  std::vector<Range> ranges;
  bool has_radius = false;
};

// How far the exact sums move as the operands cross their ranges.
Matrix Spread(const FactorBounds& a, const FactorBounds& b) {
  if (!a.has_radius && !b.has_radius) return {a.size.rows, b.size.rows};
  Matrix b_largest = b.size;
  for (size_t i = 0; i < b_largest.values.size(); ++i) {
    b_largest.values[i] += b.radius.values[i];
  }
  Matrix spread = ApproximateProduct(a.size, b.radius);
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
        centers_(in.center) {
    if (in.op.opcode == Opcode::kConvolution) FindInfiniteFilters(in.op);
    // What no product reaches is all padding, which may be multiplied as zero.
    for (int64_t i = 0; i < centers_.element_count(); ++i) {
      ranges_.push_back(Settle(type_, centers_.at(i).center,
                               {.may_nan = HasInfiniteFilter(i)}));
    }
  }

  void Bound(const MatrixProduct& product) {
    const FactorBounds a(lhs_, product.lhs, policy_, algorithm_);
    const FactorBounds b(rhs_, product.rhs, policy_, algorithm_);
    const Matrix sums = ApproximateProduct(a.middle, b.middle);
    const Matrix sizes = ApproximateProduct(a.size, b.size);
    const Matrix spreads = Spread(a, b);
    const FloatFormat& format = FormatOf(*algorithm_.accumulator);
    const int64_t terms = a.middle.columns;
    const auto roundings =
        static_cast<double>(IsComplex(type_) ? 4 * terms + 4 : terms);
    const double inexactness =
        algorithm_.relative_error + roundings * algorithm_.sum_error;
    const double growth = roundings * format.UnitRoundoff() + inexactness +
                          2 * ProductError(terms);
    const double underflow =
        policy_.flushes_subnormals ? format.MinNormal() : format.MinPositive();
    for (int64_t i = 0; i < sums.rows; ++i) {
      for (int64_t j = 0; j < sums.columns; ++j) {
        const int64_t at = product.result.base + product.result.lines[i] +
                           product.result.terms[j];
        const double size = sizes.at(i, j) + spreads.at(i, j);
        const double quantum = a.quanta[i] * b.quanta[j];
        const bool exact = spreads.at(i, j) == 0 && quantum >= underflow &&
                           size * format.UnitRoundoff() <= quantum &&
                           inexactness == 0 && !IsComplex(type_);
        const double error =
            exact ? 0
                  : spreads.at(i, j) + growth * size + roundings * underflow;
        const bool ordinary = a.is_finite[i] && b.is_finite[j] &&
                              size + error <= format.MaxFinite();
        Range range;
        if (IsComplex(type_)) {
          range = ordinary ? Range{0, error} : Range::Everything(type_);
        } else {
          RoundedRange out(type_, policy_);
          if (ordinary) {
            out.Add(Range{sums.at(i, j) - error, sums.at(i, j) + error});
          } else {
            SumBounds sum(*algorithm_.accumulator, policy_);
            for (int64_t k = 0; k < terms; ++k) {
              sum.AddProduct(a.ranges[i * terms + k], b.ranges[j * terms + k],
                             inexactness);
            }
            sum.AddTo(out);
          }
          range = out.range();
        }
        // Padding may be multiplied as zero instead of skipped.
        range.may_nan |= product.skips_padding && HasInfiniteFilter(at);
        ranges_[at] = Settle(type_, centers_.at(at).center, range);
      }
    }
  }

  Enclosure Finish() && { return {centers_.center(), std::move(ranges_)}; }

 private:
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
  auto bound = [&](const MatrixProduct& product) { bounds.Bound(product); };
  const Dims lhs = factors[0].center().dims();
  const Dims rhs = factors[1].center().dims();
  in.op.opcode == Opcode::kRaggedDot
      ? ForEachRaggedProduct(in.op, lhs, rhs, in.operands[2].center(), bound)
      : ForEachProduct(in.op, lhs, rhs, bound);
  return std::move(bounds).Finish();
}

}  // namespace hlocheck

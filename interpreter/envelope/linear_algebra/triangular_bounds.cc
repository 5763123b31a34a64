// Bounds for triangular-solve, cholesky and LU, from their perturbation theory:
// the result is exact for a matrix that is a few roundings off in each element.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "interpreter/arithmetic/matrix.h"
#include "interpreter/elementwise.h"
#include "interpreter/envelope/ops/op_bounds.h"
#include "interpreter/numeric/numeric.h"

namespace hlocheck {
namespace {

// The bounds are of first order. They are doubled, and given up past this.
constexpr double kMostFeedback = 0.25;
// In place of a radius, for an element that may hold anything.
constexpr double kOpenRadius = -1;

Matrix Flipped(const Matrix& a) {
  Matrix flipped(a.columns, a.rows);
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) flipped.at(j, i) = a.at(i, j);
  }
  return flipped;
}

Matrix FlippedIf(bool flips, const Matrix& a) { return flips ? Flipped(a) : a; }

Matrix operator*(const Matrix& a, const Matrix& b) {
  return ApproximateProduct(a, Flipped(b));
}

// a + factor * b
Matrix Plus(Matrix a, double factor, const Matrix& b) {
  for (size_t i = 0; i < a.values.size(); ++i)
    a.values[i] += factor * b.values[i];
  return a;
}

Matrix Plus(Matrix a, double term) {
  for (double& value : a.values) value += term;
  return a;
}

Matrix Triangle(Matrix a, bool lower, std::optional<double> diagonal = {}) {
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) {
      if (lower ? j > i : j < i) a.at(i, j) = 0;
    }
    if (diagonal) a.at(i, i) = *diagonal;
  }
  return a;
}

bool IsBelow(const Matrix& a, double limit) {
  for (int64_t i = 0; i < a.rows; ++i) {
    double sum = 0;
    for (const double value : a.row(i)) sum += value;
    if (!(sum < limit)) return false;
  }
  return true;
}

// One matrix of a batch: the sizes of its elements, and their uncertainty.
struct Sizes {
  Sizes(const Enclosure& x, int64_t batch, const Policy& policy)
      : size(x.center().dims().rbegin()[1], x.center().dims().back()),
        radius(size) {
    for (size_t i = 0; i < size.values.size(); ++i) {
      const Bounded element = x.Read(batch * size.values.size() + i, policy);
      size.values[i] = MagnitudeOf(x.type(), element);
      radius.values[i] = RadiusOf(x.type(), element);
    }
  }

  Matrix size;
  Matrix radius;
};

class TriangularBounds {
 public:
  // `triangles` are the matrices that are solved with, or the factors.
  TriangularBounds(const OpToBound& in, const Literal& triangles, bool lower,
                   bool unit_diagonal)
      : in_(in),
        format_(FormatOf(triangles.type())),
        order_(triangles.dims().back()),
        inverses_(Inverses(triangles, lower, unit_diagonal)),
        roundings_((IsComplex(triangles.type()) ? 4 : 1) * 2 * (order_ + 2) *
                       format_.UnitRoundoff() +
                   in.policy.highest_product_error),
        underflow_(static_cast<double>(order_ + 2) *
                   (in.policy.flushes_subnormals ? format_.MinNormal()
                                                 : format_.MinPositive())) {}

  std::optional<Matrix> OfSolution(int64_t batch,
                                   const TriangularSystem& how) const {
    // As a system with the matrix on the left.
    const bool flips = how.transpose == how.left_side;
    const Sizes a(in_.operands[0], batch, in_.policy);
    const Sizes b(in_.operands[1], batch, in_.policy);
    auto triangle = [&](const Matrix& whole, double diagonal) {
      return FlippedIf(
          flips,
          Triangle(whole, how.lower,
                   how.unit_diagonal ? std::optional(diagonal) : std::nullopt));
    };
    const Matrix matrix = triangle(a.size, 1);
    const Matrix off = Plus(triangle(a.radius, 0), roundings_, matrix);
    const Matrix inverse = FlippedIf(flips, Inverse(batch));
    const Matrix right_off = FlippedIf(!how.left_side, b.radius);
    // XLA multiplies by the inverses of blocks, so the error goes by this and
    // not by the solution, which cancellation may make smaller.
    const Matrix most =
        inverse * Plus(FlippedIf(!how.left_side, b.size), 1, right_off);
    if (!IsBelow(inverse * off, kMostFeedback) || !IsInRange(inverse) ||
        !IsInRange(matrix) || !IsInRange(most) || !IsInRange(matrix * most)) {
      return std::nullopt;
    }
    return FlippedIf(
        !how.left_side,
        Plus(inverse * Plus(Plus(off * most, 1, right_off), underflow_),
             underflow_));
  }

  std::optional<Matrix> OfFactor(int64_t batch, const Enclosure& factors,
                                 bool lower) const {
    auto as_lower = [&](const Matrix& whole) {
      return FlippedIf(!lower, Triangle(whole, lower));
    };
    const Matrix factor = as_lower(Sizes(factors, batch, in_.policy).size);
    const Matrix inverse = FlippedIf(!lower, Inverse(batch));
    const Matrix given =
        as_lower(Sizes(in_.operands[0], batch, in_.policy).radius);
    const Matrix square = factor * Flipped(factor);
    const Matrix off = Plus(
        Plus(Plus(given, 1, Flipped(given)), roundings_, square), underflow_);
    const Matrix relative = inverse * off * Flipped(inverse);
    if (!IsBelow(relative, kMostFeedback) || !IsInRange(square))
      return std::nullopt;
    return FlippedIf(
        !lower, Plus(factor * Triangle(relative, /*lower=*/true), underflow_));
  }

  // This has the upper factors, and `lower` the lower ones. Row i of their
  // product is row rows[i] of the operand.
  std::optional<Matrix> OfLu(int64_t batch, const Enclosure& factors,
                             const TriangularBounds& lower,
                             const Dims& rows) const {
    const Matrix both = Sizes(factors, batch, in_.policy).size;
    const Matrix l = Triangle(both, /*lower=*/true, 1);
    const Matrix u = Triangle(both, /*lower=*/false);
    const Matrix given = Sizes(in_.operands[0], batch, in_.policy).radius;
    const Matrix product = l * u;
    Matrix off =
        Plus(Plus(Matrix(order_, order_), roundings_, product), underflow_);
    for (int64_t i = 0; i < order_; ++i) {
      for (int64_t j = 0; j < order_; ++j) off.at(i, j) += given.at(rows[i], j);
    }
    const Matrix inverse = Inverse(batch);
    const Matrix relative = lower.Inverse(batch) * off * inverse;
    if (!IsBelow(relative, kMostFeedback) || !IsInRange(product) ||
        !IsInRange(inverse)) {
      return std::nullopt;
    }
    const Matrix of_l = l * Triangle(relative, /*lower=*/true, 0);
    // Another row may win a pivot if its quotient can reach 1. LAPACK compares
    // complex numbers by the sum of their parts' sizes.
    const double most = IsComplex(factors.type()) ? 1 / std::numbers::sqrt2 : 1;
    const Matrix quotients = Plus(Triangle(both, /*lower=*/true, 0), 2, of_l);
    if (std::ranges::max(quotients.values) >= most) return std::nullopt;
    return Plus(Plus(of_l, 1, Triangle(relative, /*lower=*/false) * u),
                underflow_);
  }

 private:
  static Enclosure Inverses(const Literal& triangles, bool lower,
                            bool unit_diagonal) {
    const Literal wide = ConvertTo(ElementType::kC128, triangles);
    const int64_t order = wide.dims().back();
    Literal identities(wide.shape());
    for (int64_t row = 0; row < wide.element_count() / order; ++row)
      identities.SetComplex(row * order + row % order, 1);
    return Enclosure(SolveTriangular(
        wide, identities, {true, lower, unit_diagonal, false, false}));
  }

  Matrix Inverse(int64_t batch) const {
    return Sizes(inverses_, batch, ExactPolicy()).size;
  }

  // A complex quotient squares its divisor.
  bool IsInRange(const Matrix& a) const {
    return IsBelow(a, IsComplex(in_.operands[0].type())
                          ? std::sqrt(format_.MaxFinite()) / 4
                          : format_.MaxFinite() / 8);
  }

  const OpToBound& in_;
  const FloatFormat& format_;
  int64_t order_;
  Enclosure inverses_;
  double roundings_;
  double underflow_;
};

// `radii_of` gives those of one matrix of the batch, if they are known.
template <typename Radii>
Enclosure WithRadii(const Literal& center, Radii radii_of) {
  const Enclosure centers(center);
  const ElementType type = center.type();
  const int64_t size = center.dims().back() * center.dims().rbegin()[1];
  std::vector<Range> ranges;
  for (int64_t batch = 0; batch < center.element_count() / size; ++batch) {
    const std::optional<Matrix> radii = radii_of(batch);
    if (!radii) return Enclosure::Unbounded(center);
    for (int64_t i = 0; i < size; ++i) {
      const double radius = radii->values[i];
      ranges.push_back(
          radius == kOpenRadius
              ? Range::Everything(type, Basis::kAllowed)
              : Within(type, centers.at(batch * size + i).center, 2 * radius));
    }
  }
  return {center, std::move(ranges)};
}

}  // namespace

Enclosure BoundTriangularSolve(const OpToBound& in,
                               const TriangularSystem& how) {
  if (in.center.element_count() == 0) return Enclosure(in.center);
  const TriangularBounds bounds(in, in.operands[0].center(), how.lower,
                                how.unit_diagonal);
  return WithRadii(
      in.center, [&](int64_t batch) { return bounds.OfSolution(batch, how); });
}

Enclosure BoundLu(const OpToBound& in, const Literal& factors,
                  const Literal& swaps, int64_t first_row) {
  if (factors.element_count() == 0) return Enclosure(factors);
  const int64_t order = factors.dims().back();
  if (order != factors.dims().rbegin()[1]) return Enclosure::Unbounded(factors);
  const TriangularBounds lower(in, factors, /*lower=*/true,
                               /*unit_diagonal=*/true);
  const TriangularBounds upper(in, factors, /*lower=*/false,
                               /*unit_diagonal=*/false);
  return WithRadii(factors, [&](int64_t batch) {
    Dims rows = DimsExcept(order);
    for (int64_t j = 0; j < order; ++j)
      std::swap(rows[j], rows[swaps.GetInteger(batch * order + j) - first_row]);
    return upper.OfLu(batch, Enclosure(factors), lower, rows);
  });
}

Enclosure BoundCholesky(const OpToBound& in, const Literal& factors,
                        bool lower) {
  if (factors.element_count() == 0) return Enclosure(factors);
  const TriangularBounds bounds(in, factors, lower, /*unit_diagonal=*/false);
  return WithRadii(factors, [&](int64_t batch) {
    std::optional<Matrix> radii =
        bounds.OfFactor(batch, Enclosure(factors), lower);
    // What the other triangle holds is left to the implementation.
    for (int64_t i = 0; radii && i < radii->rows; ++i) {
      for (int64_t j = 0; j < i; ++j)
        (lower ? radii->at(j, i) : radii->at(i, j)) = kOpenRadius;
    }
    return radii;
  });
}

}  // namespace hlocheck

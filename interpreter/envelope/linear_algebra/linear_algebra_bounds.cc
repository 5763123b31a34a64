// Bounds for the custom-calls of linear algebra.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "interpreter/calls/linear_algebra_calls.h"
#include "interpreter/envelope/linear_algebra/dense.h"
#include "interpreter/envelope/linear_algebra/routines.h"
#include "interpreter/envelope/linear_algebra/unitary_bounds.h"
#include "interpreter/envelope/ops/op_bounds.h"

namespace hlocheck {
namespace {

using Arrays = std::vector<Enclosure>;

// The same product of the terms' sizes, and of their largest sizes.
Enclosure BoundSparseProduct(const OpToBound& in) {
  const Literal center = in.center.Leaves()[0];
  const ElementType type = center.type();
  if (!in.operands[1].pinned() || !in.operands[2].pinned() ||
      !IsFloat(ComponentType(type))) {
    return in.has_known_operands() ? Enclosure(center)
                                   : Enclosure::Unbounded(center);
  }
  const Literal starts = in.operands[1].center();
  auto product = [&](bool with_radii) {
    auto sizes = [&](const Enclosure& x) {
      Literal array(ElementType::kF64, x.center().dims());
      for (int64_t i = 0; i < x.element_count(); ++i) {
        const Bounded element = x.Read(i, in.policy);
        array.SetDouble(i, MagnitudeOf(type, element) +
                               (with_radii ? RadiusOf(type, element) : 0));
      }
      return array;
    };
    return *SparseProduct(
        {sizes(in.operands[0]), starts, in.operands[2].center()},
        sizes(in.operands[3]));
  };
  const Literal least = product(false);
  const Literal most = product(true);
  const FloatFormat& format = FormatOf(type);
  const int64_t width = center.element_count() / (starts.element_count() - 1);
  return WithRadius(center, center.element_count(), [&](int64_t i, double) {
    const int64_t terms =
        starts.GetInteger(i / width + 1) - starts.GetInteger(i / width);
    const double size = most.GetDouble(i);
    if (!(size < format.MaxFinite() / 4)) return kInfinity;
    return size - least.GetDouble(i) +
           4 * static_cast<double>(terms + 1) *
               (format.UnitRoundoff() * size + format.MinNormal());
  });
}

// Varah: where each row's diagonal element outweighs the rest by a margin, no
// element of a solution is over the largest on the right side by the least
// margin.
Arrays BoundTridiagonalSolve(const OpToBound& in) {
  constexpr int kDiagonals = 3;
  const std::vector<Literal> centers = in.center.Leaves();
  const size_t solution = IsLapack(in.op) ? kDiagonals : 0;
  const Literal& x = centers[solution];
  const int64_t n = x.dims().rbegin()[1];
  const double error = BackwardError(x.type(), kDiagonals, in.policy);
  std::vector<double> radii;
  for (int64_t batch = 0; batch < CountMatrices(x); ++batch) {
    double margin = kInfinity;
    double off = 0;
    for (int64_t i = 0; i < n; ++i) {
      double own_margin = 0;
      double own_off = 0;
      for (int k = i == 0 ? 1 : 0; k < kDiagonals && i + k <= n; ++k) {
        const Bounded element = in.operands[k].Read(batch * n + i, in.policy);
        const double size = MagnitudeOf(x.type(), element);
        own_margin += k == 1 ? size : -size;
        own_off += RadiusOf(x.type(), element) + error * size;
      }
      margin = std::min(margin, own_margin);
      off = std::max(off, own_off);
    }
    const double size = Dense::MatrixOf(x, batch).Norm();
    const bool is_bounded = off < margin / 2 &&
                            IsOrdinaryNorm(x.type(), size) &&
                            IsOrdinaryNorm(x.type(), off / error);
    if (!is_bounded) break;
    radii.push_back(
        2 *
        (off * size +
         Dense::RadiiOf(in.operands[kDiagonals], batch, 2, in.policy).Norm()) /
        margin);
  }
  const bool is_bounded = std::ssize(radii) == CountMatrices(x);
  Arrays arrays =
      (is_bounded ? Enclosure(in.center) : Enclosure::Unbounded(in.center))
          .Leaves();
  if (is_bounded) {
    arrays[solution] =
        WithRadius(x, std::ssize(radii),
                   [&](int64_t batch, double) { return radii[batch]; });
  }
  // LAPACK works in the place of the diagonals.
  for (size_t k = 0; k < solution; ++k)
    arrays[k] = Enclosure::Open(centers[k], Basis::kAllowed);
  return arrays;
}

// If the factors have bounds, every legal run has these pivots and this status.
Arrays WithIntegers(Enclosure factors, const Literal& center) {
  Arrays arrays = (factors.is_unbounded() ? Enclosure::Unbounded(center)
                                          : Enclosure(center))
                      .Leaves();
  arrays[0] = std::move(factors);
  return arrays;
}

Arrays BoundArrays(const OpToBound& in) {
  using enum Routine;
  const std::vector<Literal> centers = in.center.Leaves();
  const Routine routine = RoutineOf(in.op);
  Arrays unknown = Enclosure::Unbounded(in.center).Leaves();
  if (centers[routine == kTridiagonalSolve && IsLapack(in.op) ? 3 : 0]
          .element_count() == 0) {
    return Enclosure(in.center).Leaves();
  }
  switch (routine) {
    case kCholesky:
      if (centers[1] != Literal(centers[1].shape())) return unknown;
      return WithIntegers(
          BoundCholesky(in, centers[0], ReadsLowerTriangle(in.op)), in.center);
    case kLu:
      return WithIntegers(
          BoundLu(in, centers[0], centers[1], IsLapack(in.op) ? 1 : 0),
          in.center);
    case kTriangularSolve:
      return {
          BoundTriangularSolve({in.computation, in.op, in.operands, centers[0],
                                in.policy, in.evaluator, in.call},
                               SystemOfTrsm(in.op))};
    case kExpandReflectors:
    case kApplyReflectors:
      return {BoundReflections(in, routine == kApplyReflectors)};
    case kSparseProduct:
      return {BoundSparseProduct(in)};
    case kTridiagonalSolve:
      return BoundTridiagonalSolve(in);
    case kOther:
      return unknown;
    default:
      return BoundUnitary(in, routine);
  }
}

}  // namespace

Enclosure BoundLinearAlgebra(const OpToBound& in) {
  const Arrays arrays = BoundArrays(in);
  std::span<const Enclosure> rest = arrays;
  return Enclosure::FromLeaves(in.center, rest);
}

}  // namespace hlocheck

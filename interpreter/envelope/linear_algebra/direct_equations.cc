// The equations of the factorizations that end after a known number of steps:
// eliminations, and products of reflectors.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "hlo/calls/call_options.h"
#include "interpreter/calls/linear_algebra_calls.h"
#include "interpreter/envelope/linear_algebra/equation_check.h"
#include "interpreter/envelope/linear_algebra/routines.h"
#include "interpreter/envelope/thresholds.h"

namespace hlocheck {
namespace {

using Number = Dense::Number;

// Q times `x`. Q is the product of the reflectors I - tau v v*, where v number
// j is 1 in row j + `shift`, and has column j of `factors` under that.
Dense Reflected(EquationCheck& check, const Dense& factors, const Dense& taus,
                int64_t shift, Dense x) {
  for (int64_t j = taus.rows(); j-- > 0;) {
    const int64_t first = j + shift;
    const Number tau = taus(j);
    auto v = [&](int64_t i) { return i == first ? 1 : factors(i, j); };
    const double squared_length =
        1 + std::pow(factors.NormOfColumn(j, first + 1), 2);
    check.RequireSmall(
        std::fabs(std::norm(tau) * squared_length - 2 * tau.real()) *
            squared_length,
        4 * check.error(), "a reflector is not unitary");
    for (int64_t k = 0; k < x.columns(); ++k) {
      Number along = 0;
      for (int64_t i = first; i < x.rows(); ++i)
        along += std::conj(v(i)) * x(i, k);
      for (int64_t i = first; i < x.rows(); ++i) x(i, k) -= tau * along * v(i);
    }
  }
  return x;
}

void RequireSimilar(EquationCheck& check, const Dense& a, const Dense& factors,
                    const Dense& taus, const Dense& form) {
  const Dense half = Reflected(check, factors, taus, 1, form);
  check.RequireSmall(
      (Reflected(check, factors, taus, 1, half.Adjoint()).Adjoint() - a).Norm(),
      2 * check.tolerance(), "the condensed form is not similar to A");
}

// `product` is the matrix times `x`, and should be that operand.
void RequireSolution(EquationCheck& check, const Dense& product, const Dense& x,
                     int operand) {
  const Dense b = check.Given(operand, 2);
  const double allowed =
      check.tolerance() * x.Norm() + check.RadiiOf(operand, 2).Norm();
  // For a matrix that is nearly singular, a residual says nothing.
  if (!(allowed <= kWideShare * b.Norm()) || !check.IsOrdinary(x.Norm()) ||
      !check.IsOrdinary(b.Norm())) {
    check.GiveUp();
  }
  check.RequireSmall((product - b).Norm(), allowed, "A x is not b");
}

// Empty unless each is an index below `end`, when counted from `first`.
Dims Indices(const Dense& numbers, int64_t first, int64_t end) {
  Dims indices;
  for (int64_t i = 0; i < numbers.rows(); ++i) {
    indices.push_back(static_cast<int64_t>(numbers(i).real()) - first);
    if (indices.back() < 0 || indices.back() >= end) return {};
  }
  return indices;
}

}  // namespace

void CheckCholesky(EquationCheck& check) {
  const Dense a = check.Operand(/*is_hermitian=*/true);
  if (!check.Has({0, 1})) return;
  // Whether a matrix at the edge is positive definite is a matter of rounding.
  if (check.Scalar(1) != 0) check.GiveUp();
  const Dense factor = check.Matrix(0);
  const Dense u =
      (ReadsLowerTriangle(check.op()) ? factor.Adjoint() : factor).Upper();
  for (int64_t i = 0; i < u.rows(); ++i) {
    check.Require(u(i, i).real() > 0 && u(i, i).imag() == 0,
                  "the diagonal is not positive");
  }
  check.RequireSmall((u.Adjoint() * u - a).Norm(), check.tolerance(),
                     "L L* is not A");
}

void CheckTriangularSolve(EquationCheck& check) {
  const TriangularSystem how = SystemOfTrsm(check.op());
  auto meant = [&](const Dense& x, double diagonal) {
    return Dense(x.rows(), x.rows(), [&](int64_t i, int64_t j) -> Number {
      if (how.transpose) std::swap(i, j);
      if (i == j && how.unit_diagonal) return diagonal;
      if (how.lower ? j > i : j < i) return 0;
      return how.conjugate ? std::conj(x(i, j)) : x(i, j);
    });
  };
  const Dense a = meant(check.Given(0, 2), 1);
  check.SetOperand(a.rows(), a.Norm(), meant(check.RadiiOf(0, 2), 0).Norm());
  if (!check.Has({0})) return;
  const Dense x = check.Matrix(0);
  RequireSolution(check, how.left_side ? a * x : x * a, x, 1);
}

void CheckLu(EquationCheck& check) {
  const Dense a = check.Operand();
  if (!check.Has({0, 1, 2})) return;
  const Dense factors = check.Matrix(0);
  const bool is_lapack = IsLapack(check.op());
  const Dims swaps = Indices(check.Vector(1), is_lapack ? 1 : 0, a.rows());
  check.Require(!swaps.empty(), "a pivot is out of range");
  const int64_t steps = std::ssize(swaps);
  Dims order = DimsExcept(a.rows());
  int64_t first_zero = 0;
  for (int64_t j = 0; j < steps; ++j) {
    std::swap(order[j], order[swaps[j]]);
    if (first_zero == 0 && factors(j, j) == 0.0) first_zero = j + 1;
  }
  // LAPACK compares complex numbers by the sum of their parts' sizes.
  const double most =
      (check.is_complex() ? std::numbers::sqrt2 : 1) + check.error();
  const Dense l(a.rows(), steps, [&](int64_t i, int64_t j) {
    check.Require(i <= j || std::abs(factors(i, j)) <= most,
                  "a pivot is not the largest in its column");
    return i > j ? factors(i, j) : Number(i == j ? 1 : 0);
  });
  const Dense u = factors.Corner(steps, a.columns()).Upper();
  const Dense swapped(a.rows(), a.columns(),
                      [&](int64_t i, int64_t j) { return a(order[i], j); });
  check.Require(std::isfinite(u.Norm()), "U is not finite");
  check.RequireSmall((l * u - swapped).Norm(),
                     check.tolerance() + check.error() * u.Norm(),
                     "L U is not P A");
  check.Require(is_lapack ? check.Scalar(2) == first_zero
                          : Indices(check.Vector(2), 0, a.rows()) == order,
                "the last result does not go with the factors");
}

void CheckQr(EquationCheck& check, bool pivots) {
  const Dense a = check.Operand();
  const size_t taus = check.results() - 1;
  if (!check.Has({0, 1, taus})) return;
  const Dense factors = check.Matrix(0);
  const Dense r = factors.Upper();
  const Dims all = DimsExcept(a.columns());
  const Dims order = pivots ? Indices(check.Vector(1), 1, a.columns()) : all;
  if (!std::ranges::is_permutation(order, all))
    return check.Require(false, "the columns are no permutation");
  const Dense picked(a.rows(), a.columns(),
                     [&](int64_t i, int64_t j) { return a(i, order[j]); });
  check.RequireSmall(
      (Reflected(check, factors, check.Vector(taus), 0, r) - picked).Norm(),
      check.tolerance(), "Q R is not A");
  // LAPACK updates the lengths that it compares, which loses half their digits.
  for (int64_t j = 1; pivots && j < std::min(a.rows(), a.columns()); ++j) {
    check.Require(std::abs(r(j, j)) <=
                      check.tolerance() + std::abs(r(j - 1, j - 1)) *
                                              (1 + std::sqrt(check.error())),
                  "the diagonal of R does not descend");
  }
}

void CheckHessenberg(EquationCheck& check) {
  const Dense a = check.Operand();
  const CallOptions options(check.op());
  if (!check.Has({0, 1}) || options.Integer("low") != 1 ||
      options.Integer("high") != a.rows()) {
    return;
  }
  const Dense factors = check.Matrix(0);
  RequireSimilar(check, a, factors, check.Vector(1), factors.Upper(1));
}

void CheckTridiagonal(EquationCheck& check) {
  // The upper triangle is worked from its far end.
  auto as_lower = [&](const Dense& x) {
    return ReadsLowerTriangle(check.op()) ? x : x.Reversed();
  };
  const Dense a = as_lower(check.Operand(/*is_hermitian=*/true));
  if (!check.Has({0, 1, 2, 3})) return;
  const Dense given = as_lower(check.Given(0, 2));
  const Dense radii = as_lower(check.RadiiOf(0, 2));
  const Dense factors = as_lower(check.Matrix(0));
  const Dense diagonal = as_lower(check.Vector(1));
  const Dense beside = as_lower(check.Vector(2));
  const Dense form(a.rows(), a.rows(), [&](int64_t i, int64_t j) {
    if (i == j) return diagonal(i);
    return std::abs(i - j) == 1 ? beside(std::min(i, j)) : 0;
  });
  RequireSimilar(check, a, factors, as_lower(check.Vector(3)), form);
  const Dense stray(a.rows(), a.rows(), [&](int64_t i, int64_t j) {
    if (j > i)
      return std::fdim(std::abs(factors(i, j) - given(i, j)),
                       radii(i, j).real());
    return i - j <= 1 ? std::abs(factors(i, j) - form(i, j)) : 0;
  });
  check.RequireSmall(stray.Norm(), check.tolerance(),
                     "the first result does not go with the diagonals");
}

void CheckTridiagonalSolve(EquationCheck& check) {
  constexpr int64_t kDiagonals = 3;
  const size_t solution = IsLapack(check.op()) ? 3 : 0;
  const Dense b = check.Given(3, 2);
  const int64_t n = b.rows();
  // Row i holds the elements that meet rows i - 1, i and i + 1.
  auto band = [&](auto read) {
    const Dense diagonals[] = {read(0), read(1), read(2)};
    return Dense(n, kDiagonals, [&](int64_t i, int64_t k) {
      return i + k == 0 || i + k > n ? 0 : diagonals[k](i);
    });
  };
  const Dense a = band([&](int k) { return check.Given(k, 1); });
  check.SetOperand(kDiagonals, a.Norm(),
                   band([&](int k) { return check.RadiiOf(k, 1); }).Norm());
  if (!check.Has({solution})) return;
  const Dense x = check.Matrix(solution);
  const Dense product(n, b.columns(), [&](int64_t i, int64_t j) {
    Number sum = 0;
    for (int64_t row = std::max<int64_t>(i - 1, 0); row < std::min(i + 2, n);
         ++row)
      sum += a(i, row - i + 1) * x(row, j);
    return sum;
  });
  if (solution > 0 && check.Has({4}) && check.Scalar(4) != 0) check.GiveUp();
  RequireSolution(check, product, x, 3);
}

}  // namespace hlocheck

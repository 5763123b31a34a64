#include "interpreter/envelope/linear_algebra/factor_equations.h"

#include <algorithm>
#include <cmath>

#include "hlo/calls/call_options.h"
#include "interpreter/envelope/linear_algebra/equation_check.h"
#include "interpreter/envelope/linear_algebra/routines.h"
#include "interpreter/envelope/thresholds.h"

namespace hlocheck {
namespace {

using Number = Dense::Number;

bool IsSorted(const Dense& values, double direction) {
  for (int64_t i = 1; i < values.rows(); ++i) {
    if (direction * (values(i) - values(i - 1)).real() < 0) return false;
  }
  return true;
}

void CheckEigh(EquationCheck& check) {
  const Dense a = check.Operand(/*is_hermitian=*/true);
  if (!check.Has({0}) || CallOptions(check.op()).Says("mode", 'N') ||
      !(check.Has({1}) || SortsEigenvalues(check.op()))) {
    return;
  }
  const Dense v = check.Matrix(0);
  const Dense w = check.Values(1);
  check.RequireOrthonormal(v, "the matrix of eigenvectors");
  check.RequireSmall((a * v - v.Scaled(w)).Norm(), 2 * check.tolerance(),
                     "A V is not V diag(w)");
  check.Require(!SortsEigenvalues(check.op()) || IsSorted(w, 1),
                "the eigenvalues do not ascend");
}

void CheckSvd(EquationCheck& check) {
  const Dense a = check.Operand();
  if (!check.Has({2, 3}) || CallOptions(check.op()).Says("mode", 'N')) return;
  const Dense s = check.Values(1);
  const Dense u = check.Matrix(2);
  const Dense v_adjoint = check.Matrix(3);
  const int64_t count = s.rows();
  check.RequireOrthonormal(u, "U");
  check.RequireOrthonormal(v_adjoint.Adjoint(), "V");
  check.RequireSmall((u.Corner(a.rows(), count).Scaled(s) *
                          v_adjoint.Corner(count, a.columns()) -
                      a)
                         .Norm(),
                     2 * check.tolerance(), "U diag(s) V* is not A");
  check.Require(IsSorted(s, -1) && !(s(count - 1).real() < 0),
                "the singular values do not descend towards 0");
}

// A real matrix has the two parts in arrays of their own.
Dense Eigenvalues(EquationCheck& check, size_t first) {
  Dense values = check.Vector(first);
  if (check.is_complex()) return values;
  const Dense imaginary = check.Vector(first + 1);
  for (int64_t i = 0; i < values.rows(); ++i)
    values(i).imag(imaginary(i).real());
  return values;
}

// LAPACK scales rows against columns first, and is stable for the scaled
// matrix. Undoing that may magnify the residual by about this much.
double Imbalance(const Dense& a) {
  Dense off_diagonal = a;
  for (int64_t i = 0; i < a.rows(); ++i) off_diagonal(i, i) = 0;
  const Dense adjoint = off_diagonal.Adjoint();
  double imbalance = 1;
  for (int64_t j = 0; j < a.rows(); ++j) {
    const double ratio = off_diagonal.NormOfColumn(j) / adjoint.NormOfColumn(j);
    // It leaves a row alone that is within a factor of two of its column.
    const double skew = std::fmax(ratio, 1 / ratio);
    if (skew > 2 && std::isfinite(skew)) imbalance *= skew;
  }
  return imbalance;
}

void CheckEig(EquationCheck& check) {
  const Dense a = check.Operand();
  const CallOptions options(check.op());
  const size_t left = check.results() - 3;
  const bool has_left = options.Says("compute_left", 'V') && check.Has({left});
  const bool has_right =
      options.Says("compute_right", 'V') && check.Has({left + 1});
  const bool has_vectors = has_left || has_right;
  if (!check.Has({0, left - 1}) ||
      (!has_vectors && a.rows() > kMostEigenvaluesAlone))
    return;
  const Dense w = Eigenvalues(check, 0);
  const int64_t n = w.rows();
  const double allowed = check.tolerance() * std::sqrt(n);
  // Without these, one eigenvalue could stand in the place of another.
  Number sum = 0;
  Number squares = 0;
  for (int64_t i = 0; i < n; ++i) {
    sum += w(i) - a(i, i);
    squares += w(i) * w(i);
    for (int64_t j = 0; j < n; ++j) squares -= a(i, j) * a(j, i);
  }
  check.RequireSmall(std::abs(sum), allowed,
                     "the sum of the eigenvalues is not the trace");
  check.RequireSmall(std::abs(squares), 3 * allowed * check.norm(),
                     "the sum of their squares is not the trace of A A");
  if (!check.flaw().empty()) return;
  auto require_residual = [&](double off, const char* what) {
    if (!(off <= allowed) && off <= allowed * Imbalance(a)) check.GiveUp();
    check.RequireSmall(off, allowed, what);
  };
  auto require_pairs = [&](const Dense& matrix, const Dense& values,
                           const Dense& vectors) {
    for (int64_t j = 0; j < n; ++j) {
      check.RequireSmall(std::fabs(vectors.NormOfColumn(j) - 1), check.error(),
                         "an eigenvector is not of length 1");
    }
    require_residual((matrix * vectors - vectors.Scaled(values)).Norm(),
                     "A V is not V diag(w)");
  };
  for (int64_t k = 0; k < n && !has_vectors; ++k) {
    const Dense shifted(n, n, [&](int64_t i, int64_t j) {
      return a(i, j) - (i == j ? w(k) : 0);
    });
    const double off = shifted.DistanceToSingular();
    // The iteration overflows on some matrices that are singular many times
    // over.
    if (std::isnan(off) && std::isfinite(shifted.Norm())) check.GiveUp();
    require_residual(off, "A - w I is not singular");
  }
  if (has_right) require_pairs(a, w, check.Matrix(left + 1));
  if (has_left) {
    require_pairs(
        a.Adjoint(),
        Dense(n, 1, [&](int64_t i, int64_t) { return std::conj(w(i)); }),
        check.Matrix(left));
  }
}

void CheckSchur(EquationCheck& check) {
  const Dense a = check.Operand();
  if (!check.Has({0, 1}) || CallOptions(check.op()).Says("mode", 'N')) return;
  const Dense t = check.Matrix(0);
  const Dense z = check.Matrix(1);
  const int64_t n = a.rows();
  check.RequireOrthonormal(z, "Z");
  check.RequireSmall((a * z - z * t).Norm(), 2 * check.tolerance(),
                     "A Z is not Z T");
  // A real form has a block of two for each pair of complex eigenvalues.
  bool is_triangular = (t - t.Upper(check.is_complex() ? 0 : 1)).Norm() == 0;
  Dense values(n, 1, [&](int64_t i, int64_t) { return t(i, i); });
  for (int64_t i = 0; i + 1 < n; ++i) {
    if (t(i + 1, i) == 0.0) continue;
    const double square = -(t(i + 1, i) * t(i, i + 1)).real();
    is_triangular &= square > 0 && t(i, i) == t(i + 1, i + 1) &&
                     (i + 2 == n || t(i + 2, i + 1) == 0.0);
    values(i).imag(std::sqrt(square));
    values(i + 1).imag(-std::sqrt(square));
  }
  check.Require(is_triangular, "T is not in Schur form");
  if (!check.Has({2, check.results() - 3})) return;
  check.RequireSmall((Eigenvalues(check, 2) - values).Norm(), check.tolerance(),
                     "the eigenvalues are not those of T");
}

void Check(EquationCheck& check) {
  using enum Routine;
  switch (RoutineOf(check.op())) {
    case kEigh:
      return CheckEigh(check);
    case kSvd:
      return CheckSvd(check);
    case kEig:
      return CheckEig(check);
    case kSchur:
      return CheckSchur(check);
    case kCholesky:
      return CheckCholesky(check);
    case kTriangularSolve:
      return CheckTriangularSolve(check);
    case kLu:
      return CheckLu(check);
    case kQr:
      return CheckQr(check, /*pivots=*/false);
    case kPivotedQr:
      return CheckQr(check, /*pivots=*/true);
    case kHessenberg:
      return CheckHessenberg(check);
    case kTridiagonal:
      return CheckTridiagonal(check);
    default:
      return CheckTridiagonalSolve(check);
  }
}

}  // namespace

Equations CheckEquations(const OpToBound& in, std::span<const Literal> seen) {
  const bool solves = RoutineOf(in.op) == Routine::kTridiagonalSolve;
  const Literal matrices = in.operands[solves ? 3 : 0].center();
  Equations equations;
  bool can_tell = true;
  for (int64_t batch = 0;
       matrices.element_count() > 0 && batch < CountMatrices(matrices);
       ++batch) {
    EquationCheck check(in, seen, batch);
    Check(check);
    if (check.can_tell() && !check.flaw().empty())
      return {.flaw = check.flaw()};
    can_tell &= check.can_tell();
    equations.settled.assign(check.read().begin(), check.read().end());
  }
  return can_tell ? equations : Equations{};
}

}  // namespace hlocheck

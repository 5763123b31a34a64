// Unblocked factorizations with LAPACK's conventions, which Eigen's own do not
// keep on a failure. They work on whole rows, which Eigen vectorizes.

#include <algorithm>
#include <cmath>
#include <complex>

#include "backends/cpu/runtime/library.h"
#include "backends/cpu/runtime/matrix_batch.h"

namespace hlocheck {
namespace {

using Eigen::numext::conj;

// By which a pivot is chosen.
double Weight(std::complex<double> x) {
  return std::abs(x.real()) + std::abs(x.imag());
}

template <typename T>
void Cholesky(const MatrixBatch& in) {
  // Finds U with A = U* U. The lower factor is the same for the adjoint.
  DenseMatrix<T> u = in.Array<T>(0);
  if (in.options().lower) u.adjointInPlace();
  const int64_t n = u.rows();
  int64_t done = 0;
  for (; done < n && std::real(u(done, done)) > 0; ++done) {
    const double root = std::sqrt(std::real(u(done, done)));
    u.row(done).tail(n - done) /= root;
    u(done, done) = root;
    for (int64_t i = done + 1; i < n; ++i)
      u.row(i).tail(n - i) -= conj(u(done, i)) * u.row(done).tail(n - i);
  }
  if (in.options().lower) u.adjointInPlace();
  in.Array<T>(1) = u;
  in.Array<int32_t>(2)(0) = done == n ? 0 : done + 1;
}

template <typename T>
void Solve(const MatrixBatch& in) {
  const RoutineOptions& options = in.options();
  DenseMatrix<T> a = in.Array<T>(0);
  DenseMatrix<T> x = in.Array<T>(1);
  bool is_lower = options.lower;
  if (options.conjugate) a = a.conjugate();
  // From the right, the whole equation is transposed.
  if (options.transpose != !options.left_side) {
    a.transposeInPlace();
    is_lower = !is_lower;
  }
  if (!options.left_side) x.transposeInPlace();
  const int64_t n = a.rows();
  auto nth = [&](int64_t i) { return is_lower ? i : n - 1 - i; };
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < i; ++j)
      x.row(nth(i)) -= a(nth(i), nth(j)) * x.row(nth(j));
    if (options.unit_diagonal) continue;
    for (T& element : x.row(nth(i))) element /= a(nth(i), nth(i));
  }
  if (!options.left_side) x.transposeInPlace();
  in.Array<T>(2) = x;
}

template <typename T>
void Lu(const MatrixBatch& in) {
  auto a = in.Array<T>(1);
  auto swaps = in.Array<int32_t>(2);
  auto order = in.Array<int32_t>(3);
  int32_t info = 0;
  a = in.Array<T>(0);
  for (int64_t i = 0; i < a.rows(); ++i) order(i) = i;
  for (int64_t j = 0; j < swaps.size(); ++j) {
    int64_t best = j;
    for (int64_t i = j + 1; i < a.rows(); ++i) {
      if (Weight(a(i, j)) > Weight(a(best, j))) best = i;
    }
    swaps(j) = best;
    std::swap(order(j), order(best));
    a.row(j).swap(a.row(best));
    if (a(j, j) == T(0)) {
      if (info == 0) info = j + 1;
      continue;
    }
    const int64_t rest = a.cols() - j - 1;
    for (int64_t i = j + 1; i < a.rows(); ++i) {
      a(i, j) /= a(j, j);
      a.row(i).tail(rest) -= a(i, j) * a.row(j).tail(rest);
    }
  }
  in.Array<int32_t>(4)(0) = info;
}

// Takes the columns of `c` from `first` on to (I - tau v v*) c. The vector v
// has a 1 in row j, and below that column j of `factors`.
template <typename T>
void Reflect(const DenseMatrix<T>& factors, int64_t j, T tau, DenseMatrix<T>& c,
             int64_t first) {
  if (tau == T(0)) return;
  auto row = [&](int64_t i) { return c.row(i).tail(c.cols() - first); };
  Eigen::RowVectorX<T> projection = row(j);
  for (int64_t i = j + 1; i < c.rows(); ++i)
    projection += conj(factors(i, j)) * row(i);
  projection *= tau;
  row(j) -= projection;
  for (int64_t i = j + 1; i < c.rows(); ++i)
    row(i) -= factors(i, j) * projection;
}

// Of a column from the row `first` on, without the overflow of a sum of
// squares.
template <typename T>
double Length(const DenseMatrix<T>& a, int64_t column, int64_t first) {
  double norm = 0;
  for (int64_t i = first; i < a.rows(); ++i)
    norm = std::hypot(norm, std::abs(a(i, column)));
  return norm;
}

// Leaves a real number in row j of column j, and under it the reflector that
// does so. Gives its tau.
template <typename T>
T MakeReflector(DenseMatrix<T>& a, int64_t j) {
  const T head = a(j, j);
  if (Length(a, j, j + 1) == 0 && std::imag(head) == 0) return 0;
  const double diagonal = std::copysign(Length(a, j, j), -std::real(head));
  for (int64_t i = j + 1; i < a.rows(); ++i) a(i, j) /= head - diagonal;
  a(j, j) = diagonal;
  return T(1) - head / diagonal;
}

template <typename T>
void Qr(const MatrixBatch& in) {
  DenseMatrix<T> a = in.Array<T>(0);
  auto taus = in.Array<T>(2);
  auto origins = in.Array<int32_t>(3);
  for (int64_t k = 0; k < a.cols(); ++k) origins(k) = k + 1;
  for (int64_t j = 0; j < taus.size(); ++j) {
    int64_t best = j;
    for (int64_t k = j + 1; in.options().pivots && k < a.cols(); ++k) {
      if (Length(a, k, j) > Length(a, best, j)) best = k;
    }
    a.col(j).swap(a.col(best));
    std::swap(origins(j), origins(best));
    taus(j) = MakeReflector(a, j);
    Reflect<T>(a, j, conj(taus(j)), a, j + 1);
  }
  in.Array<T>(1) = a;
}

template <typename T>
void MultiplyByQ(const MatrixBatch& in) {
  const DenseMatrix<T> factors = in.Array<T>(0);
  const auto taus = in.Array<T>(1);
  DenseMatrix<T> c = in.Array<T>(2);
  // From the right, it works on the adjoint of the product.
  const bool from_right = !in.options().left_side;
  if (from_right) c.adjointInPlace();
  if (in.options().transpose != from_right) {
    for (int64_t j = 0; j < taus.size(); ++j)
      Reflect<T>(factors, j, conj(taus(j)), c, 0);
  } else {
    for (int64_t j = taus.size(); j-- > 0;)
      Reflect<T>(factors, j, taus(j), c, 0);
  }
  if (from_right) c.adjointInPlace();
  in.Array<T>(3) = c;
}

// To Hessenberg form. Under its first row, that is a QR factorization in which
// each reflector is also applied from the right.
template <typename T>
void Condense(DenseMatrix<T>& a, Eigen::Map<DenseMatrix<T>> taus) {
  const int64_t n = a.rows();
  for (int64_t j = 0; j + 1 < n; ++j) {
    DenseMatrix<T> under = a.bottomRows(n - 1);
    taus(j) = MakeReflector(under, j);
    Reflect<T>(under, j, conj(taus(j)), under, j + 1);
    a.bottomRows(n - 1) = under;
    DenseMatrix<T> adjoint = a.rightCols(n - 1).adjoint();
    Reflect<T>(under, j, conj(taus(j)), adjoint, 0);
    a.rightCols(n - 1) = adjoint.adjoint();
  }
}

template <typename T>
void Hessenberg(const MatrixBatch& in) {
  DenseMatrix<T> a = in.Array<T>(0);
  Condense(a, in.Array<T>(2));
  in.Array<T>(1) = a;
}

template <typename T>
void Tridiagonalize(const MatrixBatch& in) {
  // The upper triangle is the lower one of the matrix turned by half.
  auto turn = [&](auto&& array) {
    if (!in.options().lower)
      std::reverse(array.data(), array.data() + array.size());
  };
  auto factors = in.Array<T>(1);
  factors = in.Array<T>(0);
  turn(factors);
  const int64_t n = factors.rows();
  DenseMatrix<T> a = factors;
  for (int64_t i = 0; i < n; ++i) {
    a(i, i) = std::real(a(i, i));
    for (int64_t j = 0; j < i; ++j) a(j, i) = conj(a(i, j));
  }
  Condense(a, in.Array<T>(4));
  for (int64_t i = 0; i < n; ++i) {
    factors.row(i).head(i) = a.row(i).head(i);
    factors(i, i) = in.Array<double>(2)(i) = std::real(a(i, i));
    if (i > 0) in.Array<double>(3)(i - 1) = std::real(a(i, i - 1));
  }
  turn(factors);
  turn(in.Array<double>(2));
  turn(in.Array<double>(3));
  turn(in.Array<T>(4));
}

template <typename T>
void SolveTridiagonal(const MatrixBatch& in) {
  auto far = in.Array<T>(4);
  auto pivots = in.Array<T>(5);
  auto near = in.Array<T>(6);
  auto x = in.Array<T>(7);
  far = in.Array<T>(1);
  pivots = in.Array<T>(2);
  near = in.Array<T>(3);
  x = in.Array<T>(0);
  const int64_t n = x.rows();
  // Row i of U is pivots(i), near(i) and far(i + 1).
  for (int64_t i = 0; i + 1 < n; ++i) {
    const bool has_third = i + 2 < n;
    Eigen::RowVector3<T> top(pivots(i), near(i), 0);
    Eigen::RowVector3<T> next(far(i + 1), pivots(i + 1),
                              has_third ? near(i + 1) : 0);
    if (Weight(next(0)) > Weight(top(0))) {
      top.swap(next);
      x.row(i).swap(x.row(i + 1));
    }
    if (next(0) != T(0)) {
      const T multiple = next(0) / top(0);
      next -= multiple * top;
      x.row(i + 1) -= multiple * x.row(i);
    }
    pivots(i) = top(0);
    near(i) = top(1);
    far(i + 1) = top(2);
    pivots(i + 1) = next(1);
    if (has_third) near(i + 1) = next(2);
  }
  const int64_t zero =
      std::find(pivots.data(), pivots.data() + n, T(0)) - pivots.data();
  in.Array<int32_t>(8)(0) = zero == n ? 0 : zero + 1;
  for (int64_t i = n; zero == n && i-- > 0;) {
    if (i + 1 < n) x.row(i) -= near(i) * x.row(i + 1);
    if (i + 2 < n) x.row(i) -= far(i + 1) * x.row(i + 2);
    for (T& element : x.row(i)) element /= pivots(i);
  }
}

template <typename T>
void Run(Routine routine, const MatrixBatch& in) {
  switch (routine) {
    case Routine::kCholesky:
      return Cholesky<T>(in);
    case Routine::kSolve:
      return Solve<T>(in);
    case Routine::kLu:
      return Lu<T>(in);
    case Routine::kQr:
      return Qr<T>(in);
    case Routine::kHessenberg:
      return Hessenberg<T>(in);
    case Routine::kTridiagonalize:
      return Tridiagonalize<T>(in);
    case Routine::kSolveTridiagonal:
      return SolveTridiagonal<T>(in);
    default:
      return MultiplyByQ<T>(in);
  }
}

}  // namespace

void RunFactorization(const LibraryStep& step, std::byte* const* buffers) {
  const auto run = IsComplex(step.shapes[0].type()) ? Run<std::complex<double>>
                                                    : Run<double>;
  for (MatrixBatch batch(step, buffers); batch.Next();)
    run(step.routine, batch);
}

}  // namespace hlocheck

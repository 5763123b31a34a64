#include <algorithm>
#include <cmath>

#include "interpreter/numeric/linear_algebra.h"
#include "interpreter/numeric/matrices.h"
#include "interpreter/numeric/reflector.h"

namespace hlocheck {
namespace {

using Eigen::numext::conj;
constexpr ElementType kInteger = ElementType::kS32;

// Gives the first column, from 1, that is not positive, or 0.
template <typename T>
int64_t FactorLower(WideMatrix<T>& m) {
  const int64_t n = m.rows();
  for (int64_t j = 0; j < n; ++j) {
    const WideReal pivot = std::real(m(j, j));
    if (!(pivot > 0)) return j + 1;
    m(j, j) = pivot;
    m.col(j).tail(n - j) /= std::sqrt(pivot);
    for (int64_t k = j + 1; k < n; ++k)
      m.col(k).tail(n - k) -= m.col(j).tail(n - k) * conj(m(k, j));
  }
  return 0;
}

template <typename T>
void Substitute(const WideMatrix<T>& a, bool lower, bool unit_diagonal,
                WideMatrix<T>& b) {
  const int64_t n = a.rows();
  for (int64_t column = 0; column < b.cols(); ++column) {
    for (int64_t step = 0; step < n; ++step) {
      const int64_t j = lower ? step : n - 1 - step;
      if (!unit_diagonal) b(j, column) /= a(j, j);
      const T solved = b(j, column);
      const int64_t first = lower ? j + 1 : 0;
      b.col(column).segment(first, n - 1 - step) -=
          a.col(j).segment(first, n - 1 - step) * solved;
    }
  }
}

}  // namespace

CholeskyFactor Cholesky(const Literal& a, bool lower) {
  CholeskyFactor out{a, BatchLike(a, kInteger, {})};
  ForEachMatrix(a, [&](int64_t batch, auto m) {
    if (!lower) m.adjointInPlace();
    out.info.SetBits(batch, FactorLower(m));
    if (!lower) m.adjointInPlace();
    SetMatrix(out.factor, batch, m);
  });
  return out;
}

Literal SolveTriangular(const Literal& a, const Literal& b,
                        TriangularSystem system) {
  // x a = b is the transpose of a' x' = b'.
  const bool transpose = system.transpose == system.left_side;
  Literal x = b;
  ForEachMatrix(a, [&]<typename T>(int64_t batch, WideMatrix<T> m) {
    WideMatrix<T> sides = GetMatrix<T>(b, batch, RowsOf(b), ColumnsOf(b));
    if (system.conjugate) m = m.conjugate();
    if (transpose) m.transposeInPlace();
    if (!system.left_side) sides.transposeInPlace();
    Substitute(m, system.lower != transpose, system.unit_diagonal, sides);
    if (!system.left_side) sides.transposeInPlace();
    SetMatrix(x, batch, sides);
  });
  return x;
}

LuFactors Lu(const Literal& a) {
  const int64_t rows = RowsOf(a);
  const int64_t steps = std::min(rows, ColumnsOf(a));
  LuFactors out{a, BatchLike(a, kInteger, {steps}),
                BatchLike(a, kInteger, {rows}), BatchLike(a, kInteger, {})};
  ForEachMatrix(a, [&](int64_t batch, auto m) {
    Dims order = DimsExcept(rows);
    for (int64_t j = 0; j < steps; ++j) {
      auto size = [&](int64_t i) { return Size(m(i, j)); };
      int64_t pivot = j;
      for (int64_t i = j + 1; i < rows; ++i)
        pivot = size(i) > size(pivot) ? i : pivot;
      out.swaps.SetBits(batch * steps + j, pivot);
      std::swap(order[j], order[pivot]);
      m.row(j).swap(m.row(pivot));
      if (size(j) == 0) {
        if (out.info.GetBits(batch) == 0) out.info.SetBits(batch, j + 1);
        continue;
      }
      auto below = m.col(j).tail(rows - j - 1);
      below /= m(j, j);
      for (int64_t k = j + 1; k < m.cols(); ++k)
        m.col(k).tail(rows - j - 1) -= below * m(j, k);
    }
    for (int64_t i = 0; i < rows; ++i)
      out.permutation.SetBits(batch * rows + i, order[i]);
    SetMatrix(out.factors, batch, m);
  });
  return out;
}

QrFactors Qr(const Literal& a, bool pivots) {
  const int64_t columns = ColumnsOf(a);
  const int64_t steps = std::min(RowsOf(a), columns);
  QrFactors out{a, BatchLike(a, a.type(), {steps}),
                BatchLike(a, kInteger, {columns})};
  ForEachMatrix(a, [&]<typename T>(int64_t batch, WideMatrix<T> m) {
    Dims order = DimsExcept(columns);
    for (int64_t j = 0; j < steps; ++j) {
      int64_t longest = j;
      auto length = [&](int64_t k) {
        return m.col(k).tail(m.rows() - j).squaredNorm();
      };
      for (int64_t k = j + 1; pivots && k < columns; ++k)
        longest = length(k) > length(longest) ? k : longest;
      std::swap(order[j], order[longest]);
      m.col(j).swap(m.col(longest));
      const auto h = Reflector<T>::Onto(j, m.col(j).tail(m.rows() - j));
      h.StoreIn(m, j);
      h.Adjoint().MultiplyFromLeft(m, j + 1);
      SetWide(out.taus, batch * steps + j, h.tau);
    }
    for (int64_t k = 0; k < columns; ++k)
      out.columns.SetBits(batch * columns + k, order[k] + 1);
    SetMatrix(out.factors, batch, m);
  });
  return out;
}

Literal ApplyReflectors(const Literal& factors, const Literal& taus,
                        const Literal& c, bool left_side, bool adjoint) {
  // c Q is the adjoint of Q* c*.
  const bool inverse = adjoint == left_side;
  const int64_t count = taus.dims().back();
  Literal result = c;
  ForEachMatrix(
      factors, [&]<typename T>(int64_t batch, const WideMatrix<T>& m) {
        const WideMatrix<T> tau = GetMatrix<T>(taus, batch, count, 1);
        WideMatrix<T> product = GetMatrix<T>(c, batch, RowsOf(c), ColumnsOf(c));
        if (!left_side) product.adjointInPlace();
        for (int64_t step = 0; step < count; ++step) {
          const int64_t j = inverse ? step : count - 1 - step;
          const Reflector<T> h{j, m.col(j).tail(m.rows() - j - 1), tau(j, 0)};
          (inverse ? h.Adjoint() : h).MultiplyFromLeft(product);
        }
        if (!left_side) product.adjointInPlace();
        SetMatrix(result, batch, product);
      });
  return result;
}

Literal ExpandReflectors(const Literal& factors, const Literal& taus) {
  Literal identity(factors.shape());
  const int64_t columns = ColumnsOf(factors);
  for (int64_t row = 0; columns > 0 && row < identity.element_count() / columns;
       ++row) {
    if (const int64_t j = row % RowsOf(factors); j < columns)
      identity.SetDouble(row * columns + j, 1);
  }
  return ApplyReflectors(factors, taus, identity, /*left_side=*/true,
                         /*adjoint=*/false);
}

}  // namespace hlocheck

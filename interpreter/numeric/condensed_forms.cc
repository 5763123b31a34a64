// Reductions to Hessenberg and to tridiagonal form.

#include <algorithm>

#include "interpreter/numeric/linear_algebra.h"
#include "interpreter/numeric/matrices.h"
#include "interpreter/numeric/reflector.h"

namespace hlocheck {
namespace {

int64_t SubdiagonalSize(const Literal& a) {
  return std::max<int64_t>(RowsOf(a) - 1, 0);
}

// Gives the taus.
template <typename T>
WideVector<T> Condense(WideMatrix<T>& m, int64_t begin, int64_t end) {
  WideVector<T> taus = WideVector<T>::Zero(std::max<int64_t>(m.rows() - 1, 0));
  for (int64_t j = begin; j + 1 < end; ++j) {
    const Reflector<T> h = ClearUnderSubdiagonal(m, j, end);
    h.StoreIn(m, j);
    taus(j) = h.tau;
  }
  return taus;
}

}  // namespace

HessenbergForm Hessenberg(const Literal& a, int64_t begin, int64_t end) {
  HessenbergForm out{a, BatchLike(a, a.type(), {SubdiagonalSize(a)})};
  ForEachMatrix(a, [&](int64_t batch, auto m) {
    SetMatrix(out.taus, batch, Condense(m, begin, end));
    SetMatrix(out.factors, batch, m);
  });
  return out;
}

TridiagonalForm Tridiagonalize(const Literal& a, bool lower) {
  const int64_t n = RowsOf(a);
  const int64_t steps = SubdiagonalSize(a);
  TridiagonalForm out{a, BatchLike(a, ComponentType(a.type()), {n}),
                      BatchLike(a, ComponentType(a.type()), {steps}),
                      BatchLike(a, a.type(), {steps})};
  ForEachMatrix(a, [&]<typename T>(int64_t batch, WideMatrix<T> given) {
    // The upper triangle is worked from its far end.
    if (!lower) given.reverseInPlace();
    WideMatrix<T> m = given;
    for (int64_t j = 0; j < n; ++j) {
      m(j, j) = std::real(m(j, j));
      m.col(j).head(j) = m.row(j).head(j).adjoint();
    }
    WideVector<T> taus = Condense(m, 0, n);
    for (int64_t j = 0; j < n; ++j) {
      m(j, j) = std::real(m(j, j));
      m.col(j).head(j) = given.col(j).head(j);
    }
    if (!lower) m.reverseInPlace();
    if (!lower) taus.reverseInPlace();
    SetMatrix(out.factors, batch, m);
    SetMatrix(out.diagonal, batch, m.diagonal());
    if (n > 0) SetMatrix(out.off_diagonal, batch, m.diagonal(lower ? -1 : 1));
    SetMatrix(out.taus, batch, taus);
  });
  return out;
}

}  // namespace hlocheck

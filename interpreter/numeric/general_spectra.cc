// Eigenvalues, eigenvectors and Schur forms of matrices with no symmetry.

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "interpreter/numeric/linear_algebra.h"
#include "interpreter/numeric/matrices.h"
#include "interpreter/numeric/schur.h"

namespace hlocheck {
namespace {

using Vector = WideVector<WideComplex>;

// jaxlib's info for a matrix that is not finite.
constexpr int32_t kBadMatrix = -4;

ElementType ComplexTypeFor(const Literal& a) {
  return ComponentType(a.type()) == ElementType::kF64 ? ElementType::kC128
                                                      : ElementType::kC64;
}

// The eigenvector of a Schur form for the block that starts at row k. It is
// zero after that block, and `head` at k. A divisor is at least `least`.
template <typename T>
Vector BackSubstitute(const WideMatrix<T>& t, int64_t k, WideComplex value,
                      WideReal head, WideReal least) {
  auto divisor = [&](WideComplex d) { return Size(d) < least ? least : d; };
  Vector x = Vector::Zero(t.rows());
  x(k) = head;
  int64_t end = k + 1;
  if (end < t.rows() && t(end, k) != T(0))
    x(end++) = (value - t(k, k)) * head / t(k, k + 1);
  auto rest = [&](int64_t row, int64_t from) {
    WideComplex sum = 0;
    for (int64_t j = from; j < end; ++j) sum -= t(row, j) * x(j);
    return sum;
  };
  for (int64_t i = k; i-- > 0;) {
    const WideComplex d = t(i, i) - value;
    const WideComplex lower = rest(i, i + 1);
    if (i == 0 || t(i, i - 1) == T(0)) {
      x(i) = lower / divisor(d);
      continue;
    }
    const WideComplex upper = rest(i - 1, i + 1);
    WideComplex determinant = d * d - t(i - 1, i) * t(i, i - 1);
    if (determinant == 0.0L) determinant = least * t(i - 1, i);
    x(i) = (d * lower - t(i, i - 1) * upper) / determinant;
    x(i - 1) = (d * upper - t(i - 1, i) * lower) / determinant;
    --i;
  }
  return x;
}

// Length one, and the largest entry real. From a real matrix that entry keeps
// the sign of its real part, and from a complex one it is positive.
void Normalize(Vector& v, bool keeps_sign) {
  const auto largest = std::max_element(
      v.begin(), v.end(),
      [](WideComplex a, WideComplex b) { return std::norm(a) < std::norm(b); });
  v /= keeps_sign && largest->real() < 0 ? -*largest : *largest;
  largest->imag(0);
  v /= v.norm();
}

template <typename T>
WideMatrix<WideComplex> Eigenvectors(const SchurForm<T>& form, bool left,
                                     const FloatFormat& format) {
  const int64_t n = form.t.rows();
  const Vector values = form.Eigenvalues();
  // The left ones are the right ones of the adjoint, which is again upper
  // triangular when it is read backwards.
  WideMatrix<T> t = form.t;
  if (left) t.adjointInPlace();
  if (left) t.reverseInPlace();
  WideMatrix<WideComplex> vectors(n, n);
  for (int64_t k = 0; k < n; ++k) {
    if (form.StartsPair(k - 1)) {
      vectors.col(k) = vectors.col(k - 1).conjugate();
      continue;
    }
    const int64_t last = form.StartsPair(k) ? k + 1 : k;
    Vector x = BackSubstitute(
        t, left ? n - 1 - last : k, left ? std::conj(values(k)) : values(k), 1,
        std::max<WideReal>(2 * format.UnitRoundoff() * Size(values(k)),
                           format.MinNormal()));
    if (left) x.reverseInPlace();
    if (last > k) {
      // LAPACK's choice of phase, which decides the sign.
      const WideReal over = std::real(form.t(k, last));
      const bool is_over_larger = std::fabs(over) >= Size(form.t(last, k));
      x /= x(k) * (is_over_larger == left && over < 0 ? -1.0L : 1.0L);
    }
    Vector v = Vector::Zero(n);
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j < n; ++j) v(i) += form.z(i, j) * x(j);
      v(i) *= left ? 1 / form.scales(i) : form.scales(i);
    }
    Normalize(v, /*keeps_sign=*/std::is_same_v<T, WideReal>);
    vectors.col(k) = v;
  }
  return vectors;
}

}  // namespace

GeneralEigenpairs Eig(const Literal& a, bool left, bool right) {
  const int64_t n = RowsOf(a);
  const FloatFormat& format = FormatOf(a.type());
  const Literal zeros(ComplexTypeFor(a), a.dims());
  GeneralEigenpairs out{BatchLike(a, zeros.type(), {n}), zeros, zeros,
                        BatchLike(a, ElementType::kS32, {})};
  ForEachMatrix(a, [&]<typename T>(int64_t batch, const WideMatrix<T>& m) {
    const auto form = SchurForm<T>::Of(m, format, /*may_scale=*/true);
    if (!form) {
      out.info.SetDouble(batch, m.allFinite() ? n : kBadMatrix);
      return SetNan(out.values, batch, n);
    }
    SetMatrix(out.values, batch, form->Eigenvalues());
    if (left) SetMatrix(out.left, batch, Eigenvectors(*form, true, format));
    if (right) SetMatrix(out.right, batch, Eigenvectors(*form, false, format));
  });
  return out;
}

SchurFactors Schur(const Literal& a) {
  const int64_t n = RowsOf(a);
  SchurFactors out{a, a, BatchLike(a, ComplexTypeFor(a), {n}),
                   BatchLike(a, ElementType::kS32, {})};
  ForEachMatrix(a, [&]<typename T>(int64_t batch, const WideMatrix<T>& m) {
    const auto form =
        SchurForm<T>::Of(m, FormatOf(a.type()), /*may_scale=*/false);
    if (!form) {
      out.info.SetBits(batch, n);
      SetNan(out.form, batch, n * n);
      SetNan(out.vectors, batch, n * n);
      return SetNan(out.values, batch, n);
    }
    SetMatrix(out.form, batch, form->t);
    SetMatrix(out.vectors, batch, form->z);
    SetMatrix(out.values, batch, form->Eigenvalues());
  });
  return out;
}

}  // namespace hlocheck

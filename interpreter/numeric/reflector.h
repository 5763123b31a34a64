// Householder reflectors in LAPACK's form, which the factorizations that are
// made of unitary steps share.

#ifndef INTERPRETER_NUMERIC_REFLECTOR_H_
#define INTERPRETER_NUMERIC_REFLECTOR_H_

#include <cmath>
#include <cstdint>

#include "interpreter/numeric/matrices.h"

namespace hlocheck {

// I - tau v v*, where v is zero before `first`, 1 there, and then `tail`.
template <typename T>
struct Reflector {
  // The one whose adjoint leaves only a real number, at `first`, of the entries
  // from `first` on that `x` gives. Its `image` is that number.
  static Reflector Onto(int64_t first, const WideVector<T>& x) {
    Reflector h{first, x.tail(x.size() - 1), 0, x(0)};
    const WideReal rest = h.tail.squaredNorm();
    if (rest == 0 && std::imag(x(0)) == 0) return h;
    h.image =
        -std::copysign(std::sqrt(std::norm(x(0)) + rest), std::real(x(0)));
    h.tail /= x(0) - h.image;
    h.tau = (h.image - x(0)) / h.image;
    return h;
  }

  // Keeps it in the entries of `column` that it clears, as LAPACK does.
  void StoreIn(WideMatrix<T>& m, int64_t column) const {
    m(first, column) = image;
    m.col(column).segment(first + 1, tail.size()) = tail;
  }

  Reflector Adjoint() const {
    return {first, tail, Eigen::numext::conj(tau), image};
  }

  void MultiplyFromLeft(WideMatrix<T>& m, int64_t first_column = 0) const {
    if (tau == T(0)) return;
    for (int64_t k = first_column; k < m.cols(); ++k) {
      auto below = m.col(k).segment(first + 1, tail.size());
      const T along = tau * (m(first, k) + tail.dot(below));
      m(first, k) -= along;
      below -= tail * along;
    }
  }

  void MultiplyFromRight(WideMatrix<T>& m) const {
    if (tau == T(0)) return;
    WideVector<T> along = m.col(first);
    for (int64_t k = 0; k < tail.size(); ++k)
      along += m.col(first + 1 + k) * tail(k);
    along *= tau;
    m.col(first) -= along;
    for (int64_t k = 0; k < tail.size(); ++k)
      m.col(first + 1 + k) -= along * Eigen::numext::conj(tail(k));
  }

  int64_t first;
  WideVector<T> tail;
  T tau;
  T image = 0;
};

// One step towards Hessenberg form: the similarity that clears `column` under
// its subdiagonal and before the row `end`. Those entries keep their values,
// for the caller to overwrite.
template <typename T>
Reflector<T> ClearUnderSubdiagonal(WideMatrix<T>& m, int64_t column,
                                   int64_t end) {
  const int64_t first = column + 1;
  const auto h =
      Reflector<T>::Onto(first, m.col(column).segment(first, end - first));
  h.MultiplyFromRight(m);
  h.Adjoint().MultiplyFromLeft(m, first);
  return h;
}

}  // namespace hlocheck

#endif  // INTERPRETER_NUMERIC_REFLECTOR_H_

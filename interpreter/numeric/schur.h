// The Schur form of one matrix, by the QR algorithm.
//
// Nothing in mathematics fixes the order of the eigenvalues or the signs of the
// vectors. They follow from the path that the iteration takes, so this takes
// the path that LAPACK does for up to 75 rows: the same balancing and shifts,
// and an entry is negligible when it is so in the operand's own precision.

#ifndef INTERPRETER_NUMERIC_SCHUR_H_
#define INTERPRETER_NUMERIC_SCHUR_H_

#include <optional>

#include "hlo/float_format.h"
#include "interpreter/numeric/matrices.h"

namespace hlocheck {

// A = D Z T Z* D^-1, for a unitary Z and the diagonal D of `scales`. T is upper
// triangular, but a real one has a block of two rows for each conjugate pair,
// with equal numbers on its diagonal.
template <typename T>
struct SchurForm {
  // Nothing if `a` is not finite, or the iteration does not settle.
  static std::optional<SchurForm> Of(WideMatrix<T> a, const FloatFormat& format,
                                     bool may_scale);

  bool StartsPair(int64_t i) const {
    return i >= 0 && i + 1 < t.rows() && t(i + 1, i) != T(0);
  }
  // Of a pair, the one with the positive imaginary part is first.
  WideVector<WideComplex> Eigenvalues() const;

  WideMatrix<T> t;
  WideMatrix<T> z;
  WideVector<WideReal> scales;
};

}  // namespace hlocheck

#endif  // INTERPRETER_NUMERIC_SCHUR_H_

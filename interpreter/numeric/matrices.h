// Between batches of matrices in literals, and Eigen's matrices.

#ifndef INTERPRETER_NUMERIC_MATRICES_H_
#define INTERPRETER_NUMERIC_MATRICES_H_

#include <Eigen/Core>
#include <cmath>
#include <cstdint>
#include <limits>

#include "interpreter/numeric/wide.h"

namespace hlocheck {

template <typename T>
using WideMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <typename T>
using WideVector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

// What LAPACK compares numbers by, in place of the modulus.
inline WideReal Size(WideComplex x) {
  return std::fabs(x.real()) + std::fabs(x.imag());
}

inline int64_t RowsOf(const Literal& a) { return a.dims().rbegin()[1]; }
inline int64_t ColumnsOf(const Literal& a) { return a.dims().back(); }

// Zeros, with the batch dimensions of `a` and then `tail`.
inline Literal BatchLike(const Literal& a, ElementType type, const Dims& tail) {
  Dims dims(a.dims().begin(), a.dims().end() - 2);
  dims.insert(dims.end(), tail.begin(), tail.end());
  return {type, dims};
}

template <typename T>
WideMatrix<T> GetMatrix(const Literal& a, int64_t batch, int64_t rows,
                        int64_t columns) {
  WideMatrix<T> m(rows, columns);
  for (int64_t i = 0; i < m.size(); ++i) {
    const WideComplex value = GetWide(a, batch * m.size() + i);
    if constexpr (std::is_same_v<T, WideReal>) {
      m(i / columns, i % columns) = value.real();
    } else {
      m(i / columns, i % columns) = value;
    }
  }
  return m;
}

template <typename Matrix>
void SetMatrix(Literal& a, int64_t batch, const Matrix& m) {
  for (int64_t i = 0; i < m.size(); ++i) {
    SetWide(a, batch * m.size() + i, m(i / m.cols(), i % m.cols()));
  }
}

inline void SetNan(Literal& a, int64_t batch, int64_t size) {
  constexpr WideReal kNan = std::numeric_limits<WideReal>::quiet_NaN();
  for (int64_t i = 0; i < size; ++i) SetWide(a, batch * size + i, {kNan, kNan});
}

// Calls work(batch, matrix) for each matrix of `a`, as real or as complex.
template <typename Work>
void ForEachMatrix(const Literal& a, Work work) {
  const int64_t count = Product(std::span(a.dims()).first(a.dims().size() - 2));
  for (int64_t batch = 0; batch < count; ++batch) {
    if (IsComplex(a.type())) {
      work(batch, GetMatrix<WideComplex>(a, batch, RowsOf(a), ColumnsOf(a)));
    } else {
      work(batch, GetMatrix<WideReal>(a, batch, RowsOf(a), ColumnsOf(a)));
    }
  }
}

}  // namespace hlocheck

#endif  // INTERPRETER_NUMERIC_MATRICES_H_

#include "interpreter/envelope/dense.h"

#include <cmath>

namespace hlocheck {

Dense Dense::Identity(int64_t order) {
  return {order, order,
          [](int64_t i, int64_t j) { return i == j ? 1.0 : 0.0; }};
}

Dense Dense::MatrixOf(const Literal& x, int64_t batch) {
  const int64_t rows = x.dims().rbegin()[1];
  const int64_t columns = x.dims().back();
  return {rows, columns, [&](int64_t i, int64_t j) {
            return x.GetComplex((batch * rows + i) * columns + j);
          }};
}

Dense Dense::VectorOf(const Literal& x, int64_t batch) {
  const int64_t size = x.dims().back();
  return {size, 1,
          [&](int64_t i, int64_t) { return x.GetComplex(batch * size + i); }};
}

Dense Dense::RadiiOf(const Enclosure& x, int64_t batch, int rank,
                     const Policy& policy) {
  const Dims dims = x.center().dims();
  const int64_t rows = dims.rbegin()[rank - 1];
  const int64_t columns = rank == 1 ? 1 : dims.back();
  return {rows, columns, [&](int64_t i, int64_t j) {
            return RadiusOf(x.type(),
                            x.Read((batch * rows + i) * columns + j, policy));
          }};
}

double Dense::Norm() const {
  long double squares = 0;
  for (const Number& x : values_)
    squares += std::norm(std::complex<long double>(x));
  return static_cast<double>(std::sqrt(squares));
}

double Dense::NormOfColumn(int64_t j, int64_t first_row) const {
  return Dense(rows_ - first_row, 1,
               [&](int64_t i, int64_t) { return (*this)(first_row + i, j); })
      .Norm();
}

Dense Dense::Adjoint() const {
  return {columns_, rows_,
          [&](int64_t i, int64_t j) { return std::conj((*this)(j, i)); }};
}

Dense Dense::Moduli() const {
  return {rows_, columns_,
          [&](int64_t i, int64_t j) { return std::abs((*this)(i, j)); }};
}

Dense Dense::Reversed() const {
  return {rows_, columns_, [&](int64_t i, int64_t j) {
            return (*this)(rows_ - 1 - i, columns_ - 1 - j);
          }};
}

Dense Dense::Corner(int64_t rows, int64_t columns) const {
  return {rows, columns, *this};
}

Dense Dense::Upper(int64_t diagonal) const {
  return {rows_, columns_, [&](int64_t i, int64_t j) {
            return i - j <= diagonal ? (*this)(i, j) : 0;
          }};
}

Dense Dense::Mirrored(bool lower) const {
  return {rows_, columns_, [&](int64_t i, int64_t j) {
            if (i == j) return Number((*this)(i, j).real());
            return (i > j) == lower ? (*this)(i, j) : std::conj((*this)(j, i));
          }};
}

Dense Dense::Scaled(const Dense& factors) const {
  return {rows_, columns_,
          [&](int64_t i, int64_t j) { return (*this)(i, j) * factors(j); }};
}

Dense operator*(const Dense& a, const Dense& b) {
  Dense product(a.rows_, b.columns_, [](int64_t, int64_t) { return 0.0; });
  for (int64_t i = 0; i < a.rows_; ++i) {
    for (int64_t k = 0; k < a.columns_; ++k) {
      const Dense::Number x = a(i, k);
      for (int64_t j = 0; j < b.columns_; ++j) product(i, j) += x * b(k, j);
    }
  }
  return product;
}

Dense operator-(const Dense& a, const Dense& b) {
  return {a.rows_, a.columns_,
          [&](int64_t i, int64_t j) { return a(i, j) - b(i, j); }};
}

int64_t CountMatrices(const Literal& x) {
  return Product(std::span(x.dims()).first(x.dims().size() - 2));
}

}  // namespace hlocheck

#include "interpreter/envelope/linear_algebra/dense.h"

#include <cfloat>
#include <cmath>
#include <utility>

namespace hlocheck {
namespace {

// Of length 1. A pivot that vanishes is made tiny, which keeps the direction.
Dense DirectionOfSolution(Dense a, Dense b) {
  const int64_t n = a.rows();
  const double tiny = std::fmax(a.Norm() * DBL_EPSILON, std::sqrt(DBL_MIN));
  for (int64_t j = 0; j < n; ++j) {
    int64_t pivot = j;
    for (int64_t i = j + 1; i < n; ++i)
      pivot = std::norm(a(i, j)) > std::norm(a(pivot, j)) ? i : pivot;
    for (int64_t k = j; k < n; ++k) std::swap(a(j, k), a(pivot, k));
    std::swap(b(j), b(pivot));
    if (std::abs(a(j, j)) < tiny) a(j, j) = tiny;
    for (int64_t i = j + 1; i < n; ++i) {
      const Dense::Number factor = a(i, j) / a(j, j);
      for (int64_t k = j + 1; k < n; ++k) a(i, k) -= factor * a(j, k);
      b(i) -= factor * b(j);
    }
  }
  for (int64_t i = n; i-- > 0;) {
    for (int64_t k = i + 1; k < n; ++k) b(i) -= a(i, k) * b(k);
    b(i) /= a(i, i);
  }
  const double length = b.Norm();
  return {n, 1, [&](int64_t i, int64_t) { return b(i) / length; }};
}

}  // namespace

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

// One step of inverse iteration on this times its adjoint.
double Dense::DistanceToSingular() const {
  const Dense start(rows_, 1, [](int64_t i, int64_t) {
    return std::polar(1.0, static_cast<double>(i * i));
  });
  const Dense x =
      DirectionOfSolution(*this, DirectionOfSolution(Adjoint(), start));
  return (*this * x).Norm();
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

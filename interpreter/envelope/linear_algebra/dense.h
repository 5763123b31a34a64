// Small complex matrices in double, for checking equations. They share nothing
// with the reference's factorizations.

#ifndef INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_DENSE_H_
#define INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_DENSE_H_

#include <complex>
#include <cstdint>
#include <vector>

#include "hlo/literal.h"
#include "interpreter/envelope/enclosure.h"

namespace hlocheck {

class Dense {
 public:
  using Number = std::complex<double>;

  template <typename Element>
  Dense(int64_t rows, int64_t columns, Element element)
      : rows_(rows), columns_(columns) {
    values_.reserve(rows * columns);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) values_.emplace_back(element(i, j));
    }
  }
  static Dense Identity(int64_t order);
  // One of a batch of matrices, or of vectors as a column.
  static Dense MatrixOf(const Literal& x, int64_t batch);
  static Dense VectorOf(const Literal& x, int64_t batch);
  // How far each element of that matrix or vector may be from its center.
  static Dense RadiiOf(const Enclosure& x, int64_t batch, int rank,
                       const Policy& policy);

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  Number operator()(int64_t i, int64_t j = 0) const {
    return values_[i * columns_ + j];
  }
  Number& operator()(int64_t i, int64_t j = 0) {
    return values_[i * columns_ + j];
  }

  // Frobenius's.
  double Norm() const;
  double NormOfColumn(int64_t j, int64_t first_row = 0) const;
  Dense Adjoint() const;
  // Both dimensions backwards.
  Dense Reversed() const;
  Dense Corner(int64_t rows, int64_t columns) const;
  // Zero under that diagonal, where 0 is the main one and 1 the one under it.
  Dense Upper(int64_t diagonal = 0) const;
  // The Hermitian matrix that one triangle stands for.
  Dense Mirrored(bool lower) const;
  // Times the diagonal matrix of a vector.
  Dense Scaled(const Dense& factors) const;

  // At least the smallest singular value of a square matrix, and close to it if
  // that is far below the next.
  double DistanceToSingular() const;

  friend Dense operator*(const Dense& a, const Dense& b);
  friend Dense operator-(const Dense& a, const Dense& b);

 private:
  int64_t rows_;
  int64_t columns_;
  std::vector<Number> values_;
};

// How many matrices there are in a batch of them.
int64_t CountMatrices(const Literal& x);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_DENSE_H_

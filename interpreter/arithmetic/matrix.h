// Matrix products in double, with a known error.

#ifndef INTERPRETER_ARITHMETIC_MATRIX_H_
#define INTERPRETER_ARITHMETIC_MATRIX_H_

#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

namespace hlocheck {

struct Matrix {
  Matrix(int64_t rows, int64_t columns)
      : rows(rows), columns(columns), values(rows * columns) {}

  double& at(int64_t i, int64_t j) { return values[i * columns + j]; }
  double at(int64_t i, int64_t j) const { return values[i * columns + j]; }
  std::span<const double> row(int64_t i) const {
    return std::span(values).subspan(i * columns, columns);
  }

  int64_t rows;
  int64_t columns;
  std::vector<double> values;
};

// Element (i, j) is row i of `a` times row j of `b`.
// Barring underflow, wrong by at most ProductError times the sum of the terms'
// magnitudes.
Matrix ApproximateProduct(const Matrix& a, const Matrix& b);
double ProductError(int64_t terms);

// The weight of the lowest set bit, of which `x` is a multiple. Infinite for 0.
inline double Quantum(double x) {
  const uint64_t bits = std::bit_cast<uint64_t>(std::fabs(x));
  const double rest =
      bits << 12 == 0 ? 0 : std::bit_cast<double>(bits & (bits - 1));
  return x == 0 ? INFINITY : std::fabs(x) - rest;
}

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_MATRIX_H_

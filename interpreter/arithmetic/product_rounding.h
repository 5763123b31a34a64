// What bounds the error of a sum of products in double, and the slow way to the
// exact sum where no bound settles its rounding.

#ifndef INTERPRETER_ARITHMETIC_PRODUCT_ROUNDING_H_
#define INTERPRETER_ARITHMETIC_PRODUCT_ROUNDING_H_

#include <cmath>
#include <cstdint>
#include <span>

#include "hlo/float_format.h"

namespace hlocheck {

// Summing in runs of this many terms keeps the error bound of a long sum small.
inline constexpr int64_t kTermsOfRun = 512;

// A norm is an upper bound on a vector's length. By Cauchy and Schwarz, two of
// them bound the sum of the terms' magnitudes, which spares a second product.
inline double NormFromSquares(double sum_of_squares) {
  return std::sqrt(sum_of_squares) * (1 + 0x1p-16);
}
// Where that gives less than this, squares may have underflowed, and NormOfTiny
// has the norm.
inline constexpr double kLeastNorm = 0x1p-400;
double NormOfTiny(std::span<const double> x);
void NormsOfRows(const double* rows, int64_t count, int64_t length,
                 double* norms);

// The least Quantum of the elements.
double QuantumOf(std::span<const double> x);

// A compensated sum starts at a bias B of four times what the terms can add up
// to. So it stays between 0.7 B and 1.3 B, where any two doubles subtract
// exactly. That gives how much of a term went in, and so the rest of it.
//
// B is 0 if all terms are, and else at least 2^-798, beside which an underflow
// is nothing. An overflow leaves a sum that is not finite.
inline double Bias(double norm, double other_norm) {
  return 4 * (norm * other_norm);
}
// Over B, what the rests can add up to: each is at most half an ulp of the sum.
inline double RestSize(int64_t terms) {
  return static_cast<double>(terms) * 1.5 * 0x1p-53;
}
// Over B, the error in summing them. Each addition is a rounding of at most
// RestSize; so are those of all the rests together, and that of an interval's
// end. Doubling covers errors of errors.
inline double CompensatedError(int64_t terms) {
  return 2 * static_cast<double>(terms + 2) * 0x1p-53 * RestSize(terms);
}

// The slow way, from the factors alone.
double ExactElement(std::span<const double> a, std::span<const double> b,
                    const FloatFormat& format);

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_PRODUCT_ROUNDING_H_

// Judges a factorization by what defines it: the factors multiply to the
// matrix, those that should be are orthonormal, and the values are in order.
// That holds for every sign, pivot and basis that a library may choose.

#ifndef INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_FACTOR_EQUATIONS_H_
#define INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_FACTOR_EQUATIONS_H_

#include <span>
#include <string>
#include <vector>

#include "interpreter/envelope/ops/op_bounds.h"

namespace hlocheck {

// Both are empty if the equations cannot tell: a factor was not seen, or the
// matrix is extreme or too little known.
struct Equations {
  std::string flaw{};
  std::vector<size_t> settled{};  // The arrays that they vouch for.
};

// For an op that IsFactorization. `seen` has each array of the result as the
// run had it, or an empty tuple.
Equations CheckEquations(const OpToBound& in, std::span<const Literal> seen);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_FACTOR_EQUATIONS_H_

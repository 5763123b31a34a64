// The ops on integers as bit-vectors, for Z3.

#ifndef CHECK_JUDGES_SOLVER_SMT_INTEGER_BITS_H_
#define CHECK_JUDGES_SOLVER_SMT_INTEGER_BITS_H_

#include <z3++.h>

#include <optional>

#include "check/judges/solver/terms/term.h"

namespace hlocheck::solver {

// Cut or extended.
z3::expr Resized(const z3::expr& x, unsigned width, bool is_signed);

// For a kOp from integers to an integer. Nothing for one that Z3 lacks.
std::optional<z3::expr> IntegerKernel(const Kernel& kernel,
                                      std::span<const z3::expr> operands);

// A kLinear, a kQuotient or a kResidue, computed in as few bits as its range
// needs.
z3::expr IndexArithmetic(Term x, std::span<const z3::expr> operands);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_SMT_INTEGER_BITS_H_

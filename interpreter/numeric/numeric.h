// The ops that are whole algorithms. They are not correctly rounded.

#ifndef INTERPRETER_NUMERIC_NUMERIC_H_
#define INTERPRETER_NUMERIC_NUMERIC_H_

#include <span>

#include "hlo/module.h"
#include "interpreter/numeric/linear_algebra.h"

namespace hlocheck {

// fft, cholesky, triangular-solve and batch-norm.
Literal ApplyNumeric(const Instruction& op, std::span<const Literal> operands);

// Of a triangular-solve.
TriangularSystem SystemOf(const Instruction& op);

}  // namespace hlocheck

#endif  // INTERPRETER_NUMERIC_NUMERIC_H_

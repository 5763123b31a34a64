// The custom-calls that JAX makes for linear algebra: LAPACK's routines as
// jaxlib wraps them, and those that XLA expands for a TPU.

#ifndef INTERPRETER_LINEAR_ALGEBRA_CALLS_H_
#define INTERPRETER_LINEAR_ALGEBRA_CALLS_H_

#include "interpreter/call_target.h"
#include "interpreter/numeric/linear_algebra.h"

namespace hlocheck {

const CallTargets& LinearAlgebraTargets();

TriangularSystem SystemOfTrsm(const Instruction& op);

}  // namespace hlocheck

#endif  // INTERPRETER_LINEAR_ALGEBRA_CALLS_H_

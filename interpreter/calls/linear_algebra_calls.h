// The custom-calls that JAX makes for linear algebra: LAPACK's routines as
// jaxlib wraps them, and those that XLA expands for a TPU.

#ifndef INTERPRETER_CALLS_LINEAR_ALGEBRA_CALLS_H_
#define INTERPRETER_CALLS_LINEAR_ALGEBRA_CALLS_H_

#include "interpreter/calls/call_target.h"
#include "interpreter/numeric/linear_algebra.h"

namespace hlocheck {

const CallTargets& LinearAlgebraTargets();

TriangularSystem SystemOfTrsm(const Instruction& op);

}  // namespace hlocheck

#endif  // INTERPRETER_CALLS_LINEAR_ALGEBRA_CALLS_H_

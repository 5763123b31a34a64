// The custom-calls that JAX makes for linear algebra: LAPACK's routines as
// jaxlib wraps them, and those that XLA expands for a TPU.

#ifndef INTERPRETER_LINEAR_ALGEBRA_CALLS_H_
#define INTERPRETER_LINEAR_ALGEBRA_CALLS_H_

#include "interpreter/call_target.h"

namespace hlocheck {

const CallTargets& LinearAlgebraTargets();

}  // namespace hlocheck

#endif  // INTERPRETER_LINEAR_ALGEBRA_CALLS_H_

// What each custom-call of linear algebra computes, whichever library's name it
// goes by. interpreter/calls/linear_algebra_calls.cc has the order of its
// results.

#ifndef INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_ROUTINES_H_
#define INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_ROUTINES_H_

#include <cstdint>

#include "hlo/module.h"
#include "interpreter/envelope/policy.h"

namespace hlocheck {

enum class Routine : uint8_t {
  kOther,
  kExpandReflectors,
  kApplyReflectors,
  kSparseProduct,
  // From here on, they are judged by their equations too.
  kCholesky,
  kTriangularSolve,
  kTridiagonalSolve,
  kLu,
  kQr,
  kPivotedQr,
  kHessenberg,
  kTridiagonal,
  // From here on, the signs or phases of their vectors are open.
  kEigh,
  kSvd,
  kEig,
  kSchur,
};

Routine RoutineOf(const Instruction& op);
inline bool IsFactorization(const Instruction& op) {
  return RoutineOf(op) >= Routine::kCholesky;
}
inline bool HasOpenFactors(const Instruction& op) {
  return RoutineOf(op) >= Routine::kEigh;
}

// Whether the call is LAPACK's, and not one that XLA expands.
bool IsLapack(const Instruction& op);
// For a Hermitian matrix: which triangle holds it.
bool ReadsLowerTriangle(const Instruction& op);
// XLA's own eigh may be asked not to.
bool SortsEigenvalues(const Instruction& op);

// A stable method gives the exact result for a matrix that is this far from the
// given one, as a share of its norm.
double BackwardError(ElementType type, int64_t order, const Policy& policy);
// Whether a matrix with that norm is safe from overflow and underflow in a
// method that squares its elements.
bool IsOrdinaryNorm(ElementType type, double norm);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_ROUTINES_H_

// The bounds of integer terms, which settle most index arithmetic.

#ifndef CHECK_JUDGES_SOLVER_TERMS_RANGES_H_
#define CHECK_JUDGES_SOLVER_TERMS_RANGES_H_

#include "check/judges/solver/terms/term.h"

namespace hlocheck::solver {

// For a positive divisor, rounding down.
inline Integer Modulo(Integer x, Integer divisor) {
  return (x % divisor + divisor) % divisor;
}
inline Integer Floor(Integer x, Integer divisor) {
  return (x - Modulo(x, divisor)) / divisor;
}

// Whether the type holds every value that the term may have.
inline bool Fits(Term x, ElementType type) {
  return x->lo >= MinInteger(type) && x->hi <= MaxInteger(type);
}

// Sets lo, hi and never_wraps from the operands'.
void FindRange(Node& node);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_TERMS_RANGES_H_

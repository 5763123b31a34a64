// The formula that the solver must prove of one element of the result: that its
// value after the rewrite is one which the module before may give.

#ifndef CHECK_JUDGES_SOLVER_DECIDING_CLAIM_H_
#define CHECK_JUDGES_SOLVER_DECIDING_CLAIM_H_

#include <string>

#include "check/judges/solver/terms/term.h"
#include "interpreter/envelope/policy.h"

namespace hlocheck::solver {

struct Claim {
  // For real terms, or for one part of complex ones.
  static Claim Of(Term before, Term after, const Policy& policy);

  // `before` is in one of its legal runs.
  Term before;
  Term after;
  // A predicate, which is true where `after` is not known to be legal.
  Term fails;
  Term position{};  // Of the element, in its array.
};

// The same term for claims that differ only in which elements they read.
Term PatternOf(const Claim& claim);

// What is likely to keep the claim from being proved, for the user.
std::string Obstacle(const Claim& claim);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_DECIDING_CLAIM_H_

// A sum or a product of floats may be done in any order and grouping, in a type
// that is no narrower than its own accumulator.

#ifndef CHECK_JUDGES_SOLVER_DECIDING_REGROUPING_H_
#define CHECK_JUDGES_SOLVER_DECIDING_REGROUPING_H_

#include <optional>
#include <span>

#include "check/judges/solver/terms/term.h"

namespace hlocheck::solver {

// The first of the candidates that is a legal way to compute `fold`, if that is
// a sum or a product of floats.
std::optional<Term> FindRegrouping(Term fold, std::span<const Term> candidates);

// Whether a kFold does any arithmetic, and does not just hand on its one
// member.
Term Combines(Term fold);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_DECIDING_REGROUPING_H_

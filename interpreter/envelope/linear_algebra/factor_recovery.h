// Finds out from a result alone which factors a run had, where their signs or
// their order are open. Each list has an entry for each factorization of the
// run, in order, and is empty for a program on several devices.

#ifndef INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_FACTOR_RECOVERY_H_
#define INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_FACTOR_RECOVERY_H_

#include <vector>

#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"

namespace hlocheck {

// The arrays that the result holds whole, however it has moved them: the
// `factors` of Observations.
std::vector<std::vector<Literal>> ReadFactors(const Program& program,
                                              const Literal& observed,
                                              const EvaluationLimits& limits);

// The reference's factors, with the signs or phases that bring its result
// closest to the observed one.
struct FittedFactors {
  std::vector<Literal> factors{};
  Literal result{};  // With those.
};
FittedFactors FitFactors(const Program& program, const Literal& expected,
                         const Literal& observed,
                         const EvaluationLimits& limits);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_FACTOR_RECOVERY_H_

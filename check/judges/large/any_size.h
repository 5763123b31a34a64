// Judges an obligation on free inputs, however large its arrays are.
//
// One that is small, or whose elements do not mix, goes to the usual judges.
// Any other is proved at a symbolic index. Failing that, its float arithmetic
// is judged on chosen elements, and its index arithmetic by its skeleton or by
// one whole run.

#ifndef CHECK_JUDGES_LARGE_ANY_SIZE_H_
#define CHECK_JUDGES_LARGE_ANY_SIZE_H_

#include "check/judges/all_inputs.h"
#include "check/judges/obligation.h"

namespace hlocheck {

// The modules are as ExcerptOf takes them, and need no arguments. A refutation
// comes with an excerpt.
Decision JudgeAtAnySize(const Question& question, const JudgingRules& rules,
                        const Allowance& allowance);

// Whether chosen elements differ grossly, time after time. That costs little,
// and ends most false claims, but is no refutation.
bool LooksFalse(const Obligation& obligation, const JudgingRules& rules);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_LARGE_ANY_SIZE_H_

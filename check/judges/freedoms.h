// Refutes a rewrite that leaves a backend a choice which its input did not. The
// reference cannot show that alone, since it makes the same choice in both.

#ifndef CHECK_JUDGES_FREEDOMS_H_
#define CHECK_JUDGES_FREEDOMS_H_

#include <optional>

#include "check/judgement.h"
#include "interpreter/evaluation_limits.h"

namespace hlocheck {

// If `after` may legally give what `before` may not, puts that in
// `after.result` and says where the choice is.
std::optional<Judgement> RefuteByOtherChoices(const Evaluated& before,
                                              Evaluated& after,
                                              const Policy& policy,
                                              const EvaluationLimits& limits);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_FREEDOMS_H_

// Judges a module against the one that it was made from, on one set of inputs.
// The two are swept for the places that changed, and each is judged on the
// operands that it had in that run. search/search.h goes on to other inputs.

#ifndef CHECK_JUDGES_REWRITE_H_
#define CHECK_JUDGES_REWRITE_H_

#include "absl/status/statusor.h"
#include "check/judges/obligation.h"

namespace hlocheck {

// The program with another module that takes and gives the same arrays, though
// perhaps in other tuples, or as tiles on several devices. InvalidArgument if
// it does not.
absl::StatusOr<Program> WithModule(const Program& program, Module module);

// Also tells `after` how it is partitioned.
absl::StatusOr<Obligation> ObligationBetween(const Evaluated& before,
                                             Evaluated& after);

// Evaluates `after.program`, fills in the rest of `after`, and judges it. An
// error means that it could not be evaluated. With a failure, `after.result` is
// the result that is wrong.
absl::StatusOr<Decision> JudgeRewrite(const Evaluated& before, Evaluated& after,
                                      const JudgingRules& rules);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_REWRITE_H_

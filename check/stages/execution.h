// Runs a program on the reference or on a backend, just for its result. Nothing
// is judged.

#ifndef CHECK_STAGES_EXECUTION_H_
#define CHECK_STAGES_EXECUTION_H_

#include "absl/status/statusor.h"
#include "backends/backend.h"
#include "check/checker.h"

namespace hlocheck {

absl::StatusOr<RunOptions> RunOptionsFor(const Program& program,
                                         const CheckOptions& options);

// On the reference, the module as it is. On a backend, after the pipeline's
// passes, whose time counts as compilation.
absl::StatusOr<RunOutcome> Execute(const Program& program,
                                   const Pipeline& pipeline,
                                   const CheckOptions& options, int repeats,
                                   std::vector<Literal>& outfeed);

}  // namespace hlocheck

#endif  // CHECK_STAGES_EXECUTION_H_

// Runs a check on several sets of made-up inputs, called probes, and keeps the
// report that shows most.

#ifndef CHECK_SEARCH_PROBES_H_
#define CHECK_SEARCH_PROBES_H_

#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "check/reduce/reducer.h"

namespace hlocheck {

// Of a pipeline, or of another compiler's dumps.
using CheckOnce = absl::FunctionRef<absl::StatusOr<Finding>(
    const Program&, const CheckOptions&)>;

struct CheckPipelines {
  absl::StatusOr<Finding> operator()(const Program& program,
                                     const CheckOptions& options) const;

  std::span<const Pipeline> pipelines;
};

// Checks the program, and again on the inputs that `options.search` finds.
absl::StatusOr<Finding> CheckWithWitness(const Program& program,
                                         const CheckOptions& options,
                                         CheckOnce check);

// The same for a program whose inputs were drawn from `seed`. It is then
// checked on dyadic inputs, where no rounding can hide a lost term, and on
// those at its own bounds. If a result has NaNs, also on inputs in the ops'
// domains; if even those give no number, it is inconclusive. A large one is
// checked once.
absl::StatusOr<Finding> CheckOnProbes(Program program, uint64_t seed,
                                      CheckOptions options, CheckOnce check);

// Makes a report inconclusive that would pass without a proof.
void RequireProof(Report& report);

}  // namespace hlocheck

#endif  // CHECK_SEARCH_PROBES_H_

// Looks for a failure on several sets of inputs: in XLA's dumps, with no XLA at
// hand, or in a pipeline.

#ifndef CHECK_BLAME_H_
#define CHECK_BLAME_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "check/reduce/reducer.h"
#include "check/stages/dumps.h"

namespace hlocheck {

struct BlameOptions {
  // Without a file, several sets of inputs are drawn from the seed.
  std::optional<std::string> inputs{};
  uint64_t seed = 0;
  int64_t devices = 0;
  std::optional<Policy> policy{};  // In place of what the dump's options say.
  ReadLimits reading{};
  CheckOptions check{};
};

// For a program whose inputs were drawn and showed nothing: a finding on dyadic
// inputs, where no rounding can hide a lost term, or on those at its own
// bounds. If `first` had NaNs, also on inputs in the ops' domains; if even
// those give no number, `first` becomes inconclusive.
std::optional<Finding> CheckOnSharperInputs(Program program, Report& first,
                                            std::span<const Pipeline> pipelines,
                                            CheckOptions options,
                                            uint64_t seed);

// Why the file of inputs is not for this module, or OK if it is. Nothing if the
// module cannot be read.
std::optional<absl::Status> FitOfInputs(const Dump& dump,
                                        const BlameOptions& options);

// The report on the inputs that showed most. With a failure, the program is the
// last good stage, and the failure's pipeline holds the next. A stage that is
// skipped has a verdict that does not pass.
absl::StatusOr<Finding> Blame(const Dump& dump, const BlameOptions& options);

}  // namespace hlocheck

#endif  // CHECK_BLAME_H_

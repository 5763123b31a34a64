// Looks for the pass at fault in XLA's dumps, with no XLA at hand.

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
  bool proves = false;
  std::optional<Policy> policy{};  // In place of what the dump's options say.
  ReadLimits reading{};
  CheckOptions check{};
};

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

// A function for each command of the program. Each prints its result, and gives
// the exit status.

#ifndef CLI_COMMANDS_H_
#define CLI_COMMANDS_H_

#include "absl/status/statusor.h"
#include "cli/flags.h"

namespace hlocheck {

absl::StatusOr<int> RunCommand(const Flags& flags);
absl::StatusOr<int> OptCommand(const Flags& flags);
absl::StatusOr<int> VerifyCommand(const Flags& flags);
absl::StatusOr<int> ListCommand(const Flags& flags);

absl::StatusOr<int> CheckCommand(const Flags& flags);
absl::StatusOr<int> ReplayCommand(const Flags& flags);
absl::StatusOr<int> BlameCommand(const Flags& flags);
absl::StatusOr<int> ReduceCommand(const Flags& flags);
absl::StatusOr<int> FuzzCommand(const Flags& flags);

}  // namespace hlocheck

#endif  // CLI_COMMANDS_H_

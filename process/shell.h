// Runs a user's shell command, and ends all that it started.

#ifndef PROCESS_SHELL_H_
#define PROCESS_SHELL_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace hlocheck {

struct ShellResult {
  int status = 0;  // As a shell gives it: past 128 for a signal.
  std::string output{};
  std::string log{};  // Its standard error.
};

// Aborted if it takes over `timeout_seconds`. 0 means no limit.
absl::StatusOr<ShellResult> RunShell(const std::string& command,
                                     std::string_view input,
                                     double timeout_seconds);

}  // namespace hlocheck

#endif  // PROCESS_SHELL_H_

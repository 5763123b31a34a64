// Runs a function in a forked copy of this process, so that a crash or a hang
// comes back as an error.

#ifndef PROCESS_CHILD_PROCESS_H_
#define PROCESS_CHILD_PROCESS_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace hlocheck {

// What the work returned, or Aborted if the child crashed or took more than
// `timeout_seconds`. 0 means no limit. A shortage is not Aborted. This process
// must have no other threads.
absl::StatusOr<std::string> RunInChild(
    double timeout_seconds,
    absl::FunctionRef<absl::StatusOr<std::string>()> work);

}  // namespace hlocheck

#endif  // PROCESS_CHILD_PROCESS_H_

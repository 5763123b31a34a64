// Reducing a case by a user's own test.

#ifndef CHECK_REDUCE_TEST_COMMAND_H_
#define CHECK_REDUCE_TEST_COMMAND_H_

#include <string>

#include "absl/status/statusor.h"
#include "check/cases/saved_case.h"
#include "check/reduce/reducer.h"

namespace hlocheck {

// The shell runs `command` with a case folder after it. Exit status 0 means
// that the case is still of interest. The report has only the expected result.
absl::StatusOr<Finding> ReduceByCommand(const SavedCase& saved,
                                        const std::string& command,
                                        const ReduceOptions& options);

}  // namespace hlocheck

#endif  // CHECK_REDUCE_TEST_COMMAND_H_

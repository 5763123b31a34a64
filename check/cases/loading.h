// Opening a module that a user names, in any form, StableHLO included.

#ifndef CHECK_CASES_LOADING_H_
#define CHECK_CASES_LOADING_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "hlo/io/file.h"

namespace hlocheck {

// Symbolic sizes are those of the arrays in the file `inputs`, after their
// first axis if there are `devices`.
absl::StatusOr<SavedModule> OpenModule(const std::string& path,
                                       const ReadLimits& limits,
                                       const std::optional<std::string>& inputs,
                                       int64_t devices = 0);

}  // namespace hlocheck

#endif  // CHECK_CASES_LOADING_H_

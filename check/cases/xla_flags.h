// XLA_FLAGS, as far as they decide what XLA compiles.

#ifndef CHECK_CASES_XLA_FLAGS_H_
#define CHECK_CASES_XLA_FLAGS_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "backends/backend.h"

namespace hlocheck {

// Those of this process, without the ones for dumps and for the number of
// devices. Empty unless the backend is XLA.
std::string XlaFlagsOf(const Backend* backend);

// A flag may name a file or a program, so those of a case are never applied.
// This fails unless the user has set each again, to any value.
absl::Status RequireXlaFlags(std::string_view saved, const Backend* backend);

}  // namespace hlocheck

#endif  // CHECK_CASES_XLA_FLAGS_H_

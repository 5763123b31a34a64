// Makes the error for a mistyped name, which suggests the nearest known one.

#ifndef HLO_SUGGESTION_H_
#define HLO_SUGGESTION_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace hlocheck {

// `unknown KIND "NAME"; did you mean "..."?`. If none of `known` is near, it
// lists them, unless they are many and `hint` says where to find them.
absl::Status UnknownName(std::string_view kind, std::string_view name,
                         std::span<const std::string> known,
                         std::string_view hint = "");

}  // namespace hlocheck

#endif  // HLO_SUGGESTION_H_

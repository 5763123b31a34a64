// Which array of an archive is for which parameter or result.

#ifndef HLO_IO_ARRAYS_ARRAY_NAMES_H_
#define HLO_IO_ARRAYS_ARRAY_NAMES_H_

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace hlocheck {

// An array that a file must hold.
struct ArraySlot {
  std::string role{};  // What a message calls it.
  // The parameter's. Empty for one array of many in a tuple.
  std::string name{};
  std::string op_name{};
};

// The index of the key for each slot. A key is arr_N for slot N; or a slot's
// name; or else its op_name, or its name without a suffix such as ".1". Every
// key must be used, and none is guessed, unless there is but one.
absl::StatusOr<std::vector<size_t>> MatchKeys(std::span<const std::string> keys,
                                              std::span<const ArraySlot> slots);

}  // namespace hlocheck

#endif  // HLO_IO_ARRAYS_ARRAY_NAMES_H_

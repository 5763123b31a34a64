// Early returns for functions that give absl::Status or absl::StatusOr.

#ifndef HLO_STATUS_MACROS_H_
#define HLO_STATUS_MACROS_H_

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace hlocheck {

// With the place in front of an error's message.
inline absl::Status Within(std::string_view place, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(place, ": ", status.message())};
}

}  // namespace hlocheck

#define RETURN_IF_ERROR(expression)                                   \
  do {                                                                \
    if (absl::Status macro_status = (expression); !macro_status.ok()) \
      return macro_status;                                            \
  } while (false)

// ASSIGN_OR_RETURN(Shape shape, InferShape(...));
#define ASSIGN_OR_RETURN(target, expression)                               \
  HLOCHECK_ASSIGN_OR_RETURN(HLOCHECK_CONCAT(status_or_, __LINE__), target, \
                            expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define HLOCHECK_ASSIGN_OR_RETURN(temporary, target, expression) \
  auto temporary = (expression);                                 \
  if (!temporary.ok()) return std::move(temporary).status();     \
  target = *std::move(temporary)
// NOLINTEND(bugprone-macro-parentheses)

#define HLOCHECK_CONCAT(a, b) HLOCHECK_CONCAT_EXPANDED(a, b)
#define HLOCHECK_CONCAT_EXPANDED(a, b) a##b

#endif  // HLO_STATUS_MACROS_H_

// Lists as HLO text.

#ifndef HLO_IO_TEXT_JOINED_TEXT_H_
#define HLO_IO_TEXT_JOINED_TEXT_H_

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace hlocheck {

template <typename Items, typename Format>
std::string JoinText(const Items& items, std::string_view separator,
                     Format format) {
  return absl::StrJoin(items, separator,
                       [&](std::string* out, const auto& item) {
                         absl::StrAppend(out, format(item));
                       });
}

// {1,2,3}
template <typename Numbers>
std::string ListText(const Numbers& numbers) {
  return absl::StrCat("{", absl::StrJoin(numbers, ","), "}");
}

}  // namespace hlocheck

#endif  // HLO_IO_TEXT_JOINED_TEXT_H_

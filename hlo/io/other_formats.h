// Tells what a file is that hlocheck does not read, so that a message can name
// the cause. Some of the signs are weak: ask only once reading has failed.

#ifndef HLO_IO_OTHER_FORMATS_H_
#define HLO_IO_OTHER_FORMATS_H_

#include <optional>
#include <string_view>

namespace hlocheck {

struct OtherFormat {
  std::string_view name;  // As in "a tar archive".
  // What to do with it, given as a module. May be empty.
  std::string_view advice;
};

bool IsBinaryData(std::string_view bytes);

// Archives, arrays, other frameworks' models and documents.
std::optional<OtherFormat> OtherBinaryFormat(std::string_view bytes);
// Other compilers' text, which may be worth a search for a module first.
std::optional<OtherFormat> OtherTextFormat(std::string_view text);

}  // namespace hlocheck

#endif  // HLO_IO_OTHER_FORMATS_H_

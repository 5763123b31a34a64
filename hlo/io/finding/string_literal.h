// Text that is spelled with escapes such as \n, as Python's repr, JSON and C++
// write it.

#ifndef HLO_IO_FINDING_STRING_LITERAL_H_
#define HLO_IO_FINDING_STRING_LITERAL_H_

#include <cstddef>
#include <string>
#include <string_view>

namespace hlocheck {

struct StringLiteral {
  std::string value{};
  size_t end = 0;  // In the text, past the last quote.
  // Whether each line of the value is one of the text.
  bool keeps_lines = true;
};

// Reads from `start`, which is just inside `quote`. With no quote, reads to the
// end of the line. Strings that start the following lines belong to it, as in
// C++, a notebook or a log of JSON lines.
StringLiteral ReadStringLiteral(std::string_view text, size_t line_start,
                                size_t start, std::string_view quote);

}  // namespace hlocheck

#endif  // HLO_IO_FINDING_STRING_LITERAL_H_

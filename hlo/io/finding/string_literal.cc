#include "hlo/io/finding/string_literal.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "hlo/io/finding/cursor.h"

namespace hlocheck {
namespace {

// One escape at a time, since Python's \x takes two digits and C's takes all.
std::string Unescaped(std::string_view text) {
  std::string value;
  for (size_t slash; (slash = text.find('\\')) < text.size() - 1;) {
    value += text.substr(0, slash);
    text.remove_prefix(slash);
    size_t length = 2;
    if (text[1] == 'x' || absl::ascii_isdigit(text[1])) length = 4;
    if (text[1] == 'u') length = 6;
    if (text[1] == 'U') length = 10;
    const std::string_view escape = text.substr(0, length);
    std::string character;
    // What is left is JSON's \/, and half of a surrogate pair.
    if (!absl::CUnescape(escape, &character)) character = escape.substr(1);
    value += character;
    text.remove_prefix(escape.size());
  }
  return value.append(text);
}

// Where the contents of a string start, if one opens the line.
std::optional<size_t> OpeningLength(std::string_view line,
                                    std::string_view lead,
                                    std::string_view quote) {
  const std::optional<size_t> length = MarginLength(line, lead);
  return length ? length : MarginLength(line, quote);
}

}  // namespace

StringLiteral ReadStringLiteral(std::string_view text, size_t line_start,
                                size_t start, std::string_view quote) {
  const std::string_view lead = text.substr(line_start, start - line_start);
  StringLiteral literal;
  // Then each string is taken to be a line.
  bool lacks_newlines = true;
  for (;;) {
    const size_t length = StringLength(text.substr(start), quote);
    std::string piece = Unescaped(text.substr(start, length));
    lacks_newlines &= !absl::StrContains(piece, '\n');
    const bool ends_line = lacks_newlines || piece.ends_with('\n');
    piece.erase(piece.find_last_not_of('\n') + 1);
    literal.keeps_lines &= !absl::StrContains(piece, '\n');
    literal.value.append(piece).append(ends_line ? "\n" : "");
    literal.end = start + length;
    if (quote.empty() || !text.substr(literal.end).starts_with(quote))
      return literal;
    literal.end += quote.size();

    // Another string on this line may hold another module.
    const size_t stop = text.find_first_of("\n\\{", literal.end);
    if (stop == text.npos || text[stop] != '\n') return literal;
    // A string of many lines is whole, unless the next stands right beside it.
    if (!literal.keeps_lines &&
        !absl::StripAsciiWhitespace(
             text.substr(literal.end, stop - literal.end))
             .empty()) {
      return literal;
    }
    const std::optional<size_t> opening =
        OpeningLength(RestOfLine(text, stop + 1), lead, quote);
    if (!opening) return literal;
    literal.keeps_lines &= ends_line;
    start = stop + 1 + *opening;
  }
}

}  // namespace hlocheck

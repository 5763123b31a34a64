// The words that attributes take, such as the kinds of fusion. A later XLA may
// add one, and a module that has it is unsupported and not invalid.

#ifndef HLO_IO_TEXT_KNOWN_WORDS_H_
#define HLO_IO_TEXT_KNOWN_WORDS_H_

#include <string_view>

#include "hlo/io/text/scanner.h"

namespace hlocheck {

// Fails `in` if `name` is an attribute of words and the next one is none that
// we know. Reads nothing.
void RequireKnownWord(Scanner& in, std::string_view name);

}  // namespace hlocheck

#endif  // HLO_IO_TEXT_KNOWN_WORDS_H_

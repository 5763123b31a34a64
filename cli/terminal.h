// Text for a person. Whatever a module or a compiler put in it, it has no
// control characters when it is shown.

#ifndef CLI_TERMINAL_H_
#define CLI_TERMINAL_H_

#include <string_view>

namespace hlocheck {

// To standard output, with verdicts and changed lines in colour on a terminal.
void Show(std::string_view text);
// To standard error.
void Tell(std::string_view text);
// As a line that starts with the program's name.
void Complain(std::string_view message);
// Replaces the last such line, on a terminal. An empty one clears it.
void ShowProgress(std::string_view line);

}  // namespace hlocheck

#endif  // CLI_TERMINAL_H_

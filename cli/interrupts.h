// What Ctrl-C and SIGTERM do during a check: end its helpers, remove its
// temporary folders, and say what is known so far.

#ifndef CLI_INTERRUPTS_H_
#define CLI_INTERRUPTS_H_

#include <string>

namespace hlocheck {

// From now on, an interrupt writes the text to standard output, and ends the
// process with that status.
void EndOnInterrupt(std::string text, int status);

}  // namespace hlocheck

#endif  // CLI_INTERRUPTS_H_

// Prepares the process for whatever it was started with: closed or broken
// standard streams, and a small stack.

#ifndef CLI_SURROUNDINGS_H_
#define CLI_SURROUNDINGS_H_

#include "absl/status/status.h"
#include "hlo/io/limits.h"

namespace hlocheck {

// No file can then take the number of a closed stream. Writing to a broken pipe
// or past a limit on the size of files is then an error, and no signal.
void SecureStreams();

// A reader that has left, as `head` does, is no error.
absl::Status FlushStandardOutput();

// Raises the limit on the stack to suit that on nesting, as far as it can, and
// lowers the second to suit the first.
void FitStackAndNesting(ReadLimits& limits);

}  // namespace hlocheck

#endif  // CLI_SURROUNDINGS_H_

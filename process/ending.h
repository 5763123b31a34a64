// How a process ended, and whose fault that was. Only Aborted makes a finding.

#ifndef PROCESS_ENDING_H_
#define PROCESS_ENDING_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace hlocheck {

// A native abort gives its cause first, and a Python traceback last.
enum class LogPart : uint8_t { kStart, kEnd };

struct Ending {
  // As a shell gives it: 128 more than the signal, if there was one.
  int status() const;

  // For one that ended before its work was done. It is as `Blamed` gives it,
  // but a setup error if the shell found no such program, and ResourceExhausted
  // after a signal from outside, as from the kernel when memory is short.
  absl::Status Failure(LogPart shown = LogPart::kStart) const;
  // As much as a message shows.
  std::string PartOfLog(LogPart shown) const;

  int wait_status = 0;
  std::string log{};  // Of a long one, its start and its end.
};

// For what another program says of its failure. Aborted, unless `log` tells of
// a shortage: then it is as ShortageError gives it.
absl::Status Blamed(std::string_view message, std::string_view log);

}  // namespace hlocheck

#endif  // PROCESS_ENDING_H_

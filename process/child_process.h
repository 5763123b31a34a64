// Runs a function in a forked copy of this process.

#ifndef PROCESS_CHILD_PROCESS_H_
#define PROCESS_CHILD_PROCESS_H_

#include <sys/types.h>

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace hlocheck {

// As fork, but the child dies with its parent, and dumps no core.
pid_t ForkDependent();

// "it died: ..." or "it exited with status ...", from what waitpid gave.
std::string HowItEnded(int wait_status);

// When a child's time is up. 0 means never.
class Deadline {
 public:
  explicit Deadline(double timeout_seconds);

  absl::Duration left() const;
  // Aborted once it has passed.
  absl::Status Check() const;

 private:
  double timeout_seconds_;
  absl::Time end_;
};

// A child never outlives its parent, or this object. The parent must have no
// other threads.
class ChildProcess {
 public:
  using Work = absl::FunctionRef<absl::StatusOr<std::string>()>;

  explicit ChildProcess(Work work);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  // What the work returned, or Aborted if the child died or took more than
  // `timeout_seconds` from now. 0 means no limit. Call it once.
  absl::StatusOr<std::string> Wait(double timeout_seconds);

 private:
  absl::Status started_;
  pid_t pid_ = -1;
  int pipe_ = -1;
};

inline absl::StatusOr<std::string> RunInChild(double timeout_seconds,
                                              ChildProcess::Work work) {
  return ChildProcess(work).Wait(timeout_seconds);
}

}  // namespace hlocheck

#endif  // PROCESS_CHILD_PROCESS_H_

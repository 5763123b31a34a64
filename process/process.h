// The one way to start a process: a forked copy of this one, or a program.
//
//   ASSIGN_OR_RETURN(auto sort, Process::Spawn({{"sort"}}, "b\na\n"));
//   RETURN_IF_ERROR(sort->AwaitEnd(Deadline(10)));
//   use(sort->channel().received, sort->Stop());
//
// RunInChild, RunShell, WorkerPool and Worker are ways of talking to one.

#ifndef PROCESS_PROCESS_H_
#define PROCESS_PROCESS_H_

#include <sys/types.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "process/channel.h"
#include "process/ending.h"

namespace hlocheck {

// When a process's time is up. 0 means never. Time in which we were stopped, as
// by Ctrl-Z or with the whole machine, does not count.
class Deadline {
 public:
  explicit Deadline(double timeout_seconds)
      : timeout_seconds_(timeout_seconds) {}

  // Aborted once it has passed. To be called many times a second.
  absl::Status Check();

 private:
  double timeout_seconds_;
  absl::Duration elapsed_;
  absl::Time last_check_ = absl::Now();
};

// It dumps no core, and never outlives this object or this process, even if
// that is killed. Nor does what a program starts in its process group. Not
// being able to start one is a setup error.
class Process {
 public:
  // The copy has a socket to this process, which must have no other threads.
  static absl::StatusOr<std::unique_ptr<Process>> Fork(
      absl::FunctionRef<void(Channel& parent)> work);
  // The program reads `input` as a file. Without any, its standard input and
  // output are a socket.
  static absl::StatusOr<std::unique_ptr<Process>> Spawn(
      std::span<const std::string> command,
      std::optional<std::string_view> input = std::nullopt);
  // One that another has started. It has ended once the socket closes.
  static absl::StatusOr<std::unique_ptr<Process>> Connect(
      const std::string& socket_path);

  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { Stop(); }

  // Negative unless it was started here.
  pid_t pid() const { return pid_; }
  Channel& channel() { return channel_; }
  // False in a forked copy of its parent, which leaves it alone.
  bool is_ours() const;

  // Receives until there is enough, or until it has ended. What it leaves
  // running is not waited for.
  absl::Status Await(Deadline deadline,
                     absl::FunctionRef<bool(const Channel&)> is_enough);
  absl::Status AwaitEnd(Deadline deadline);

  // What a program has written to its standard error since the last call.
  std::string TakeLog();
  // Kills it, unless it has ended.
  Ending Stop();

 private:
  Process() = default;

  bool HasEnded() const;

  const pid_t parent_ = getpid();
  pid_t pid_ = -1;
  Channel channel_;
  Channel log_;
  Descriptor lifeline_;
};

// For a signal handler, on the thread that started them: kills all children.
void KillChildren();

}  // namespace hlocheck

#endif  // PROCESS_PROCESS_H_

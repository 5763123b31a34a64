#include "process/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "hlo/status_macros.h"
#include "process/launch.h"
#include "process/shortage.h"

namespace hlocheck {
namespace {

// Of the start of a log, and of its end.
constexpr size_t kLogKept = 1 << 14;
constexpr absl::Duration kShortestPause = absl::Microseconds(25);
constexpr absl::Duration kLongestPause = absl::Milliseconds(20);
// Between two looks at the clock. In a longer one we were not running.
constexpr absl::Duration kLongestGap = absl::Milliseconds(100);

enum class Kind : uint8_t { kPipe, kSocket };

absl::Status Join(Kind kind, Descriptor& reader, Descriptor& writer) {
  int ends[2];
  if (kind == Kind::kPipe
          ? pipe2(ends, O_CLOEXEC) != 0
          : socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return SystemError("start a process");
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
  return absl::OkStatus();
}

absl::StatusOr<Descriptor> FileInMemory(std::string_view contents) {
  Descriptor file(memfd_create("input", MFD_CLOEXEC));
  for (size_t done = 0; file.is_open();) {
    if (done == contents.size()) return file;
    const ssize_t count =
        pwrite(file.number(), contents.data() + done, contents.size() - done,
               static_cast<off_t>(done));
    if (count < 0) break;
    done += count;
  }
  return SystemError("write the input of a command");
}

int KillAndWait(pid_t child) {
  kill(-child, SIGKILL);
  kill(child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

}  // namespace

absl::Status Deadline::Check() {
  const absl::Time before = std::exchange(last_check_, absl::Now());
  elapsed_ +=
      std::clamp(last_check_ - before, absl::ZeroDuration(), kLongestGap);
  if (timeout_seconds_ <= 0 || elapsed_ < absl::Seconds(timeout_seconds_))
    return absl::OkStatus();
  return absl::AbortedError(absl::StrCat("it was still running after ",
                                         timeout_seconds_, " s (--timeout)"));
}

absl::StatusOr<std::unique_ptr<Process>> Process::Fork(
    absl::FunctionRef<void(Channel& parent)> work) {
  std::unique_ptr<Process> process(new Process());
  Channel parent;
  RETURN_IF_ERROR(
      Join(Kind::kSocket, process->channel_.descriptor, parent.descriptor));
  std::fflush(nullptr);
  process->pid_ = fork();
  if (process->pid_ < 0) return SystemError("start a process");
  if (process->pid_ > 0) return process;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != process->parent_) _exit(1);
  process.reset();
  const rlimit no_core_dumps{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_dumps);
  OnShortage(ExitForShortage);
  work(parent);
  _exit(0);
}

absl::StatusOr<std::unique_ptr<Process>> Process::Spawn(
    std::span<const std::string> command,
    std::optional<std::string_view> input) {
  std::unique_ptr<Process> process(new Process());
  Descriptor file, output, log, lifeline;
  if (input) {
    ASSIGN_OR_RETURN(file, FileInMemory(*input));
  }
  // Unlike a socket, a pipe can be opened as /dev/stdout.
  RETURN_IF_ERROR(Join(input ? Kind::kPipe : Kind::kSocket,
                       process->channel_.descriptor, output));
  RETURN_IF_ERROR(Join(Kind::kPipe, process->log_.descriptor, log));
  RETURN_IF_ERROR(Join(Kind::kPipe, lifeline, process->lifeline_));
  ASSIGN_OR_RETURN(
      process->pid_,
      Launch(command, {(input ? file : output).number(), output.number(),
                       log.number(), lifeline.number()}));
  return process;
}

absl::StatusOr<std::unique_ptr<Process>> Process::Connect(
    const std::string& socket_path) {
  std::unique_ptr<Process> process(new Process());
  Descriptor& end = process->channel_.descriptor;
  end = Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un place{.sun_family = AF_UNIX};
  socket_path.copy(place.sun_path, sizeof place.sun_path - 1);
  if (!end.is_open() ||
      connect(end.number(), reinterpret_cast<sockaddr*>(&place),
              sizeof place) != 0)
    return SystemError("connect to " + socket_path);
  return process;
}

bool Process::is_ours() const { return parent_ == getpid(); }

bool Process::HasEnded() const {
  if (pid_ < 0) return !channel_.descriptor.is_open();
  siginfo_t ended{};
  return waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         ended.si_pid != 0;
}

absl::Status Process::Await(Deadline deadline,
                            absl::FunctionRef<bool(const Channel&)> is_enough) {
  absl::Duration pause = kShortestPause;
  while (!is_enough(channel_)) {
    if (HasEnded()) {
      channel_.Drain();
      break;
    }
    RETURN_IF_ERROR(deadline.Check());
    // It closes its descriptors a moment before it can be waited for.
    pause = channel_.descriptor.is_open() ? kShortestPause : 2 * pause;
    pause = std::min(pause, kLongestPause);
    const timespec timeout =
        absl::ToTimespec(channel_.descriptor.is_open() ? kLongestPause : pause);
    pollfd ends[] = {{channel_.descriptor.number(), POLLIN, 0},
                     {log_.descriptor.number(), POLLIN, 0}};
    ppoll(ends, 2, &timeout, nullptr);
    if (ends[0].revents != 0) channel_.Receive();
    if (ends[1].revents != 0) log_.Receive();
    if (std::string& log = log_.received; log.size() > 2 * kLogKept)
      log.erase(kLogKept, log.size() - 2 * kLogKept);
  }
  return absl::OkStatus();
}

absl::Status Process::AwaitEnd(Deadline deadline) {
  return Await(deadline, [](const Channel&) { return false; });
}

std::string Process::TakeLog() {
  log_.Drain();
  return std::exchange(log_.received, {});
}

Ending Process::Stop() {
  if (pid_ < 0 || !is_ours()) return {};
  const int status = KillAndWait(std::exchange(pid_, -1));
  return {status, TakeLog()};
}

void KillChildren() {
  const Descriptor list(
      open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC));
  // The list shifts as children go.
  char text[1 << 14];
  const ssize_t size = read(list.number(), text, sizeof text);
  pid_t child = 0;
  for (ssize_t i = 0; i < size; ++i) {
    if (text[i] != ' ') {
      child = 10 * child + (text[i] - '0');
    } else if (child > 0) {
      KillAndWait(std::exchange(child, 0));
    }
  }
}

}  // namespace hlocheck

#include "process/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

// The payload, then one byte for the status code.
[[noreturn]] void Serve(ChildProcess::Work work, int pipe) {
  absl::StatusOr<std::string> result = work();
  const auto code = static_cast<char>(result.status().code());
  std::string bytes =
      result.ok() ? *std::move(result) : std::string(result.status().message());
  bytes += code;
  std::FILE* out = fdopen(pipe, "w");
  const bool sent =
      std::fwrite(bytes.data(), 1, bytes.size(), out) == bytes.size() &&
      std::fclose(out) == 0;
  _exit(sent ? 0 : 1);
}

absl::Status SystemError(const char* call) {
  return absl::ResourceExhaustedError(
      absl::StrCat(call, ": ", std::strerror(errno)));
}

}  // namespace

pid_t ForkDependent() {
  std::fflush(nullptr);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  const rlimit no_core_dumps{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_dumps);
  return 0;
}

std::string HowItEnded(int wait_status) {
  return WIFSIGNALED(wait_status)
             ? absl::StrCat("it died: ", strsignal(WTERMSIG(wait_status)))
             : absl::StrCat("it exited with status ", WEXITSTATUS(wait_status));
}

Deadline::Deadline(double timeout_seconds)
    : timeout_seconds_(timeout_seconds),
      end_(timeout_seconds > 0 ? absl::Now() + absl::Seconds(timeout_seconds)
                               : absl::InfiniteFuture()) {}

absl::Duration Deadline::left() const {
  return std::max(end_ - absl::Now(), absl::ZeroDuration());
}

absl::Status Deadline::Check() const {
  if (left() > absl::ZeroDuration()) return absl::OkStatus();
  return absl::AbortedError(absl::StrCat("it was still running after ",
                                         timeout_seconds_, " s (--timeout)"));
}

ChildProcess::ChildProcess(Work work) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) {
    started_ = SystemError("pipe");
    return;
  }
  pid_ = ForkDependent();
  if (pid_ == 0) Serve(work, ends[1]);
  if (pid_ < 0) started_ = SystemError("fork");
  close(ends[1]);
  pipe_ = ends[0];
}

ChildProcess::~ChildProcess() {
  if (pipe_ >= 0) close(pipe_);
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

absl::StatusOr<std::string> ChildProcess::Wait(double timeout_seconds) {
  if (!started_.ok()) return started_;
  const Deadline deadline(timeout_seconds);
  std::string bytes;
  while (true) {
    RETURN_IF_ERROR(deadline.Check());
    pollfd readable{pipe_, POLLIN, 0};
    if (poll(&readable, 1,
             absl::ToInt64Milliseconds(
                 std::min(deadline.left(), absl::Hours(1))) +
                 1) <= 0) {
      continue;
    }
    char block[1 << 16];
    const ssize_t count = read(pipe_, block, sizeof block);
    if (count == 0) break;
    if (count > 0) bytes.append(block, count);
    if (count < 0 && errno != EINTR) return SystemError("read");
  }
  int status = 0;
  if (waitpid(std::exchange(pid_, -1), &status, 0) < 0) {
    return SystemError("waitpid");
  }
  if (WIFSIGNALED(status) || WEXITSTATUS(status) != 0 || bytes.empty())
    return absl::AbortedError(HowItEnded(status));
  const auto code = static_cast<absl::StatusCode>(bytes.back());
  bytes.pop_back();
  if (code != absl::StatusCode::kOk) return absl::Status(code, bytes);
  return bytes;
}

}  // namespace hlocheck

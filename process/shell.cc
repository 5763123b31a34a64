#include "process/shell.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "process/child_process.h"

namespace hlocheck {
namespace {

// A command that writes more has run away.
constexpr size_t kMostOutput = size_t{1} << 30;

int ShellStatus(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status)
                                  : WEXITSTATUS(wait_status);
}

// Leads a process group, and ends it when its own parent goes.
[[noreturn]] void Supervise(const std::string& command, int input, int output,
                            int log) {
  setpgid(0, 0);
  std::signal(SIGHUP, [](int) { kill(0, SIGKILL); });
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  char* const words[] = {const_cast<char*>("sh"), const_cast<char*>("-c"),
                         const_cast<char*>(command.c_str()), nullptr};
  pid_t shell = 0;
  int status = 0;
  if (posix_spawn(&shell, "/bin/sh", nullptr, nullptr, words, environ) != 0 ||
      waitpid(shell, &status, 0) < 0) {
    _exit(127);
  }
  // What it left running would keep the pipes open.
  std::signal(SIGHUP, SIG_IGN);
  kill(0, SIGHUP);
  _exit(ShellStatus(status));
}

}  // namespace

absl::StatusOr<ShellResult> RunShell(const std::string& command,
                                     std::string_view input,
                                     double timeout_seconds) {
  int output[2] = {-1, -1};
  int log[2] = {-1, -1};
  const int text = memfd_create("input", MFD_CLOEXEC);
  const absl::Cleanup closer = [&] {
    for (const int descriptor : {text, output[0], log[0]}) close(descriptor);
  };
  const bool is_ready =
      pwrite(text, input.data(), input.size(), 0) == std::ssize(input) &&
      pipe2(output, O_CLOEXEC) == 0 && pipe2(log, O_CLOEXEC) == 0;
  const pid_t child = is_ready ? ForkDependent() : -1;
  if (child == 0) Supervise(command, text, output[1], log[1]);
  const int error = errno;
  close(output[1]);
  close(log[1]);
  if (child < 0) return absl::ResourceExhaustedError(std::strerror(error));

  const Deadline deadline(timeout_seconds);
  ShellResult result;
  pollfd pipes[] = {{output[0], POLLIN, 0}, {log[0], POLLIN, 0}};
  std::string* const texts[] = {&result.output, &result.log};
  absl::Status status;
  while (status.ok() && (pipes[0].fd >= 0 || pipes[1].fd >= 0)) {
    for (int i = poll(pipes, 2, 100) > 0 ? 0 : 2; i < 2; ++i) {
      if (pipes[i].revents == 0) continue;
      char block[1 << 16];
      const ssize_t count = read(pipes[i].fd, block, sizeof block);
      if (count <= 0) pipes[i].fd = -1;
      if (count > 0) texts[i]->append(block, count);
    }
    if (result.output.size() + result.log.size() > kMostOutput)
      status = absl::AbortedError("it wrote more than 1 GiB");
    status.Update(deadline.Check());
  }
  // The pipes close as the supervisor exits, so its status is already set.
  kill(-child, SIGKILL);
  kill(child, SIGKILL);
  int ended = 0;
  waitpid(child, &ended, 0);
  if (!status.ok()) return status;
  result.status = ShellStatus(ended);
  return result;
}

}  // namespace hlocheck

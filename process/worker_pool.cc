#include "process/worker_pool.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "hlo/status_macros.h"
#include "process/child_process.h"

namespace hlocheck {
namespace {

constexpr int kMomentInMilliseconds = 100;

[[noreturn]] void Serve(absl::FunctionRef<void(WorkerPool::Send)> work,
                        int pipe) {
  std::FILE* out = fdopen(pipe, "w");
  work([out](std::string_view line) {
    std::fwrite(line.data(), 1, line.size(), out);
    std::fputc('\n', out);
    if (std::fflush(out) != 0) _exit(1);
  });
  _exit(0);
}

}  // namespace

WorkerPool::~WorkerPool() {
  while (!workers_.empty()) Kill(workers_.begin()->first);
}

absl::StatusOr<pid_t> WorkerPool::Start(absl::FunctionRef<void(Send)> work) {
  if (scratch_ == nullptr) {
    ASSIGN_OR_RETURN(scratch_, TemporaryFolder::Make());
  }
  int ends[2];
  const pid_t worker = pipe2(ends, O_CLOEXEC) == 0 ? ForkDependent() : -1;
  if (worker < 0) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot start a worker: ", std::strerror(errno)));
  }
  if (worker == 0) {
    setenv("TMPDIR", scratch_->path().c_str(), /*overwrite=*/1);
    Serve(work, ends[1]);
  }
  close(ends[1]);
  workers_.emplace(worker, ends[0]);
  return worker;
}

void WorkerPool::Kill(pid_t worker) {
  const auto found = workers_.find(worker);
  if (found == workers_.end()) return;
  close(found->second.pipe);
  kill(worker, SIGKILL);
  waitpid(worker, nullptr, 0);
  workers_.erase(found);
}

std::vector<WorkerPool::Event> WorkerPool::Wait() {
  std::vector<pollfd> pipes;
  std::vector<pid_t> owners;
  for (const auto& [worker, channel] : workers_) {
    pipes.push_back({channel.pipe, POLLIN, 0});
    owners.push_back(worker);
  }
  std::vector<Event> events;
  if (poll(pipes.data(), pipes.size(), kMomentInMilliseconds) <= 0)
    return events;
  for (size_t i = 0; i < pipes.size(); ++i) {
    if (pipes[i].revents == 0) continue;
    char block[1 << 16];
    const ssize_t count = read(pipes[i].fd, block, sizeof block);
    if (count <= 0) {
      Kill(owners[i]);
      events.push_back({.worker = owners[i], .has_ended = true});
      continue;
    }
    std::string& text = workers_.at(owners[i]).unfinished;
    text.append(block, count);
    for (size_t end = text.find('\n'); end != std::string::npos;
         end = text.find('\n')) {
      events.push_back({owners[i], text.substr(0, end)});
      text.erase(0, end + 1);
    }
  }
  return events;
}

}  // namespace hlocheck

#include "process/worker_pool.h"

#include <poll.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

constexpr int kMomentInMilliseconds = 100;

// One empty line says that it has begun, and another that it is idle again.
void ServeRequests(const WorkerPool::Serve& serve, Channel& parent) {
  auto send = [&](std::string_view line) {
    if (!parent.SendLine(line)) _exit(1);
  };
  for (; parent.descriptor.is_open(); parent.Receive()) {
    const std::optional<std::string> request = parent.TakeLine();
    if (!request) continue;
    send("");
    if (!serve(*request, send)) return;
    send("");
  }
}

}  // namespace

absl::StatusOr<WorkerPool::Worker*> WorkerPool::IdleWorker() {
  for (Worker& worker : workers_) {
    if (!worker.task) return &worker;
  }
  if (scratch_ == nullptr) {
    ASSIGN_OR_RETURN(scratch_, TemporaryFolder::Make());
  }
  ASSIGN_OR_RETURN(auto process, Process::Fork([this](Channel& parent) {
                     setenv("TMPDIR", scratch_->path().c_str(), 1);
                     // Those of the others are only in the way here.
                     workers_.clear();
                     ServeRequests(serve_, parent);
                   }));
  return &workers_.emplace_back(std::move(process));
}

absl::StatusOr<WorkerPool::Task> WorkerPool::Start(std::string_view request) {
  RETURN_IF_ERROR(Assign(next_task_, request));
  return next_task_++;
}

absl::Status WorkerPool::Assign(Task task, std::string_view request) {
  ASSIGN_OR_RETURN(Worker* const worker, IdleWorker());
  // If it has just died, the next wait shows that.
  worker->process->channel().SendLine(request);
  worker->task = task;
  worker->waiting_request = request;
  return absl::OkStatus();
}

void WorkerPool::Signal(Task task, int signal) {
  const auto worker = std::ranges::find(workers_, task, &Worker::task);
  if (worker != workers_.end()) kill(worker->process->pid(), signal);
}

void WorkerPool::Kill(Task task) {
  std::erase_if(workers_, [&](const Worker& it) { return it.task == task; });
}

std::vector<WorkerPool::Event> WorkerPool::Wait() {
  std::vector<pollfd> sockets;
  for (const Worker& worker : workers_)
    sockets.push_back({worker.process->channel().descriptor.number(), POLLIN});
  poll(sockets.data(), sockets.size(), kMomentInMilliseconds);
  std::vector<Event> events;
  std::vector<std::pair<Task, std::string>> never_begun;
  for (size_t i = 0; i < sockets.size(); ++i) {
    auto& [process, task, waiting_request, has_served] = workers_[i];
    Channel& channel = process->channel();
    if (sockets[i].revents != 0) channel.Receive();
    for (std::optional<std::string> line;
         task && (line = channel.TakeLine());) {
      if (std::exchange(waiting_request, std::nullopt)) {
        has_served = true;
        continue;
      }
      events.push_back({*task, *line, line->empty()});
      if (line->empty()) task.reset();
    }
    if (channel.descriptor.is_open()) continue;
    const int status = process->Stop().status();
    // Not for a new worker, since all that follow it may die as well.
    if (waiting_request && has_served) {
      never_begun.emplace_back(*task, *waiting_request);
    } else if (task) {
      events.push_back({*task, "", true, ShortageOfExit(status)});
    }
    process.reset();
  }
  std::erase_if(workers_, [](const Worker& it) { return !it.process; });
  for (const auto& [task, request] : never_begun) {
    if (!Assign(task, request).ok()) events.push_back({task, "", true});
  }
  return events;
}

}  // namespace hlocheck

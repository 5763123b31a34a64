// Forked copies of this process that carry out requests, and send lines of text
// while they work. A worker goes on to further requests, so what it has set up,
// such as an outside compiler, is set up once.

#ifndef PROCESS_WORKER_POOL_H_
#define PROCESS_WORKER_POOL_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "process/process.h"
#include "process/shortage.h"
#include "process/temporary_folder.h"

namespace hlocheck {

// No worker outlives the pool, or its process, which must have no other
// threads.
class WorkerPool {
 public:
  // A line is not empty, and has no line break.
  using Send = absl::FunctionRef<void(std::string_view line)>;
  // Runs in a worker. Returns whether that is fit for another request.
  using Serve = std::function<bool(std::string_view request, Send send)>;
  using Task = int64_t;

  struct Event {
    Task task;
    std::string line{};
    bool has_ended = false;  // In place of a line. The worker may have died.
    std::optional<Shortage> shortage{};  // If that ended it.
  };

  explicit WorkerPool(Serve serve) : serve_(std::move(serve)) {}

  // Gives a line to an idle worker, or else to a new one. If the idle one turns
  // out to have died, another takes its place.
  absl::StatusOr<Task> Start(std::string_view request);
  void Signal(Task task, int signal);
  // Ends its worker. There are no more events from it.
  void Kill(Task task);
  // What happens within a moment, which may be nothing.
  std::vector<Event> Wait();

 private:
  struct Worker {
    std::unique_ptr<Process> process;
    std::optional<Task> task{};
    std::optional<std::string> waiting_request{};  // Until it has begun.
    bool has_served = false;
  };

  absl::StatusOr<Worker*> IdleWorker();
  absl::Status Assign(Task task, std::string_view request);

  Serve serve_;
  // The workers' TMPDIR, since one that is killed cannot clean up.
  std::unique_ptr<TemporaryFolder> scratch_;
  std::vector<Worker> workers_;
  Task next_task_ = 0;
};

}  // namespace hlocheck

#endif  // PROCESS_WORKER_POOL_H_

// Forked processes that send lines of text while they work.

#ifndef PROCESS_WORKER_POOL_H_
#define PROCESS_WORKER_POOL_H_

#include <sys/types.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "process/temporary_folder.h"

namespace hlocheck {

// No worker outlives the pool, or its process, which must have no other
// threads.
class WorkerPool {
 public:
  using Send = absl::FunctionRef<void(std::string_view line)>;

  struct Event {
    pid_t worker;
    std::string line{};
    bool has_ended = false;  // In place of a line.
  };

  WorkerPool() = default;
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  absl::StatusOr<pid_t> Start(absl::FunctionRef<void(Send)> work);
  // There are no more events from it.
  void Kill(pid_t worker);
  // What happens within a moment, which may be nothing.
  std::vector<Event> Wait();

 private:
  struct Channel {
    int pipe;
    std::string unfinished{};
  };

  // The workers' TMPDIR, since one that is killed cannot clean up.
  std::unique_ptr<TemporaryFolder> scratch_;
  std::map<pid_t, Channel> workers_;
};

}  // namespace hlocheck

#endif  // PROCESS_WORKER_POOL_H_

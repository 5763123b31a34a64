// The replicas and partitions of a program, run side by side in one process.

#ifndef INTERPRETER_DEVICES_DEVICE_H_
#define INTERPRETER_DEVICES_DEVICE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "hlo/literal.h"
#include "interpreter/program.h"

namespace hlocheck {

class HostCallbacks;
class Network;
struct ManualBorders;

inline constexpr int64_t kMaxDevices = 4096;

// Device ids count the partitions of replica 0, then of replica 1, and so on.
struct Topology {
  // From --devices, the module's header, and the kind of ids that it uses.
  static absl::StatusOr<Topology> Of(const Program& program);

  int64_t devices() const { return replicas * partitions; }

  int64_t replicas = 1;
  int64_t partitions = 1;
};

struct Device {
  int64_t replica() const { return id / topology.partitions; }
  int64_t partition() const { return id % topology.partitions; }

  Topology topology{};
  int64_t id = 0;
  // Null when only a part of a module is evaluated.
  Network* network = nullptr;
  const ManualBorders* borders = nullptr;

  std::vector<Literal> infeed{};  // What is left, the next one last.
  std::vector<Literal> outfeed{};
  uint64_t random_counter = 0;
  std::shared_ptr<HostCallbacks> host{};  // Null until one is reached.
};

// Calls `work` once for each device, all at the same time, with its arguments.
// Gives the error of the first device that had one of its own.
absl::Status RunOnDevices(
    const Program& program, const Topology& topology,
    absl::FunctionRef<absl::Status(Device&, std::vector<Literal>)> work);

// A device's part of a value that has a leading device axis, and the reverse.
Literal PartOf(const Literal& stacked, int64_t device);
absl::StatusOr<Literal> Stack(std::span<const Literal> parts);

}  // namespace hlocheck

#endif  // INTERPRETER_DEVICES_DEVICE_H_

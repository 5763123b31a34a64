// Runs a plan on all of its devices, each in a thread: it deals out the
// arguments, and stacks the results. A backend supplies the devices.

#ifndef BACKENDS_PLAN_DEVICE_GROUP_H_
#define BACKENDS_PLAN_DEVICE_GROUP_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "backends/isolation.h"
#include "backends/plan/device_queues.h"
#include "backends/plan/plan.h"

namespace hlocheck {

// Takes one device through the plan's steps.
class DeviceRunner {
 public:
  struct Inputs {
    std::vector<Literal> arguments;  // Arrays, as is the infeed.
    std::vector<Literal> infeed;
    int64_t max_loop_steps;
    DeviceQueues* queues;
    TraceRecorder* trace;  // May be null.
  };

  virtual ~DeviceRunner() = default;

  virtual absl::Status Run(Inputs inputs) = 0;
  // The arrays of the last run.
  virtual const std::vector<Literal>& results() const = 0;
  virtual const std::vector<Literal>& outfeed() const = 0;
};

class DeviceGroup : public Executable {
 public:
  DeviceGroup(Shape result_shape, const RunOptions& options)
      : result_shape_(std::move(result_shape)), options_(options) {}

  // In the order of their ids.
  void Add(std::unique_ptr<DeviceRunner> device) {
    devices_.push_back(std::move(device));
  }

  absl::StatusOr<Literal> Run(std::span<const Literal> arguments,
                              TraceRecorder* trace) override;
  absl::StatusOr<std::vector<Literal>> Outfeed() const override;

 private:
  std::vector<Literal> Deal(std::span<const Literal> arrays, size_t id) const;
  absl::StatusOr<std::vector<Literal>> Gather(
      const std::vector<Literal>& (DeviceRunner::*arrays_of)() const) const;

  Shape result_shape_;
  const RunOptions& options_;
  std::vector<std::unique_ptr<DeviceRunner>> devices_;
};

// The devices to plan for: those of a run, or those that the module states.
absl::StatusOr<PlanOptions> DevicesOfRun(const Module& module,
                                         const RunOptions& options);
PlanOptions StatedDevices(const Module& module);

// Waits for result `i` of the step to reach device `id`.
absl::Status Receive(DeviceQueues& queues, const ReceiveStep& step, int64_t id,
                     size_t i, std::span<std::byte> bytes);

}  // namespace hlocheck

#endif  // BACKENDS_PLAN_DEVICE_GROUP_H_

// One device's memory, and its way through a plan's steps.

#ifndef BACKENDS_CPU_DEVICE_H_
#define BACKENDS_CPU_DEVICE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "backends/cpu/block_runner.h"
#include "backends/cpu/buffer_checks.h"
#include "backends/cpu/compiled_plan.h"
#include "backends/cpu/runtime/fft.h"
#include "backends/cpu/runtime/workers.h"
#include "backends/plan/device_group.h"
#include "hlo/calls/host_callbacks.h"
#include "hlo/trace.h"

namespace hlocheck {

class CpuDevice final : public DeviceRunner {
 public:
  CpuDevice(const CompiledPlan& code, int32_t id, int threads);

  absl::Status Run(Inputs inputs) override;
  // The arrays of the last run. The next one writes over those that no one
  // holds any more.
  const std::vector<Literal>& results() const override { return results_; }
  const std::vector<Literal>& outfeed() const override { return outfeed_; }

 private:
  bool checks_buffers() const { return plan_.guard_bytes > 0; }
  void LocateBuffers();
  std::byte* const* Resolve(std::initializer_list<const BufferIds*> lists);
  std::span<std::byte> BytesOf(BufferId id) const;
  Literal Fetch(const Shape& shape, BufferId id) const;
  void Check(std::string_view name, const std::vector<WrittenArray>& arrays,
             bool is_repeatable, absl::FunctionRef<void()> step);
  int64_t TasksFor(const KernelSpec& kernel) const;
  void CallRoutine(const LibraryStep& step, std::byte* const* buffers);
  void FeedIn(const LibraryStep& step);
  void CallHost(const LibraryStep& step);
  void RunOutOfSteps(const WhileStep& step);

  void Do(const Steps& steps);
  void Do(const LaunchStep& step);
  void Do(const CopyStep& step);
  void Do(const GemmStep& step);
  void Do(const LibraryStep& step);
  void Do(const SendStep& step);
  void Do(const ReceiveStep& step);
  void Do(const WhileStep& step);
  void Do(const SwitchStep& step);
  void Do(const BlockwiseStep& step);
  void Do(const RecordStep& step);
  void Do(const EnterStep& step);
  void Do(const LeaveStep& step);

  const CompiledPlan& code_;
  const Plan& plan_;
  int32_t id_;
  ThreadPool pool_;
  Workers workers_;
  Fourier fourier_;
  BlockRunner blocks_;
  Memory arena_;
  std::vector<Literal> results_;
  std::vector<Memory> guarded_results_;  // A literal has no room for guards.

  // For the current run.
  Inputs inputs_{};
  std::vector<std::byte*> places_;  // Of each buffer.
  std::vector<std::byte*> pointers_;
  std::vector<Literal> outfeed_;
  size_t fed_in_ = 0;
  int64_t steps_left_ = 0;
  uint64_t random_counter_ = 0;
  HostCallbacks host_{0};
  absl::Status status_;
};

}  // namespace hlocheck

#endif  // BACKENDS_CPU_DEVICE_H_

#include "backends/gpu/executable.h"

#include <algorithm>
#include <utility>

#include "backends/plan/device_group.h"
#include "backends/plan/running.h"
#include "hlo/calls/host_callbacks.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

class GpuRunner : public DeviceRunner {
 public:
  GpuRunner(std::shared_ptr<const GpuProgram> program,
            std::unique_ptr<GpuDevice> device, int32_t id)
      : program_(std::move(program)),
        plan_(program_->plan),
        device_(std::move(device)),
        id_(id) {}

  absl::Status Run(Inputs inputs) override {
    inputs_ = std::move(inputs);
    steps_left_ = inputs_.max_loop_steps;
    random_counter_ = 0;
    fed_in_ = 0;
    host_ = HostCallbacks(id_);
    results_.clear();
    outfeed_.clear();
    RETURN_IF_ERROR(device_->Attach());
    RETURN_IF_ERROR(Upload(inputs_.arguments));
    device_->BeginRun();
    RETURN_IF_ERROR(Do(plan_.steps));
    RETURN_IF_ERROR(device_->FinishRun());
    for (const Shape& shape : plan_.result_shape.Leaves()) {
      ASSIGN_OR_RETURN(Literal array,
                       Fetch(shape, plan_.results[results_.size()]));
      results_.push_back(std::move(array));
    }
    return absl::OkStatus();
  }

  const std::vector<Literal>& results() const override { return results_; }
  const std::vector<Literal>& outfeed() const override { return outfeed_; }

 private:
  absl::Status Write(int64_t offset, const Literal& array) {
    return device_->Write(
        offset, {array.data(), static_cast<size_t>(array.byte_size())});
  }

  absl::StatusOr<Literal> Fetch(const Shape& shape, BufferId id) {
    Literal array(shape.type(), shape.dims());
    RETURN_IF_ERROR(device_->Read(
        program_->offsets[id],
        {array.mutable_data(), static_cast<size_t>(array.byte_size())}));
    return array;
  }

  // No kernel writes these, so a repeated run finds them in place.
  absl::Status Upload(std::vector<Literal> arguments) {
    if (has_uploaded_ && std::ranges::equal(arguments, arguments_, {},
                                            &Literal::data, &Literal::data)) {
      return absl::OkStatus();
    }
    arguments_ = std::move(arguments);
    Literal own_id(ElementType::kS32, {});
    own_id.SetBits(0, id_);
    for (size_t id = 0; id < plan_.buffers.size(); ++id) {
      const Buffer& buffer = plan_.buffers[id];
      if (buffer.is_written()) continue;
      RETURN_IF_ERROR(Write(program_->offsets[id],
                            buffer.space == Buffer::Space::kArgument
                                ? arguments_[buffer.index]
                            : buffer.space == Buffer::Space::kConstant
                                ? plan_.constants[buffer.index]
                                : own_id));
    }
    for (const GpuProgram::Table& table : program_->tables)
      RETURN_IF_ERROR(Write(table.offset, table.values));
    has_uploaded_ = true;
    return absl::OkStatus();
  }

  absl::Status Do(const Steps& steps) {
    for (const Step& step : steps) {
      const auto found = program_->launches.find(&step);
      if (found == program_->launches.end()) {
        RETURN_IF_ERROR(
            std::visit([this](const auto& kind) { return Do(kind); }, step));
        continue;
      }
      for (const GpuLaunch& launch : found->second)
        RETURN_IF_ERROR(device_->Launch(launch));
    }
    return absl::OkStatus();
  }

  absl::Status Do(const CopyStep& step) {
    return device_->Copy(program_->offsets[step.from],
                         program_->offsets[step.to], step.bytes);
  }

  absl::Status Do(const LibraryStep& step) {
    if (step.routine == Routine::kInfeed) return FeedIn(step);
    if (step.routine == Routine::kCallback) return CallHost(step);
    // An empty transform has no launch.
    if (step.routine == Routine::kFft) return absl::OkStatus();
    ASSIGN_OR_RETURN(Literal operand, Fetch(step.shapes[0], step.operands[0]));
    if (step.routine == Routine::kOutfeed) {
      outfeed_.push_back(std::move(operand));
      return absl::OkStatus();
    }
    const uint64_t count = operand.GetBits(0);
    operand.SetBits(0, std::exchange(random_counter_, random_counter_ + count));
    return Write(program_->offsets[step.results[0]], operand);
  }

  absl::Status FeedIn(const LibraryStep& step) {
    ASSIGN_OR_RETURN(const Literal next,
                     TakeInfeed(step, inputs_.infeed, fed_in_));
    return Write(program_->offsets[step.results[0]], next);
  }

  absl::Status CallHost(const LibraryStep& step) {
    std::vector<Literal> operands(step.operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      ASSIGN_OR_RETURN(operands[i], Fetch(step.shapes[i], step.operands[i]));
    }
    ASSIGN_OR_RETURN(const std::vector<Literal> results,
                     host_.Call(*step.options.callback, operands));
    for (size_t k = 0; k < results.size(); ++k)
      RETURN_IF_ERROR(Write(program_->offsets[step.results[k]], results[k]));
    return absl::OkStatus();
  }

  absl::Status Do(const SendStep& step) {
    std::vector<std::byte> bytes(step.bytes);
    for (const auto [to, buffer] : step.parcels[id_]) {
      RETURN_IF_ERROR(device_->Read(program_->offsets[buffer], bytes));
      inputs_.queues->Send(id_, to, step.channel, bytes);
    }
    return absl::OkStatus();
  }

  absl::Status Do(const ReceiveStep& step) {
    for (size_t i = 0; i < step.results.size(); ++i) {
      std::vector<std::byte> bytes(plan_.buffers[step.results[i]].bytes);
      RETURN_IF_ERROR(Receive(*inputs_.queues, step, id_, i, bytes));
      RETURN_IF_ERROR(
          device_->Write(program_->offsets[step.results[i]], bytes));
    }
    return absl::OkStatus();
  }

  absl::Status Do(const WhileStep& step) {
    while (true) {
      RETURN_IF_ERROR(Do(step.condition));
      ASSIGN_OR_RETURN(const Literal goes_on,
                       Fetch(Shape(ElementType::kPred), step.goes_on));
      if (goes_on.GetBits(0) == 0) return absl::OkStatus();
      if (--steps_left_ < 0)
        return OutOfLoopSteps(step, inputs_.max_loop_steps);
      RETURN_IF_ERROR(Do(step.body));
    }
  }

  absl::Status Do(const SwitchStep& step) {
    ASSIGN_OR_RETURN(const Literal selector,
                     Fetch(Shape(step.selector_type), step.selector));
    uint64_t branch = selector.GetBits(0);
    if (step.selector_type == ElementType::kPred) branch ^= 1;
    return Do(
        step.branches[std::min<uint64_t>(branch, step.branches.size() - 1)]);
  }

  absl::Status Do(const RecordStep& step) {
    if (inputs_.trace == nullptr || inputs_.trace->full())
      return absl::OkStatus();
    ASSIGN_OR_RETURN(Literal value, Fetch(step.shape, step.value));
    inputs_.trace->Record(step.name, value);
    return absl::OkStatus();
  }

  absl::Status Do(const EnterStep& step) {
    if (inputs_.trace != nullptr) inputs_.trace->Enter(step.caller);
    return absl::OkStatus();
  }

  absl::Status Do(const LeaveStep& /*step*/) {
    if (inputs_.trace != nullptr) inputs_.trace->Leave();
    return absl::OkStatus();
  }

  template <typename Other>
  absl::Status Do(const Other& /*step*/) {
    return absl::InternalError("a step of the GPU's has no launch");
  }

  std::shared_ptr<const GpuProgram> program_;
  const Plan& plan_;
  std::unique_ptr<GpuDevice> device_;
  int32_t id_;
  bool has_uploaded_ = false;
  std::vector<Literal> arguments_;

  // For the current run.
  Inputs inputs_{};
  int64_t steps_left_ = 0;
  uint64_t random_counter_ = 0;
  size_t fed_in_ = 0;
  HostCallbacks host_{0};
  std::vector<Literal> results_;
  std::vector<Literal> outfeed_;
};

}  // namespace

std::unique_ptr<Executable> MakeGpuExecutable(
    std::unique_ptr<GpuProgram> program, GpuDevices devices,
    const RunOptions& options) {
  const std::shared_ptr<const GpuProgram> shared = std::move(program);
  auto group =
      std::make_unique<DeviceGroup>(shared->plan.result_shape, options);
  for (size_t id = 0; id < devices.size(); ++id)
    group->Add(std::make_unique<GpuRunner>(shared, std::move(devices[id]), id));
  return group;
}

}  // namespace hlocheck

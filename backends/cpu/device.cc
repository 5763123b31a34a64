#include "backends/cpu/device.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/cpu/runtime/library.h"
#include "backends/plan/running.h"

namespace hlocheck {

CpuDevice::CpuDevice(const CompiledPlan& code, int32_t id, int threads)
    : code_(code),
      plan_(code.plan()),
      id_(id),
      pool_(threads),
      workers_(code.instructions(), pool_),
      fourier_(workers_),
      blocks_(code, pool_),
      results_(plan_.results.size()),
      guarded_results_(checks_buffers() ? plan_.results.size() : 0),
      places_(plan_.buffers.size()) {}

absl::Status CpuDevice::Run(Inputs inputs) {
  inputs_ = std::move(inputs);
  outfeed_.clear();
  fed_in_ = 0;
  steps_left_ = inputs_.max_loop_steps;
  random_counter_ = 0;
  host_ = HostCallbacks(id_);
  status_ = absl::OkStatus();
  LocateBuffers();
  Do(plan_.steps);
  for (size_t k = 0; k < guarded_results_.size(); ++k)
    std::ranges::copy(BytesOf(plan_.results[k]), results_[k].mutable_data());
  return status_;
}

void CpuDevice::LocateBuffers() {
  // Poison, for what no single step is known to fill.
  constexpr int kUnwritten = 0x59;
  auto reserve = [&](Memory& memory, int64_t bytes) {
    memory.Reserve(bytes);
    if (checks_buffers()) std::memset(memory.data(), kUnwritten, bytes);
    return memory.data();
  };
  std::vector<std::byte*> results;
  for (const Shape& shape : plan_.result_shape.Leaves()) {
    const size_t k = results.size();
    Literal& result = results_[k];
    if (!result.is_array() || result.is_shared()) result = Literal(shape);
    results.push_back(checks_buffers()
                          ? reserve(guarded_results_[k],
                                    result.byte_size() + 2 * plan_.guard_bytes)
                          : result.mutable_data());
  }
  std::byte* arena = reserve(arena_, plan_.arena_bytes);
  auto start_of = [&](const Buffer& buffer) -> const std::byte* {
    switch (buffer.space) {
      case Buffer::Space::kArena:
        return arena;
      case Buffer::Space::kResult:
        return results[buffer.index];
      case Buffer::Space::kArgument:
        return inputs_.arguments[buffer.index].data();
      case Buffer::Space::kConstant:
        return plan_.constants[buffer.index].data();
      case Buffer::Space::kDeviceId:
        return reinterpret_cast<const std::byte*>(&id_);
      case Buffer::Space::kBlock:
        return nullptr;
    }
  };
  // A plan writes only to the first two.
  for (size_t id = 0; id < places_.size(); ++id) {
    const Buffer& buffer = plan_.buffers[id];
    if (buffer.space == Buffer::Space::kBlock) continue;
    places_[id] = const_cast<std::byte*>(start_of(buffer)) + buffer.offset;
  }
}

std::byte* const* CpuDevice::Resolve(
    std::initializer_list<const BufferIds*> lists) {
  pointers_.clear();
  for (const BufferIds* ids : lists) {
    for (BufferId id : *ids) pointers_.push_back(places_[id]);
  }
  return pointers_.data();
}

std::span<std::byte> CpuDevice::BytesOf(BufferId id) const {
  return {places_[id], static_cast<size_t>(plan_.buffers[id].bytes)};
}

Literal CpuDevice::Fetch(const Shape& shape, BufferId id) const {
  Literal value(shape);
  std::memcpy(value.mutable_data(), places_[id], value.byte_size());
  return value;
}

void CpuDevice::Check(std::string_view name,
                      const std::vector<WrittenArray>& arrays,
                      bool is_repeatable, absl::FunctionRef<void()> step) {
  if (!checks_buffers()) return step();
  status_.Update(
      RunChecked(name, arrays, plan_.guard_bytes, is_repeatable, step));
}

int64_t CpuDevice::TasksFor(const KernelSpec& kernel) const {
  // About ten microseconds, in vectors.
  constexpr double kWorkOfTask = 1 << 17;
  // The seams between tasks need checking too, on small arrays and one thread.
  constexpr int64_t kTasksWhenChecking = 3;
  if (!kernel.is_divisible) return 1;
  const double most = pool_.threads() == 1 ? 1 : 4 * pool_.threads();
  return std::max<int64_t>(std::min(kernel.work / kWorkOfTask, most),
                           checks_buffers() ? kTasksWhenChecking : 1);
}

void CpuDevice::Do(const Steps& steps) {
  for (const Step& step : steps) {
    if (!status_.ok()) return;
    std::visit([this](const auto& kind) { Do(kind); }, step);
  }
}

void CpuDevice::Do(const LaunchStep& step) {
  const KernelSpec& kernel = plan_.kernels[step.kernel];
  KernelFunction* function = code_.kernel(step.kernel);
  std::byte* const* buffers =
      Resolve({&step.operands, &step.results, &step.scratch});
  const int64_t tasks = TasksFor(kernel);
  auto launch = [&] {
    pool_.Run(tasks,
              [&](int64_t task, int) { function(buffers, task, tasks); });
  };
  if (!checks_buffers()) return launch();

  std::vector<WrittenArray> written;
  bool is_repeatable = true;
  for (const Shape& shape : kernel.body->root().shape.Leaves()) {
    const bool is_fresh =
        kernel.overwritten[written.size()] == KernelSpec::kFresh;
    is_repeatable &= is_fresh;
    written.push_back({BytesOf(step.results[written.size()]),
                       is_fresh ? ByteSize(shape.type()) : 0});
  }
  for (BufferId id : step.scratch) written.push_back({BytesOf(id), 0});
  Check(step.name, written, is_repeatable, launch);
}

void CpuDevice::Do(const CopyStep& step) {
  std::memcpy(places_[step.to], places_[step.from], step.bytes);
}

void CpuDevice::Do(const GemmStep& step) {
  Check(step.name, {{BytesOf(step.result), ByteSize(step.type)}},
        /*is_repeatable=*/true, [&] {
          RunGemm(step, places_[step.lhs.buffer], places_[step.rhs.buffer],
                  places_[step.result], workers_);
        });
}

void CpuDevice::Do(const LibraryStep& step) {
  std::vector<WrittenArray> written;
  for (size_t k = 0; k < step.results.size(); ++k) {
    written.push_back({BytesOf(step.results[k]),
                       ByteSize(step.shapes[step.operands.size() + k].type())});
  }
  const bool has_state = step.routine == Routine::kAdvanceRng ||
                         step.routine == Routine::kInfeed ||
                         step.routine == Routine::kCallback;
  Check(step.name, written, !has_state,
        [&] { CallRoutine(step, Resolve({&step.operands, &step.results})); });
}

void CpuDevice::CallRoutine(const LibraryStep& step,
                            std::byte* const* buffers) {
  switch (step.routine) {
    case Routine::kConvolution:
      return RunConvolution(step, buffers, workers_);
    case Routine::kFft:
      return fourier_.Run(step, buffers);
    case Routine::kCholesky:
    case Routine::kSolve:
    case Routine::kLu:
    case Routine::kQr:
    case Routine::kReflect:
    case Routine::kHessenberg:
    case Routine::kTridiagonalize:
    case Routine::kSolveTridiagonal:
    case Routine::kEigh:
    case Routine::kSvd:
      return RunFactorization(step, buffers, workers_);
    case Routine::kOrder:
      return RunOrder(step, buffers, workers_);
    case Routine::kThreeFry:
    case Routine::kPhilox:
      return RunBitGenerator(step, buffers);
    case Routine::kAdvanceRng:
      *reinterpret_cast<uint64_t*>(buffers[1]) = random_counter_;
      random_counter_ += *reinterpret_cast<const uint64_t*>(buffers[0]);
      return;
    case Routine::kInfeed:
      return FeedIn(step);
    case Routine::kOutfeed:
      return outfeed_.push_back(Fetch(step.shapes[0], step.operands[0]));
    case Routine::kCallback:
      return CallHost(step);
  }
}

void CpuDevice::CallHost(const LibraryStep& step) {
  std::vector<Literal> operands;
  for (BufferId id : step.operands)
    operands.push_back(Fetch(step.shapes[operands.size()], id));
  const absl::StatusOr<std::vector<Literal>> results =
      host_.Call(*step.options.callback, operands);
  if (!results.ok()) return status_.Update(results.status());
  for (size_t k = 0; k < results->size(); ++k) {
    const Literal& array = (*results)[k];
    std::copy_n(array.data(), array.byte_size(), places_[step.results[k]]);
  }
}

void CpuDevice::FeedIn(const LibraryStep& step) {
  const absl::StatusOr<Literal> next =
      TakeInfeed(step, inputs_.infeed, fed_in_);
  if (!next.ok()) return status_.Update(next.status());
  std::copy_n(next->data(), next->byte_size(), places_[step.results[0]]);
}

void CpuDevice::Do(const SendStep& step) {
  for (const auto [to, buffer] : step.parcels[id_]) {
    inputs_.queues->Send(id_, to, step.channel,
                         BytesOf(buffer).first(step.bytes));
  }
}

void CpuDevice::Do(const ReceiveStep& step) {
  for (size_t i = 0; i < step.results.size() && status_.ok(); ++i) {
    status_ = Receive(*inputs_.queues, step, id_, i, BytesOf(step.results[i]));
  }
}

void CpuDevice::RunOutOfSteps(const WhileStep& step) {
  status_.Update(OutOfLoopSteps(step, inputs_.max_loop_steps));
}

void CpuDevice::Do(const WhileStep& step) {
  const CompiledPlan::Loop* whole = code_.FindLoop(step);
  if (whole == nullptr || inputs_.trace != nullptr) {
    for (Do(step.condition);
         status_.ok() && *places_[step.goes_on] != std::byte{0};
         Do(step.condition)) {
      --steps_left_ < 0 ? RunOutOfSteps(step) : Do(step.body);
    }
    return;
  }
  pointers_.clear();
  // The loop's own buffers share memory, so only its state has guards.
  std::vector<WrittenArray> state;
  for (const auto [id, is_own, is_written] : whole->summary.uses) {
    pointers_.push_back(places_[id]);
    if (checks_buffers() && is_written && !is_own)
      state.push_back({BytesOf(id), 0});
  }
  Check(step.name, state, /*is_repeatable=*/false,
        [&] { steps_left_ = whole->function(pointers_.data(), steps_left_); });
  if (steps_left_ < 0) RunOutOfSteps(step);
}

void CpuDevice::Do(const SwitchStep& step) {
  uint32_t branch = 0;
  std::memcpy(&branch, places_[step.selector], ByteSize(step.selector_type));
  if (step.selector_type == ElementType::kPred) branch ^= 1;
  Do(branch < step.branches.size() ? step.branches[branch]
                                   : step.branches.back());
}

void CpuDevice::Do(const BlockwiseStep& step) {
  std::vector<WrittenArray> written;
  bool is_repeatable = true;
  for (const auto [id, element_bytes] : step.written) {
    if (plan_.buffers[id].space == Buffer::Space::kBlock) continue;
    written.push_back({BytesOf(id), element_bytes});
    is_repeatable &= element_bytes > 0;
  }
  TraceRecorder* trace = inputs_.trace;  // A second try is not recorded.
  Check(step.name, written, is_repeatable, [&] {
    status_.Update(blocks_.Run(step, places_, std::exchange(trace, nullptr)));
  });
}

void CpuDevice::Do(const RecordStep& step) {
  if (inputs_.trace != nullptr && !inputs_.trace->full())
    inputs_.trace->Record(step.name, Fetch(step.shape, step.value));
}

void CpuDevice::Do(const EnterStep& step) {
  if (inputs_.trace != nullptr) inputs_.trace->Enter(step.caller);
}

void CpuDevice::Do(const LeaveStep& /*step*/) {
  if (inputs_.trace != nullptr) inputs_.trace->Leave();
}

}  // namespace hlocheck

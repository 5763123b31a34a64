#include "backends/cpu/block_runner.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/cpu/buffer_checks.h"
#include "backends/cpu/runtime/library.h"
#include "backends/plan/block_access.h"

namespace hlocheck {

class BlockRunner::Block {
 public:
  Block(const CompiledPlan& code, const BlockwiseStep& group,
        std::span<std::byte* const> places, Thread& thread, int64_t number)
      : code_(code),
        plan_(code.plan()),
        group_(group),
        places_(places),
        thread_(thread),
        number_(number) {}

  // `records` has an array for each step, or is empty.
  void Run(std::span<Literal> records) const {
    auto run = [&] {
      for (size_t i = 0; i < group_.steps.size(); ++i) {
        const Step& step = group_.steps[i];
        if (const auto* launch = std::get_if<LaunchStep>(&step)) {
          Launch(*launch);
        } else if (const auto* product = std::get_if<GemmStep>(&step)) {
          Multiply(*product);
        } else if (!records.empty()) {
          Record(std::get<RecordStep>(step).value, records[i]);
        }
      }
    };
    if (plan_.guard_bytes == 0) return run();
    std::vector<WrittenArray> temporaries;
    for (const auto [id, element_bytes] : group_.written) {
      if (plan_.buffers[id].space != Buffer::Space::kBlock) continue;
      temporaries.push_back({{PlaceOf(id) + number_ * BytesOf(id),
                              static_cast<size_t>(BytesOf(id))},
                             element_bytes});
    }
    thread_.status.Update(RunChecked(group_.name, temporaries,
                                     plan_.guard_bytes,
                                     /*is_repeatable=*/false, run));
  }

 private:
  int64_t BytesOf(BufferId id) const {
    return plan_.buffers[id].bytes / group_.blocks;
  }

  // For a temporary, where the whole array would have to start for this block
  // of it to lie in the scratch memory.
  std::byte* PlaceOf(BufferId id) const {
    const Buffer& buffer = plan_.buffers[id];
    if (buffer.space != Buffer::Space::kBlock) return places_[id];
    return thread_.scratch.data() + (buffer.offset - number_ * BytesOf(id));
  }

  void Launch(const LaunchStep& step) const {
    std::vector<std::byte*>& pointers = thread_.pointers;
    pointers.clear();
    for (BufferId id : step.operands) pointers.push_back(PlaceOf(id));
    for (BufferId id : step.results) pointers.push_back(PlaceOf(id));
    code_.kernel(step.kernel)(pointers.data(), number_, group_.blocks);
  }

  void Multiply(const GemmStep& whole) const {
    const Dims outer = Joined({whole.batch, {whole.rows}});
    const Dims block = *BlockDims(outer, group_.blocks);
    GemmStep part = whole;
    part.batch.assign(block.begin(), block.end() - 1);
    part.rows = block.back();
    auto start_of = [&](const GemmStep::Factor& factor, int64_t row_stride) {
      const Dims strides = Joined({factor.batch_strides, {row_stride}});
      int64_t offset = 0;
      int64_t first_row = number_ * Product(block);
      for (size_t d = outer.size(); d-- > 0; first_row /= outer[d])
        offset += first_row % outer[d] * strides[d];
      return PlaceOf(factor.buffer) + offset * ByteSize(whole.type);
    };
    RunGemm(part, start_of(whole.lhs, whole.lhs.line_stride),
            start_of(whole.rhs, 0),
            PlaceOf(whole.result) + number_ * BytesOf(whole.result),
            thread_.workers);
  }

  // A bitcast may see only the start of its buffer.
  void Record(BufferId id, Literal& array) const {
    const int64_t start = number_ * BytesOf(id);
    const int64_t bytes =
        std::min<int64_t>(BytesOf(id), array.byte_size() - start);
    if (bytes > 0)
      std::memcpy(array.mutable_data() + start, PlaceOf(id) + start, bytes);
  }

  const CompiledPlan& code_;
  const Plan& plan_;
  const BlockwiseStep& group_;
  std::span<std::byte* const> places_;
  Thread& thread_;
  int64_t number_;
};

BlockRunner::BlockRunner(const CompiledPlan& code, ThreadPool& pool)
    : code_(code), pool_(pool) {}

absl::Status BlockRunner::Run(const BlockwiseStep& step,
                              std::span<std::byte* const> places,
                              TraceRecorder* trace) {
  while (std::ssize(threads_) < pool_.threads())
    threads_.emplace_back(code_.instructions(), alone_);
  std::vector<Literal> records;
  if (trace != nullptr && !trace->full()) {
    for (const Step& inner : step.steps) {
      const auto* record = std::get_if<RecordStep>(&inner);
      records.push_back(record == nullptr ? Literal() : Literal(record->shape));
    }
  }
  const Blocks tasks(step.blocks, int64_t{8} * pool_.threads(), 1);
  pool_.Run(tasks.count(), [&](int64_t task, int number) {
    Thread& thread = threads_[number];
    thread.scratch.Reserve(step.scratch_bytes);
    for (int64_t i = 0; i < tasks.size(task); ++i)
      Block(code_, step, places, thread, tasks.start(task) + i).Run(records);
  });
  for (size_t i = 0; trace != nullptr && i < records.size(); ++i) {
    if (const auto* record = std::get_if<RecordStep>(&step.steps[i]))
      trace->Record(record->name, records[i]);
  }
  absl::Status status;
  for (Thread& thread : threads_)
    status.Update(std::exchange(thread.status, {}));
  return status;
}

}  // namespace hlocheck

// Carries out BlockwiseSteps, with a block at a time on each thread.

#ifndef BACKENDS_CPU_BLOCK_RUNNER_H_
#define BACKENDS_CPU_BLOCK_RUNNER_H_

#include <cstddef>
#include <deque>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "backends/cpu/compiled_plan.h"
#include "backends/cpu/runtime/workers.h"
#include "hlo/trace.h"

namespace hlocheck {

class BlockRunner {
 public:
  BlockRunner(const CompiledPlan& code, ThreadPool& pool);

  // `places` has the memory of each buffer. `trace` may be null. Fails only if
  // the plan has guards, and a step damages one.
  absl::Status Run(const BlockwiseStep& step,
                   std::span<std::byte* const> places, TraceRecorder* trace);

 private:
  struct Thread {
    Thread(InstructionSet instructions, ThreadPool& alone)
        : workers(instructions, alone) {}

    Workers workers;
    Memory scratch;
    std::vector<std::byte*> pointers;
    absl::Status status;
  };
  class Block;

  const CompiledPlan& code_;
  ThreadPool& pool_;
  ThreadPool alone_{1};
  std::deque<Thread> threads_;
};

}  // namespace hlocheck

#endif  // BACKENDS_CPU_BLOCK_RUNNER_H_

#include "check/stages/execution.h"

#include <algorithm>
#include <limits>

#include "absl/time/clock.h"
#include "check/stages/partitioning.h"
#include "hlo/status_macros.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

double MillisecondsSince(absl::Time start) {
  return absl::ToDoubleMilliseconds(absl::Now() - start);
}

}  // namespace

absl::StatusOr<RunOptions> RunOptionsFor(const Program& program,
                                         const CheckOptions& options) {
  ASSIGN_OR_RETURN(Topology topology, Topology::Of(program));
  // The reference runs a sharded module whole; a compiler partitions it.
  if (program.devices == 0)
    topology.partitions =
        std::max(topology.partitions, PartitionsOf(program.module));
  return RunOptions{
      .compile = {options.limits.max_memory, options.limits.max_loop_steps,
                  options.checks_buffers},
      .timeout_seconds = options.timeout_seconds,
      .in_process = !options.guarded,
      .threads = options.limits.threads,
      .replicas = topology.replicas,
      .partitions = topology.partitions,
      .has_device_axis = program.devices > 0,
      .infeed = program.infeed};
}

absl::StatusOr<RunOutcome> Execute(const Program& program,
                                   const Pipeline& pipeline,
                                   const CheckOptions& options, int repeats,
                                   std::vector<Literal>& outfeed) {
  RunOutcome outcome;
  if (pipeline.backend == nullptr) {
    outcome.run_ms = std::numeric_limits<double>::infinity();
    for (int i = 0; i < repeats; ++i) {
      outcome.result = Literal();
      const absl::Time start = absl::Now();
      ASSIGN_OR_RETURN(outcome.result,
                       Evaluate(program, options.limits, nullptr, &outfeed));
      outcome.run_ms = std::min(outcome.run_ms, MillisecondsSince(start));
    }
    return outcome;
  }
  const absl::Time start = absl::Now();
  Program lowered = program;
  ASSIGN_OR_RETURN(lowered.module, RunPipeline(pipeline.passes, program.module,
                                               pipeline.target));
  const double passes_ms = MillisecondsSince(start);
  ASSIGN_OR_RETURN(RunOptions how, RunOptionsFor(lowered, options));
  how.repeats = repeats;
  ASSIGN_OR_RETURN(
      outcome, pipeline.backend->Run(lowered.module, lowered.arguments, how));
  outcome.compile_ms += passes_ms;
  outfeed = outcome.outfeed;
  return outcome;
}

}  // namespace hlocheck

#include "check/stages/last_stage.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "backends/xla/external_backend.h"
#include "check/judges/rewrite.h"
#include "check/stages/dumps.h"
#include "check/stages/execution.h"
#include "check/stages/packing.h"
#include "check/stages/run_budget.h"
#include "hlo/status_macros.h"
#include "process/temporary_folder.h"

namespace hlocheck {
namespace {

// Nothing, if the backend left what we cannot read.
absl::StatusOr<std::optional<Module>> LastStageOf(const Backend& backend,
                                                  const Module& module,
                                                  RunOptions how) {
  how.repeats = 0;
  how.dumps_last_stage_only = true;
  RETURN_IF_ERROR(backend.Run(module, {}, how).status());
  absl::StatusOr<Module> last =
      LoadStage({.path = LastStageIn(how.dump_folder)}, {});
  return last.ok() ? std::optional(*std::move(last)) : std::nullopt;
}

// Inconclusive if it cannot be judged as one step.
Judgement JudgeLast(Module last, const Policy& policy,
                    const CheckOptions& options, Evaluated& current,
                    Evaluated& next) {
  JudgingRules rules = RulesOf(policy, options);
  rules.tries_other_choices =
      !MayHideAnUnstableTopK(current.program.module, last);
  absl::StatusOr<Program> program =
      WithModule(current.program, std::move(last));
  Judgement unknown{.verdict = Verdict::kInconclusive};
  if (!program.ok()) return unknown;
  next = {*std::move(program)};
  return JudgeStage(current, next, rules, options).value_or(unknown);
}

}  // namespace

absl::StatusOr<bool> LastStageHolds(const Backend& backend, RunOptions how,
                                    const Policy& policy,
                                    const CheckOptions& options,
                                    Evaluated& current, Report& report) {
  Evaluated next;
  std::optional<Judgement> packed;
  if (options.last_stage != nullptr)
    packed = JudgeLast(*options.last_stage, policy, options, current, next);
  Judgement judgement = packed.value_or(Judgement{});
  if (!packed || IsFailure(packed->verdict)) {
    absl::StatusOr<std::optional<Module>> last =
        LastStageOf(backend, current.program.module, std::move(how));
    if (absl::IsAborted(last.status())) return false;
    RETURN_IF_ERROR(last.status());
    if (!last->has_value()) return false;
    judgement = JudgeLast(**std::move(last), policy, options, current, next);
  }
  // A rewrite is counted by its pass.
  if (judgement.verdict > Verdict::kRounding) return false;
  if (packed && IsFailure(packed->verdict)) {
    judgement = {.verdict = Verdict::kSuspect,
                 .reason =
                     "it is right alone, and wrong in one module with "
                     "the programs beside it: " +
                     packed->reason};
  }
  report.Add({.name = "optimizations",
              .instructions = next.program.module.InstructionCount(),
              .pass = std::move(judgement)},
             options);
  current = std::move(next);
  return true;
}

PackedStages LastStagesOf(const Backend& backend,
                          std::span<const Program* const> programs,
                          const CheckOptions& options) {
  PackedStages stages;
  stages.of_each.resize(programs.size());
  Pack pack;
  std::vector<std::optional<int>> members;
  for (const Program* program : programs) {
    if (!members.emplace_back(pack.Add(*program))) continue;
    std::ranges::copy(program->arguments,
                      std::back_inserter(stages.pack.arguments));
  }
  stages.pack.module = pack.Whole();
  const auto folder = TemporaryFolder::Make();
  absl::StatusOr<RunOptions> how = RunOptionsFor(stages.pack, options);
  if (pack.size() < 2 || !folder.ok() || !how.ok()) return stages;
  how->dump_folder = (*folder)->path();
  const absl::StatusOr<std::optional<Module>> last =
      LastStageOf(backend, stages.pack.module, *how);
  if (absl::IsAborted(last.status())) stages.crash = last.status();
  for (size_t i = 0; i < programs.size(); ++i) {
    if (last.ok() && *last && members[i])
      stages.of_each[i] = pack.PartOf(**last, *members[i]);
  }
  return stages;
}

}  // namespace hlocheck

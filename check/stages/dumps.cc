#include "check/stages/dumps.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "check/judges/explanation.h"
#include "check/judges/rewrite.h"
#include "check/stages/run_budget.h"
#include "hlo/io/file.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

absl::StatusOr<std::string> ReadStage(const DumpedStage& stage,
                                      const ReadLimits& limits) {
  const std::string format =
      std::filesystem::path(absl::StripSuffix(stage.path, ".gz")).extension();
  if (format == ".dot" || format == ".html" || format == ".url") {
    return absl::InvalidArgumentError(
        absl::StrCat("XLA saved it only as ", format,
                     "; dump with --xla_dump_hlo_as_text too"));
  }
  // A gzip header has a name and a time, which would hide that two are equal.
  return ReadUnzipped(stage.path, limits);
}

absl::StatusOr<Module> Decode(const DumpedStage& stage,
                              const absl::StatusOr<std::string>& bytes,
                              const ReadLimits& limits) {
  RETURN_IF_ERROR(bytes.status());
  ASSIGN_OR_RETURN(
      SavedModule saved,
      DecodeSavedModule(*bytes,
                        std::filesystem::path(stage.path).filename().string(),
                        limits));
  return std::move(saved.module);
}

// DataLoss if the file is no valid module.
absl::StatusOr<Evaluated> Open(const DumpedStage& stage,
                               const absl::StatusOr<std::string>& bytes,
                               const Program& program,
                               const ReadLimits& limits) {
  absl::StatusOr<Module> module = Decode(stage, bytes, limits);
  if (absl::IsUnimplemented(module.status())) return module.status();
  if (!module.ok()) return absl::DataLossError(module.status().message());
  ASSIGN_OR_RETURN(Program other, WithModule(program, *std::move(module)));
  return Evaluated{std::move(other)};
}

// The message of such an error begins with the loop that it is about.
Judgement JudgementOfBadRun(const absl::Status& error, const Module& module) {
  Judgement judgement = JudgementOfError(error, Verdict::kMiscompile);
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (!judgement.reason.starts_with(absl::StrCat("while %", op.name, " ")))
        continue;
      PointAt(module, op, judgement);
    }
  }
  return judgement;
}

bool IsText(const DumpedStage& stage) {
  return absl::StrContains(
      std::filesystem::path(stage.path).filename().string(), ".txt");
}

bool IsTiled(const Shape& shape) {
  return std::ranges::any_of(shape.Leaves(), [](const Shape& array) {
    return array.layout() && absl::StrContains(array.layout()->details, "T(");
  });
}

// The names of a TPU's files need not say so, but only it lays arrays out in
// tiles.
Platform PlatformOf(const Dump& dump, const ReadLimits& limits) {
  if (dump.platform != Platform::kUnknown) return dump.platform;
  for (const DumpedStage* stage : {&dump.stages.back(), &dump.stages.front()}) {
    const absl::StatusOr<Module> module = LoadStage(*stage, limits);
    if (module.ok() && std::ranges::any_of(module->entry->instructions(),
                                           IsTiled, &Instruction::shape)) {
      return Platform::kTpu;
    }
  }
  return Platform::kCpu;
}

}  // namespace

absl::StatusOr<Module> LoadStage(const DumpedStage& stage,
                                 const ReadLimits& limits) {
  return Decode(stage, ReadStage(stage, limits), limits);
}

bool MayHideAnUnstableTopK(const Module& before, const Module& after) {
  auto is_top_k = [](const Instruction& op) {
    return op.opcode == Opcode::kTopK;
  };
  return HasOp(before, is_top_k) && !HasOp(after, is_top_k);
}

Policy PolicyOf(const Dump& dump, const ReadLimits& limits) {
  const Platform platform = PlatformOf(dump, limits);
  Policy policy = **FindPolicy(platform == Platform::kGpu   ? "xla-gpu"
                               : platform == Platform::kTpu ? "xla-tpu"
                                                            : "xla-cpu");
  if (platform == Platform::kGpu)
    policy.min_max_drop_nan = dump.Says("xla_gpu_enable_fast_min_max", "true");
  if (platform == Platform::kCpu)
    policy.min_max_drop_nan =
        !dump.Says("xla_cpu_enable_fast_min_max", "false");
  policy.excess_precision = !dump.Says("xla_allow_excess_precision", "false");
  return policy;
}

bool JudgeStages(std::span<const DumpedStage> stages, const Policy& policy,
                 const CheckOptions& options, Evaluated& current,
                 Report& report, const ReadLimits& limits) {
  std::optional<std::string> last_bytes;
  std::vector<std::string> skipped;
  bool reached = false;
  for (const DumpedStage& dumped : stages) {
    const absl::StatusOr<std::string> bytes = ReadStage(dumped, limits);
    if (bytes.ok() && *bytes == last_bytes) continue;
    last_bytes = bytes.ok() ? std::optional(*bytes) : std::nullopt;
    if (dumped.follows_a_gap) skipped.emplace_back("passes that left no dump");
    absl::StatusOr<Evaluated> next =
        Open(dumped, bytes, current.program, limits);
    JudgingRules rules = RulesOf(policy, options);
    rules.tries_other_choices =
        !next.ok() || IsText(dumped) ||
        !MayHideAnUnstableTopK(current.program.module, next->program.module);
    const absl::StatusOr<Judgement> judged =
        next.ok() ? JudgeStage(current, *next, rules, options) : next.status();
    Stage stage{.name = dumped.pass};
    reached = judged.ok();
    if (judged.ok() || absl::IsFailedPrecondition(judged.status())) {
      stage.instructions = next->program.module.InstructionCount();
      stage.pass = judged.ok() ? *judged
                               : JudgementOfBadRun(judged.status(),
                                                   next->program.module);
    } else {
      stage.skipped = judged.status().message();
    }
    // The pass may have left it invalid, or the file may be damaged.
    if (absl::IsDataLoss(judged.status())) {
      stage.pass = {
          .verdict = Verdict::kInconclusive,
          .reason = absl::StrCat("after ", dumped.pass,
                                 " there is no valid module: ", stage.skipped)};
    }
    if (stage.pass && IsFailure(stage.pass->verdict) && !skipped.empty()) {
      absl::StrAppend(&stage.pass->reason,
                      "\nthe fault may also lie in what was skipped: ",
                      absl::StrJoin(skipped, ", "));
    }
    judged.ok() ? skipped.clear() : skipped.push_back(dumped.pass);
    report.Add(stage, options);
    if (stage.pass && IsFailure(stage.pass->verdict)) {
      report.failure = Failure{.stage = dumped.pass,
                               .judgement = *stage.pass,
                               .is_in_backend = true,
                               .before = current.program.module,
                               .after = next->program.module};
      if (judged.ok() && next->run == Evaluated::Run::kOwn)
        report.failure->observed = NestedLike(
            current.program.module.entry->root().shape, next->result);
      return false;
    }
    if (judged.ok()) current = *std::move(next);
  }
  return reached;
}

}  // namespace hlocheck

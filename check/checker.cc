#include "check/checker.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "backends/bisection.h"
#include "backends/isolation.h"
#include "check/judges/explanation.h"
#include "check/judges/result.h"
#include "check/judges/rewrite.h"
#include "check/judges/tracing.h"
#include "check/stages/dumps.h"
#include "check/stages/execution.h"
#include "check/stages/last_stage.h"
#include "check/stages/partitioning.h"
#include "check/stages/run_budget.h"
#include "hlo/io/setup_error.h"
#include "hlo/status_macros.h"
#include "interpreter/envelope/linear_algebra/routines.h"
#include "interpreter/evaluator.h"
#include "process/child_process.h"
#include "process/temporary_folder.h"

namespace hlocheck {
namespace {

constexpr double kTimeoutPerReferenceSecond = 20;
constexpr int64_t kBytesOfAQuickTrace = int64_t{4} << 20;

bool IsCutShort(const std::unique_ptr<TraceFrame>& trace) {
  return trace != nullptr && trace->calls.contains(kCutShort);
}

// XLA's verifier runs between passes, and names the one before it.
std::string PassThatBrokeTheModule(std::string_view error) {
  constexpr std::string_view kMark = "Failed after ";
  const size_t at = error.rfind(kMark);
  if (at == error.npos) return "";
  error.remove_prefix(at + kMark.size());
  const std::string_view pass = error.substr(0, error.find_first_of(" \n;:"));
  return std::string(pass == "pipeline-start" ? kImport : pass);
}

class PipelineRun {
 public:
  PipelineRun(const Pipeline& pipeline, Evaluated input,
              const CheckOptions& options, Report& report)
      : pipeline_(pipeline),
        target_(pipeline.target),
        current_(std::move(input)),
        options_(options),
        report_(report) {
    target_.timeout_seconds = options.timeout_seconds;
  }

  absl::Status Run() {
    const Literal first = current_.result;
    RETURN_IF_ERROR(FinishStage({.name = "input"}));
    if (pipeline_.after) {
      RETURN_IF_ERROR(FinishStage(
          Advance(pipeline_.after_name, *pipeline_.after, pipeline_.policy)));
    }
    while (!stopped_ && passes_run_ < pipeline_.passes.size()) {
      const Pass& pass = *pipeline_.passes[passes_run_++];
      const absl::StatusOr<Module> after = RunGuarded(pass);
      if (IsSetupError(after.status())) return after.status();
      Stage stage = Advance(pass.name, after, PolicyFor(pass));
      stage.is_own_pass = true;
      RETURN_IF_ERROR(FinishStage(std::move(stage)));
    }
    if (stopped_) return absl::OkStatus();
    return LookForDrift(first, current_, observed_ ? &*observed_ : nullptr,
                        options_);
  }

 private:
  struct BackendRun {
    Literal result;
    std::vector<Literal> outfeed;
    Judgement judgement;
  };

  const Module& module() const { return current_.program.module; }

  Policy PolicyFor(const Pass& pass) const {
    if (pass.preserves == Preserves::kBits) return ExactPolicy();
    Policy policy = pipeline_.claims && pipeline_.backend == nullptr
                        ? pipeline_.policy
                        : HloPolicy();
    policy.rewrites =
        pass.preserves == Preserves::kAlgebra && !pipeline_.strict;
    return policy;
  }

  // A rehearsal in a child process shows whether the pass is safe to run here.
  absl::StatusOr<Module> RunGuarded(const Pass& pass) const {
    if (options_.guarded && !pipeline_.claims) {
      RETURN_IF_ERROR(RunInChild(options_.timeout_seconds, [&] {
                        RunPass(pass, module(), target_).IgnoreError();
                        return std::string();
                      }).status());
    }
    return RunPass(pass, module(), target_);
  }

  void Fail(Failure failure) {
    stopped_ = true;
    failure.pipeline = pipeline_;
    failure.pipeline.passes.resize(passes_run_);
    report_.failure = std::move(failure);
  }

  // Judges what a pass gave, and makes it the current stage.
  Stage Advance(std::string_view name, const absl::StatusOr<Module>& after,
                const Policy& policy) {
    Stage stage{.name = std::string(name),
                .changed = !after.ok() || after->entry != module().entry};
    if (!stage.changed) return stage;
    const absl::StatusOr<Program> program =
        after.ok() ? WithModule(current_.program, *after) : after.status();
    Evaluated next{program.value_or(Program{})};
    const absl::StatusOr<Judgement> judged =
        program.ok()
            ? JudgeStage(current_, next, RulesOf(policy, options_), options_)
            : program.status();
    stage.pass = judged.ok()
                     ? *judged
                     : JudgementOfError(judged.status(), Verdict::kMiscompile);
    stopped_ = !judged.ok();
    if (IsFailure(stage.pass->verdict)) {
      Failure failure{
          .stage = stage.name, .judgement = *stage.pass, .before = module()};
      if (after.ok()) failure.after = *after;
      if (judged.ok() && next.run == Evaluated::Run::kOwn)
        failure.observed =
            NestedLike(module().entry->root().shape, next.result);
      Fail(std::move(failure));
    }
    if (!policy.exact) last_run_.reset();
    if (judged.ok()) current_ = std::move(next);
    return stage;
  }

  // For a costly module, only the last one is compiled.
  bool RunsBackendOn(const Stage& stage) const {
    if (stopped_ || pipeline_.backend == nullptr ||
        !(options_.generates_code ||
          pipeline_.backend->description().is_external))
      return false;
    return options_.run_budget == nullptr
               ? stage.changed
               : passes_run_ == pipeline_.passes.size();
  }

  absl::Status FinishStage(Stage stage) {
    stage.backend = pipeline_.backend_name();
    stage.instructions = module().InstructionCount();
    if (!RunsBackendOn(stage)) {
      report_.Add(std::move(stage), options_);
      return absl::OkStatus();
    }
    // Its own passes come between this stage and its code.
    const bool is_external = pipeline_.backend->description().is_external;
    if (is_external || !stage.changed) {
      report_.Add(stage, options_);
      stage.name = kCodegen;
      stage.changed = true;
      stage.pass.reset();
      stage.is_own_pass = false;
    }
    observed_.reset();
    const absl::StatusOr<Judgement> judged =
        is_external ? RunExternal(stage.instructions) : RunOwn();
    if (IsSetupError(judged.status())) return judged.status();
    if (report_.failure) {
      report_.failure->observed = observed_;
      Fail(*report_.failure);
      return absl::OkStatus();
    }
    if (judged.ok() && !options_.generates_code) return absl::OkStatus();
    stage.codegen = judged.ok()
                        ? *judged
                        : JudgementOfError(judged.status(), Verdict::kCrash);
    if (IsFailure(stage.codegen->verdict)) {
      if (options_.thorough) AddCause(stage.codegen->reason);
      Fail({.stage = std::string(kCodegen),
            .judgement = *stage.codegen,
            .observed = observed_,
            .is_in_backend = true});
    }
    report_.Add(std::move(stage), options_);
    return absl::OkStatus();
  }

  absl::StatusOr<Judgement> RunOwn() {
    ASSIGN_OR_RETURN(RunOptions how, RunOptionsFor(current_.program, options_));
    how.expected = last_run_ ? &last_run_->result : &current_.result;
    // A long loop is only traced if its result alone leaves a doubt.
    const bool traces_on_demand = HasOp(module(), [](const Instruction& op) {
      return op.opcode == Opcode::kWhile;
    });
    if (traces_on_demand) how.max_trace_bytes = kBytesOfAQuickTrace;
    ASSIGN_OR_RETURN(
        RunOutcome outcome,
        pipeline_.backend->Run(module(), current_.program.arguments, how));
    const bool has_longer_trace = traces_on_demand && IsCutShort(outcome.trace);
    if (has_longer_trace) outcome.trace.reset();
    how.max_trace_bytes = INT64_MAX;
    observed_ = outcome.result;
    // Fusion hides values from the trace, so the earlier judgement is sharper.
    if (last_run_ && last_run_->result == outcome.result &&
        last_run_->outfeed == outcome.outfeed)
      return last_run_->judgement;
    ASSIGN_OR_RETURN(Judgement judgement,
                     JudgeOwn(*pipeline_.backend, outcome, how,
                              options_.thorough, has_longer_trace));
    last_run_ = BackendRun{outcome.result, outcome.outfeed, judgement};
    return judgement;
  }

  absl::StatusOr<Judgement> JudgeOwn(const Backend& backend,
                                     const RunOutcome& run,
                                     const RunOptions& how, bool explains,
                                     bool has_longer_trace = false) const {
    ASSIGN_OR_RETURN(const Topology topology, Topology::Of(current_.program));
    // The backend's own trace is of one device.
    const bool has_own_trace = topology.devices() == 1;
    bool is_cut_short = IsCutShort(run.trace);
    auto get_trace = [&]() -> std::unique_ptr<TraceFrame> {
      if (!has_longer_trace || !has_own_trace ||
          HasOp(module(), IsFactorization))
        return TraceThroughResults(backend, current_.program, run.result, how);
      absl::StatusOr<RunOutcome> again =
          backend.Run(module(), current_.program.arguments, how);
      if (!again.ok() || again->result != run.result) return nullptr;
      is_cut_short = IsCutShort(again->trace);
      return std::move(again->trace);
    };
    ASSIGN_OR_RETURN(Judgement judgement,
                     Judge(current_, run.result, pipeline_.policy,
                           {.trace = has_own_trace ? run.trace.get() : nullptr,
                            .get_trace = get_trace,
                            .explains = explains,
                            .outfeed = &run.outfeed},
                           options_.limits));
    if (is_cut_short) {
      absl::StrAppend(&judgement.reason, judgement.reason.empty() ? "" : "\n",
                      "the trace ran out of room, so the rest of the run was "
                      "judged as one step (--max-memory)");
    }
    return judgement;
  }

  // Says which of the code generator's passes, if any, brings a failure.
  void AddCause(std::string& reason) const {
    auto fails = [&](const Backend& backend, PassLog* passes) {
      absl::StatusOr<RunOptions> how =
          RunOptionsFor(current_.program, options_);
      if (!how.ok()) return false;
      how->expected = &current_.result;
      how->compile.passes = passes;
      const absl::StatusOr<RunOutcome> run =
          backend.Run(module(), current_.program.arguments, *how);
      const absl::StatusOr<Judgement> judged =
          run.ok() ? JudgeOwn(backend, *run, *how, /*explains=*/false)
                   : JudgementOfError(run.status(), Verdict::kCrash);
      return judged.ok() && IsFailure(judged->verdict);
    };
    const std::string cause = LocateCodegenFault(*pipeline_.backend, fails);
    if (!cause.empty())
      absl::StrAppend(&reason, reason.empty() ? "" : "\n", cause);
  }

  // With a dump after every pass, the last one names the pass that never ended.
  absl::StatusOr<Judgement> LocateCrash(const absl::Status& crash,
                                        RunOptions how) {
    if (const std::string pass = PassThatBrokeTheModule(crash.message());
        !pass.empty())
      return CrashIn(pass, crash);
    ASSIGN_OR_RETURN(const std::vector<Dump> so_far,
                     FindDumps(how.dump_folder));
    if (so_far.empty() || so_far[0].is_complete) return crash;
    ASSIGN_OR_RETURN(const auto folder, TemporaryFolder::Make());
    how.dump_folder = folder->path();
    how.dumps_unchanged_stages = true;
    pipeline_.backend->Run(module(), current_.program.arguments, how)
        .IgnoreError();
    ASSIGN_OR_RETURN(const std::vector<Dump> dumps, FindDumps(folder->path()));
    if (dumps.empty() || dumps[0].stages.back().next_pass.empty()) return crash;
    return CrashIn(dumps[0].stages.back().next_pass, crash);
  }

  absl::Status CrashIn(const std::string& pass, const absl::Status& crash) {
    const Stage stage{.name = pass,
                      .pass = JudgementOfError(crash, Verdict::kCrash)};
    report_.Add(stage, options_);
    report_.failure = Failure{
        .stage = stage.name, .judgement = *stage.pass, .is_in_backend = true};
    return crash;
  }

  // A failure in one of the backend's passes goes straight into the report.
  absl::StatusOr<Judgement> RunExternal(int64_t& instructions) {
    const Backend& backend = *pipeline_.backend;
    ASSIGN_OR_RETURN(const auto folder, TemporaryFolder::Make());
    ASSIGN_OR_RETURN(RunOptions how, RunOptionsFor(current_.program, options_));
    how.dump_folder = folder->path();
    if (!options_.generates_code) how.repeats = 0;
    if (!options_.generates_code && !options_.thorough &&
        options_.search == nullptr) {
      ASSIGN_OR_RETURN(const bool holds,
                       LastStageHolds(backend, how, pipeline_.policy, options_,
                                      current_, report_));
      if (holds) return Judgement{};
    }
    const absl::StatusOr<RunOutcome> run =
        backend.Run(module(), current_.program.arguments, how);
    if (absl::IsAborted(run.status())) return LocateCrash(run.status(), how);
    // If a host callback raised, the stages show since which pass it does.
    if (!absl::IsCancelled(run.status())) RETURN_IF_ERROR(run.status());
    if (run.ok() && options_.generates_code) {
      observed_ = run->result;
      if (!current_.outfeed.empty()) {
        return absl::UnimplementedError(absl::StrCat(
            "the ", backend.name(), " backend cannot give what is fed out"));
      }
      if (!options_.thorough && options_.search == nullptr &&
          SameResult(current_.result, run->result))
        return Judgement{};
    }

    ASSIGN_OR_RETURN(const std::vector<Dump> dumps, FindDumps(how.dump_folder));
    Evaluated last = current_;
    const bool has_judged_all =
        !dumps.empty() &&
        JudgeStages(dumps[0].stages, pipeline_.policy, options_, last, report_);
    const bool is_last_stage = dumps.empty()
                                   ? backend.RunsAsItIs(module())
                                   : has_judged_all && dumps[0].is_complete;
    if (report_.failure) return report_.failure->judgement;
    RETURN_IF_ERROR(run.status());
    if (!options_.generates_code) {
      current_ = std::move(last);
      if (has_judged_all) return Judgement{};
      return absl::UnimplementedError(
          dumps.empty()
              ? "it left no dumps of its passes"
              : "the reference cannot run what its last pass gives: " +
                    report_.stages.back().skipped);
    }
    if (last.partitioning) RETURN_IF_ERROR(Refresh(last, options_.limits));
    instructions = last.program.module.InstructionCount();
    ASSIGN_OR_RETURN(how, RunOptionsFor(last.program, options_));
    const Literal result = NestedLike(
        last.program.module.entry->root().shape,
        last.partitioning ? TilesOf(run->result, last, how) : run->result);
    return Judge(
        last, result, pipeline_.policy,
        {.get_trace =
             [&] {
               return TraceThroughResults(backend, last.program, result, how);
             },
         .may_be_rewritten = pipeline_.policy.rewrites && !is_last_stage,
         .explains = options_.thorough},
        options_.limits);
  }

  // A whole result shows one device's copy of each tile. The other copies come
  // from a run of the partitioned module, or else from the reference.
  Literal TilesOf(const Literal& whole, const Evaluated& last,
                  const RunOptions& how) const {
    const Backend& backend = *pipeline_.backend;
    Literal tiles = last.partitioning->CutResult(whole, last.result);
    if (tiles.Leaves() == last.result.Leaves() ||
        !backend.RunsAsItIs(last.program.module)) {
      return tiles;
    }
    const absl::StatusOr<RunOutcome> run =
        backend.Run(last.program.module, last.program.arguments, how);
    return run.ok() ? last.partitioning->CutResult(whole, run->result) : tiles;
  }

  const Pipeline& pipeline_;
  Target target_;
  Evaluated current_;
  const CheckOptions& options_;
  Report& report_;

  size_t passes_run_ = 0;
  bool stopped_ = false;
  // Since the last pass that could change which results are legal.
  std::optional<BackendRun> last_run_;
  std::optional<Literal> observed_;  // What the backend gave last.
};

absl::StatusOr<Report> CheckEach(const Program& program,
                                 std::span<const Pipeline> pipelines,
                                 const CheckOptions& options) {
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const Evaluated input, FirstStage(program, options));
  Report report{input.result};
  CheckOptions patient = options;
  if (options.timeout_seconds > 0) {
    patient.timeout_seconds +=
        std::floor(kTimeoutPerReferenceSecond *
                   absl::ToDoubleSeconds(absl::Now() - start));
  }
  for (const Pipeline& pipeline : pipelines) {
    if (pipeline.backend != nullptr) {
      RETURN_IF_ERROR(pipeline.backend->Prepare().status());
      patient.generates_code = options.generates_code &&
                               pipeline.backend->description().card.empty();
      report.has_skipped_code |= !patient.generates_code;
    }
    if (pipeline.actual) {
      RETURN_IF_ERROR(CheckResult(program, *pipeline.actual, kActual,
                                  pipeline.policy, options, report));
    } else {
      RETURN_IF_ERROR(PipelineRun(pipeline, input, patient, report).Run());
    }
    if (report.failure) break;
  }
  return report;
}

}  // namespace

absl::StatusOr<Report> Check(const Program& program,
                             std::span<const Pipeline> pipelines,
                             const CheckOptions& options) {
  return AsItsSizeAllows(program.module, options, [&](const CheckOptions& how) {
    return CheckEach(program, pipelines, how);
  });
}

absl::Status CheckResult(const Program& program, const Literal& observed,
                         std::string_view name, const Policy& policy,
                         const CheckOptions& options, Report& report) {
  ASSIGN_OR_RETURN(
      Judgement judgement,
      Judge({program, report.expected}, observed, policy,
            {.may_be_rewritten = policy.rewrites, .explains = options.thorough},
            options.limits));
  if (judgement.verdict == Verdict::kSuspect) {
    judgement.reason +=
        "\na result cannot show the instruction; for that, run `hlocheck "
        "check` on these inputs "
        "with --backend xla, or `hlocheck blame` on the compiler's dumps";
  }
  report.Add({.name = std::string(name),
              .instructions = program.module.InstructionCount(),
              .pass = judgement},
             options);
  if (IsFailure(judgement.verdict)) {
    report.failure = Failure{std::string(name),
                             judgement,
                             {.policy = policy, .actual = observed},
                             observed};
  }
  return absl::OkStatus();
}

}  // namespace hlocheck

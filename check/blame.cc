#include "check/blame.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "check/judges/inputs.h"
#include "check/judges/vacuity.h"
#include "hlo/io/npz.h"
#include "hlo/status_macros.h"
#include "interpreter/evaluator.h"
#include "interpreter/support.h"

namespace hlocheck {
namespace {

// A drawn trip count may be huge, and such a set of inputs is passed over.
constexpr int64_t kMaxStepsOnDrawnInputs = 20'000;

struct InputSet {
  enum class Aim : uint8_t { kNone, kLandmarks, kDomains };

  std::vector<Literal> Draw(std::span<const Module> modules,
                            const Computation& entry, uint64_t seed) const {
    if (aim == Aim::kDomains) return ArgumentsInDomain(modules[0], entry, seed);
    return aim == Aim::kLandmarks
               ? PointedArguments(modules, entry, seed, style)
               : RandomArguments(entry, seed, style);
  }

  bool IsNeeded(const Vacuity& so_far) const {
    return aim != Aim::kDomains || so_far.has_seen_nan();
  }

  Finding Labelled(Finding finding) const {
    if (style != ValueStyle::kEdges) return finding;
    constexpr std::string_view kLabel =
        "\nonly inputs with infinities, NaNs or extremes show it, so it may be "
        "an unsafe rewrite that is intended";
    finding.report.failure->judgement.reason += kLabel;
    finding.report.stages.back().pass = finding.failure().judgement;
    return finding;
  }

  ValueStyle style;
  Aim aim = Aim::kNone;
};

constexpr InputSet kSets[] = {
    {ValueStyle::kOrdinary},
    {ValueStyle::kDyadic},
    {ValueStyle::kOrdinary, InputSet::Aim::kLandmarks},
    {ValueStyle::kOrdinary, InputSet::Aim::kDomains},
    {ValueStyle::kDyadic, InputSet::Aim::kLandmarks},
    {ValueStyle::kEdges, InputSet::Aim::kLandmarks}};

// A small pair costs microseconds, and its fault may need one rare value.
int RoundsFor(const Module& module) {
  constexpr int64_t kMostElements = 200'000;
  constexpr int64_t kMostRounds = 24;
  int64_t elements = 1;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (op.opcode == Opcode::kWhile) elements += kMostElements / 8;
      if (op.shape.is_array()) elements += op.shape.element_count();
    }
  }
  return std::clamp<int64_t>(kMostElements / elements, 1, kMostRounds);
}

void Object(const Vacuity& vacuity, const Module& module, Report& report) {
  std::optional<Judgement> objection = vacuity.Objection(module);
  if (objection) report.stages.front().pass = std::move(objection);
}

absl::StatusOr<Finding> Walk(const Dump& dump, Program program,
                             const Policy& policy, const CheckOptions& options,
                             const ReadLimits& reading) {
  Evaluated current{std::move(program)};
  ASSIGN_OR_RETURN(current.result, Evaluate(current.program, options.limits,
                                            nullptr, &current.outfeed));
  Report report;
  report.Add({.name = "input",
              .instructions = current.program.module.InstructionCount()},
             options);
  JudgeStages(std::span(dump.stages).subspan(1), policy, options, current,
              report, reading);
  report.expected = current.result;
  if (report.failure) {
    Failure& failure = *report.failure;
    failure.is_in_backend = false;
    failure.pipeline = {
        .policy = policy, .after = failure.after, .after_name = failure.stage};
  }
  for (Stage& stage : report.stages) {
    if (stage.skipped.empty() || stage.pass) continue;
    stage.pass = {.verdict = Verdict::kUnsupported,
                  .unchecked = 1,
                  .reason = absl::StrCat("the stage after ", stage.name,
                                         " was skipped: ", stage.skipped)};
  }
  if (!report.failure &&
      (!dump.is_complete || dump.stages[0].pass != kImport)) {
    const std::string reason =
        absl::StrCat("the dump has no ", dump.is_complete ? "before" : "after",
                     "_optimizations file, so some passes are not in it");
    report.Add({.name = "missing",
                .skipped = reason,
                .pass = Judgement{.verdict = Verdict::kInconclusive,
                                  .unchecked = 1,
                                  .reason = reason}},
               options);
  }
  return Finding{std::move(current.program), std::move(report)};
}

}  // namespace

std::optional<Finding> CheckOnSharperInputs(Program program, Report& first,
                                            std::span<const Pipeline> pipelines,
                                            CheckOptions options,
                                            uint64_t seed) {
  const ComputationPtr entry =
      OuterSignature(*program.module.entry, program.devices);
  options.limits.max_loop_steps =
      std::min(options.limits.max_loop_steps, kMaxStepsOnDrawnInputs);
  options.thorough = false;
  options.on_stage = nullptr;
  // A compiler costs more for each set, and is known to be loose with NaN.
  const std::span sets = std::span(kSets).subspan(
      1, pipelines[0].after ? std::size(kSets) - 1 : 3);
  std::vector<Module> modules = {program.module};
  if (pipelines[0].after) modules.push_back(*pipelines[0].after);
  Vacuity vacuity;
  vacuity.Add(first.expected);
  const size_t rounds = pipelines[0].after ? RoundsFor(program.module) : 1;
  // The last set runs once: on enough extremes, any regrouping overflows.
  for (size_t i = 0; i <= rounds * (sets.size() - 1); ++i) {
    const InputSet& set = sets[i / rounds];
    if (!set.IsNeeded(vacuity)) continue;
    program.arguments = set.Draw(modules, *entry, ++seed);
    absl::StatusOr<Report> report = Check(program, pipelines, options);
    if (report.ok() && report->failure)
      return set.Labelled({std::move(program), *std::move(report)});
    if (report.ok()) vacuity.Add(report->expected);
  }
  Object(vacuity, program.module, first);
  return std::nullopt;
}

std::optional<absl::Status> FitOfInputs(const Dump& dump,
                                        const BlameOptions& options) {
  const absl::StatusOr<Module> module =
      LoadStage(dump.stages[0], options.reading);
  if (!module.ok() || !options.inputs) return std::nullopt;
  return LoadArguments(*options.inputs,
                       *OuterSignature(*module->entry, options.devices),
                       options.reading)
      .status();
}

absl::StatusOr<Finding> Blame(const Dump& dump, const BlameOptions& options) {
  if (!dump.conflict.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the files of several runs are mixed, as are ", dump.conflict,
        "; dump to an empty folder, or with --xla_dump_include_timestamp"));
  }
  Program program{.module = {}, .devices = options.devices};
  ASSIGN_OR_RETURN(program.module, LoadStage(dump.stages[0], options.reading));
  if (dump.stages.size() < 2) {
    return absl::InvalidArgumentError(absl::StrCat(
        dump.name, " has one stage; dump with --xla_dump_hlo_pass_re=.*"));
  }
  RETURN_IF_ERROR(
      CheckEvaluable(program, options.check.limits.max_memory).status());
  const ComputationPtr entry =
      OuterSignature(*program.module.entry, options.devices);
  const Policy policy =
      options.policy ? *options.policy : PolicyOf(dump, options.reading);
  CheckOptions check = options.check;
  if (options.inputs) {
    ASSIGN_OR_RETURN(program.arguments,
                     LoadArguments(*options.inputs, *entry, options.reading));
    return Walk(dump, program, policy, check, options.reading);
  }

  absl::StatusOr<Finding> shown = absl::UnknownError("");
  uint64_t seed = options.seed;
  Vacuity vacuity;
  for (const InputSet& set : kSets) {
    if (!set.IsNeeded(vacuity)) continue;
    program.arguments = set.Draw({&program.module, 1}, *entry, seed++);
    absl::StatusOr<Finding> found =
        Walk(dump, program, policy, check, options.reading);
    if (found.ok() && found->report.failure)
      return set.Labelled(*std::move(found));
    if (found.ok()) {
      vacuity.Add(found->report.expected);
      check.limits.max_loop_steps =
          std::min(check.limits.max_loop_steps, kMaxStepsOnDrawnInputs);
      check.thorough = false;
    }
    // Edge values often leave little to decide, which takes nothing from what
    // ordinary ones showed.
    if (!shown.ok() ||
        (found.ok() &&
         shown->report.Worst().verdict == Verdict::kInconclusive &&
         found->report.Worst().verdict < Verdict::kInconclusive)) {
      shown = std::move(found);
    }
  }
  if (shown.ok()) Object(vacuity, program.module, shown->report);
  return shown;
}

}  // namespace hlocheck

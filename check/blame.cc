#include "check/blame.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "check/judges/inputs.h"
#include "check/judges/result.h"
#include "check/judges/rewrite.h"
#include "check/search/probes.h"
#include "check/search/search.h"
#include "check/stages/run_budget.h"
#include "hlo/io/arrays/npz.h"
#include "hlo/status_macros.h"
#include "interpreter/evaluator.h"
#include "interpreter/support.h"

namespace hlocheck {
namespace {

// Each pass may be right by its own input, and the last stage still not be a
// result of the first.
void CompareTheEnds(const Evaluated& first, Evaluated last,
                    const Policy& policy, const CheckOptions& options,
                    Report& report) {
  const auto is_legal = [&] {
    const absl::StatusOr<Judgement> alone =
        Judge(first,
              NestedLike(first.program.module.entry->root().shape, last.result),
              policy, {.may_be_rewritten = policy.rewrites}, options.limits);
    return !alone.ok() || !IsFailure(alone->verdict);
  };
  JudgingRules rules = RulesOf(policy, options);
  rules.explains = rules.tries_other_choices = false;
  const absl::StatusOr<Decision> decision = JudgeRewrite(first, last, rules);
  // Several rewrites in a row need not be one, so the result alone must fail
  // too.
  if (!decision.ok() || !decision->is_refuted() || is_legal()) return;
  report.Add({.name = "all passes",
              .instructions = last.program.module.InstructionCount(),
              .pass = decision->judgement},
             options);
  report.failure = Failure{.stage = report.stages.back().name,
                           .judgement = decision->judgement,
                           .observed = last.result,
                           .before = first.program.module,
                           .after = last.program.module};
}

// Leaves the last good stage in `program`.
absl::StatusOr<Report> Walk(const Dump& dump, Program& program,
                            const Policy& policy, const CheckOptions& options,
                            const ReadLimits& reading) {
  ASSIGN_OR_RETURN(Evaluated current, FirstStage(program, options));
  const Evaluated first = current;
  Report report;
  report.Add({.name = "input",
              .instructions = current.program.module.InstructionCount()},
             options);
  JudgeStages(std::span(dump.stages).subspan(1), policy, options, current,
              report, reading);
  if (!report.failure && options.run_budget != nullptr) {
    RETURN_IF_ERROR(LookForDrift(first.result, current, nullptr, options));
  } else if (!report.failure && report.stages.size() > 2) {
    CompareTheEnds(first, current, policy, options, report);
    if (report.failure) current = first;
  }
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
  const bool has_its_end = dump.is_complete || dump.ends_before_scheduling;
  if (!report.failure && (!has_its_end || dump.stages[0].pass != kImport)) {
    const std::string reason =
        absl::StrCat("the dump has no ", has_its_end ? "before" : "after",
                     "_optimizations file, so some passes are not in it");
    report.Add({.name = "missing",
                .skipped = reason,
                .pass = Judgement{.verdict = Verdict::kInconclusive,
                                  .unchecked = 1,
                                  .reason = reason}},
               options);
  }
  program = std::move(current.program);
  return report;
}

}  // namespace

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
  const bool needs_inputs =
      options.inputs || !IsTooLargeToRun(program, options.check.limits);
  RETURN_IF_ERROR(CheckEvaluable(program, needs_inputs
                                              ? options.check.limits.max_memory
                                              : INT64_MAX)
                      .status());
  const ComputationPtr entry =
      OuterSignature(*program.module.entry, options.devices);
  const Policy policy =
      options.policy ? *options.policy : PolicyOf(dump, options.reading);
  Search search({.unsafe = SearchOptions::Unsafe::kFailsIfShown,
                 .tries_harder = options.proves});
  CheckOptions check = options.check;
  if (!options.inputs || options.proves) check.search = &search;
  auto walk = [&](const Program& given,
                  const CheckOptions& how) -> absl::StatusOr<Finding> {
    Finding finding;
    ASSIGN_OR_RETURN(
        finding.report,
        AsItsSizeAllows(given.module, how, [&](const CheckOptions& it) {
          return Walk(dump, finding.program = given, policy, it,
                      options.reading);
        }));
    return finding;
  };
  if (needs_inputs) {
    ASSIGN_OR_RETURN(
        program.arguments,
        options.inputs ? LoadArguments(*options.inputs, *entry, options.reading)
                       : RandomArguments(*entry, options.seed));
  }
  ASSIGN_OR_RETURN(Finding finding,
                   options.inputs
                       ? CheckWithWitness(program, check, walk)
                       : CheckOnProbes(program, options.seed, check, walk));
  if (options.proves) RequireProof(finding.report);
  return finding;
}

}  // namespace hlocheck

#include "check/search/probes.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "check/judges/large/cost.h"
#include "check/judges/nan_results.h"
#include "check/judges/samples.h"
#include "check/stages/run_budget.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

// A drawn trip count may be huge, and such a set of inputs is passed over.
constexpr int64_t kMaxStepsOnDrawnInputs = 20'000;

Program WithArrays(Program program, const std::vector<Literal>& arrays) {
  program.arguments =
      NestedLike(Shape::Tuple(program.module.entry->ParameterShapes()),
                 Literal::Tuple(arrays))
          .elements();
  return program;
}

CheckOptions Quiet(CheckOptions options) {
  options.thorough = false;
  options.on_stage = nullptr;
  options.search = nullptr;
  return options;
}

// The search's decisions are about all inputs, so they hold in any run.
void TakeObligations(const Report& searched, Report& other) {
  if (other.stages.size() != searched.stages.size()) return;
  for (size_t i = 0; i < other.stages.size(); ++i) {
    const std::optional<Judgement>& known = searched.stages[i].pass;
    std::optional<Judgement>& own = other.stages[i].pass;
    if (!known || !own || IsFailure(own->verdict)) continue;
    if (known->is_proved() || known->verdict > own->verdict) own = known;
    own->obligations = known->obligations;
  }
}

bool RanOutOfSteps(const Report& report) {
  return std::ranges::any_of(report.stages, [](const Stage& stage) {
    auto says_so = [](const std::optional<Judgement>& it) {
      return it && it->reason.find("--max-loop-steps") != std::string::npos;
    };
    return says_so(stage.pass) || says_so(stage.codegen);
  });
}

}  // namespace

absl::StatusOr<Finding> CheckWithWitness(const Program& program,
                                         const CheckOptions& options,
                                         CheckOnce check) {
  ASSIGN_OR_RETURN(Finding first, check(program, options));
  for (Stage& stage : first.report.stages) {
    if (first.report.failure || !stage.pass || !stage.pass->witness) continue;
    CheckOptions again = Quiet(options);
    again.has_drawn_inputs = true;
    absl::StatusOr<Finding> found =
        check(WithArrays(program, *stage.pass->witness), again);
    if (!found.ok() || !found->report.failure) {
      stage.pass->verdict = Verdict::kSuspect;
      stage.pass->reason =
          "the pass fails on other inputs, but not when all stages run on them";
      continue;
    }
    Report& report = found->report;
    report.is_on_other_inputs = true;
    if (stage.pass->is_unsafe && report.stages.back().pass) {
      report.failure->judgement.reason +=
          "\nonly inputs with infinities, NaNs or extremes show it, so it may "
          "be an unsafe rewrite that is intended";
      report.stages.back().pass = report.failure->judgement;
    }
    return found;
  }
  return first;
}

absl::StatusOr<Finding> CheckPipelines::operator()(
    const Program& program, const CheckOptions& options) const {
  ASSIGN_OR_RETURN(Report report, Check(program, pipelines, options));
  return Finding{program, std::move(report)};
}

absl::StatusOr<Finding> CheckOnProbes(Program program, uint64_t seed,
                                      CheckOptions options, CheckOnce check) {
  options.has_drawn_inputs = true;
  absl::StatusOr<Finding> shown = CheckWithWitness(program, options, check);
  if (!HasInputs(program)) return shown;
  if (shown.ok() && (shown->report.failure || shown->report.IsProved() ||
                     shown->report.Worst().verdict == Verdict::kUnsupported))
    return shown;
  // A drawn size or trip count may be too large.
  if (!shown.ok() && !absl::IsResourceExhausted(shown.status()) &&
      !absl::IsInvalidArgument(shown.status()))
    return shown;
  options.limits.max_loop_steps =
      std::min(options.limits.max_loop_steps, kMaxStepsOnDrawnInputs);
  NanResults nan_results;
  if (shown.ok()) nan_results.Add(shown->report.expected);
  if (CostOf(program.module) >= kCostOfALargeModule &&
      !nan_results.has_seen_nan())
    return shown;
  int64_t sets = shown.ok() ? 1 : 0;
  for (const Sample sample :
       {Sample::kDyadic, Sample::kLandmarks, Sample::kInDomain}) {
    if (sample == Sample::kInDomain && shown.ok() &&
        !nan_results.has_seen_nan())
      continue;
    program =
        WithArrays(program, DrawSample({program, program}, sample, ++seed, {}));
    absl::StatusOr<Finding> found =
        CheckWithWitness(program, shown.ok() ? Quiet(options) : options, check);
    if (!found.ok() || RanOutOfSteps(found->report)) continue;
    found->report.is_on_other_inputs = true;
    if (found->report.failure) return found;
    ++sets;
    nan_results.Add(found->report.expected);
    if (shown.ok()) TakeObligations(shown->report, found->report);
    if (!shown.ok() ||
        found->report.Worst().verdict >
            std::max(shown->report.Worst().verdict, Verdict::kRounding))
      shown = std::move(found);
  }
  RETURN_IF_ERROR(shown.status());
  shown->report.input_sets = sets;
  if (std::optional<Judgement> objection =
          nan_results.Objection(program.module))
    shown->report.stages.front().pass = std::move(objection);
  return shown;
}

void RequireProof(Report& report) {
  if (report.Worst().verdict > Verdict::kRewrite || report.IsProved()) return;
  for (Stage& stage : report.stages) {
    if (stage.codegen) {
      stage.codegen->verdict = Verdict::kInconclusive;
      stage.codegen->reason = "generated code is only run, and never proved";
    }
    if (!stage.pass || stage.pass->is_proved()) continue;
    const std::vector<Settled>& all = stage.pass->obligations;
    const auto open =
        std::ranges::find_if_not(all, IsProof, &Settled::decided_by);
    stage.pass->verdict = Verdict::kInconclusive;
    stage.pass->reason = absl::StrCat(
        stage.name, " passes, but is not proved",
        open == all.end() || open->unproved.empty() ? ""
                                                    : ": " + open->unproved);
  }
}

}  // namespace hlocheck

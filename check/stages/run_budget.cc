#include "check/stages/run_budget.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "check/judges/large/cost.h"
#include "check/judges/rewrite.h"
#include "check/report/difference.h"
#include "check/search/search.h"
#include "check/stages/partitioning.h"
#include "hlo/status_macros.h"
#include "interpreter/envelope/thresholds.h"
#include "interpreter/evaluator.h"
#include "interpreter/support.h"

namespace hlocheck {
namespace {

using Run = Evaluated::Run;

bool DiffersClearly(const Literal& expected, const Literal& observed) {
  if (expected == observed) return false;
  if (!IsFloat(ComponentType(expected.type())) ||
      expected.dims() != observed.dims())
    return true;
  const double typical = MedianMagnitude(expected);
  for (int64_t i = 0; i < expected.element_count(); ++i) {
    const double distance = DistanceAt(expected, observed, i);
    if (distance > kWideShare * typical &&
        (std::isinf(distance) ||
         distance > kWideShare * std::abs(expected.GetComplex(i))))
      return true;
  }
  return false;
}

bool AnyDiffersClearly(const Literal& expected, const Literal& observed) {
  return !std::ranges::equal(expected.Leaves(), observed.Leaves(),
                             std::not_fn(DiffersClearly));
}

// Whether what the search has found needs no judging of a run on the inputs.
absl::StatusOr<bool> Stands(Decision& decision, Evaluated& before,
                            const Evaluated& after,
                            const CheckOptions& options) {
  Judgement& judgement = decision.judgement;
  if (before.run == Run::kNone || judgement.is_proved()) return true;
  const bool can_be_judged = options.run_budget->runs_unproved;
  if (!decision.is_refuted()) {
    return !can_be_judged && (judgement.verdict <= Verdict::kRewrite ||
                              (judgement.verdict == Verdict::kSuspect &&
                               options.has_drawn_inputs));
  }
  if (can_be_judged && after.partitioning != before.partitioning) return false;
  // Values that were paired wrongly would leave the results the same.
  RETURN_IF_ERROR(Refresh(before, options.limits));
  ASSIGN_OR_RETURN(const Literal result,
                   Evaluate(after.program, options.limits));
  const bool differs = can_be_judged
                           ? AnyDiffersClearly(before.result, result)
                           : !SameResult(Literal::Tuple(before.result.Leaves()),
                                         Literal::Tuple(result.Leaves()));
  if (differs) {
    absl::StrReplaceAll({{kModulesWereNotRun, "the results differ too"}},
                        &judgement.reason);
  }
  return differs;
}

}  // namespace

bool IsTooLargeToRun(const Program& program, const EvaluationLimits& limits) {
  // Up to here a run takes seconds, and can decide what the search leaves open.
  constexpr double kMostCostOfARun = 0x1p29;
  const double cost = CostOf(program.module);
  return cost >= kMostCostOfARun ||
         (cost >= kCostOfALargeModule &&
          absl::IsResourceExhausted(
              CheckEvaluable(program, limits.max_memory).status()));
}

bool HasInputs(const Program& program) {
  return program.arguments.size() == program.module.entry->parameters().size();
}

absl::StatusOr<Report> AsItsSizeAllows(
    const Module& module, const CheckOptions& options,
    absl::FunctionRef<absl::StatusOr<Report>(const CheckOptions&)> check) {
  if (CostOf(module) < kCostWorthAProof) return check(options);
  // On given inputs, an unsafe rewrite only counts if they show it.
  RunBudget run_budget{
      LargeSearch(options.search != nullptr
                      ? options.search->options()
                      : SearchOptions{SearchOptions::Unsafe::kIsARewrite})};
  run_budget.is_large = CostOf(module) >= kCostOfALargeModule;
  run_budget.runs_unproved = !run_budget.is_large;
  CheckOptions budgeted = options;
  budgeted.run_budget = &run_budget;
  ASSIGN_OR_RETURN(Report report, check(budgeted));
  if (report.failure || !run_budget.has_drifted) return report;
  run_budget.runs_unproved = true;
  return check(budgeted);
}

absl::StatusOr<Evaluated> FirstStage(Program program,
                                     const CheckOptions& options) {
  Evaluated first{std::move(program)};
  if (options.run_budget != nullptr && options.run_budget->is_large &&
      !HasInputs(first.program)) {
    first.run = Run::kNone;
    RETURN_IF_ERROR(CheckEvaluable(first.program, INT64_MAX).status());
    return first;
  }
  ASSIGN_OR_RETURN(first.result, Evaluate(first.program, options.limits,
                                          nullptr, &first.outfeed));
  return first;
}

absl::Status Refresh(Evaluated& stage, const EvaluationLimits& limits) {
  if (stage.run != Run::kOfAnEarlierStage) return absl::OkStatus();
  ASSIGN_OR_RETURN(stage.result,
                   Evaluate(stage.program, limits, nullptr, &stage.outfeed));
  stage.run = Run::kOwn;
  return absl::OkStatus();
}

absl::StatusOr<Judgement> JudgeStage(Evaluated& before, Evaluated& after,
                                     const JudgingRules& rules,
                                     const CheckOptions& options) {
  RunBudget* const run_budget = options.run_budget;
  if (run_budget == nullptr)
    return JudgePass(before, after, rules, options.search);

  RETURN_IF_ERROR(CheckEvaluable(after.program, INT64_MAX).status());
  ASSIGN_OR_RETURN(const Obligation whole, ObligationBetween(before, after));
  Decision decision = run_budget->search.Run(whole, rules);
  ASSIGN_OR_RETURN(const bool stands, Stands(decision, before, after, options));
  if (!stands) {
    RETURN_IF_ERROR(Refresh(before, options.limits));
    return JudgePass(before, after, rules,
                     run_budget->is_large ? nullptr : options.search);
  }
  run_budget->has_skipped_unproved |= !decision.judgement.is_proved();
  after.run = before.run == Run::kNone ? Run::kNone : Run::kOfAnEarlierStage;
  // Tiles have another form, and are computed when they are first needed.
  if (after.run != Run::kNone && after.partitioning == nullptr) {
    after.result =
        NestedLike(after.program.module.entry->root().shape, before.result);
    after.outfeed = before.outfeed;
  }
  return std::move(decision.judgement);
}

absl::Status LookForDrift(const Literal& first, Evaluated& last,
                          const Literal* observed,
                          const CheckOptions& options) {
  RunBudget* const run_budget = options.run_budget;
  if (run_budget == nullptr || run_budget->runs_unproved ||
      !run_budget->has_skipped_unproved || last.run == Run::kNone)
    return absl::OkStatus();
  if (observed == nullptr) RETURN_IF_ERROR(Refresh(last, options.limits));
  for (const Literal& result : observed != nullptr ? std::vector{*observed}
                               : last.partitioning
                                   ? last.partitioning->JoinResult(last.result)
                                   : std::vector{last.result}) {
    run_budget->has_drifted |= AnyDiffersClearly(first, result);
  }
  return absl::OkStatus();
}

}  // namespace hlocheck

// Judges the stages of a module with as few runs as its size calls for.
//
// A small module is run at each stage. A stage of a costly one is not run if it
// is proved. One of a large module is not run if it holds on free inputs,
// unless the last result then turns out to be far from the first.

#ifndef CHECK_STAGES_RUN_BUDGET_H_
#define CHECK_STAGES_RUN_BUDGET_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "check/judgement.h"
#include "check/report/report.h"
#include "check/search/large_search.h"

namespace hlocheck {

struct RunBudget {
  LargeSearch search;
  bool is_large = false;
  bool runs_unproved = false;
  // Whether the given inputs may show what the search has missed.
  bool has_skipped_unproved = false;
  bool has_drifted = false;
};

// Whether its passes are judged without inputs, unless some are given.
bool IsTooLargeToRun(const Program& program, const EvaluationLimits& limits);
bool HasInputs(const Program& program);

// Calls `check` with a RunBudget if the module needs one, and once more if the
// results have drifted.
absl::StatusOr<Report> AsItsSizeAllows(
    const Module& module, const CheckOptions& options,
    absl::FunctionRef<absl::StatusOr<Report>(const CheckOptions&)> check);

// Runs the first stage, if it has inputs.
absl::StatusOr<Evaluated> FirstStage(Program program,
                                     const CheckOptions& options);
// Makes the result the stage's own, if it is that of an earlier one.
absl::Status Refresh(Evaluated& stage, const EvaluationLimits& limits);

// As JudgePass.
absl::StatusOr<Judgement> JudgeStage(Evaluated& before, Evaluated& after,
                                     const JudgingRules& rules,
                                     const CheckOptions& options);

// Follows the last stage. `observed` is what a backend made of it, if one did.
absl::Status LookForDrift(const Literal& first, Evaluated& last,
                          const Literal* observed, const CheckOptions& options);

}  // namespace hlocheck

#endif  // CHECK_STAGES_RUN_BUDGET_H_

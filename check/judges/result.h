// Judges one result, such as a backend's, against the module that should have
// given it.
//
// Equal bits settle it. Otherwise the result must lie in the module's envelope,
// and where that is too wide to say anything, statistics are asked.

#ifndef CHECK_JUDGES_RESULT_H_
#define CHECK_JUDGES_RESULT_H_

#include <functional>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "check/judgement.h"
#include "hlo/trace.h"
#include "interpreter/envelope/policy.h"
#include "interpreter/evaluation_limits.h"

namespace hlocheck {

struct Evidence {
  const TraceFrame* trace = nullptr;  // Of the run that gave the result.
  // Asked for a trace only if the judgement is in doubt without one.
  std::function<std::unique_ptr<TraceFrame>()> get_trace{};
  // Whether an algebraic simplifier may have been at work.
  bool may_be_rewritten = false;
  // Whether to find out which freedoms a legal difference needs.
  bool explains = false;
  // What the run fed out, if that is to be judged too.
  const std::vector<Literal>* outfeed = nullptr;
};

absl::StatusOr<Judgement> Judge(const Evaluated& expected,
                                const Literal& observed, const Policy& policy,
                                const Evidence& evidence,
                                const EvaluationLimits& limits);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_RESULT_H_

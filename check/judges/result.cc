#include "check/judges/result.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "check/judges/explanation.h"
#include "check/judges/large/cost.h"
#include "hlo/status_macros.h"
#include "interpreter/envelope/envelope.h"
#include "interpreter/envelope/linear_algebra/factor_recovery.h"
#include "interpreter/envelope/linear_algebra/routines.h"
#include "interpreter/envelope/noise/statistics.h"
#include "interpreter/envelope/thresholds.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

// A long sum in a narrow type may err so much that no result could have failed.
constexpr double kMostUnchecked = 0.9;

bool IsInDoubt(const ElementCounts& counts) {
  return counts.undecided > 0 ||
         std::max(counts.unchecked_share(), counts.worst_unchecked) >
             kNegligibleShare;
}

// One result that is not the reference's, and what is found out about its run.
class Inquiry {
 public:
  Inquiry(const Evaluated& expected, const Literal& observed,
          const Evidence& evidence, const EvaluationLimits& limits)
      : expected_(expected),
        observed_(observed),
        evidence_(evidence),
        limits_(limits),
        trace_(evidence.trace),
        observations_{.outfeed = evidence.outfeed} {}

  absl::StatusOr<Judgement> Under(Policy policy) {
    // Bounds without a trace would most likely be in vain.
    if (IsCostly() && evidence_.get_trace) LookCloser();
    ASSIGN_OR_RETURN(Assessment bounds, AssessWith(policy, trace_));
    if ((bounds.deviation || IsInDoubt(bounds.counts)) && LookCloser()) {
      ASSIGN_OR_RETURN(bounds, AssessWith(policy, trace_));
    }
    Judgement judgement{.verdict = Verdict::kRounding};
    if (bounds.deviation && evidence_.may_be_rewritten && !policy.exact) {
      judgement.verdict = Verdict::kRewrite;
      Locate(module(), *bounds.deviation, judgement);
      judgement.reason += "; that is consistent with an algebraic rewrite";
      policy.algebraic = true;
      ASSIGN_OR_RETURN(bounds, AssessWith(policy, trace_));
    }
    judgement.unchecked = bounds.counts.unchecked_share();
    if (bounds.deviation) {
      judgement = {.verdict = Verdict::kMiscompile,
                   .unchecked = judgement.unchecked};
      Locate(module(), *bounds.deviation, judgement);
    } else if (IsInDoubt(bounds.counts)) {
      RETURN_IF_ERROR(Weigh(policy, bounds, judgement));
    }
    // Wide estimates would admit the result under any policy.
    if (judgement.verdict == Verdict::kRounding && evidence_.explains &&
        bounds.counts.worst_scrambled <= kNegligibleShare &&
        bounds.counts.ShareOf(bounds.counts.scrambled) <= kNegligibleShare) {
      judgement.reason =
          NeededFreedoms(module(), policy, [&](const Policy& stricter) {
            const absl::StatusOr<Assessment> it = AssessWith(stricter, trace_);
            return it.ok() && !it->deviation;
          });
    }
    return judgement;
  }

 private:
  const Module& module() const { return expected_.program.module; }

  bool IsCostly() const { return CostOf(module()) >= kCostWorthAProof; }

  absl::StatusOr<Assessment> AssessWith(const Policy& policy,
                                        const TraceFrame* trace) const {
    return Assess(expected_.program, observed_, policy, trace, limits_,
                  observations_);
  }

  // Gets a trace, or else the factors that the result shows. Gives whether it
  // has found anything new.
  bool LookCloser() {
    if (std::exchange(has_looked_closer_, true)) return false;
    // A backend's own trace has no tuples, and so no whole factorization.
    if (evidence_.get_trace &&
        (trace_ == nullptr || HasOp(module(), IsFactorization)))
      asked_for_ = evidence_.get_trace();
    if (asked_for_ != nullptr) {
      trace_ = asked_for_.get();
      return true;
    }
    observations_.factors = ReadFactors(expected_.program, observed_, limits_);
    return !observations_.factors.empty();
  }

  // For a result that the bounds admit, but say too little about. Whatever went
  // on inside the run, the result is right if bounds or noise speak for each of
  // its elements.
  absl::Status Weigh(const Policy& policy, const Assessment& bounds,
                     Judgement& judgement) const {
    ASSIGN_OR_RETURN(Assessment whole,
                     trace_ == nullptr ? bounds : AssessWith(policy, nullptr));
    whole.met_open_choice |= bounds.met_open_choice;
    ElementCounts rest = whole.counts;
    if ((rest.undecided > 0 || !whole.met_open_choice) &&
        Compatible(expected_.result.shape(), observed_.shape())) {
      ASSIGN_OR_RETURN(const Literal center,
                       expected_.run == Evaluated::Run::kOwn
                           ? expected_.result
                           : Evaluate(expected_.program, limits_));
      // Noise may keep a loop from ending, and then there is no second opinion.
      const absl::StatusOr<Assessment> likely =
          AssessStatistically(expected_.program, center, observed_, policy,
                              whole, limits_, IsCostly());
      if (likely.ok() && likely->deviation) {
        judgement.verdict = Verdict::kSuspect;
        Locate(module(), *likely->deviation, judgement);
        return absl::OkStatus();
      }
      if (likely.ok()) {
        rest = likely->counts;
        rest.undecided += UndecidedInOutfeed(whole);
      }
      if (!whole.met_open_choice)
        judgement.unchecked =
            std::min(judgement.unchecked, rest.unchecked_share());
    }
    const ElementCounts& first = bounds.counts;
    const double share =
        std::min(first.ShareOf(first.scrambled), rest.ShareOf(rest.scrambled));
    const double worst = std::min(first.worst_scrambled, rest.worst_scrambled);
    if (share > kMostScrambled || worst > kMostScrambledInAnArray) {
      judgement.verdict = Verdict::kInconclusive;
      judgement.reason = absl::StrFormat(
          "%.0f%% of an array's elements differ where almost any value may be "
          "legal",
          100 * std::max(share, worst));
    } else if (policy.sums_in_result_type &&
               judgement.unchecked > kMostUnchecked) {
      judgement.verdict = Verdict::kInconclusive;
      judgement.reason =
          "rounding may change almost every element too much to judge it";
    } else if (first.undecided > 0 && rest.undecided > 0) {
      judgement.verdict = Verdict::kInconclusive;
      judgement.reason = absl::StrFormat(
          "the bounds are too wide to judge %d of %d elements, which differ by "
          "more than noise explains",
          rest.undecided, whole.counts.judged);
    }
    return absl::OkStatus();
  }

  // Statistics do not see it.
  int64_t UndecidedInOutfeed(const Assessment& whole) const {
    int64_t count = 0;
    for (const std::vector<bool>& marks :
         std::span(whole.undecided).subspan(observed_.Leaves().size())) {
      count += std::ranges::count(marks, true);
    }
    return count;
  }

  const Evaluated& expected_;
  const Literal& observed_;
  const Evidence& evidence_;
  const EvaluationLimits& limits_;
  const TraceFrame* trace_;
  std::unique_ptr<TraceFrame> asked_for_;
  Observations observations_;
  bool has_looked_closer_ = false;
};

bool HasOpenBits(const Module& module, const Policy& policy) {
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (LeavesBitsOpen(policy, op)) return true;
    }
  }
  return false;
}

// Bits that are Philox's can be checked, and so can all that follows from them.
// Only if the result is not Philox's is the generator left open.
absl::StatusOr<Judgement> JudgeWithAnyRng(Inquiry& inquiry,
                                          const Policy& policy) {
  Policy philox = policy;
  philox.open_default_rng = philox.open_named_rng = false;
  ASSIGN_OR_RETURN(Judgement judgement, inquiry.Under(philox));
  if (judgement.verdict < Verdict::kSuspect) return judgement;
  ASSIGN_OR_RETURN(judgement, inquiry.Under(policy));
  if (IsFailure(judgement.verdict)) return judgement;
  // A mask may differ in few elements, but so may the result of a wrong one.
  return Judgement{
      .verdict = Verdict::kInconclusive,
      .unchecked = judgement.unchecked,
      .reason =
          policy.open_named_rng
              ? "the result is not that of XLA's generators, and the policy "
                "allows others (open_named_rng)"
              : "the result is not that of Philox, and rng_default may be any "
                "generator; name one in its algorithm, or give a policy with "
                "open_default_rng false"};
}

}  // namespace

absl::StatusOr<Judgement> Judge(const Evaluated& expected,
                                const Literal& observed, const Policy& policy,
                                const Evidence& evidence,
                                const EvaluationLimits& limits) {
  if (SameResult(expected.result, observed) &&
      (evidence.outfeed == nullptr ||
       SameResult(Literal::Tuple(expected.outfeed),
                  Literal::Tuple(*evidence.outfeed)))) {
    return Judgement{};
  }
  Inquiry inquiry(expected, observed, evidence, limits);
  Judgement judgement{.verdict = Verdict::kMiscompile};
  if (policy.exact && !Compatible(expected.result.shape(), observed.shape())) {
    judgement.reason =
        absl::StrCat("the result is ", observed.shape().ToString(),
                     " and should be ", expected.result.shape().ToString());
  } else {
    ASSIGN_OR_RETURN(judgement, HasOpenBits(expected.program.module, policy)
                                    ? JudgeWithAnyRng(inquiry, policy)
                                    : inquiry.Under(policy));
  }
  judgement.difference = DifferenceOf(expected.result, observed);
  return judgement;
}

}  // namespace hlocheck

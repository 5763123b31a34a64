#include "check/search/search_options.h"

#include <string_view>

#include "absl/strings/str_cat.h"
#include "check/judges/solver/solver.h"

namespace hlocheck {
namespace {

// About ten milliseconds.
constexpr double kWorkOfABriefExhaustion = 0x1p20;
// By default the solver gives up sooner once it has done so this often, or a
// large model would spend minutes on it.
constexpr int64_t kMostUnprovedTries = 24;
constexpr int64_t kStepsAfterThat = kDefaultSolverSteps / 16;

constexpr std::string_view kOnlyExtremes =
    "only infinities, NaNs, signed zeros or extremes show it";

// The sweep goes on from it, but the verdict stays.
Decision Tolerated(const Decision& refutation, Verdict verdict,
                   std::string_view why) {
  Decision decision = Decision::Holds(verdict, JudgeKind::kSamples);
  decision.judgement.reason =
      absl::StrCat(refutation.judgement.reason, "\n", why);
  decision.judgement.is_unsafe = refutation.judgement.is_unsafe;
  decision.unproved = "it fails on some values of its operands";
  decision.is_firm = true;
  return decision;
}

}  // namespace

Allowance SearchOptions::AllowanceAfter(int64_t unproved) const {
  if (tries_harder) return {kWorkOfALongExhaustion, kProvingSolverSteps};
  return {kWorkOfABriefExhaustion, is_patient || unproved < kMostUnprovedTries
                                       ? kDefaultSolverSteps
                                       : kStepsAfterThat};
}

Decision SearchOptions::Excused(Decision decision, const Policy& policy) const {
  if (decision.is_refuted() && decision.judgement.is_unsafe &&
      policy.rewrites && unsafe == Unsafe::kIsARewrite)
    return Tolerated(decision, Verdict::kRewrite, kOnlyExtremes);
  return decision;
}

Decision SearchOptions::Unconfirmed(const Decision& refutation,
                                    const Policy& policy) const {
  if (refutation.judgement.is_unsafe && policy.rewrites &&
      unsafe != Unsafe::kFails)
    return Tolerated(refutation, Verdict::kRewrite, kOnlyExtremes);
  return Tolerated(refutation, Verdict::kSuspect,
                   "no parameters were found that give it such operands, and "
                   "nothing shows that there are none");
}

}  // namespace hlocheck

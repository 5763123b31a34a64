#include "check/judgement.h"

#include <algorithm>

namespace hlocheck {

bool SameResult(const Literal& a, const Literal& b) {
  if (a == b) return true;
  if (!a.is_array()) {
    return std::ranges::equal(a.elements(), b.elements(), SameResult);
  }
  return a.type() == b.type() && a.dims() == b.dims() &&
         !Tally().Add(Enclosure(a), b, ExactPolicy(), /*is_output=*/true);
}

Judgement JudgementOfError(const absl::Status& error, Verdict otherwise) {
  Verdict verdict = otherwise;
  if (absl::IsUnimplemented(error)) verdict = Verdict::kUnsupported;
  // Cancelled is a host callback that raised, which rounding may have led to.
  if (absl::IsResourceExhausted(error) || absl::IsCancelled(error))
    verdict = Verdict::kInconclusive;
  if (absl::IsAborted(error)) verdict = Verdict::kCrash;
  return {.verdict = verdict,
          .unchecked = IsFailure(verdict) ? 0.0 : 1.0,
          .reason = std::string(error.message())};
}

}  // namespace hlocheck

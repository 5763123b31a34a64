#include "fuzz/campaign/triage.h"

#include <algorithm>
#include <utility>

#include "check/cases/cause.h"
#include "fuzz/campaign/chain.h"

namespace hlocheck {
namespace {

constexpr int64_t kSampleRarity = 3;
constexpr int64_t kMostSamples = 8;

}  // namespace

void Triage::Admit(PendingFailure pending) {
  if (IsExplained(pending) || IsRepeat(pending)) return;
  const auto place = std::ranges::upper_bound(
      state_.pending_failures, OrderOf(pending.index), {},
      [](const PendingFailure& it) { return OrderOf(it.index); });
  state_.pending_failures.insert(place, std::move(pending));
}

bool Triage::IsExplained(const PendingFailure& pending) {
  const bool may_be_old = IsExplained(pending.signature, pending.ops);
  const int64_t reductions = state_.reductions[pending.signature];
  if (pending.names_a_place) return may_be_old || reductions > 0;
  // A bug in common ops would hide all others at its stage.
  const bool is_sampled = reductions < kMostSamples &&
                          pending.index / kChainsAbreast % kSampleRarity == 0;
  return may_be_old && !is_sampled;
}

bool Triage::IsExplained(const SavedFinding& finding) {
  return IsExplained(SignatureIn(finding.cause), OpsIn(finding.cause));
}

bool Triage::IsExplained(std::string_view signature,
                         const std::set<std::string>& ops) {
  for (const std::string& cause : known_causes_) {
    if (!Explains(cause, signature, ops)) continue;
    state_.passed_over.insert(cause);
    return true;
  }
  return std::ranges::any_of(state_.findings, [&](const SavedFinding& found) {
    return Explains(found.cause, signature, ops);
  });
}

// Of those that wait and name one place, only the first will be reduced.
bool Triage::IsRepeat(const PendingFailure& pending) const {
  return pending.names_a_place &&
         std::ranges::any_of(
             state_.pending_failures, [&](const PendingFailure& other) {
               return other.signature == pending.signature &&
                      OrderOf(other.index) < OrderOf(pending.index);
             });
}

}  // namespace hlocheck

#include "fuzz/campaign/counting.h"

#include <string>

#include "check/verdict.h"
#include "nlohmann/json.hpp"

namespace hlocheck {
namespace {

constexpr double kLittleUnchecked = 0.05;
// A reason may name an instruction, and so be new each time.
constexpr size_t kMostReasons = 100;

void CountDeclined(const std::string& reason, CampaignState& state) {
  ++state.unsupported;
  if (state.declined.size() < kMostReasons || state.declined.contains(reason))
    ++state.declined[reason];
}

}  // namespace

void CountOutcome(const Json& outcome, CampaignState& state) {
  using enum Verdict;
  const int64_t index = outcome["index"];
  const Verdict verdict =
      VerdictFromName(outcome["verdict"].get<std::string>()).value();
  ++state.programs;
  state.backend_runs += outcome["backend_runs"].get<int64_t>();
  if (verdict <= kRewrite && outcome["unchecked"] < kLittleUnchecked)
    ++state.cleared;
  if (verdict == kInconclusive || verdict == kSuspect) ++state.inconclusive;
  if (verdict == kSuspect) state.suspects.push_back(index);
  if (outcome.value("is_lost", false)) state.lost.push_back(index);
  if (verdict == kUnsupported) CountDeclined(outcome["declined"], state);
  for (const std::string pass : outcome["fired"]) ++state.fired[pass];
  for (const std::string stage : outcome["rewrites"]) ++state.rewrites[stage];
  for (const std::string feature : outcome["features"])
    state.features.insert(feature);
  for (const Json& it : outcome.value("obligations", Json::array())) {
    ++state.obligations[it[0]];
    ++(it[1] ? state.proved[it[0]] : state.unproved[it[2]]);
  }
  if (outcome.contains("failure")) state.failures.push_back(index);
}

}  // namespace hlocheck

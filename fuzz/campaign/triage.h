// Which failures of a campaign are worth reducing: those that no cause which is
// known, or was found, explains.

#ifndef FUZZ_CAMPAIGN_TRIAGE_H_
#define FUZZ_CAMPAIGN_TRIAGE_H_

#include <set>
#include <string>
#include <string_view>

#include "fuzz/campaign/campaign_state.h"

namespace hlocheck {

// Keeps `pending_failures` and `passed_over` of the state.
class Triage {
 public:
  Triage(const std::set<std::string>& known_causes, CampaignState& state)
      : known_causes_(known_causes), state_(state) {}

  // Puts it among those that wait to be reduced, unless it is old news.
  void Admit(PendingFailure pending);

  bool IsExplained(const PendingFailure& pending);
  bool IsExplained(const SavedFinding& finding);

 private:
  bool IsExplained(std::string_view signature,
                   const std::set<std::string>& ops);
  bool IsRepeat(const PendingFailure& pending) const;

  const std::set<std::string>& known_causes_;
  CampaignState& state_;
};

}  // namespace hlocheck

#endif  // FUZZ_CAMPAIGN_TRIAGE_H_

// What a campaign found and covered, for people and for programs.

#ifndef FUZZ_CAMPAIGN_CAMPAIGN_REPORT_H_
#define FUZZ_CAMPAIGN_CAMPAIGN_REPORT_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "fuzz/campaign/campaign.h"

namespace hlocheck {

// One line, without its end.
std::string CampaignSummary(const CampaignState& state);
// The first pipeline's passes that changed no program.
std::vector<std::string> NeverFired(const Campaign& campaign,
                                    const CampaignState& state);

std::string CampaignText(const CampaignState& state);

// `doubt` says why the campaign shows less than was asked for, if it does.
Json CampaignJson(const Campaign& campaign, CampaignState state,
                  std::string_view doubt);
std::string CampaignPage(
    const Campaign& campaign, const CampaignState& state,
    std::string_view doubt,
    absl::FunctionRef<std::string(const std::string&)> replay_command);

}  // namespace hlocheck

#endif  // FUZZ_CAMPAIGN_CAMPAIGN_REPORT_H_

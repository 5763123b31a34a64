// Builds a campaign from the flags of `fuzz`: a new one, one that is resumed,
// or the merge of several shards.

#ifndef CLI_CAMPAIGN_SETUP_H_
#define CLI_CAMPAIGN_SETUP_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/flags.h"
#include "fuzz/campaign/campaign.h"

namespace hlocheck {

struct CampaignSetup {
  Flags flags;  // With those that the campaign was started with.
  Campaign campaign{};
  CampaignState state{};
  std::vector<int64_t> missing_shards{};
  std::vector<int64_t> cut_shards{};
};

absl::StatusOr<CampaignSetup> SetUpCampaign(const Flags& given);

// The command that checks one of a campaign's programs again, and saves it.
std::string ProgramCommandLine(Flags flags, int64_t index);

}  // namespace hlocheck

#endif  // CLI_CAMPAIGN_SETUP_H_

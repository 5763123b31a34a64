// Adds what a worker says of one program to the counts of a campaign.

#ifndef FUZZ_CAMPAIGN_COUNTING_H_
#define FUZZ_CAMPAIGN_COUNTING_H_

#include "fuzz/campaign/campaign_state.h"

namespace hlocheck {

// `outcome` is as a chain's task sends it.
void CountOutcome(const Json& outcome, CampaignState& state);

}  // namespace hlocheck

#endif  // FUZZ_CAMPAIGN_COUNTING_H_

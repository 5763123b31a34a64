// Joins the shards of a campaign, which ran apart, into the state of one whole
// campaign.

#ifndef FUZZ_CAMPAIGN_MERGING_H_
#define FUZZ_CAMPAIGN_MERGING_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "fuzz/campaign/campaign_state.h"

namespace hlocheck {

struct Shard {
  // From "I/N".
  static absl::StatusOr<Shard> Parse(std::string_view text);

  bool Has(int64_t chain) const { return chain % count == index; }

  int64_t index = 0;
  int64_t count = 1;
};

struct MergedShards {
  // Its findings are still in the shards' folders.
  CampaignState state{};
  std::vector<int64_t> missing{};  // Their work is left in the state.
  std::vector<int64_t> cut_short{};
};

// Of the newest campaign in these --out folders that has the `given` settings.
// One that was not sharded is its own only shard.
absl::StatusOr<MergedShards> MergeShards(std::span<const std::string> folders,
                                         const CampaignSettings& given);

// Copies the findings' cases into `out`, unless they are there.
absl::Status GatherFindings(CampaignState& state, const std::string& out);

}  // namespace hlocheck

#endif  // FUZZ_CAMPAIGN_MERGING_H_

// Which programs of a campaign are still to be checked, chain by chain.

#ifndef FUZZ_CAMPAIGN_SCHEDULE_H_
#define FUZZ_CAMPAIGN_SCHEDULE_H_

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/campaign_state.h"

namespace hlocheck {

// Keeps `next_chain` and `open_chains` of the state.
class ChainSchedule {
 public:
  ChainSchedule(const Campaign& campaign, CampaignState& state);

  // The first chain that has programs left and is not running.
  std::optional<int64_t> Next(
      absl::FunctionRef<bool(int64_t chain)> is_running);

  // Its programs in this run are those from Position up to End.
  int64_t Position(int64_t chain) const { return state_.open_chains.at(chain); }
  int64_t End(int64_t chain) const;
  bool HasWork(int64_t chain) const;
  bool HasWorkBefore(int64_t chain) const;

  // The program at its position is checked.
  void Advance(int64_t chain);
  // hlocheck died on that program, on which the rest of the chain depends.
  void Abandon(int64_t chain);

 private:
  const Shard shard_;
  const int64_t first_index_;
  const int64_t end_index_;
  CampaignState& state_;
};

}  // namespace hlocheck

#endif  // FUZZ_CAMPAIGN_SCHEDULE_H_

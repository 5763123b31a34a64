#include "fuzz/campaign/schedule.h"

#include <algorithm>

#include "fuzz/campaign/chain.h"

namespace hlocheck {
namespace {

// The first position in the chain whose index is at least `index`.
int64_t PositionOf(int64_t chain, int64_t index) {
  const int64_t ahead = index - IndexInChain(chain, 0);
  return ahead <= 0 ? 0
                    : std::min(kChainLength, (ahead - 1) / kChainsAbreast + 1);
}

}  // namespace

ChainSchedule::ChainSchedule(const Campaign& campaign, CampaignState& state)
    : shard_(campaign.shard),
      first_index_(campaign.first_index),
      end_index_(campaign.programs ? first_index_ + *campaign.programs
                                   : INT64_MAX),
      state_(state) {
  // No chain before these reaches the first index.
  state_.next_chain =
      std::max(state_.next_chain,
               first_index_ / (kChainsAbreast * kChainLength) * kChainsAbreast);
  // A merge opens chains at their start.
  for (auto& [chain, position] : state_.open_chains)
    position = std::max(position, PositionOf(chain, first_index_));
}

std::optional<int64_t> ChainSchedule::Next(
    absl::FunctionRef<bool(int64_t chain)> is_running) {
  for (const auto& [chain, position] : state_.open_chains) {
    if (!is_running(chain) && HasWork(chain)) return chain;
  }
  while (IndexInChain(state_.next_chain, 0) < end_index_) {
    const int64_t chain = state_.next_chain++;
    const int64_t position = PositionOf(chain, first_index_);
    if (!shard_.Has(chain) || position == kChainLength) continue;
    state_.open_chains[chain] = position;
    if (HasWork(chain)) return chain;
  }
  return std::nullopt;
}

int64_t ChainSchedule::End(int64_t chain) const {
  return PositionOf(chain, end_index_);
}

// A chain that the number of programs cuts short stays open for a longer run.
bool ChainSchedule::HasWork(int64_t chain) const {
  return state_.open_chains.contains(chain) && Position(chain) < End(chain);
}

bool ChainSchedule::HasWorkBefore(int64_t chain) const {
  return std::ranges::any_of(state_.open_chains, [&](const auto& open) {
    return open.first < chain && HasWork(open.first);
  });
}

void ChainSchedule::Advance(int64_t chain) {
  if (++state_.open_chains.at(chain) == kChainLength)
    state_.open_chains.erase(chain);
}

void ChainSchedule::Abandon(int64_t chain) {
  state_.lost.push_back(IndexInChain(chain, Position(chain)));
  state_.open_chains.erase(chain);
}

}  // namespace hlocheck

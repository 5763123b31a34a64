// What a campaign's workers do. For each request a worker sends JSON objects,
// and last of all one with the key "status", unless it dies.

#ifndef FUZZ_CAMPAIGN_CAMPAIGN_TASKS_H_
#define FUZZ_CAMPAIGN_CAMPAIGN_TASKS_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "check/correspond/labels.h"
#include "fuzz/campaign/campaign.h"
#include "process/worker_pool.h"

namespace hlocheck {

// Asks for the outcome of each program from position `first` up to `end`.
// Unless it is `guarded`, passes and generated code run in the worker itself,
// which dies if one of them crashes or is slow. `proofs` need no second proof.
std::string ChainRequest(int64_t chain, int64_t first, int64_t end,
                         bool guarded, const std::vector<Label>& proofs);

// Asks to save the case in `folder`, reduced if it `shrinks`, and to send it as
// a "finding".
std::string ReductionRequest(const PendingFailure& pending,
                             const std::string& folder, bool shrinks,
                             const std::vector<Label>& proofs);

// Answers both, whatever the worker did before. Once `goes_on` is false, a
// reduction makes do with what it has, and says that it "is_cut_short".
WorkerPool::Serve TaskServer(const Campaign& campaign,
                             std::function<bool()> goes_on);

}  // namespace hlocheck

#endif  // FUZZ_CAMPAIGN_CAMPAIGN_TASKS_H_

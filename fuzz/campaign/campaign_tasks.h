// What a campaign's workers do. Each sends JSON objects, and last of all one
// with the key "status", unless it dies.

#ifndef FUZZ_CAMPAIGN_CAMPAIGN_TASKS_H_
#define FUZZ_CAMPAIGN_CAMPAIGN_TASKS_H_

#include <cstdint>
#include <functional>
#include <string>

#include "fuzz/campaign/campaign.h"
#include "process/worker_pool.h"

namespace hlocheck {

// Sends the outcome of each program from position `first` up to `end`. Unless
// it is `guarded`, passes and generated code run in the worker itself, which
// dies if one of them crashes or is slow.
void CheckLane(const Campaign& campaign, int64_t lane, int64_t first,
               int64_t end, bool guarded, WorkerPool::Send send);

// Saves the reduced case in `folder`, and sends it as a "finding". Makes do
// with what it has once `goes_on` is false.
void ReduceSighting(const Campaign& campaign, const Sighting& sighting,
                    const std::string& folder,
                    const std::function<bool()>& goes_on,
                    WorkerPool::Send send);

}  // namespace hlocheck

#endif  // FUZZ_CAMPAIGN_CAMPAIGN_TASKS_H_

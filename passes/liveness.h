// What a pass that drops dead code must keep.

#ifndef PASSES_LIVENESS_H_
#define PASSES_LIVENESS_H_

#include <vector>

#include "hlo/module.h"

namespace hlocheck {

// The collectives of a shard_map stay even if they are dead, and without its
// borders they would be those of a partitioned module. So those stay too.
bool IsBorderOfShardMap(const Instruction& op);

// As FindLive, with those borders and what they are computed from.
std::vector<bool> FindNeeded(const Computation& computation);

}  // namespace hlocheck

#endif  // PASSES_LIVENESS_H_

// Finds neighbouring steps that can share one walk over their rows.
//
// A softmax is three kernels, and each would go over the whole array. As a
// BlockwiseStep all three take a few rows, and then the next few. In the same
// way a dot's lhs is computed just before the dot reads it, and its epilogue
// just after it is stored.

#ifndef BACKENDS_PLAN_BLOCKWISE_H_
#define BACKENDS_PLAN_BLOCKWISE_H_

#include <vector>

#include "backends/plan/plan.h"

namespace hlocheck {

// For a plan whose buffers have no places yet. Does nothing if `threads` is 0.
// A plan with guards is for testing, so there even small arrays are cut.
//
// Gives, for each BlockwiseStep, the buffers that it has in use at once.
std::vector<BufferIds> GroupIntoBlocks(Plan& plan, int threads);

}  // namespace hlocheck

#endif  // BACKENDS_PLAN_BLOCKWISE_H_

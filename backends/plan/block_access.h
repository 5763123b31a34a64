// How a step can be cut into blocks of rows, and which blocks of its buffers
// each of those then touches.

#ifndef BACKENDS_PLAN_BLOCK_ACCESS_H_
#define BACKENDS_PLAN_BLOCK_ACCESS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "backends/plan/plan.h"

namespace hlocheck {

// The sizes of `count` equal boxes that tile `dims`, each a run of neighbours
// in row-major order. {2, 6, 5} has 4 of {1, 3, 5}, and no 3 at all.
std::optional<Dims> BlockDims(Dims dims, int64_t count);

struct BlockAccess {
  BufferId buffer;
  // If the number of blocks divides this, the step's block i touches only the
  // buffer's block i.
  int64_t divisions;
  bool writes = false;
  int element_bytes = 0;  // Of an array that it fills and does not read.
};

struct StepAccesses {
  // The dimensions that blocks may cut. Empty if the step only runs whole.
  Dims outer;
  std::vector<BlockAccess> buffers;  // Without those of the steps inside it.
};

StepAccesses AccessesOf(const Plan& plan, const Step& step);

}  // namespace hlocheck

#endif  // BACKENDS_PLAN_BLOCK_ACCESS_H_

// What each dimension is for in a gather or a scatter. The slices are a
// gather's result, or a scatter's updates.
//
// This is the reference's own reading of the attributes. Passes and backends
// have another in hlo/indexing.h, so that a mistake in one shows against the
// other.

#ifndef INTERPRETER_INDEXING_INDEXED_AXES_H_
#define INTERPRETER_INDEXING_INDEXED_AXES_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "hlo/module.h"

namespace hlocheck {

struct IndexedAxes {
  struct OfOperand {
    // The dimension of the slices that a window runs along.
    std::optional<int64_t> in_slices{};
    // The entry of an index vector that says where a window starts.
    std::optional<int64_t> entry{};
    // The dimension of the indices whose coordinate does.
    std::optional<int64_t> in_indices{};
  };
  // A dimension along which one index vector follows another.
  struct OfPositions {
    int64_t in_indices;
    int64_t in_slices;
  };

  IndexedAxes(const Instruction& op, int64_t operand_rank,
              int64_t indices_rank);

  std::vector<OfOperand> operand;
  std::vector<OfPositions> positions;
  // The dimension of the indices that the vectors run along.
  std::optional<int64_t> vectors;
};

}  // namespace hlocheck

#endif  // INTERPRETER_INDEXING_INDEXED_AXES_H_

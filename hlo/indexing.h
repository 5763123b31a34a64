// Describes the dimensions of a gather and of a scatter in the same terms, so
// that a pass or a backend can treat the two alike. The reference does not use
// it.

#ifndef HLO_INDEXING_H_
#define HLO_INDEXING_H_

#include <cstdint>

#include "hlo/module.h"
#include "hlo/shape.h"

namespace hlocheck {

// Both ops relate three arrays: the operand, the indices, and the slices, which
// are a gather's result or a scatter's updates.
struct IndexingDims {
  // Dimensions of the slices that run along a window; the others pick an index.
  Dims window_dims{};
  // Operand dimensions where the window has size 1 and no dimension of its own.
  Dims collapsed_dims{};
  // The operand dimension that each entry of an index vector is for.
  Dims index_to_operand{};
  // Pairs of dimensions where the index's own position is the start.
  Dims operand_batching_dims{};
  Dims indices_batching_dims{};
  // May equal the rank of the indices, for vectors of one entry.
  int64_t index_vector_dim = 0;

  static IndexingDims Of(const Instruction& gather_or_scatter);
  void WriteTo(Instruction& gather_or_scatter) const;

  // The operand dimension of each of window_dims.
  Dims OperandWindowDims(int64_t operand_rank) const;
  // The dimensions of the indices other than the index vector.
  Dims IndicesPositionDims(int64_t indices_rank) const;
  // The window's size in every dimension of the operand.
  Dims WindowSizes(int64_t operand_rank, const Dims& slices_dims) const;
};

}  // namespace hlocheck

#endif  // HLO_INDEXING_H_

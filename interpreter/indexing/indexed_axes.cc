#include "interpreter/indexing/indexed_axes.h"

#include <algorithm>

namespace hlocheck {

IndexedAxes::IndexedAxes(const Instruction& op, int64_t operand_rank,
                         int64_t indices_rank)
    : operand(operand_rank) {
  auto either = [&](AttributeKey<Dims> of_gather,
                    AttributeKey<Dims> of_scatter) -> const Dims& {
    return op.Get(op.opcode == Opcode::kGather ? of_gather : of_scatter);
  };
  const Dims& starts =
      either(attr::kStartIndexMap, attr::kScatterDimsToOperandDims);
  for (size_t i = 0; i < starts.size(); ++i) operand[starts[i]].entry = i;

  const Dims& batch =
      either(attr::kOperandBatchingDims, attr::kInputBatchingDims);
  const Dims& batch_in_indices = either(attr::kStartIndicesBatchingDims,
                                        attr::kScatterIndicesBatchingDims);
  for (size_t i = 0; i < batch.size(); ++i)
    operand[batch[i]].in_indices = batch_in_indices[i];

  const Dims& window = either(attr::kOffsetDims, attr::kUpdateWindowDims);
  const Dims& unseen =
      either(attr::kCollapsedSliceDims, attr::kInsertedWindowDims);
  auto next_of_window = window.begin();
  for (int64_t d = 0; d < operand_rank; ++d) {
    if (!operand[d].in_indices && std::ranges::count(unseen, d) == 0)
      operand[d].in_slices = *next_of_window++;
  }

  int64_t in_slices = 0;
  for (int64_t d = 0; d < indices_rank; ++d) {
    if (d == op.Get(attr::kIndexVectorDim)) {
      vectors = d;
      continue;
    }
    while (std::ranges::count(window, in_slices) > 0) ++in_slices;
    positions.push_back({d, in_slices++});
  }
}

}  // namespace hlocheck

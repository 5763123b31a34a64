#include <algorithm>

#include "hlo/indexing.h"
#include "hlo/shape_rules/rules.h"

namespace hlocheck::shape_rules {
namespace {

// Gives the rank of the slices.
absl::StatusOr<int64_t> CheckIndexing(const IndexingDims& d,
                                      const Shape& operand,
                                      const Shape& indices) {
  REQUIRE(IsInteger(indices.type()), "indices must be integers, not ",
          indices.ToString());
  REQUIRE(d.index_vector_dim >= 0 && d.index_vector_dim <= indices.rank(),
          "index_vector_dim is out of range for ", indices.ToString());
  const int64_t vector_size =
      d.index_vector_dim < indices.rank() ? indices.dim(d.index_vector_dim) : 1;
  REQUIRE(std::ssize(d.index_to_operand) == vector_size, "index vectors have ",
          vector_size, " entries, but map to the dimensions ",
          ToString(d.index_to_operand));
  RETURN_IF_ERROR(CheckDims("the list of indexed and batching dimensions",
                            Joined(d.index_to_operand, d.operand_batching_dims),
                            operand.rank()));
  RETURN_IF_ERROR(CheckDims("the list of collapsed and batching dimensions",
                            Joined(d.collapsed_dims, d.operand_batching_dims),
                            operand.rank()));
  RETURN_IF_ERROR(CheckDims("the list of the indices' batching dimensions",
                            d.indices_batching_dims, indices.rank()));
  REQUIRE(std::ranges::count(d.indices_batching_dims, d.index_vector_dim) == 0,
          "index_vector_dim cannot be a batching dimension");
  REQUIRE(Pick(operand.dims(), d.operand_batching_dims) ==
              Pick(indices.dims(), d.indices_batching_dims),
          "the batching dimensions of ", operand.ToString(), " and ",
          indices.ToString(), " do not match");
  REQUIRE(std::ranges::is_sorted(d.window_dims) &&
              std::ranges::is_sorted(d.collapsed_dims),
          "window and collapsed dimensions must be sorted");
  REQUIRE(
      d.window_dims.size() == d.OperandWindowDims(operand.rank()).size(),
      "window, collapsed and batching dimensions must add up to the rank of ",
      operand.ToString());
  const int64_t rank =
      d.window_dims.size() + d.IndicesPositionDims(indices.rank()).size();
  RETURN_IF_ERROR(
      CheckDims("the list of window dimensions", d.window_dims, rank));
  return rank;
}

}  // namespace

Result Gather(const Instruction& op, Operands operands) {
  const Shape& operand = operands[0];
  const Shape& indices = operands[1];
  const IndexingDims d = IndexingDims::Of(op);
  ASSIGN_OR_RETURN(const int64_t rank, CheckIndexing(d, operand, indices));
  const Dims& sizes = op.Get(attr::kSliceSizes);
  REQUIRE(std::ssize(sizes) == operand.rank(),
          "needs a slice size for each dimension of ", operand.ToString());
  for (int64_t i = 0; i < operand.rank(); ++i) {
    REQUIRE(sizes[i] >= 0 && sizes[i] <= operand.dim(i), "slice_sizes ",
            ToString(sizes), " do not fit in ", operand.ToString());
  }
  for (int64_t dim : Joined(d.collapsed_dims, d.operand_batching_dims)) {
    REQUIRE(sizes[dim] <= 1, "dimension ", dim,
            " is collapsed or batching, but its slice size is ", sizes[dim]);
  }
  const Dims window = Pick(sizes, d.OperandWindowDims(operand.rank()));
  const Dims positions =
      Pick(indices.dims(), d.IndicesPositionDims(indices.rank()));
  const Dims position_dims = DimsExcept(rank, d.window_dims);
  Dims dims(rank);
  for (size_t i = 0; i < window.size(); ++i) dims[d.window_dims[i]] = window[i];
  for (size_t i = 0; i < positions.size(); ++i) {
    dims[position_dims[i]] = positions[i];
  }
  return Shape(operand.type(), dims);
}

Result Scatter(const Instruction& op, Operands operands) {
  REQUIRE(operands.size() >= 3 && operands.size() % 2 == 1,
          "takes n operands, the indices, and n updates");
  const size_t n = operands.size() / 2;
  const Operands inputs = operands.first(n);
  const Shape& indices = operands[n];
  const Operands updates = operands.last(n);
  RETURN_IF_ERROR(CheckSameDims(inputs));
  RETURN_IF_ERROR(CheckSameDims(updates));
  const IndexingDims d = IndexingDims::Of(op);
  ASSIGN_OR_RETURN(const int64_t rank, CheckIndexing(d, inputs[0], indices));
  REQUIRE(updates[0].rank() == rank &&
              Pick(updates[0].dims(), DimsExcept(rank, d.window_dims)) ==
                  Pick(indices.dims(), d.IndicesPositionDims(indices.rank())),
          "updates ", updates[0].ToString(), " do not match indices ",
          indices.ToString());
  const Dims window = d.WindowSizes(inputs[0].rank(), updates[0].dims());
  for (int64_t dim : d.OperandWindowDims(inputs[0].rank())) {
    REQUIRE(window[dim] <= inputs[0].dim(dim), "the window ", ToString(window),
            " does not fit in ", inputs[0].ToString());
  }
  RETURN_IF_ERROR(CombinedShape(*op.called[0], updates, {}).status());
  RETURN_IF_ERROR(CombinedShape(*op.called[0], inputs, {}).status());
  return TupleIfSeveral({inputs.begin(), inputs.end()});
}

}  // namespace hlocheck::shape_rules

// The operands of a dot-general, which are scaled in blocks, sparse, or both.

#include <algorithm>

#include "hlo/shape_rules/rules.h"

namespace hlocheck::shape_rules {
namespace {

Result ExtraOperand(Operands operands, int64_t number) {
  REQUIRE(number >= 2 && number < std::ssize(operands), "has no operand ",
          number, " beside its two factors");
  return operands[number];
}

absl::Status CheckBlocks(const OperandScaling& scaling, int64_t d, int64_t size,
                         int64_t scales) {
  const int64_t given =
      scaling.block_sizes.empty() ? 0 : scaling.block_sizes[d];
  if (size == 0) return absl::OkStatus();
  REQUIRE(scales > 0 && given >= 0 &&
              (given == 0 ? size % scales == 0 : (size - 1) / given < scales),
          scales, " scales do not cover dimension ", d, ", of size ", size);
  if (scaling.strides.empty() || scaling.strides[d] == 0)
    return absl::OkStatus();
  const int64_t block = given == 0 ? size / scales : given;
  const int64_t stride = scaling.strides[d];
  const int64_t step = scaling.steps[d];
  REQUIRE(stride > 0 && step > 0 && block % step == 0 && stride % step == 0 &&
              size % stride == 0 && size / stride % (block / step) == 0,
          "the strides and steps do not tile dimension ", d);
  return absl::OkStatus();
}

absl::Status CheckScaling(const OperandScaling& scaling, const Shape& x,
                          Operands operands) {
  if (scaling == OperandScaling()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Shape scales, ExtraOperand(operands, scaling.scales));
  if (scaling.zero_points != 0) {
    ASSIGN_OR_RETURN(const Shape zeros,
                     ExtraOperand(operands, scaling.zero_points));
    RETURN_IF_ERROR(CheckSameDims({{scales, zeros}}));
  }
  auto fits = [&](const Dims& list) {
    return list.empty() || std::ssize(list) == x.rank();
  };
  REQUIRE(scales.rank() == x.rank() && fits(scaling.block_sizes) &&
              fits(scaling.strides) &&
              scaling.steps.size() == scaling.strides.size(),
          "block_scaling_config does not fit the rank of ", x.ToString());
  for (int64_t d = 0; d < x.rank(); ++d)
    RETURN_IF_ERROR(CheckBlocks(scaling, d, x.dim(d), scales.dim(d)));
  return absl::OkStatus();
}

Result Dense(const OperandSparsity& sparsity, const Shape& x,
             Operands operands) {
  if (sparsity == OperandSparsity()) return x;
  ASSIGN_OR_RETURN(const Shape slots, ExtraOperand(operands, sparsity.slots));
  RETURN_IF_ERROR(CheckSameDims({{x, slots}}));
  RETURN_IF_ERROR(
      CheckDims("the sparse dimension", {sparsity.dimension}, x.rank()));
  Dims dims = x.dims();
  int64_t& size = dims[sparsity.dimension];
  REQUIRE(IsInteger(slots.type()) && sparsity.kept > 0 &&
              sparsity.group >= sparsity.kept && sparsity.stride > 0 &&
              size % sparsity.kept == 0 &&
              size / sparsity.kept % sparsity.stride == 0,
          "sparsity_config does not fit ", x.ToString());
  ASSIGN_OR_RETURN(size,
                   NarrowSize(__int128{size / sparsity.kept} * sparsity.group));
  return Shape(x.type(), dims);
}

}  // namespace

absl::StatusOr<std::vector<Shape>> DenseFactors(const Instruction& op,
                                                Operands operands) {
  REQUIRE(operands.size() > 2, "needs scales or sparsity beside its factors");
  std::vector<Shape> dense;
  for (int side = 0; side < 2; ++side) {
    RETURN_IF_ERROR(CheckScaling(op.Get(attr::kBlockScaling)[side],
                                 operands[side], operands));
    ASSIGN_OR_RETURN(dense.emplace_back(), Dense(op.Get(attr::kSparsity)[side],
                                                 operands[side], operands));
  }
  return dense;
}

}  // namespace hlocheck::shape_rules

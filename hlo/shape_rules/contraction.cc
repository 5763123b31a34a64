#include <algorithm>

#include "hlo/shape_rules/rules.h"

namespace hlocheck::shape_rules {
namespace {

// The declared type is the op's "preferred element type".
absl::StatusOr<ElementType> ResultType(const Instruction& op,
                                       Operands operands) {
  const ElementType lhs = operands[0].type();
  const ElementType rhs = operands[1].type();
  if (op.shape.is_array()) return op.shape.type();
  if (IsFloat(lhs) && IsFloat(rhs)) return WiderFloat(lhs, rhs);
  REQUIRE(KindOf(lhs) == KindOf(rhs), "needs a result type to multiply ",
          NameOf(lhs), " by ", NameOf(rhs));
  return BitWidth(rhs) > BitWidth(lhs) ? rhs : lhs;
}

absl::StatusOr<Dims> DotDims(const Instruction& op, const Shape& lhs,
                             const Shape& rhs) {
  const Dims& lhs_batch = op.Get(attr::kLhsBatchDims);
  const Dims& rhs_batch = op.Get(attr::kRhsBatchDims);
  const Dims& lhs_contracting = op.Get(attr::kLhsContractingDims);
  const Dims& rhs_contracting = op.Get(attr::kRhsContractingDims);
  const Dims lhs_used = Joined(lhs_batch, lhs_contracting);
  const Dims rhs_used =
      Joined(Joined(rhs_batch, rhs_contracting), op.Get(attr::kRhsGroupDims));
  RETURN_IF_ERROR(CheckDims("the list of lhs batch and contracting dimensions",
                            lhs_used, lhs.rank()));
  RETURN_IF_ERROR(CheckDims("the list of rhs batch and contracting dimensions",
                            rhs_used, rhs.rank()));
  REQUIRE(Pick(lhs.dims(), lhs_batch) == Pick(rhs.dims(), rhs_batch),
          "the batch dimensions of ", lhs.ToString(), " and ", rhs.ToString(),
          " do not match");
  REQUIRE(
      Pick(lhs.dims(), lhs_contracting) == Pick(rhs.dims(), rhs_contracting),
      "the contracting dimensions of ", lhs.ToString(), " and ", rhs.ToString(),
      " do not match");
  return Joined(
      Pick(lhs.dims(), Joined(lhs_batch, DimsExcept(lhs.rank(), lhs_used))),
      Pick(rhs.dims(), DimsExcept(rhs.rank(), rhs_used)));
}

absl::StatusOr<Dims> RaggedDotDims(const Instruction& op, Operands operands) {
  const Dims& ragged = op.Get(attr::kLhsRaggedDims);
  REQUIRE(ragged.size() == 1, "takes one ragged dimension");
  RETURN_IF_ERROR(CheckDims("lhs_ragged_dims", ragged, operands[0].rank()));
  const Shape& group_sizes = operands[2];
  REQUIRE(IsInteger(group_sizes.type()) && group_sizes.rank() > 0,
          "group sizes must be an array of integers, not ",
          group_sizes.ToString());
  ASSIGN_OR_RETURN(Dims dims, DotDims(op, operands[0], operands[1]));
  // Groups along a contracting dimension each give a result of their own.
  if (std::ranges::count(op.Get(attr::kLhsContractingDims), ragged[0]) > 0) {
    dims.insert(dims.begin(), group_sizes.dims().back());
  }
  return dims;
}

// Each scale covers a block of its operand.
absl::Status CheckScales(Operands operands) {
  REQUIRE(!operands[2].is_scalar() || !operands[3].is_scalar(),
          "needs a scale that is no scalar");
  for (size_t i = 0; i < 2; ++i) {
    const Shape& scale = operands[i + 2];
    if (scale.element_count() == 1) continue;
    REQUIRE(std::ranges::equal(operands[i].dims(), scale.dims(),
                               [](int64_t size, int64_t blocks) {
                                 return blocks == 0 ? size == 0
                                                    : size % blocks == 0;
                               }),
            "the scale ", scale.ToString(), " does not divide ",
            operands[i].ToString(), " into blocks");
  }
  return absl::OkStatus();
}

absl::StatusOr<Dims> ConvolutionResultDims(const Instruction& op,
                                           const Shape& input,
                                           const Shape& kernel) {
  const ConvolutionDims& d = op.Get(attr::kDimLabels);
  const int64_t rank = std::ssize(d.input_spatial) + 2;
  REQUIRE(input.rank() == rank && kernel.rank() == rank,
          "dim_labels are for rank ", rank, ", not for ", input.ToString(),
          " and ", kernel.ToString());
  for (const Dims& labels :
       {Joined({d.input_batch, d.input_feature}, d.input_spatial),
        Joined({d.kernel_input_feature, d.kernel_output_feature},
               d.kernel_spatial),
        Joined({d.output_batch, d.output_feature}, d.output_spatial)}) {
    REQUIRE(std::ssize(labels) == rank,
            "the parts of dim_labels differ in rank");
    RETURN_IF_ERROR(CheckDims("dim_labels", labels, rank));
  }
  const int64_t feature_groups = op.Get(attr::kFeatureGroupCount);
  const int64_t batch_groups = op.Get(attr::kBatchGroupCount);
  REQUIRE(std::min(feature_groups, batch_groups) == 1,
          "group counts must be positive, and only one may exceed 1");
  const int64_t input_features = input.dim(d.input_feature);
  const int64_t output_features = kernel.dim(d.kernel_output_feature);
  REQUIRE(
      input_features % feature_groups == 0 &&
          input_features / feature_groups == kernel.dim(d.kernel_input_feature),
      "the input's ", input_features, " features are not ", feature_groups,
      " times the kernel's ", kernel.dim(d.kernel_input_feature));
  REQUIRE(output_features % (feature_groups * batch_groups) == 0 &&
              input.dim(d.input_batch) % batch_groups == 0,
          "the group count must divide the output features and, for batch "
          "groups, the batch");
  const Window& window = op.Get(attr::kWindow);
  ASSIGN_OR_RETURN(const Dims positions,
                   WindowedDims(Pick(input.dims(), d.input_spatial), window));
  Dims dims(rank);
  dims[d.output_batch] = input.dim(d.input_batch) / batch_groups;
  dims[d.output_feature] = output_features;
  for (size_t i = 0; i < window.size(); ++i) {
    REQUIRE(window[i].size == kernel.dim(d.kernel_spatial[i]),
            "the window's size does not match the kernel ", kernel.ToString());
    dims[d.output_spatial[i]] = positions[i];
  }
  return dims;
}

}  // namespace

bool IsPackedConvolution(const Instruction& op) {
  return op.opcode == Opcode::kConvolution &&
         (HasAnnotation(op, "sparsity_config") ||
          HasAnnotation(op, "block_scaling_config"));
}

Result Contraction(const Instruction& op, Operands operands) {
  if (IsPackedConvolution(op)) return DeclaredArray(op);
  REQUIRE(op.opcode != Opcode::kConvolution || operands.size() == 2,
          "takes 2 operands, not ", operands.size());
  std::vector<Shape> dense;
  if (op.opcode == Opcode::kDotGeneral) {
    ASSIGN_OR_RETURN(dense, DenseFactors(op, operands));
    operands = dense;
  }
  if (op.opcode == Opcode::kScaledDot) RETURN_IF_ERROR(CheckScales(operands));
  for (const Keyword& precision : op.Get(attr::kOperandPrecision)) {
    REQUIRE(precision.word == "default" || precision.word == "high" ||
                precision.word == "highest",
            "operand_precision must be default, high or highest");
  }
  ASSIGN_OR_RETURN(const ElementType type, ResultType(op, operands));
  ASSIGN_OR_RETURN(const Dims dims,
                   op.opcode == Opcode::kConvolution
                       ? ConvolutionResultDims(op, operands[0], operands[1])
                   : op.opcode == Opcode::kRaggedDot
                       ? RaggedDotDims(op, operands)
                       : DotDims(op, operands[0], operands[1]));
  return Shape(type, dims);
}

}  // namespace hlocheck::shape_rules

// The structured fields that decide values: windows, paddings, groups and so
// on.

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hlo/io/proto/devices.h"
#include "hlo/io/proto/structured_fields.h"
#include "hlo/io/proto/values.h"
#include "hlo/io/text/attribute_text.h"
#include "hlo/io/text/groups_text.h"
#include "hlo/io/text/joined_text.h"

namespace hlocheck {
namespace {

using Text = absl::StatusOr<std::string>;

template <typename T>
T ReadAs(Scanner& in, AttributeKey<T> key) {
  return std::get<T>(ReadAttribute(in, key.id));
}

Text WindowText(const pb::Instruction& op, const FieldContext&) {
  Window window;
  for (const auto& d : op.window().dimensions()) {
    window.push_back({d.size(), d.stride(), d.padding_low(), d.padding_high(),
                      d.base_dilation(), d.window_dilation(),
                      d.window_reversal()});
  }
  return window.empty() ? "" : PrintAttribute(window);
}

void ReadWindow(Scanner& in, pb::Instruction& op) {
  pb::Window& window = *op.mutable_window();
  for (const WindowDim& w : ReadAs(in, attr::kWindow)) {
    pb::Window::Dimension& d = *window.add_dimensions();
    d.set_size(w.size);
    d.set_stride(w.stride);
    d.set_padding_low(w.pad_low);
    d.set_padding_high(w.pad_high);
    d.set_base_dilation(w.base_dilation);
    d.set_window_dilation(w.window_dilation);
    d.set_window_reversal(w.reversed);
  }
}

Text PaddingText(const pb::Instruction& op, const FieldContext&) {
  return JoinText(op.padding_config().dimensions(), "x", [](const auto& d) {
    return absl::StrCat(d.edge_padding_low(), "_", d.edge_padding_high(), "_",
                        d.interior_padding());
  });
}

void ReadPadding(Scanner& in, pb::Instruction& op) {
  for (const PadDim& pad : ReadAs(in, attr::kPadding)) {
    pb::Padding::Dimension& d = *op.mutable_padding_config()->add_dimensions();
    d.set_edge_padding_low(pad.low);
    d.set_edge_padding_high(pad.high);
    d.set_interior_padding(pad.interior);
  }
}

Text SliceText(const pb::Instruction& op, const FieldContext&) {
  SliceBounds bounds;
  for (const auto& d : op.slice_dimensions()) {
    bounds.push_back({d.start(), d.limit(), d.stride()});
  }
  return PrintAttribute(bounds);
}

void ReadSlice(Scanner& in, pb::Instruction& op) {
  for (const SliceDim& slice : ReadAs(in, attr::kSlice)) {
    pb::Instruction::Slice& d = *op.add_slice_dimensions();
    d.set_start(slice.start);
    d.set_limit(slice.limit);
    d.set_stride(slice.stride);
  }
}

Text LabelsText(const pb::Instruction& op, const FieldContext&) {
  if (!op.has_convolution_dimension_numbers()) return "";
  const pb::ConvolutionDims& d = op.convolution_dimension_numbers();
  return PrintAttribute(ConvolutionDims{
      d.input_batch_dimension(), d.input_feature_dimension(),
      ToDims(d.input_spatial_dimensions()), d.kernel_input_feature_dimension(),
      d.kernel_output_feature_dimension(),
      ToDims(d.kernel_spatial_dimensions()), d.output_batch_dimension(),
      d.output_feature_dimension(), ToDims(d.output_spatial_dimensions())});
}

void ReadLabels(Scanner& in, pb::Instruction& op) {
  const ConvolutionDims labels = ReadAs(in, attr::kDimLabels);
  pb::ConvolutionDims& d = *op.mutable_convolution_dimension_numbers();
  d.set_input_batch_dimension(labels.input_batch);
  d.set_input_feature_dimension(labels.input_feature);
  Assign(labels.input_spatial, d.mutable_input_spatial_dimensions());
  d.set_kernel_input_feature_dimension(labels.kernel_input_feature);
  d.set_kernel_output_feature_dimension(labels.kernel_output_feature);
  Assign(labels.kernel_spatial, d.mutable_kernel_spatial_dimensions());
  d.set_output_batch_dimension(labels.output_batch);
  d.set_output_feature_dimension(labels.output_feature);
  Assign(labels.output_spatial, d.mutable_output_spatial_dimensions());
}

Text IotaDimensionText(const pb::Instruction& op, const FieldContext&) {
  return absl::StrJoin(op.dimensions(), ",");
}

Text InferredDimensionText(const pb::Instruction& op,
                           const FieldContext& context) {
  return context.opcode == Opcode::kReshape ? IotaDimensionText(op, context)
                                            : "";
}

void ReadDimension(Scanner& in, pb::Instruction& op) {
  op.add_dimensions(in.Integer());
}

Text GroupsText(const pb::Instruction& op, const FieldContext&) {
  return ReplicaGroupsText(op);
}

void ReadReplicaGroups(Scanner& in, pb::Instruction& op) {
  pb::Instruction::GroupList& list = *op.mutable_collective_device_list();
  for (const Dims& group : ReadGroups(in)) {
    Assign(group, list.add_replica_groups()->mutable_replica_ids());
  }
}

Text PairsText(const pb::Instruction& op, const FieldContext&) {
  Groups pairs;
  for (const auto& pair : op.source_target_pairs()) {
    pairs.push_back({pair.source(), pair.target()});
  }
  return PrintAttribute(pairs);
}

void ReadPairs(Scanner& in, pb::Instruction& op) {
  for (const Dims& ends : ReadGroups(in)) {
    pb::Instruction::Pair& pair = *op.add_source_target_pairs();
    pair.set_source(ends[0]);
    pair.set_target(ends[1]);
  }
}

// The proto joins the lists, of which each array of the operand has as many.
Text PermutedSlicesText(const pb::Instruction& op,
                        const FieldContext& context) {
  const std::vector<Shape> arrays = context.first_operand.Leaves();
  int64_t ranks = 0;
  for (const Shape& array : arrays) ranks += array.rank();
  if (ranks == 0 || op.dynamic_slice_sizes().empty()) return "";
  Groups sizes;
  auto next = op.dynamic_slice_sizes().begin();
  for (const Shape& array : arrays) {
    for (int64_t i = 0;
         array.rank() > 0 && i < op.dynamic_slice_sizes_size() / ranks; ++i) {
      sizes.emplace_back(next, next + array.rank());
      next += array.rank();
    }
  }
  return PrintAttribute(sizes);
}

void ReadPermutedSlices(Scanner& in, pb::Instruction& op) {
  for (const Dims& sizes : ReadGroups(in)) {
    op.mutable_dynamic_slice_sizes()->Add(sizes.begin(), sizes.end());
  }
}

Text SparsityText(const pb::Instruction& op, const FieldContext&) {
  auto read = [](const pb::Sparsity::Operand& side) {
    return OperandSparsity{side.num_non_zero(), side.block_size(),
                           side.dimension(), side.stride(), side.idx()};
  };
  const Sparsity sparsity = {read(op.sparsity_config().lhs()),
                             read(op.sparsity_config().rhs())};
  return sparsity == Sparsity() ? "" : PrintAttribute(sparsity);
}

void ReadSparsityField(Scanner& in, pb::Instruction& op) {
  const Sparsity sparsity = ReadAs(in, attr::kSparsity);
  for (const OperandSparsity& side : sparsity) {
    if (side == OperandSparsity()) continue;
    pb::Sparsity& both = *op.mutable_sparsity_config();
    pb::Sparsity::Operand& proto =
        &side == sparsity.data() ? *both.mutable_lhs() : *both.mutable_rhs();
    proto.set_num_non_zero(side.kept);
    proto.set_block_size(side.group);
    proto.set_dimension(side.dimension);
    proto.set_stride(side.stride);
    proto.set_idx(side.slots);
  }
}

Text ScalingText(const pb::Instruction& op, const FieldContext&) {
  const pb::BlockScaling& both = op.block_scaling_config();
  if (!both.lhs().scale_subdimensions().empty() ||
      !both.rhs().scale_subdimensions().empty()) {
    return absl::UnimplementedError("scale_subdimensions is not supported");
  }
  auto read = [](const pb::BlockScaling::Operand& side) {
    return OperandScaling{side.scale_idx(), side.zero_idx(),
                          ToDims(side.strides()), ToDims(side.steps()),
                          ToDims(side.block_sizes())};
  };
  const BlockScaling scaling = {read(both.lhs()), read(both.rhs())};
  return scaling == BlockScaling() ? "" : PrintAttribute(scaling);
}

void ReadScalingField(Scanner& in, pb::Instruction& op) {
  const BlockScaling scaling = ReadAs(in, attr::kBlockScaling);
  for (const OperandScaling& side : scaling) {
    if (side == OperandScaling()) continue;
    pb::BlockScaling& both = *op.mutable_block_scaling_config();
    pb::BlockScaling::Operand& proto =
        &side == scaling.data() ? *both.mutable_lhs() : *both.mutable_rhs();
    proto.set_scale_idx(side.scales);
    if (side.zero_points != 0) proto.set_zero_idx(side.zero_points);
    Assign(side.strides, proto.mutable_strides());
    Assign(side.steps, proto.mutable_steps());
    Assign(side.block_sizes, proto.mutable_block_sizes());
  }
}

Text ShuffleModeText(const pb::Instruction& op, const FieldContext&) {
  return op.shuffle_mode().has_rotate() ? "rotate" : "";
}

// The shifts bring the mode with them, and a proto has no field for the mode of
// an all-reduce.
void SkipMode(Scanner& in, pb::Instruction& /*op*/) { in.Word(); }

constexpr StructuredField kFields[] = {
    {"block_scaling_config", "block_scaling_config", ScalingText,
     ReadScalingField},
    {"dim_labels", "convolution_dimension_numbers", LabelsText, ReadLabels},
    {"inferred_dimension", "", InferredDimensionText, ReadDimension},
    {"iota_dimension", "dimensions", IotaDimensionText, ReadDimension},
    {"mode", "shuffle_mode", ShuffleModeText, SkipMode},
    {"padding", "padding_config", PaddingText, ReadPadding},
    {"replica_groups",
     "replica_groups collective_device_list iota_collective_device_list "
     "mesh_axes_replica_group_list",
     GroupsText, ReadReplicaGroups},
    {"slice", "slice_dimensions", SliceText, ReadSlice},
    {"slice_sizes", "dynamic_slice_sizes", PermutedSlicesText,
     ReadPermutedSlices},
    {"source_target_pairs", "source_target_pairs", PairsText, ReadPairs},
    {"sparsity_config", "sparsity_config", SparsityText, ReadSparsityField},
    {"window", "window", WindowText, ReadWindow},
};

}  // namespace

std::span<const StructuredField> AttributeFields() { return kFields; }

}  // namespace hlocheck

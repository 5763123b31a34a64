#include "hlo/io/proto/fields.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "hlo/io/annotation_text.h"
#include "hlo/io/attribute_text.h"
#include "hlo/io/groups_text.h"
#include "hlo/io/joined_text.h"
#include "hlo/io/proto/devices.h"
#include "hlo/io/proto/plain_fields.h"
#include "hlo/io/proto/values.h"
#include "hlo/io/value_text.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

using Text = absl::StatusOr<std::string>;

constexpr std::string_view kAnnotationsWithFields[] = {
    "window",
    "dim_labels",
    "feature_group_count",
    "batch_group_count",
    "operand_precision",
    "padding_type",
    "operand_layout_constraints",
    "literal",
    "output_to_operand_aliasing",
    "schedule",
    "api_version",
    "async_execution_thread",
    "constrain_layout",
    "convolution_kind",
    "cross_program_prefetch_index",
    "domain",
    "infeed_config",
    "inferred_dimension",
    "is_composite",
    "outfeed_shape",
    "outfeed_config",
    "parameter_replication",
    "result_accuracy",
    "slice_sizes",
    "sparsity_config",
    "block_scaling_config",
    "sharding",
    "frontend_attributes",
    "backend_config"};

// The plain fields that are not named as in the text.
constexpr std::pair<std::string_view, std::string_view> kRenamed[] = {
    {"algorithm", "precision_config.algorithm"},
    {"api_version", "custom_call_api_version"},
    {"convolution_kind", "conv_kind"},
    {"direction", "comparison_direction"},
    {"index", "tuple_index"},
    {"kind", "fusion_kind"},
    {"lhs_batch_dims", "dot_dimension_numbers.lhs_batch_dimensions"},
    {"lhs_contracting_dims",
     "dot_dimension_numbers.lhs_contracting_dimensions"},
    {"lhs_ragged_dims", "lhs_ragged_dimensions"},
    {"operand_precision", "precision_config.operand_precision"},
    {"order", "comparison_order"},
    {"parameter_replication",
     "parameter_replication.replicated_at_leaf_buffers"},
    {"rhs_batch_dims", "dot_dimension_numbers.rhs_batch_dimensions"},
    {"rhs_contracting_dims",
     "dot_dimension_numbers.rhs_contracting_dimensions"},
    {"rhs_group_dims", "rhs_group_dimensions"},
    {"schedule", "custom_call_schedule"},
    {"shifts", "shuffle_mode.rotate.shifts"},
    {"slice_sizes", "gather_slice_sizes"},
    {"type", "comparison_type"},
};

// The ops that keep attributes in a message of their own.
constexpr std::pair<Opcode, std::string_view> kOwnMessages[] = {
    {Opcode::kCholesky, "cholesky_options"},
    {Opcode::kGather, "gather_dimension_numbers"},
    {Opcode::kRaggedDot, "ragged_dot_dimension_numbers"},
    {Opcode::kScatter, "scatter_dimension_numbers"},
    {Opcode::kTriangularSolve, "triangular_solve_options"},
};

// Empty if `name` has no field.
std::string PlainPath(Opcode opcode, std::string_view name) {
  if (opcode == Opcode::kRngBitGenerator && name == "algorithm") {
    return "rng_algorithm";
  }
  std::string_view path = name;
  for (const auto& [text, field] : kRenamed) {
    if (text == name) path = field;
  }
  const std::string_view head = path.substr(0, path.find('.'));
  const auto& instruction = *pb::Instruction::descriptor();
  for (const auto& [owner, message] : kOwnMessages) {
    if (owner == opcode &&
        instruction.FindFieldByName(message)->message_type()->FindFieldByName(
            head) != nullptr) {
      return absl::StrCat(message, ".", path);
    }
  }
  return instruction.FindFieldByName(head) != nullptr ? std::string(path) : "";
}

template <typename T>
T ReadAs(Scanner& in, AttributeKey<T> key) {
  return std::get<T>(ReadAttribute(in, key.id));
}

// JSON and MLIR dictionaries go without quotes.
std::string DictionaryOrString(std::string_view value) {
  Scanner in("", value);
  const bool is_dictionary =
      value.starts_with('{') && in.Balanced() == value && in.ok();
  return is_dictionary ? std::string(value) : Quote(value);
}

std::string ReadDictionaryOrString(Scanner& in) {
  return in.Peek() == '{' ? std::string(in.Balanced()) : in.QuotedString();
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

Text ShapeText(const pb::Shape& proto, const FieldContext& context) {
  ASSIGN_OR_RETURN(const Shape shape, ShapeFromProto(proto, context.budget));
  return shape.ToStringWithLayout();
}

void ReadShapeInto(Scanner& in, pb::Shape& proto) {
  const size_t start = in.offset();
  proto.Clear();
  in.Check(start, ShapeToProto(ReadShape(in), proto));
}

Text OutfeedShapeText(const pb::Instruction& op, const FieldContext& context) {
  return op.has_outfeed_shape() ? ShapeText(op.outfeed_shape(), context) : "";
}

void ReadOutfeedShape(Scanner& in, pb::Instruction& op) {
  ReadShapeInto(in, *op.mutable_outfeed_shape());
}

Text OperandLayoutsText(const pb::Instruction& op,
                        const FieldContext& context) {
  if (context.opcode != Opcode::kCustomCall || !op.constrain_layout()) {
    return "";
  }
  std::vector<std::string> shapes;
  for (const pb::Shape& shape : op.operand_shapes_with_layout()) {
    ASSIGN_OR_RETURN(shapes.emplace_back(), ShapeText(shape, context));
  }
  return absl::StrCat("{", absl::StrJoin(shapes, ", "), "}");
}

void ReadOperandLayouts(Scanner& in, pb::Instruction& op) {
  op.set_constrain_layout(true);
  in.List("{", "}",
          [&] { ReadShapeInto(in, *op.add_operand_shapes_with_layout()); });
}

// Unlike a constant, each array comes with its shape.
std::string ShapedLiteralText(const Literal& literal) {
  if (literal.is_tuple()) {
    return absl::StrCat(
        "( ", JoinText(literal.elements(), ", ", ShapedLiteralText), " )");
  }
  Shape shape = literal.shape();
  shape.set_layout(Layout{shape.MinorToMajor()});
  return absl::StrCat(shape.ToStringWithLayout(), " ",
                      literal.is_array() ? PrintLiteral(literal) : "{...}");
}

Text LiteralText(const pb::Instruction& op, const FieldContext& context) {
  if (!op.has_literal()) return "";
  ASSIGN_OR_RETURN(const Literal literal,
                   LiteralFromProto(op.literal(), context.budget));
  return ShapedLiteralText(literal);
}

Literal ReadShapedLiteral(Scanner& in) {
  if (in.Peek() == '(') {
    std::vector<Literal> elements;
    in.List("(", ")", [&] { elements.push_back(ReadShapedLiteral(in)); });
    return Literal::Tuple(std::move(elements));
  }
  std::optional<Literal> array = ReadLiteral(in, ReadShape(in));
  if (!array) in.Fail("the value is elided");
  return std::move(array).value_or(Literal());
}

void ReadLiteralField(Scanner& in, pb::Instruction& op) {
  const Literal literal = ReadShapedLiteral(in);
  op.clear_literal();
  in.Check(0, LiteralToProto(literal, literal.shape(), *op.mutable_literal()));
}

Text AliasingText(const pb::Instruction& op, const FieldContext&) {
  if (op.output_operand_aliasing().empty()) return "";
  return absl::StrCat("{",
                      JoinText(op.output_operand_aliasing(), ", ",
                               [](const auto& alias) {
                                 return absl::StrCat(
                                     ListText(alias.output_shape_index()),
                                     ": (", alias.operand_index(), ", ",
                                     ListText(alias.operand_shape_index()),
                                     ")");
                               }),
                      "}");
}

void ReadAliasing(Scanner& in, pb::Instruction& op) {
  in.List("{", "}", [&] {
    pb::Instruction::Alias& alias = *op.add_output_operand_aliasing();
    Assign(ReadDims(in), alias.mutable_output_shape_index());
    in.Expect(":");
    in.Expect("(");
    alias.set_operand_index(in.Integer());
    in.Expect(",");
    Assign(ReadDims(in), alias.mutable_operand_shape_index());
    in.Expect(")");
  });
}

// The proto calls entry what the text calls exit.
Text DomainText(const pb::Instruction& op, const FieldContext& context) {
  if (context.opcode != Opcode::kDomain) return "";
  return absl::StrCat(
      "{kind=\"sharding\", entry=", ShardingText(op.domain_exit_sharding()),
      ", exit=", ShardingText(op.domain_entry_sharding()), "}");
}

void ReadDomain(Scanner& in, pb::Instruction& op) {
  ReadFields(in, [&](std::string_view name) {
    if (name == "kind") {
      in.QuotedString();
    } else {
      ReadSharding(in, name == "exit" ? *op.mutable_domain_entry_sharding()
                                      : *op.mutable_domain_exit_sharding());
    }
  });
}

Text AccuracyText(const pb::Instruction& op, const FieldContext&) {
  const pb::Accuracy& accuracy = op.result_accuracy();
  if (!accuracy.has_tolerance()) {
    return accuracy.mode() == pb::Accuracy::HIGHEST ? "{mode=highest}" : "";
  }
  const pb::Accuracy::Tolerance& bound = accuracy.tolerance();
  const Literal errors = Literal::FromDoubles(ElementType::kF64, {2},
                                              {bound.atol(), bound.rtol()});
  return absl::StrCat("{tolerance={atol=", errors.ElementToString(0),
                      ",rtol=", errors.ElementToString(1),
                      ",ulps=", bound.ulps(), "}}");
}

void ReadAccuracy(Scanner& in, pb::Instruction& op) {
  ReadFields(in, [&](std::string_view kind) {
    auto lack = [&](std::string_view name) {
      in.LackAt(in.offset(), absl::StrCat("'", name, "' in result_accuracy"));
    };
    if (kind == "mode") return ReadPlainField(in, "result_accuracy.mode", op);
    if (kind != "tolerance") return lack(kind);
    pb::Accuracy::Tolerance& bound =
        *op.mutable_result_accuracy()->mutable_tolerance();
    ReadFields(in, [&](std::string_view name) {
      if (name == "ulps") return bound.set_ulps(in.Integer());
      if (name != "atol" && name != "rtol") return lack(name);
      double error = 0;
      if (!absl::SimpleAtod(in.NumberText(), &error)) {
        in.Fail("expected a number before this");
      }
      name == "atol" ? bound.set_atol(error) : bound.set_rtol(error);
    });
  });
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

Text OpShardingText(const pb::Instruction& op, const FieldContext&) {
  return op.has_sharding() ? ShardingText(op.sharding()) : "";
}

void ReadOpSharding(Scanner& in, pb::Instruction& op) {
  ReadSharding(in, *op.mutable_sharding());
}

Text FrontendText(const pb::Instruction& op, const FieldContext&) {
  return FrontendAttributesText(op.frontend_attributes());
}

void ReadFrontend(Scanner& in, pb::Instruction& op) {
  ReadFrontendAttributes(in, *op.mutable_frontend_attributes());
}

Text BackendConfigText(const pb::Instruction& op, const FieldContext& context) {
  const pb::Instruction::Payload& payload = op.backend_config_payload();
  std::string_view config =
      op.has_backend_config_payload() ? payload.value() : op.backend_config();
  if (payload.has_id()) {
    if (payload.id() < 0 || payload.id() >= context.module.payloads_size()) {
      return absl::InvalidArgumentError("the module lacks its payload");
    }
    config = context.module.payloads(payload.id());
  }
  return config.empty() ? "" : DictionaryOrString(config);
}

void ReadBackendConfig(Scanner& in, pb::Instruction& op) {
  op.set_backend_config(ReadDictionaryOrString(in));
}

struct StructuredField {
  std::string_view name;
  std::string_view fields;  // Of the proto, with blanks between.
  Text (*text)(const pb::Instruction&, const FieldContext&);
  void (*read)(Scanner&, pb::Instruction&);
};

constexpr StructuredField kStructuredFields[] = {
    {"backend_config", "backend_config backend_config_payload",
     BackendConfigText, ReadBackendConfig},
    {"block_scaling_config", "block_scaling_config", ScalingText,
     ReadScalingField},
    {"dim_labels", "convolution_dimension_numbers", LabelsText, ReadLabels},
    {"domain", "domain_entry_sharding domain_exit_sharding", DomainText,
     ReadDomain},
    {"frontend_attributes", "frontend_attributes", FrontendText, ReadFrontend},
    {"inferred_dimension", "", InferredDimensionText, ReadDimension},
    {"iota_dimension", "dimensions", IotaDimensionText, ReadDimension},
    {"literal", "literal", LiteralText, ReadLiteralField},
    {"mode", "shuffle_mode", ShuffleModeText, SkipMode},
    {"operand_layout_constraints", "operand_shapes_with_layout",
     OperandLayoutsText, ReadOperandLayouts},
    {"outfeed_shape", "outfeed_shape", OutfeedShapeText, ReadOutfeedShape},
    {"output_to_operand_aliasing", "output_operand_aliasing", AliasingText,
     ReadAliasing},
    {"padding", "padding_config", PaddingText, ReadPadding},
    {"replica_groups",
     "replica_groups collective_device_list iota_collective_device_list "
     "mesh_axes_replica_group_list",
     GroupsText, ReadReplicaGroups},
    {"result_accuracy", "result_accuracy", AccuracyText, ReadAccuracy},
    {"sharding", "sharding", OpShardingText, ReadOpSharding},
    {"slice", "slice_dimensions", SliceText, ReadSlice},
    {"slice_sizes", "dynamic_slice_sizes", PermutedSlicesText,
     ReadPermutedSlices},
    {"source_target_pairs", "source_target_pairs", PairsText, ReadPairs},
    {"sparsity_config", "sparsity_config", SparsityText, ReadSparsityField},
    {"window", "window", WindowText, ReadWindow},
};

const StructuredField* FindStructured(Opcode opcode, std::string_view name) {
  if (opcode == Opcode::kGather && name == "slice_sizes") return nullptr;
  const auto* found =
      std::ranges::find(kStructuredFields, name, &StructuredField::name);
  return found == std::end(kStructuredFields) ? nullptr : found;
}

// What XLA fills in, but leaves out of its text.
bool GoesWithoutSaying(const pb::Instruction& op, Opcode opcode,
                       std::string_view name) {
  if (name == "api_version") {
    return op.custom_call_api_version() ==
           pb::Instruction::API_VERSION_ORIGINAL;
  }
  if (name == "async_execution_thread") {
    return opcode != Opcode::kAsyncStart ||
           op.async_execution_thread() == "main";
  }
  if (name == "batch_group_count") return op.batch_group_count() <= 1;
  if (name == "feature_group_count") return op.feature_group_count() <= 1;
  if (name == "channel_id") return op.channel_id() < 0;
  if (name == "constrain_layout") return opcode == Opcode::kCustomCall;
  if (name == "type") {
    return op.comparison_type() == "FLOAT" ||
           op.comparison_type() == "SIGNED" ||
           op.comparison_type() == "UNSIGNED";
  }
  return name == "operand_precision" &&
         std::ranges::all_of(op.precision_config().operand_precision(),
                             [](int level) { return level == 0; });
}

// The fields of an instruction's proto that are read for this opcode.
absl::flat_hash_set<std::string> FieldsReadFor(Opcode opcode) {
  absl::flat_hash_set<std::string> fields = {"name",
                                             "opcode",
                                             "shape",
                                             "metadata",
                                             "id",
                                             "operand_ids",
                                             "control_predecessor_ids",
                                             "called_computation_ids",
                                             "spelling"};
  if (opcode == Opcode::kConstant) fields.insert("literal");
  if (opcode == Opcode::kParameter) fields.insert("parameter_number");
  if (opcode == Opcode::kReshape) fields.insert("dimensions");
  if (opcode == Opcode::kTopK) fields.insert("is_stable");
  auto add = [&](std::string_view name) {
    if (const StructuredField* field = FindStructured(opcode, name)) {
      for (std::string_view one : absl::StrSplit(field->fields, ' '))
        fields.emplace(one);
    } else {
      const std::string path = PlainPath(opcode, name);
      fields.insert(path.substr(0, path.find('.')));
    }
  };
  const OpInfo& info = InfoOf(opcode);
  for (AttributeId id : info.required_attributes) add(NameOf(id));
  for (AttributeId id : info.optional_attributes) add(NameOf(id));
  for (const std::string_view name : kAnnotationsWithFields) {
    if (IsAnnotation(opcode, name)) add(name);
  }
  return fields;
}

}  // namespace

absl::Status RequireFieldsOf(Opcode opcode, const pb::Instruction& op) {
  static const auto* const kRead = [] {
    auto* all = new std::vector<absl::flat_hash_set<std::string>>();
    for (const OpInfo& info : AllOps())
      all->push_back(FieldsReadFor(info.opcode));
    return all;
  }();
  std::vector<const google::protobuf::FieldDescriptor*> present;
  pb::Instruction::GetReflection()->ListFields(op, &present);
  for (const google::protobuf::FieldDescriptor* field : present) {
    if ((*kRead)[static_cast<int>(opcode)].contains(field->name())) continue;
    // XLA leaves empty messages about, and -1 for no channel.
    const bool says_nothing =
        field->message_type() != nullptr && !field->is_repeated()
            ? pb::Instruction::GetReflection()
                      ->GetMessage(op, field)
                      .ByteSizeLong() == 0
            : field->name() == "channel_id" && op.channel_id() <= 0;
    if (says_nothing) continue;
    return absl::UnimplementedError(
        absl::StrCat("hlocheck does not know the field '", field->name(),
                     "' on ", NameOf(opcode)));
  }
  return absl::OkStatus();
}

std::span<const std::string_view> AnnotationsWithFields() {
  return kAnnotationsWithFields;
}

absl::StatusOr<std::string> FieldText(const pb::Instruction& op,
                                      const FieldContext& context,
                                      std::string_view name, bool required) {
  if (const StructuredField* field = FindStructured(context.opcode, name)) {
    return field->text(op, context);
  }
  if (GoesWithoutSaying(op, context.opcode, name)) return "";
  return PlainFieldText(op, PlainPath(context.opcode, name), required);
}

void ReadField(Scanner& in, Opcode opcode, std::string_view name,
               pb::Instruction& op) {
  if (const StructuredField* field = FindStructured(opcode, name)) {
    field->read(in, op);
  } else if (const std::string path = PlainPath(opcode, name); !path.empty()) {
    ReadPlainField(in, path, op);
  } else {
    in.Balanced();
  }
}

std::string FrontendAttributesText(const pb::FrontendAttributes& attributes) {
  std::vector<std::string> entries;
  for (const auto& entry : attributes.map()) {
    entries.push_back(absl::StrCat(ToName(entry.key()), "=",
                                   DictionaryOrString(entry.value())));
  }
  std::ranges::sort(entries);
  return entries.empty() ? ""
                         : absl::StrCat("{", absl::StrJoin(entries, ","), "}");
}

void ReadFrontendAttributes(Scanner& in, pb::FrontendAttributes& attributes) {
  ReadFields(in, [&](std::string_view name) {
    pb::FrontendAttributes::Entry& entry = *attributes.add_map();
    entry.set_key(name);
    entry.set_value(ReadDictionaryOrString(in));
  });
}

}  // namespace hlocheck

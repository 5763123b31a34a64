#include "hlo/io/proto/fields.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "hlo/io/proto/plain_fields.h"
#include "hlo/io/proto/structured_fields.h"
#include "hlo/io/text/annotation_text.h"

namespace hlocheck {
namespace {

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

const StructuredField* FindStructured(Opcode opcode, std::string_view name) {
  if (opcode == Opcode::kGather && name == "slice_sizes") return nullptr;
  for (const auto fields : {AttributeFields(), AnnotationFields()}) {
    const auto found = std::ranges::find(fields, name, &StructuredField::name);
    if (found != fields.end()) return &*found;
  }
  return nullptr;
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

}  // namespace hlocheck

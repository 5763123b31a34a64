#include "hlo/io/text/annotation_text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/proto/fields.h"
#include "hlo/io/text/known_words.h"
#include "hlo/io/text/value_text.h"

namespace hlocheck {
namespace {

// Ignoring any other name could change what the module means.
constexpr std::string_view kAnnotations[] = {"api_version",
                                             "async_execution_thread",
                                             "backend_config",
                                             "constrain_layout",
                                             "convolution_kind",
                                             "cross_program_prefetch_index",
                                             "domain",
                                             "frontend_attributes",
                                             "infeed_config",
                                             "inferred_dimension",
                                             "is_composite",
                                             "mode",
                                             "operand_layout_constraints",
                                             "origin",
                                             "outfeed_config",
                                             "outfeed_shape",
                                             "output_to_operand_aliasing",
                                             "padding_type",
                                             "parameter_replication",
                                             "result_accuracy",
                                             "schedule",
                                             "sharding",
                                             "statistics"};

// On the HloModule line, and after a computation.
constexpr std::string_view kOuterAnnotations[] = {
    "alias_passthrough_params",
    "allow_spmd_sharding_propagation_to_output",
    "allow_spmd_sharding_propagation_to_parameters",
    "backend_config",
    "buffer_donor",
    "debug_attributes",
    "entry_computation_layout",
    "execution_thread",
    "frontend_attributes",
    "input_output_alias",
    "is_scheduled",
    "num_partitions",
    "origin_recovery_table",
    "replica_count"};

}  // namespace

void ReadConstantText(Scanner& in, Instruction& constant) {
  const size_t start = in.offset();
  constant.literal = ReadLiteral(in, constant.shape);
  if (in.ok() && !constant.literal && constant.shape.is_tuple() &&
      in.Since(start) != "{...}") {
    constant.annotations.emplace_back(kPartialLiteral, in.Since(start));
  }
}

std::string ConstantText(const Instruction& constant) {
  if (constant.literal) return PrintLiteral(*constant.literal);
  const std::string* partial =
      FindAnnotation(constant.annotations, kPartialLiteral);
  return partial != nullptr ? *partial : "{...}";
}

const std::string* FindAnnotation(const Annotations& annotations,
                                  std::string_view name) {
  for (const auto& [key, text] : annotations) {
    if (key == name) return &text;
  }
  return nullptr;
}

bool IsAnnotation(Opcode opcode, std::string_view name) {
  if (std::ranges::count(kAnnotations, name) > 0) return true;
  switch (opcode) {
    case Opcode::kCollectivePermute:
    case Opcode::kCollectivePermuteStart:
      return name == "slice_sizes";
    case Opcode::kConvolution:
      return name == "sparsity_config" || name == "block_scaling_config";
    case Opcode::kTopK:
      return name == "is_stable";
    case Opcode::kCustomCall:  // Only the target knows what these mean.
      return name == "literal" || name == "window" || name == "dim_labels" ||
             name == "feature_group_count" || name == "batch_group_count" ||
             name == "operand_precision";
    default:
      return false;
  }
}

std::string ReadAnnotationText(Scanner& in, std::string_view name) {
  RequireKnownWord(in, name);
  if (name == "result_accuracy") {
    const size_t start = in.offset();
    pb::Instruction unused;
    ReadField(in, Opcode::kExp, name, unused);
    in.Rewind(start);
  }
  std::string text(in.Balanced());
  // In literal=s32[2] {1, 2} the value follows the shape; a tuple holds both.
  if (name == "literal" && !text.starts_with("(")) {
    absl::StrAppend(&text, " ", in.Balanced());
  }
  return text;
}

Annotations ReadAnnotations(Scanner& in) {
  Annotations annotations;
  while (in.Accept(",")) {
    const std::string_view name = in.Word();
    in.Expect("=");
    annotations.emplace_back(name, ReadAnnotationText(in, name));
  }
  return annotations;
}

Annotations ReadOuterAnnotations(Scanner& in, std::string_view owner) {
  const size_t start = in.offset();
  Annotations annotations = ReadAnnotations(in);
  for (const auto& [name, text] : annotations) {
    if (std::ranges::count(kOuterAnnotations, name) == 0)
      in.LackAt(start, absl::StrCat("the attribute '", name, "' of ", owner));
  }
  return annotations;
}

std::string PrintAnnotations(const Annotations& annotations) {
  std::string out;
  for (const auto& [name, text] : annotations) {
    if (name != kPartialLiteral) absl::StrAppend(&out, ", ", name, "=", text);
  }
  return out;
}

void ReadFields(Scanner& in,
                absl::FunctionRef<void(std::string_view name)> read_value) {
  in.Expect("{");
  while (in.ok() && !in.Accept("}")) {
    const std::string_view name = in.Word();
    in.Expect("=");
    read_value(name);
    in.Accept(",");
  }
}

std::string ToName(std::string_view text) {
  std::string name(text.empty() ? "_" : text);
  for (char& c : name) {
    if (!absl::ascii_isalnum(c) && c != '.' && c != '-') c = '_';
  }
  return name;
}

std::string Quote(std::string_view text) {
  return absl::StrCat("\"", absl::CEscape(text), "\"");
}

}  // namespace hlocheck

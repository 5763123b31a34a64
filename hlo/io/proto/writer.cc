#include "hlo/io/proto/writer.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "absl/strings/str_cat.h"
#include "hlo/io/proto/header.h"
#include "hlo/io/proto/plain_fields.h"
#include "hlo/io/proto/reader.h"
#include "hlo/io/proto/values.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/attribute_text.h"
#include "hlo/io/text/metadata_text.h"
#include "hlo/io/text/name_table.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

// The module is already in memory.
constexpr ReadLimits kNoLimits = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};

int64_t GlobalId(int64_t computation, InstructionId id) {
  return computation << 32 | id;
}

absl::Status WriteField(Opcode opcode, std::string_view name,
                        std::string_view text, pb::Instruction& proto) {
  Scanner in(name, text);
  ReadField(in, opcode, name, proto);
  if (!in.AtEnd()) in.FailExpecting("nothing more");
  return in.status();
}

// Defaults too, since XLA expects the messages that hold them.
absl::Status WriteAttributes(const Instruction& op, pb::Instruction& proto) {
  const OpInfo& info = InfoOf(op.opcode);
  for (const auto* ids :
       {&info.required_attributes, &info.optional_attributes}) {
    for (AttributeId id : *ids) {
      const AttributeValue& value = op.attributes.GetValue(id);
      const bool absence_matters = id == AttributeId::kChannelId ||
                                   id == AttributeId::kIsAssociative ||
                                   std::holds_alternative<Keyword>(value);
      if (absence_matters && !op.attributes.Has(id)) continue;
      RETURN_IF_ERROR(
          WriteField(op.opcode, NameOf(id), PrintAttribute(value), proto));
    }
  }
  return absl::OkStatus();
}

// Where XLA's parser would fill in something other than zero.
absl::Status WriteDefaults(const FieldContext& context,
                           pb::Instruction& proto) {
  switch (context.opcode) {
    case Opcode::kCustomCall:
      proto.set_custom_call_api_version(pb::Instruction::API_VERSION_ORIGINAL);
      break;
    case Opcode::kTopK:
      proto.set_is_stable(true);
      break;
    case Opcode::kTriangularSolve:
      proto.mutable_triangular_solve_options()->set_transpose_a(
          pb::Instruction::TriangularSolve::NO_TRANSPOSE);
      break;
    case Opcode::kOutfeed:
      return ShapeToProto(context.first_operand,
                          *proto.mutable_outfeed_shape());
    default:
      break;
  }
  return absl::OkStatus();
}

absl::Status WriteMetadata(const Metadata& metadata, pb::Instruction& op) {
  const std::string text = PrintMetadata(metadata);
  if (text.empty()) return absl::OkStatus();
  pb::Metadata& proto = *op.mutable_metadata();
  proto.set_op_name(metadata.op_name);
  proto.set_source_file(metadata.source_file);
  proto.set_source_line(metadata.source_line);
  proto.set_stack_frame_id(metadata.stack_frame_id);
  for (const auto& [name, value] : metadata.other) {
    if (pb::Metadata::descriptor()->FindFieldByName(name) == nullptr) continue;
    Scanner in(name, value);
    ReadPlainField(in, name, proto);
    RETURN_IF_ERROR(in.status());
  }
  if (MetadataFromProto(proto).other != metadata.other) {
    op.mutable_spelling()->set_metadata(text);
  }
  return absl::OkStatus();
}

template <typename Proto>
void KeepSpelling(const Annotations& written, const Annotations& read_back,
                  Proto& proto) {
  if (written != read_back) {
    proto.mutable_spelling()->set_annotations(PrintAnnotations(written));
  }
}

class Writer {
 public:
  explicit Writer(pb::Module& proto) : proto_(proto) {}

  absl::Status Write(const Module& module) {
    proto_.set_name(module.name);
    for (const ComputationPtr& computation : module.Computations()) {
      RETURN_IF_ERROR(
          WriteComputation(*computation, *proto_.add_computations()));
    }
    const pb::Computation& entry = *proto_.computations().rbegin();
    proto_.set_entry_computation_name(entry.name());
    proto_.set_entry_computation_id(entry.id());
    *proto_.mutable_host_program_shape() = entry.program_shape();
    if (module.stack_frames) {
      StackFramesToProto(*module.stack_frames,
                         *proto_.mutable_stack_frame_index());
    }
    RETURN_IF_ERROR(HeaderToProto(module, proto_));
    if (proto_.has_schedule()) WriteSchedule();
    ASSIGN_OR_RETURN(const Annotations header,
                     HeaderFromProto(proto_, budget_));
    KeepSpelling(module.annotations, header, proto_);
    return absl::OkStatus();
  }

 private:
  void WriteSchedule() {
    for (const pb::Computation& computation : proto_.computations()) {
      if (fused_.contains(computation.id())) continue;
      pb::Module::Schedule::Entry& entry =
          *proto_.mutable_schedule()->add_sequences();
      entry.set_key(computation.id());
      for (const pb::Instruction& op : computation.instructions()) {
        entry.mutable_value()->add_instruction_ids(op.id());
      }
    }
  }

  absl::Status WriteComputation(const Computation& computation,
                                pb::Computation& proto) {
    const int64_t id = ids_[&computation] = proto_.computations_size();
    proto.set_id(id);
    proto.set_name(computation_names_.Claim(computation.name()));
    proto.set_root_id(GlobalId(id, computation.root_id()));
    for (InstructionId i = 0; i < computation.size(); ++i) {
      const absl::Status status =
          WriteInstruction(computation, i, *proto.add_instructions());
      if (!status.ok()) {
        return {status.code(), absl::StrCat("%", computation.at(i).name, ": ",
                                            status.message())};
      }
    }
    pb::Signature& signature = *proto.mutable_program_shape();
    for (InstructionId parameter : computation.parameters()) {
      *signature.add_parameters() = proto.instructions(parameter).shape();
      signature.add_parameter_names(proto.instructions(parameter).name());
    }
    *signature.mutable_result() =
        proto.instructions(computation.root_id()).shape();
    for (const auto& [name, text] : computation.annotations()) {
      Scanner in(name, text);
      if (name == "execution_thread") {
        proto.set_execution_thread(in.QuotedString());
      }
      RETURN_IF_ERROR(in.status());
    }
    KeepSpelling(computation.annotations(), {}, proto);
    return absl::OkStatus();
  }

  absl::Status WriteInstruction(const Computation& computation,
                                InstructionId position,
                                pb::Instruction& proto) {
    const Instruction& op = computation.at(position);
    const int64_t parent = ids_[&computation];
    proto.set_id(GlobalId(parent, position));
    // XLA wants a name to be unique in the whole module.
    proto.set_name(instruction_names_.Claim(op.name));
    if (proto.name() != op.name) proto.mutable_spelling()->set_name(op.name);
    proto.set_opcode(NameOf(op.opcode));
    proto.set_parameter_number(op.parameter_number);
    RETURN_IF_ERROR(ShapeToProto(op.shape, *proto.mutable_shape()));
    if (op.literal) {
      RETURN_IF_ERROR(
          LiteralToProto(*op.literal, op.shape, *proto.mutable_literal()));
    }
    for (InstructionId id : op.operands) {
      proto.add_operand_ids(GlobalId(parent, id));
    }
    for (InstructionId id : op.control_predecessors) {
      proto.add_control_predecessor_ids(GlobalId(parent, id));
    }
    for (const ComputationPtr& callee : op.called) {
      proto.add_called_computation_ids(ids_[callee.get()]);
    }
    // XLA lists the body first.
    if (op.opcode == Opcode::kWhile) {
      proto.mutable_called_computation_ids()->SwapElements(0, 1);
    }
    if (op.opcode == Opcode::kFusion) {
      fused_.insert(proto.called_computation_ids(0));
    }

    const Shape none;
    const FieldContext context{
        op.opcode,
        op.operands.empty() ? none : computation.operand(op, 0).shape, proto_,
        budget_};
    RETURN_IF_ERROR(WriteDefaults(context, proto));
    RETURN_IF_ERROR(WriteAttributes(op, proto));
    for (const auto& [name, text] : op.annotations) {
      if (name == kPartialLiteral) {
        proto.mutable_spelling()->set_partial_literal(text);
      } else {
        RETURN_IF_ERROR(WriteField(op.opcode, name, text, proto));
      }
    }
    ASSIGN_OR_RETURN(const Annotations read_back,
                     AnnotationsFromProto(proto, context));
    KeepSpelling(op.annotations, read_back, proto);
    return WriteMetadata(op.metadata, proto);
  }

  pb::Module& proto_;
  ReadBudget budget_{kNoLimits};
  NameTable computation_names_;
  NameTable instruction_names_;
  std::unordered_map<const Computation*, int64_t> ids_;
  std::unordered_set<int64_t> fused_;
};

}  // namespace

absl::StatusOr<std::string> EncodeModuleProto(const Module& module) {
  google::protobuf::Arena arena;
  pb::Module& proto = *google::protobuf::Arena::Create<pb::Module>(&arena);
  RETURN_IF_ERROR(Writer(proto).Write(module));
  if (proto.ByteSizeLong() > INT32_MAX) {
    return absl::InvalidArgumentError("a proto cannot hold more than 2 GiB");
  }
  return proto.SerializeAsString();
}

}  // namespace hlocheck

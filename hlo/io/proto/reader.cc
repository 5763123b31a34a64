#include "hlo/io/proto/reader.h"

#include <algorithm>
#include <unordered_map>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/annotation_rules.h"
#include "hlo/io/proto/header.h"
#include "hlo/io/proto/plain_fields.h"
#include "hlo/io/proto/values.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/attribute_text.h"
#include "hlo/io/text/metadata_text.h"
#include "hlo/status_macros.h"
#include "hlo/verifier.h"

namespace hlocheck {
namespace {

// The high bits of an instruction's id, if any, tell its computation.
int32_t LocalId(int64_t id) { return static_cast<int32_t>(id); }

absl::Status Finish(Scanner& in) {
  if (!in.AtEnd()) in.FailExpecting("nothing more");
  return in.status();
}

// Whatever is kept as text must read back as it is.
absl::StatusOr<Annotations> ParseAnnotations(std::string_view text,
                                             ReadBudget& budget) {
  RETURN_IF_ERROR(budget.Spend(std::ssize(text)));
  Scanner in("annotations", text, budget.limits());
  Annotations annotations = ReadAnnotations(in);
  RETURN_IF_ERROR(Finish(in));
  return annotations;
}

bool HasOnlyArrays(const Shape& shape) {
  return shape.is_tuple() ? std::ranges::all_of(shape.elements(), HasOnlyArrays)
                          : shape.is_array();
}

// The instructions of a computation, as they are read.
struct Body {
  std::vector<Instruction> instructions;
  std::unordered_map<int32_t, InstructionId> positions;

  absl::StatusOr<InstructionId> Find(int64_t id) const {
    const auto found = positions.find(LocalId(id));
    if (found != positions.end()) return found->second;
    return absl::InvalidArgumentError(
        absl::StrCat("no earlier instruction has the id ", id));
  }
};

class Reader {
 public:
  Reader(const pb::Module& proto, ReadBudget& budget)
      : proto_(proto), budget_(budget) {
    for (const auto& entry : proto.schedule().sequences()) {
      schedules_[entry.key()] = &entry.value();
    }
  }

  absl::StatusOr<Module> Read() {
    for (const pb::Computation& computation : proto_.computations()) {
      RETURN_IF_ERROR(Within("computation %" + ToName(computation.name()),
                             ReadComputation(computation)));
    }
    Module module{.name = ToName(proto_.name()),
                  .stack_frames = StackFramesFromProto(proto_)};
    if (!proto_.has_host_program_shape() ||
        !computations_.contains(proto_.entry_computation_id())) {
      return absl::InvalidArgumentError(
          "the module has no entry computation; is the file truncated?");
    }
    module.entry = computations_[proto_.entry_computation_id()];
    ASSIGN_OR_RETURN(const Annotations header,
                     HeaderFromProto(proto_, budget_));
    ASSIGN_OR_RETURN(module.annotations, AsSpelled(header, proto_.spelling()));
    if (const std::optional<Violation> violation =
            FindViolationInSaved(module)) {
      return absl::InvalidArgumentError(violation->message);
    }
    return module;
  }

 private:
  absl::StatusOr<Annotations> AsSpelled(const Annotations& annotations,
                                        const pb::Spelling& spelling) {
    return ParseAnnotations(spelling.has_annotations()
                                ? spelling.annotations()
                                : PrintAnnotations(annotations),
                            budget_);
  }

  // In the order of the schedule, if there is one, as in the text.
  std::vector<const pb::Instruction*> InOrder(const pb::Computation& proto) {
    std::vector<const pb::Instruction*> order;
    for (const pb::Instruction& op : proto.instructions()) order.push_back(&op);
    const auto schedule = schedules_.extract(proto.id());
    if (schedule.empty()) return order;
    std::unordered_map<int32_t, int64_t> times;
    for (int64_t id : schedule.mapped()->instruction_ids()) {
      times.emplace(LocalId(id), times.size());
    }
    std::ranges::stable_sort(order, {}, [&](const pb::Instruction* op) {
      return times[LocalId(op->id())];
    });
    return order;
  }

  absl::Status ReadComputation(const pb::Computation& proto) {
    Body body;
    for (const pb::Instruction* op : InOrder(proto)) {
      Instruction instruction{.name = ToName(op->spelling().name().empty()
                                                 ? op->name()
                                                 : op->spelling().name())};
      if (const absl::Status status = ReadInstruction(*op, body, instruction);
          !status.ok()) {
        return Within("instruction %" + instruction.name, status);
      }
      body.positions[LocalId(op->id())] = body.instructions.size();
      body.instructions.push_back(std::move(instruction));
    }
    ASSIGN_OR_RETURN(const InstructionId root, body.Find(proto.root_id()));
    Annotations annotations;
    if (!proto.execution_thread().empty() &&
        proto.execution_thread() != "main") {
      annotations.emplace_back("execution_thread",
                               Quote(proto.execution_thread()));
    }
    ASSIGN_OR_RETURN(annotations, AsSpelled(annotations, proto.spelling()));
    return budget_.CheckCalls(
        computations_[proto.id()] = std::make_shared<const Computation>(
            ToName(proto.name()), std::move(body.instructions), root,
            std::move(annotations)));
  }

  absl::Status ReadInstruction(const pb::Instruction& proto, const Body& body,
                               Instruction& op) {
    const std::optional<Opcode> opcode = OpcodeFromName(proto.opcode());
    if (!opcode) {
      if (proto.opcode().empty())
        return absl::InvalidArgumentError("it has no opcode");
      return absl::UnimplementedError(
          absl::StrCat("hlocheck does not know the opcode '",
                       absl::CHexEscape(proto.opcode()), "'"));
    }
    RETURN_IF_ERROR(RequireFieldsOf(*opcode, proto));
    op.opcode = *opcode;
    ASSIGN_OR_RETURN(op.shape, ShapeFromProto(proto.shape(), budget_));
    for (int64_t id : proto.operand_ids()) {
      ASSIGN_OR_RETURN(op.operands.emplace_back(), body.Find(id));
    }
    for (int64_t id : proto.control_predecessor_ids()) {
      ASSIGN_OR_RETURN(op.control_predecessors.emplace_back(), body.Find(id));
    }
    // HLO text has no way to write the padding of a scalar.
    if (op.opcode == Opcode::kPad && op.shape.is_scalar() &&
        op.operands.size() == 2) {
      op.opcode = Opcode::kCopy;
      op.operands.pop_back();
    }
    RETURN_IF_ERROR(ReadCallees(proto, op));
    if (op.opcode == Opcode::kParameter) {
      op.parameter_number = proto.parameter_number();
    }
    const Shape none;
    const FieldContext context{
        op.opcode,
        op.operands.empty() ? none : body.instructions[op.operands[0]].shape,
        proto_, budget_};
    RETURN_IF_ERROR(ReadAttributes(proto, context, op));
    if (op.opcode == Opcode::kCompare)
      RespellOrder(context.first_operand.type(), op.attributes);
    RETURN_IF_ERROR(budget_.SpendOnInstruction(op, body.instructions));
    ASSIGN_OR_RETURN(op.annotations, AnnotationsFromProto(proto, context));
    ASSIGN_OR_RETURN(op.annotations,
                     AsSpelled(op.annotations, proto.spelling()));
    for (const auto& [name, text] : op.annotations) {
      if (!IsAnnotation(op.opcode, name)) {
        return absl::InvalidArgumentError(
            absl::StrCat("unknown annotation ", name));
      }
    }
    if (op.opcode == Opcode::kConstant) {
      RETURN_IF_ERROR(ReadConstant(proto, op));
    }
    if (!proto.spelling().has_metadata()) {
      op.metadata = MetadataFromProto(proto.metadata());
      return absl::OkStatus();
    }
    Scanner in("metadata", proto.spelling().metadata());
    op.metadata = ReadMetadata(in);
    return Finish(in);
  }

  absl::Status ReadCallees(const pb::Instruction& proto, Instruction& op) {
    // Older protos repeat the start's callee on the later steps.
    if (op.opcode == Opcode::kAsyncUpdate || op.opcode == Opcode::kAsyncDone) {
      return absl::OkStatus();
    }
    for (int64_t id : proto.called_computation_ids()) {
      const auto found = computations_.find(id);
      if (found == computations_.end()) {
        return absl::InvalidArgumentError(
            absl::StrCat("no earlier computation has the id ", id));
      }
      op.called.push_back(found->second);
    }
    // XLA lists the body first.
    if (op.opcode == Opcode::kWhile) std::ranges::reverse(op.called);
    return absl::OkStatus();
  }

  absl::Status ReadAttributes(const pb::Instruction& proto,
                              const FieldContext& context, Instruction& op) {
    const OpInfo& info = InfoOf(op.opcode);
    for (const auto* ids :
         {&info.required_attributes, &info.optional_attributes}) {
      for (AttributeId id : *ids) {
        // Unlike the text's, the proto's `largest` is false when absent.
        const bool required =
            ids == &info.required_attributes || id == AttributeId::kLargest;
        ASSIGN_OR_RETURN(const std::string text,
                         FieldText(proto, context, NameOf(id), required));
        if (text.empty()) continue;
        Scanner in(NameOf(id), text, budget_.limits());
        op.attributes.SetValue(id, ReadAttribute(in, id));
        RETURN_IF_ERROR(Finish(in));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadConstant(const pb::Instruction& proto, Instruction& op) {
    if (!HasOnlyArrays(op.shape)) {
      return absl::InvalidArgumentError(
          absl::StrCat("a constant cannot be ", op.shape.ToString()));
    }
    if (const std::string& text = proto.spelling().partial_literal();
        !text.empty()) {
      Scanner in("constant", text, budget_.limits());
      ReadConstantText(in, op);
      return Finish(in);
    }
    if (!proto.has_literal()) return absl::OkStatus();
    ASSIGN_OR_RETURN(op.literal, LiteralFromProto(proto.literal(), budget_));
    return absl::OkStatus();
  }

  const pb::Module& proto_;
  ReadBudget& budget_;
  std::unordered_map<int64_t, const pb::Module::Schedule::Sequence*> schedules_;
  std::unordered_map<int64_t, ComputationPtr> computations_;
};

}  // namespace

absl::StatusOr<Module> ModuleFromProto(const pb::Module& proto,
                                       ReadBudget& budget) {
  return Reader(proto, budget).Read();
}

absl::StatusOr<Annotations> AnnotationsFromProto(const pb::Instruction& op,
                                                 const FieldContext& context) {
  Annotations annotations;
  for (const std::string_view name : AnnotationsWithFields()) {
    if (!IsAnnotation(context.opcode, name)) continue;
    ASSIGN_OR_RETURN(std::string text,
                     FieldText(op, context, name, /*required=*/false));
    if (!text.empty()) annotations.emplace_back(name, std::move(text));
  }
  return annotations;
}

Metadata MetadataFromProto(const pb::Metadata& proto) {
  Metadata metadata{proto.op_name(), proto.source_file(), proto.source_line(),
                    proto.stack_frame_id()};
  for (const std::string_view name :
       {"op_type", "source_end_line", "source_column", "source_end_column",
        "deduplicated_name", "scheduling_name"}) {
    if (std::string text = PlainFieldText(proto, name); !text.empty()) {
      metadata.other.emplace_back(name, std::move(text));
    }
  }
  return metadata;
}

}  // namespace hlocheck

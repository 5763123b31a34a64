#include "hlo/io/printer.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <unordered_map>

#include "absl/strings/str_cat.h"
#include "hlo/io/stand_ins.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/attribute_text.h"
#include "hlo/io/text/callee_text.h"
#include "hlo/io/text/metadata_text.h"
#include "hlo/io/text/name_table.h"

namespace hlocheck {
namespace {

// Whether an optional attribute says more than its absence would.
bool IsWorthPrinting(const Instruction& op, AttributeId id) {
  switch (id) {
    case AttributeId::kChannelId:
    case AttributeId::kIsAssociative:
      return op.attributes.Has(id);
    case AttributeId::kComparisonType:
      return op.Get(attr::kComparisonType).word == "TOTALORDER";
    case AttributeId::kOperandPrecision:
      return std::ranges::any_of(
          op.Get(attr::kOperandPrecision),
          [](const Keyword& k) { return k.word != "default"; });
    case AttributeId::kAlgorithm:
      return op.attributes.Has(id) && op.Get(attr::kAlgorithm).word != "unset";
    default:
      return op.opcode == Opcode::kBroadcast ||
             op.attributes.GetValue(id) != DefaultValue(id);
  }
}

std::string BriefConstantText(const Instruction& op) {
  constexpr int64_t kMostPrinted = 1024;
  constexpr int64_t kFirstFew = 8;
  if (!op.literal || !op.shape.is_array() ||
      op.literal->element_count() <= kMostPrinted)
    return ConstantText(op);
  std::string text = "{";
  for (int64_t i = 0; i < kFirstFew; ++i)
    absl::StrAppend(&text, op.literal->ElementToString(i), ", ");
  const std::string_view bytes(
      reinterpret_cast<const char*>(op.literal->data()),
      op.literal->byte_size());
  return absl::StrCat(text, "... hash ",
                      absl::Hex(std::hash<std::string_view>()(bytes)), "}");
}

class Printer {
 public:
  explicit Printer(bool is_brief) : is_brief_(is_brief) {}

  std::string Print(const Module& module) {
    out_ = absl::StrCat("HloModule ", module.name);
    out_ += PrintAnnotations(module.annotations);
    out_ += "\n\n";
    if (module.stack_frames) out_ += PrintStackFrames(*module.stack_frames);
    for (const ComputationPtr& computation : module.Computations()) {
      if (computation == module.entry) out_ += "ENTRY ";
      AppendComputation(*computation);
      if (computation != module.entry) out_ += "\n";
    }
    return std::move(out_);
  }

 private:
  void AppendComputation(const Computation& computation) {
    names_[&computation] = name_table_.Claim(computation.name());
    absl::StrAppend(&out_, "%", names_[&computation], " (");
    for (InstructionId id : computation.parameters()) {
      const Instruction& parameter = computation.at(id);
      absl::StrAppend(&out_, parameter.parameter_number == 0 ? "" : ", ",
                      parameter.name, ": ", parameter.shape.ToString());
    }
    absl::StrAppend(&out_, ") -> ", computation.root().shape.ToString(),
                    " {\n");
    for (const Instruction& instruction : computation.instructions()) {
      out_ += &instruction == &computation.root() ? "  ROOT " : "  ";
      AppendInstruction(computation, instruction);
      out_ += "\n";
    }
    out_ += "}";
    out_ += PrintAnnotations(computation.annotations());
    out_ += "\n";
  }

  void AppendNames(const Computation& computation,
                   const std::vector<InstructionId>& ids) {
    for (size_t i = 0; i < ids.size(); ++i) {
      absl::StrAppend(&out_, i == 0 ? "%" : ", %", computation.at(ids[i]).name);
    }
  }

  void AppendInstruction(const Computation& computation,
                         const Instruction& op) {
    absl::StrAppend(&out_, "%", op.name, " = ", op.shape.ToStringWithLayout(),
                    " ", NameOf(op.opcode), "(");
    if (op.opcode == Opcode::kParameter) {
      absl::StrAppend(&out_, op.parameter_number);
    }
    if (op.opcode == Opcode::kConstant)
      out_ += is_brief_ ? BriefConstantText(op) : ConstantText(op);
    AppendNames(computation, op.operands);
    out_ += ")";
    AppendAttributes(op);
    AppendCallees(computation, op);
    if (!op.control_predecessors.empty()) {
      out_ += ", control-predecessors={";
      AppendNames(computation, op.control_predecessors);
      out_ += "}";
    }
    out_ += PrintAnnotations(op.annotations);
    if (const std::string metadata = PrintMetadata(op.metadata);
        !metadata.empty()) {
      absl::StrAppend(&out_, ", metadata=", metadata);
    }
  }

  void AppendAttributes(const Instruction& op) {
    auto append = [&](AttributeId id) {
      absl::StrAppend(&out_, ", ", NameOf(id), "=",
                      PrintAttribute(op.attributes.GetValue(id)));
    };
    for (AttributeId id : InfoOf(op.opcode).required_attributes) append(id);
    for (AttributeId id : InfoOf(op.opcode).optional_attributes) {
      if (id == AttributeId::kTransposeA && !op.attributes.Has(id)) {
        // XLA reads its absence as an invalid value.
        out_ += ", transpose_a=NO_TRANSPOSE";
      } else if (IsWorthPrinting(op, id)) {
        append(id);
      }
    }
  }

  void AppendCallees(const Computation& computation, const Instruction& op) {
    if (op.called.empty()) return;
    const std::string_view list = CalleeListAttribute(op.opcode);
    const bool by_predicate =
        op.opcode == Opcode::kConditional &&
        computation.operand(op, 0).shape.type() == ElementType::kPred;
    if (list.empty() || by_predicate) {
      const std::vector<std::string_view> attributes =
          CalleeAttributes(op.opcode);
      for (size_t i = 0; i < op.called.size(); ++i) {
        absl::StrAppend(&out_, ", ", attributes[i], "=%",
                        names_[op.called[i].get()]);
      }
      return;
    }
    absl::StrAppend(&out_, ", ", list, "={");
    for (size_t i = 0; i < op.called.size(); ++i) {
      absl::StrAppend(&out_, i == 0 ? "%" : ", %", names_[op.called[i].get()]);
    }
    out_ += "}";
  }

  bool is_brief_;
  std::string out_;
  std::unordered_map<const Computation*, std::string> names_;
  NameTable name_table_;
};

}  // namespace

std::string PrintModule(const Module& module) {
  return Printer(/*is_brief=*/false).Print(WithoutStandIns(module));
}

std::string PrintModuleBriefly(const Module& module) {
  return Printer(/*is_brief=*/true).Print(WithoutStandIns(module));
}

}  // namespace hlocheck

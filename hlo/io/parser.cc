#include "hlo/io/parser.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "hlo/io/annotation_rules.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/async_text.h"
#include "hlo/io/text/attribute_text.h"
#include "hlo/io/text/callee_text.h"
#include "hlo/io/text/metadata_text.h"
#include "hlo/io/text/scanner.h"
#include "hlo/io/text/value_text.h"
#include "hlo/shape_inference.h"
#include "hlo/status_macros.h"
#include "hlo/verifier.h"

namespace hlocheck {
namespace {

std::optional<AttributeId> FindAttribute(Opcode opcode, std::string_view name) {
  const OpInfo& info = InfoOf(opcode);
  for (const auto* ids :
       {&info.required_attributes, &info.optional_attributes}) {
    for (AttributeId id : *ids) {
      if (NameOf(id) == name) return id;
    }
  }
  return std::nullopt;
}

// XLA's parser works these ops' shapes out and ignores what the text says.
bool ShapeIsImplied(Opcode opcode) {
  return opcode == Opcode::kOutfeed || opcode == Opcode::kRecv ||
         opcode == Opcode::kRecvDone || opcode == Opcode::kSend ||
         opcode == Opcode::kSendDone;
}

// True unless the header gives the entry another signature.
bool FitsHeader(const Computation& entry, const Annotations& header) {
  for (const auto& [name, text] : header) {
    if (name != "entry_computation_layout") continue;
    Scanner in("", text);
    in.Expect("{");
    const Shape parameters = ReadShape(in);
    in.Expect("->");
    const Shape result = ReadShape(in);
    return Compatible(parameters, Shape::Tuple(entry.ParameterShapes())) &&
           Compatible(result, entry.root().shape);
  }
  return true;
}

// The instructions of a computation, as they are read.
struct Body {
  std::vector<Instruction> instructions;
  absl::flat_hash_map<std::string_view, InstructionId> ids;
  std::map<InstructionId, Instruction> wrapped;  // By their async-start.
  // Those written as "%tuple#1".
  absl::flat_hash_map<std::pair<InstructionId, int64_t>, InstructionId>
      elements{};
  bool is_lone_instruction = false;
};

class Parser {
 public:
  Parser(std::string_view file, std::string_view text, const ReadLimits& limits)
      : in_(file, text, limits) {}

  absl::StatusOr<Module> Parse() {
    Module module;
    if (AtMlir()) {
      in_.Fail(
          "this is StableHLO, not HLO; in JAX, save lowered.as_text('hlo')");
    }
    if (AtInstruction()) {
      module = {.name = "instruction", .entry = ReadLoneInstruction()};
      RETURN_IF_ERROR(in_.status());
      return module;
    }
    if (in_.AcceptWord("HloModule")) {
      module.name = in_.Name();
      in_.Accept(":");
      module.annotations = ReadOuterAnnotations(in_, "a module");
    }
    if (in_.PeekWord() == "FileNames") {
      module.stack_frames = std::make_shared<StackFrames>(ReadStackFrames(in_));
    }
    ComputationPtr last;
    do {
      const size_t start = in_.offset();
      const bool is_entry = in_.AcceptWord("ENTRY");
      if (is_entry && module.entry) {
        in_.FailAt(start, "a module has only one ENTRY");
      }
      last = ReadComputation();
      if (is_entry) module.entry = last;
    } while (!in_.AtEnd());
    if (in_.ok() && !module.entry && !FitsHeader(*last, module.annotations)) {
      in_.Fail(absl::StrCat(
          "the text ends with no ENTRY, and %", last->name(),
          " does not fit the entry_computation_layout; the module is cut off"));
    }
    RETURN_IF_ERROR(in_.status());
    if (!module.entry) module.entry = last;
    if (module.name.empty()) module.name = module.entry->name();
    return module;
  }

 private:
  bool AtMlir() {
    const size_t start = in_.offset();
    const bool found = in_.Accept("#loc") || in_.AcceptWord("func.func") ||
                       (in_.AcceptWord("module") &&
                        (in_.Peek() == '@' || in_.PeekWord() == "attributes"));
    in_.Rewind(start);
    return found;
  }

  bool AtInstruction() {
    const size_t start = in_.offset();
    if (AtShape(in_) || in_.PeekWord() == "ROOT") return true;
    in_.Accept("%");
    const bool found = in_.Accept(in_.PeekWord()) && in_.Peek() == '=';
    in_.Rewind(start);
    return found;
  }

  ComputationPtr ReadLoneInstruction() {
    Body body{.is_lone_instruction = true};
    in_.AcceptWord("ROOT");
    const size_t start = in_.offset();
    std::string_view name = "result";
    if (!AtShape(in_)) {
      name = in_.Name();
      in_.Expect("=");
    }
    const InstructionId root = ReadInstruction(body, name, start);
    body.ids.emplace(name, root);
    if (!in_.AtEnd()) {
      in_.Fail(
          "several instructions need a computation around them: ENTRY main { "
          "... }");
    }
    return Finish("instruction", std::move(body), root, {});
  }

  ComputationPtr ReadComputation() {
    const size_t start = in_.offset();
    if (in_.Peek() != '%' && in_.PeekWord().empty()) {
      in_.FailExpecting("a computation");
    }
    const std::string_view name = in_.Name();

    if (computations_.contains(name)) {
      in_.FailAt(start,
                 absl::StrCat("computation %", name, " is already defined"));
    }
    // The signature repeats what the instructions say.
    std::optional<Shape> result;
    if (in_.Peek() == '(') {
      in_.List("(", ")", [&] {
        in_.Name();
        in_.Accept(":");
        ReadShape(in_);
      });
      in_.Expect("->");
      result = ReadShape(in_);
    }
    ComputationPtr computation =
        ReadBody(std::string(name), /*is_inline=*/false);
    if (computation && result &&
        !Compatible(*result, computation->root().shape)) {
      in_.FailAt(start, absl::StrCat("%", name, " is declared to return ",
                                     result->ToString(), ", but its root is ",
                                     computation->root().shape.ToString()));
    }
    return computations_[name] = computation;
  }

  ComputationPtr ReadBody(std::string name, bool is_inline) {
    Body body;
    std::optional<InstructionId> root;
    in_.Expect("{");
    do {
      const size_t start = in_.offset();
      const bool is_root = in_.AcceptWord("ROOT");
      if (is_root && root) in_.FailAt(start, "a computation has only one ROOT");
      if (in_.Peek() != '%' && in_.PeekWord().empty()) {
        in_.FailExpecting("an instruction");
      }
      const size_t name_start = in_.offset();
      const std::string_view instruction = in_.Name();
      if (body.ids.contains(instruction)) {
        in_.FailAt(name_start,
                   absl::StrCat("%", instruction, " is already defined"));
      }
      in_.Expect("=");
      const InstructionId id = ReadInstruction(body, instruction, name_start);
      body.ids[instruction] = id;
      if (is_root) root = id;
    } while (in_.ok() && !in_.Accept("}"));
    Annotations annotations =
        is_inline ? Annotations() : ReadOuterAnnotations(in_, "a computation");
    const InstructionId last = std::ssize(body.instructions) - 1;
    return Finish(std::move(name), std::move(body), root.value_or(last),
                  std::move(annotations));
  }

  static void NameNestedInstructions(Body& body) {
    int64_t suffix = 0;
    for (Instruction& instruction : body.instructions) {
      if (!instruction.name.empty()) continue;
      // The same in each dump of a module, and like no name that XLA makes.
      if (instruction.opcode == Opcode::kGetTupleElement) {
        if (!instruction.operands.empty()) {
          instruction.name =
              absl::StrCat(body.instructions[instruction.operands[0]].name,
                           ".element-", instruction.Get(attr::kIndex));
        }
      }
      while (instruction.name.empty() || body.ids.contains(instruction.name)) {
        instruction.name =
            absl::StrCat(NameOf(instruction.opcode), ".", ++suffix);
      }
    }
  }

  ComputationPtr Finish(std::string name, Body body, InstructionId root,
                        Annotations annotations) {
    if (!in_.ok()) return nullptr;
    NameNestedInstructions(body);
    WrapAsyncOps(std::move(body.wrapped), body.instructions);
    for (const Instruction& instruction : body.instructions) {
      if (instruction.opcode != Opcode::kAsyncStart) continue;
      for (const ComputationPtr& callee : instruction.called) {
        in_.Check(in_.offset(), in_.budget().CheckCalls(callee));
      }
    }
    auto computation = std::make_shared<const Computation>(
        std::move(name), std::move(body.instructions), root,
        std::move(annotations));
    in_.Check(in_.offset(), in_.budget().CheckCalls(computation));
    return computation;
  }

  // What follows the "=". Without a name, it is nested in an operand list.
  InstructionId ReadInstruction(Body& body, std::string_view name,
                                size_t start) {
    const TextPosition position = in_.PositionOf(start);
    Instruction op{.name = std::string(name),
                   .line = position.line,
                   .column = position.column};
    const bool has_shape = AtShape(in_);
    if (has_shape) op.shape = ReadShape(in_);
    const std::optional<Opcode> wrapped = ReadOpcode(op);
    if (op.opcode == Opcode::kParameter || op.opcode == Opcode::kConstant) {
      if (!has_shape) {
        in_.FailAt(start,
                   absl::StrCat("a ", NameOf(op.opcode), " needs a shape"));
      }
      in_.Expect("(");
      if (op.opcode == Opcode::kParameter) op.parameter_number = in_.Integer();
      if (op.opcode == Opcode::kConstant) ReadConstantText(in_, op);
      in_.Expect(")");
    } else {
      in_.List("(", ")", [&] { op.operands.push_back(ReadOperand(body)); });
    }
    Instruction inner{.name = op.name,
                      .opcode = wrapped.value_or(op.opcode),
                      .line = op.line,
                      .column = op.column};
    while (!name.empty() && in_.Accept(",")) {
      ReadAttributeOf(op, wrapped ? inner : op, body);
    }
    if (std::ranges::count(op.called, nullptr) +
            std::ranges::count(inner.called, nullptr) >
        0) {
      in_.FailAt(start, absl::StrCat(NameOf(op.opcode),
                                     " lacks one of its computations"));
    }
    if (!in_.ok()) return 0;
    if (inner.opcode == Opcode::kCompare && !op.operands.empty()) {
      RespellOrder(body.instructions[op.operands[0]].shape.type(),
                   (wrapped ? inner : op).attributes);
    }

    in_.Check(start, in_.budget().SpendOnInstruction(op, body.instructions));
    if (in_.ok() && (!has_shape || ShapeIsImplied(op.opcode))) {
      Infer(op, body, start);
    }
    in_.Check(start, in_.budget().SpendOnShape(op.shape));
    const InstructionId id = body.instructions.size();
    if (wrapped) {
      in_.Check(start, in_.budget().SpendOnInstruction(inner, {}));
      if (inner.name.empty()) inner.name = "wrapped";
      body.wrapped.emplace(id, std::move(inner));
    }
    body.instructions.push_back(std::move(op));
    return id;
  }

  void Infer(Instruction& op, const Body& body, size_t start) {
    std::vector<Shape> copies;
    std::span<const Shape> operands;
    if (op.operands.size() == 1) {  // It may be a large tuple.
      operands = {&body.instructions[op.operands[0]].shape, 1};
    } else {
      for (InstructionId id : op.operands) {
        copies.push_back(body.instructions[id].shape);
      }
      operands = copies;
    }
    absl::StatusOr<Shape> shape = InferShape(op, operands);
    const absl::Status status =
        shape.ok() ? ValidateShape(*shape) : shape.status();
    if (!status.ok()) {
      in_.FailAt(start,
                 absl::StrCat(NameOf(op.opcode), ": ", status.message()));
    } else if (!Compatible(op.shape, *shape)) {
      op.shape = *std::move(shape);
    }
  }

  // Gives the wrapped opcode, for the short form of an async-start.
  std::optional<Opcode> ReadOpcode(Instruction& op) {
    const size_t start = in_.offset();
    if (in_.PeekWord().empty()) in_.FailExpecting("an opcode");
    const std::string_view word = in_.Word();
    if (const std::optional<Opcode> opcode = OpcodeFromName(word)) {
      op.opcode = *opcode;
    } else if (const auto form = AsyncShortFormFromName(word)) {
      op.opcode = form->async;
      if (op.opcode == Opcode::kAsyncStart) return form->wrapped;
    } else {
      in_.Expect("(");
      in_.LackAt(start, absl::StrCat("the opcode '", word, "'"));
    }
    return std::nullopt;
  }

  // An operand of a lone instruction.
  InstructionId AddParameter(Body& body, std::string_view name, Shape shape,
                             size_t start) {
    in_.Check(start, in_.budget().SpendOnShape(shape));
    in_.Check(start, in_.budget().Spend(sizeof(Instruction)));
    const InstructionId id = body.instructions.size();
    if (!name.empty()) body.ids[name] = id;
    body.instructions.push_back({.name = std::string(name),
                                 .shape = std::move(shape),
                                 .parameter_number = lone_parameters_++,
                                 .line = 1,
                                 .column = 1});
    return id;
  }

  InstructionId ReadOperand(Body& body) {
    const size_t start = in_.offset();
    std::optional<Shape> stated;
    if (AtShape(in_)) stated = ReadShape(in_);
    const size_t name_start = in_.offset();
    const bool may_be_new = body.is_lone_instruction && stated;
    const bool is_unnamed = in_.Peek() == ',' || in_.Peek() == ')';
    const std::string_view name = may_be_new && is_unnamed ? "" : in_.Name();
    const bool is_nested = in_.Peek() == '(';
    if (may_be_new && !is_nested && !body.ids.contains(name)) {
      return AddParameter(body, name, *std::move(stated), start);
    }
    in_.Rewind(is_nested ? start : name_start);
    if (is_nested) return ReadInstruction(body, "", start);
    InstructionId id = ReadReference(body);
    while (in_.Accept("#")) id = ReadElementOf(id, body, start);
    if (in_.ok() && stated &&
        !Compatible(*stated, body.instructions[id].shape)) {
      in_.FailAt(start, absl::StrCat("%", body.instructions[id].name, " is ",
                                     body.instructions[id].shape.ToString(),
                                     ", not ", stated->ToString()));
    }
    return id;
  }

  // "%tuple#1" stands for a get-tuple-element.
  InstructionId ReadElementOf(InstructionId tuple, Body& body, size_t start) {
    const int64_t index = in_.Integer();
    if (!in_.ok()) return 0;
    const auto [known, is_new] =
        body.elements.try_emplace({tuple, index}, body.instructions.size());
    if (!is_new) return known->second;
    const TextPosition position = in_.PositionOf(start);
    Instruction op{.opcode = Opcode::kGetTupleElement,
                   .operands = {tuple},
                   .line = position.line,
                   .column = position.column};
    op.attributes.Set(attr::kIndex, index);
    Infer(op, body, start);
    in_.Check(start, in_.budget().Spend(sizeof(Instruction)));
    in_.Check(start, in_.budget().SpendOnShape(op.shape));
    body.instructions.push_back(std::move(op));
    return known->second;
  }

  InstructionId ReadReference(const Body& body) {
    const size_t start = in_.offset();
    const std::string_view name = in_.Name();
    const auto found = body.ids.find(name);
    if (found != body.ids.end()) return found->second;
    in_.FailAt(start,
               absl::StrCat("%", name, " is not defined before this use"));
    return 0;
  }

  ComputationPtr ReadCallee() {
    ComputationPtr callee;
    if (in_.Peek() == '{') {
      in_.Nested([&] { callee = ReadBody("computation", /*is_inline=*/true); });
      return callee;
    }
    const size_t start = in_.offset();
    const std::string_view name = in_.Name();
    const auto found = computations_.find(name);
    if (found != computations_.end()) return found->second;
    in_.FailAt(start, absl::StrCat("computation %", name,
                                   " is not defined before this use"));
    return nullptr;
  }

  // `inner` is `op` itself, or the instruction that an async `op` wraps.
  void ReadAttributeOf(Instruction& op, Instruction& inner, const Body& body) {
    const size_t start = in_.offset();
    const std::string_view name = in_.Word();
    in_.Expect("=");
    const std::vector<std::string_view> callees =
        CalleeAttributes(inner.opcode);
    const size_t callee = std::ranges::find(callees, name) - callees.begin();
    if (const std::optional<AttributeId> id =
            FindAttribute(inner.opcode, name)) {
      if (inner.attributes.Has(*id)) {
        in_.FailAt(start, absl::StrCat(name, " is given twice"));
      }
      inner.attributes.SetValue(*id, ReadAttribute(in_, *id));
    } else if (name == "metadata") {
      op.metadata = ReadMetadata(in_);
    } else if (name == "control-predecessors") {
      in_.List("{", "}",
               [&] { op.control_predecessors.push_back(ReadReference(body)); });
    } else if (callee < callees.size()) {
      inner.called.resize(callees.size());
      inner.called[callee] = ReadCallee();
    } else if (name == CalleeListAttribute(inner.opcode)) {
      in_.List("{", "}", [&] { inner.called.push_back(ReadCallee()); });
    } else if (name == "calls" && FamilyOf(op.opcode) == OpFamily::kAsync) {
      ReadCallee();  // Older text repeats the start's callee on the done.
    } else if (IsAnnotation(inner.opcode, name)) {
      const std::string text = ReadAnnotationText(in_, name);
      const bool is_for_async_op = BelongsToAsyncOp(inner.opcode, name);
      (is_for_async_op ? op : inner).annotations.emplace_back(name, text);
      if (&op != &inner &&
          (name == "backend_config" || name == "frontend_attributes")) {
        op.annotations.emplace_back(name, text);
      }
    } else {
      in_.LackAt(start, absl::StrCat("the attribute '", name, "' of ",
                                     NameOf(inner.opcode)));
    }
  }

  Scanner in_;
  absl::flat_hash_map<std::string_view, ComputationPtr> computations_;
  int64_t lone_parameters_ = 0;
};

}  // namespace

absl::StatusOr<Module> ParseModule(std::string_view text, std::string_view file,
                                   const ReadLimits& limits) {
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return absl::InvalidArgumentError(
        absl::StrCat(file, ": the text is UTF-16; save it as UTF-8"));
  }
  ASSIGN_OR_RETURN(Module module, Parser(file, text, limits).Parse());
  if (const std::optional<Violation> violation = FindViolationInSaved(module)) {
    const Instruction& at = *violation->instruction;
    return ErrorInText(file, text, {at.line, at.column}, violation->message);
  }
  return module;
}

}  // namespace hlocheck

#include "hlo/io/text/async_text.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace hlocheck {
namespace {

ComputationPtr Wrap(Instruction op, const std::vector<Instruction>& body) {
  std::vector<Instruction> instructions;
  for (InstructionId& operand : op.operands) {
    const InstructionId id = instructions.size();
    instructions.push_back({.name = absl::StrCat(op.name, ".operand.", id),
                            .shape = body[operand].shape,
                            .parameter_number = id,
                            .line = op.line,
                            .column = op.column});
    operand = id;
  }
  const InstructionId root = instructions.size();
  instructions.push_back(std::move(op));
  return std::make_shared<const Computation>("async_wrapped",
                                             std::move(instructions), root);
}

}  // namespace

std::optional<AsyncShortForm> AsyncShortFormFromName(std::string_view name) {
  const size_t dash = std::min(name.rfind('-'), name.size());
  const std::optional<Opcode> wrapped = OpcodeFromName(name.substr(0, dash));
  const std::optional<Opcode> async =
      OpcodeFromName(absl::StrCat("async", name.substr(dash)));
  if (!wrapped || !async || FamilyOf(*wrapped) == OpFamily::kAsync ||
      wrapped == Opcode::kParameter || wrapped == Opcode::kConstant) {
    return std::nullopt;
  }
  return AsyncShortForm{*async, *wrapped};
}

bool BelongsToAsyncOp(Opcode wrapped, std::string_view annotation) {
  if (annotation == "output_to_operand_aliasing") {
    return wrapped != Opcode::kCustomCall && wrapped != Opcode::kFusion;
  }
  return annotation == "async_execution_thread" || annotation == "origin" ||
         annotation == "sharding" || annotation == "statistics";
}

void WrapAsyncOps(std::map<InstructionId, Instruction> wrapped,
                  std::vector<Instruction>& body) {
  if (wrapped.empty()) return;
  // For each step of an async op, the instruction that its start wraps.
  std::vector<Instruction*> inner(body.size());
  for (auto& [start, op] : wrapped) inner[start] = &op;
  for (size_t id = 0; id < body.size(); ++id) {
    const Instruction& step = body[id];
    const bool is_done = step.opcode == Opcode::kAsyncDone;
    const bool continues = is_done || step.opcode == Opcode::kAsyncUpdate;
    if (continues && !step.operands.empty()) {
      inner[id] = inner[step.operands[0]];
    }
    if (inner[id] == nullptr) continue;
    inner[id]->operands.insert(inner[id]->operands.end(),
                               step.operands.begin() + (continues ? 1 : 0),
                               step.operands.end());
    if (is_done) {
      inner[id]->shape = step.shape;
    } else if (step.shape.elements().size() > 1) {
      inner[id]->shape = step.shape.element(1);
    }
  }
  for (auto& [start, op] : wrapped) {
    body[start].called = {Wrap(std::move(op), body)};
  }
}

}  // namespace hlocheck

#include "hlo/shape_rules/pairing.h"

#include <map>

#include "hlo/shape_rules/rules.h"

namespace hlocheck::shape_rules {
namespace {

using enum Opcode;

std::optional<Opcode> DoneOf(Opcode opcode) { return InfoOf(opcode).done; }

bool IsTransfer(const Instruction& op) {
  return FamilyOf(op.opcode) == OpFamily::kTransfer;
}

absl::Status CheckFollows(const Instruction& step,
                          const Instruction& previous) {
  // A pipelined loop hands a transfer on in its state.
  if (IsTransfer(step) && previous.opcode == kGetTupleElement) {
    return absl::OkStatus();
  }
  REQUIRE(DoneOf(previous.opcode) ==
              (step.opcode == kAsyncUpdate ? kAsyncDone : step.opcode),
          "must follow its start, not ", NameOf(previous.opcode), " %",
          previous.name);
  if (!IsTransfer(step)) return absl::OkStatus();
  REQUIRE(!step.attributes.Has(AttributeId::kChannelId) ||
              step.Get(attr::kChannelId) == previous.Get(attr::kChannelId),
          "must have the channel_id of %", previous.name);
  REQUIRE(
      step.Get(attr::kIsHostTransfer) == previous.Get(attr::kIsHostTransfer),
      "must agree with %", previous.name, " on is_host_transfer");
  return absl::OkStatus();
}

bool MayUse(const Instruction& user, size_t position,
            const Instruction& start) {
  return (IsLaterStep(user.opcode) && position == 0) ||
         (IsTransfer(start) && user.opcode == kTuple);
}

std::optional<Violation> FindUnpairedIn(const Computation& computation) {
  std::map<InstructionId, int64_t> uses;  // Of the unfinished steps.
  for (InstructionId id = 0; id < computation.size(); ++id) {
    const Instruction& op = computation.at(id);
    if (IsLaterStep(op.opcode)) {
      const absl::Status status = CheckFollows(op, computation.operand(op, 0));
      if (!status.ok()) return ViolationAt(op, status.message());
    }
    // This target only orders its operands.
    const bool reads = op.Get(attr::kCustomCallTarget) != "control_dep";
    for (size_t i = 0; reads && i < op.operands.size(); ++i) {
      const Instruction& operand = computation.operand(op, i);
      if (!DoneOf(operand.opcode)) continue;
      ++uses[op.operands[i]];
      if (!MayUse(op, i, operand)) {
        return ViolationAt(
            op, absl::StrCat("cannot use %", operand.name, " before its done"));
      }
    }
    // A transfer at the root is ended by the async op that wraps it.
    if (DoneOf(op.opcode) && !(IsTransfer(op) && id == computation.root_id())) {
      uses[id] = 0;
    }
  }
  for (const auto& [id, count] : uses) {
    if (count != 1) {
      return ViolationAt(computation.at(id),
                         absl::StrCat("needs one next step, but has ", count));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Violation> FindUnpairedStep(
    std::span<const ComputationPtr> computations) {
  std::map<int64_t, const Instruction*> host_channels;
  for (const ComputationPtr& computation : computations) {
    if (auto violation = FindUnpairedIn(*computation)) return violation;
    for (const Instruction& op : computation->instructions()) {
      if (!op.Get(attr::kIsHostTransfer) || IsLaterStep(op.opcode) ||
          !op.attributes.Has(AttributeId::kChannelId)) {
        continue;
      }
      const Instruction& first =
          *host_channels.emplace(op.Get(attr::kChannelId), &op).first->second;
      if (first.opcode != op.opcode || !Compatible(first.shape, op.shape)) {
        return ViolationAt(op, absl::StrCat("shares a host channel with %",
                                            first.name, ", which differs"));
      }
    }
  }
  return std::nullopt;
}

}  // namespace hlocheck::shape_rules

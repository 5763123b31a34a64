#include "check/correspond/naming.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "check/correspond/alignment.h"

namespace hlocheck {
namespace {

constexpr size_t kMostParametersNamed = 2;

// Neither a parameter nor a constant, whose numbers passes change at will.
bool IsWorthNaming(const Node& node) {
  const Node* source = &node;
  if (node.op->opcode == Opcode::kBroadcast) source = node.operands[0];
  return node.kind != Node::Kind::kInput &&
         source->op->opcode != Opcode::kConstant;
}

bool IsControl(const Node& node) {
  return FamilyOf(node.op->opcode) == OpFamily::kControl;
}

// JAX keeps the path of an argument as its op_name.
std::vector<std::string> NearestParameters(const Node& node) {
  std::vector<std::string> names;
  std::vector<const Node*> nodes = {&node};
  absl::flat_hash_set<const Node*> seen;
  for (size_t i = 0; i < nodes.size() && names.size() < kMostParametersNamed;
       ++i) {
    const Instruction& op = *nodes[i]->op;
    if (nodes[i]->kind == Node::Kind::kInput)
      names.push_back(op.metadata.op_name.empty() ? "%" + op.name
                                                  : op.metadata.op_name);
    for (const Node* operand : nodes[i]->operands) {
      if (seen.insert(operand).second) nodes.push_back(operand);
    }
  }
  return names;
}

}  // namespace

void Naming::PointAt(const Node& node, Judgement& judgement) {
  if (!owners_.contains(node.computation)) {
    for (const ComputationPtr& it : ModuleOf(node).Computations())
      owners_[it.get()] = it;
  }
  hlocheck::PointAt(ModuleOf(node), owners_[node.computation], *node.op,
                    judgement);
}

bool Naming::IsNamed(const Judgement& judgement) const {
  for (const Program* side : {&whole_.before, &whole_.after}) {
    if (judgement.computation != nullptr &&
        std::ranges::count(side->module.Computations(), judgement.computation))
      return true;
  }
  return false;
}

void Naming::Name(const Node& before, const Node& after, int64_t size,
                  Decision& decision) {
  const Node& node =
      !IsWorthNaming(before) && IsWorthNaming(after) ? after : before;
  Judgement& judgement = decision.judgement;
  if (judgement.verdict >= Verdict::kRewrite &&
      decision.decided_by != JudgeKind::kFreedoms &&
      !(IsControl(before) && IsNamed(judgement)))
    PointAt(node, judgement);
  judgement.obligations = {{.instruction = node.op->name,
                            .opcode = std::string(NameOf(node.op->opcode)),
                            .source = ModuleOf(node).SourceOf(*node.op),
                            .size = size,
                            .verdict = judgement.verdict,
                            .decided_by = decision.decided_by,
                            .unproved = decision.unproved,
                            .form = decision.form}};
}

void Naming::NameChange(const Node& before, const Node& after,
                        Judgement& judgement) {
  if (IsControl(before) && judgement.opcode != NameOf(before.op->opcode))
    return;
  const Node* last = nullptr;
  for (const Node* node : WayToChange(before, after)) {
    if (IsWorthNaming(*node) &&
        (last == nullptr || !ModuleOf(*node).SourceOf(*node->op).empty()))
      last = node;
  }
  // What a pass has built may have lost its source line.
  if (last != nullptr && (judgement.source.empty() ||
                          !ModuleOf(*last).SourceOf(*last->op).empty()))
    PointAt(*last, judgement);
  const std::vector<std::string> names = NearestParameters(before);
  if (!names.empty()) {
    absl::StrAppend(&judgement.reason, "\nit lies next to ",
                    absl::StrJoin(names, " and "));
  }
}

}  // namespace hlocheck

#include "check/leftovers.h"

#include <algorithm>
#include <map>
#include <memory>

#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

// Ids in `before` and `after`.
std::vector<std::pair<InstructionId, InstructionId>> LeftoverIds(
    const Computation& before, const Computation& after, InstructionId wrong) {
  std::map<std::string_view, InstructionId> kept;
  for (InstructionId id = 0; id < after.size(); ++id)
    kept[after.at(id).name] = id;
  const std::vector<bool> is_live = FindLive(after);
  std::vector<bool> leads_there(before.size());
  leads_there[wrong] = true;
  std::vector<std::pair<InstructionId, InstructionId>> ids;
  for (InstructionId id = wrong; id >= 0; --id) {
    if (!leads_there[id]) continue;
    const Instruction& old = before.at(id);
    for (const InstructionId operand : old.operands)
      leads_there[operand] = true;
    const auto found = kept.find(old.name);
    if (found == kept.end() || (id != wrong && is_live[found->second]))
      continue;
    const Instruction& now = after.at(found->second);
    if (now.opcode == old.opcode && now.attributes == old.attributes &&
        now.operands.size() == old.operands.size() && now.shape.is_array()) {
      ids.emplace_back(id, found->second);
    }
  }
  return ids;
}

absl::StatusOr<Literal> ValuesOf(Program program,
                                 std::vector<InstructionId> ids,
                                 const EvaluationLimits& limits) {
  const ComputationPtr entry = program.module.entry;
  Instruction root{
      .name = "values", .opcode = Opcode::kTuple, .operands = std::move(ids)};
  root.shape = Shape::Tuple(entry->OperandShapes(root));
  std::vector<Instruction> instructions = entry->instructions();
  instructions.push_back(std::move(root));
  program.module.entry = std::make_shared<Computation>(
      entry->name(), std::move(instructions), entry->size());
  std::vector<Literal> outfeed;
  return Evaluate(program, limits, nullptr, &outfeed);
}

}  // namespace

std::vector<Leftover> FindLeftovers(const Computation& before, Program after,
                                    std::string_view wrong,
                                    const EvaluationLimits& limits) {
  const std::vector<Instruction>& all = before.instructions();
  const auto start = std::ranges::find(all, wrong, &Instruction::name);
  if (start == all.end() || after.devices != 0) return {};
  const ComputationPtr entry = after.module.entry;
  std::vector<Leftover> leftovers;
  std::vector<InstructionId> wanted;
  for (const auto& [old_id, id] :
       LeftoverIds(before, *entry, start - all.begin())) {
    const Instruction& old = before.at(old_id);
    const Instruction& now = entry->at(id);
    Leftover& leftover = leftovers.emplace_back(Leftover{old.name});
    wanted.push_back(id);
    std::vector<size_t> changed;
    for (size_t k = 0; k < old.operands.size(); ++k) {
      if (before.operand(old, k).name != entry->operand(now, k).name)
        changed.push_back(k);
    }
    if (changed.size() != 1 ||
        !entry->operand(now, changed[0]).shape.is_array())
      continue;
    leftover.replaced.emplace(before.operand(old, changed[0]).name, Literal());
    wanted.push_back(now.operands[changed[0]]);
  }
  if (wanted.empty()) return {};
  const absl::StatusOr<Literal> values =
      ValuesOf(std::move(after), wanted, limits);
  if (!values.ok()) return {};
  auto value = values->elements().begin();
  for (Leftover& leftover : leftovers) {
    leftover.value = *value++;
    if (leftover.replaced) leftover.replaced->second = *value++;
  }
  return leftovers;
}

}  // namespace hlocheck

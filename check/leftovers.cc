#include "check/leftovers.h"

#include <memory>
#include <utility>
#include <vector>

#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

using Ids = std::map<std::string_view, InstructionId>;

Ids IdsByName(const Computation& computation) {
  Ids ids;
  for (InstructionId id = 0; id < computation.size(); ++id)
    ids[computation.at(id).name] = id;
  return ids;
}

// Each gone instruction's name, and what stands for it in `after`.
Ids Replacements(const Computation& before, const Computation& after,
                 InstructionId wrong) {
  const Ids kept = IdsByName(after);
  const std::vector<bool> is_live = FindLive(after);
  std::vector<bool> leads_there(before.size());
  leads_there[wrong] = true;
  Ids replacements;
  for (InstructionId id = wrong; id >= 0; --id) {
    if (!leads_there[id]) continue;
    const Instruction& old = before.at(id);
    for (const InstructionId operand : old.operands)
      leads_there[operand] = true;
    const auto found = kept.find(old.name);
    // One that is in use and not wrong vouches for its operands.
    if (found == kept.end() || (id != wrong && is_live[found->second]))
      continue;
    const Instruction& now = after.at(found->second);
    if (now.opcode != old.opcode || now.attributes != old.attributes ||
        now.operands.size() != old.operands.size()) {
      continue;
    }
    std::vector<size_t> changed;
    for (size_t k = 0; k < old.operands.size(); ++k) {
      if (before.operand(old, k).name != after.operand(now, k).name)
        changed.push_back(k);
    }
    // Two may have traded places.
    if (changed.size() != 1) continue;
    const Instruction& gone = before.operand(old, changed[0]);
    if (!kept.contains(gone.name) || !is_live[kept.at(gone.name)])
      replacements[gone.name] = now.operands[changed[0]];
  }
  return replacements;
}

}  // namespace

std::map<std::string, Literal, std::less<>> ReplacedValues(
    const Module& before, Program after, std::string_view wrong,
    const EvaluationLimits& limits) {
  const Ids ids = IdsByName(*before.entry);
  if (!ids.contains(wrong) || after.devices != 0) return {};
  const ComputationPtr entry = after.module.entry;
  const Ids replacements = Replacements(*before.entry, *entry, ids.at(wrong));
  if (replacements.empty()) return {};

  Instruction root{.name = "replacements", .opcode = Opcode::kTuple};
  for (const auto& [name, id] : replacements) root.operands.push_back(id);
  root.shape = Shape::Tuple(entry->OperandShapes(root));
  std::vector<Instruction> instructions = entry->instructions();
  instructions.push_back(std::move(root));
  after.module.entry = std::make_shared<Computation>(
      entry->name(), std::move(instructions), entry->size());
  std::vector<Literal> outfeed;
  const absl::StatusOr<Literal> result =
      Evaluate(after, limits, nullptr, &outfeed);
  if (!result.ok()) return {};
  std::map<std::string, Literal, std::less<>> values;
  auto value = result->elements().begin();
  for (const auto& [name, id] : replacements) {
    if (value->is_array()) values.emplace(name, *value);
    ++value;
  }
  return values;
}

}  // namespace hlocheck

#include "check/reduce/pair_reduction.h"

#include <map>
#include <set>
#include <utility>

#include "check/judges/rewrite.h"
#include "check/reduce/extraction.h"

namespace hlocheck {
namespace {

using Pairing = std::map<InstructionId, InstructionId>;

// By name, or for parameters by number.
Pairing Counterparts(const Computation& before, const Computation& after) {
  std::map<std::string_view, InstructionId> by_name;
  for (InstructionId id = 0; id < after.size(); ++id)
    by_name[after.at(id).name] = id;
  Pairing pairs;
  for (InstructionId id = 0; id < before.size(); ++id) {
    const Instruction& op = before.at(id);
    const auto found = by_name.find(op.name);
    if (op.opcode == Opcode::kParameter) {
      pairs[id] = after.parameters()[op.parameter_number];
    } else if (found != by_name.end() &&
               Compatible(op.shape, after.at(found->second).shape)) {
      pairs[id] = found->second;
    }
  }
  return pairs;
}

// A rewrite may rely on a constant, so none is cut.
std::vector<bool> DependsOnInputs(const Computation& entry) {
  std::vector<bool> depends(entry.size());
  for (InstructionId id = 0; id < entry.size(); ++id) {
    depends[id] = entry.at(id).opcode == Opcode::kParameter;
    for (InstructionId operand : entry.at(id).operands)
      depends[id] = depends[id] || depends[operand];
  }
  return depends;
}

}  // namespace

void OfferSmallerPairs(const Program& before, const Module& after_module,
                       std::string_view instruction,
                       const EvaluationLimits& limits,
                       absl::FunctionRef<bool(Program, Module)> offer) {
  const Computation& old = *before.module.entry;
  const Computation& now = *after_module.entry;
  if (!Compatible(Shape::Tuple(old.ParameterShapes()),
                  Shape::Tuple(now.ParameterShapes())))
    return;
  const Program after = WithModule(before, after_module).value_or(before);
  if (after.devices != before.devices) return;
  const std::vector<Literal> old_values = ValuesOf(before, limits);
  const std::vector<Literal> values = ValuesOf(after, limits);
  if (old_values.empty() || values.empty() ||
      after.module.entry != after_module.entry)
    return;

  const Pairing pairs = Counterparts(old, now);
  const std::vector<bool> varies = DependsOnInputs(old);
  Pairing cuts;
  Pairing cuts_back;
  std::vector<std::pair<InstructionId, InstructionId>> roots;
  for (const auto& [a, b] : pairs) {
    if (old.at(a).name == instruction) roots.insert(roots.begin(), {a, b});
    if (!SameResult(old_values[a], values[b])) {
      roots.emplace_back(a, b);
    } else if (varies[a]) {
      cuts[a] = b;
      cuts_back[b] = a;
    }
  }
  if (old.root().opcode == Opcode::kTuple &&
      now.root().opcode == Opcode::kTuple) {
    for (size_t i = 0;
         i < std::min(old.root().operands.size(), now.root().operands.size());
         ++i) {
      roots.emplace_back(old.root().operands[i], now.root().operands[i]);
    }
  }
  roots.emplace_back(old.root_id(), now.root_id());

  for (const auto& [a, b] : roots) {
    if (!Compatible(old.at(a).shape, now.at(b).shape)) continue;
    auto is_old_cut = [&](InstructionId id) {
      return id != a && cuts.contains(id);
    };
    auto is_new_cut = [&](InstructionId id) {
      return id != b && cuts_back.contains(id);
    };
    std::set<InstructionId> shared;
    for (InstructionId id : Frontier(old, a, is_old_cut)) shared.insert(id);
    for (InstructionId id : Frontier(now, b, is_new_cut))
      shared.insert(cuts_back.at(id));
    std::vector<std::pair<InstructionId, Literal>> old_inputs;
    std::vector<std::pair<InstructionId, Literal>> inputs;
    for (InstructionId id : shared) {
      old_inputs.emplace_back(id, old_values[id]);
      inputs.emplace_back(cuts.at(id), old_values[id]);
    }
    if (offer(Extract(before, a, old_inputs), Extract(after, b, inputs).module))
      return;
  }
}

}  // namespace hlocheck

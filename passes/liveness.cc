#include "passes/liveness.h"

#include <string>

namespace hlocheck {

bool IsBorderOfShardMap(const Instruction& op) {
  if (op.opcode != Opcode::kCustomCall) return false;
  const std::string& target = op.Get(attr::kCustomCallTarget);
  return target == "SPMDFullToShardShape" || target == "SPMDShardToFullShape" ||
         target == "xla.sdy.GlobalToLocalShape" ||
         target == "xla.sdy.LocalToGlobalShape";
}

std::vector<bool> FindNeeded(const Computation& computation) {
  std::vector<bool> needed = FindLive(computation);
  for (InstructionId id = computation.size(); id-- > 0;) {
    if (!needed[id] && !IsBorderOfShardMap(computation.at(id))) continue;
    needed[id] = true;
    for (InstructionId operand : computation.at(id).operands)
      needed[operand] = true;
  }
  return needed;
}

}  // namespace hlocheck

#include "interpreter/walk/schedule.h"

#include <algorithm>
#include <set>
#include <utility>

#include "interpreter/elementwise.h"

namespace hlocheck {

std::vector<ScheduledOp> Schedule(const Computation& computation) {
  const std::vector<bool> live = FindLive(computation);
  std::vector<bool> read_later(computation.size());
  read_later[computation.root_id()] = true;
  std::vector<bool> read_whole_later = read_later;
  std::set<std::pair<InstructionId, int64_t>> elements_read_later;

  std::vector<ScheduledOp> schedule;
  for (InstructionId id = computation.size(); id-- > 0;) {
    if (!live[id]) continue;
    const Instruction& op = computation.at(id);
    ScheduledOp& step = schedule.emplace_back(id);
    step.last_use.resize(op.operands.size());
    for (size_t i = op.operands.size(); i-- > 0;) {
      const InstructionId operand = op.operands[i];
      step.last_use[i] = !read_later[operand];
      read_later[operand] = true;
      if (op.opcode == Opcode::kGetTupleElement) {
        step.takes_element =
            elements_read_later.emplace(operand, op.Get(attr::kIndex)).second &&
            !read_whole_later[operand];
      } else {
        read_whole_later[operand] = true;
      }
    }
    if (FamilyOf(op.opcode) == OpFamily::kElementwise) {
      step.kernel = KernelFor(computation, op);
    }
  }
  std::ranges::reverse(schedule);
  return schedule;
}

}  // namespace hlocheck

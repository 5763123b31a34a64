// The order in which a computation's instructions run, and when each value can
// be let go.

#ifndef INTERPRETER_WALK_SCHEDULE_H_
#define INTERPRETER_WALK_SCHEDULE_H_

#include <optional>
#include <vector>

#include "hlo/module.h"
#include "interpreter/arithmetic/kernel.h"

namespace hlocheck {

struct ScheduledOp {
  InstructionId id;
  // For each operand, whether nothing reads it afterwards.
  std::vector<bool> last_use{};
  // For a get-tuple-element, whether nothing reads that element afterwards.
  // Taking it out of the tuple lets a loop update its state in place.
  bool takes_element = false;
  std::optional<Kernel> kernel{};  // If the op is elementwise.
};

// Leaves out dead instructions.
std::vector<ScheduledOp> Schedule(const Computation& computation);

}  // namespace hlocheck

#endif  // INTERPRETER_WALK_SCHEDULE_H_

// Removes instructions that neither the result nor a side effect needs.

#include "passes/builtin.h"
#include "passes/liveness.h"
#include "passes/rewriter.h"

namespace hlocheck {
namespace {

absl::StatusOr<ComputationPtr> RemoveFrom(const ComputationPtr& computation) {
  Rewriter rewriter(computation);
  std::vector<bool> needed(computation->size());
  for (InstructionId id = computation->size(); id-- > 0;) {
    const Instruction& op = computation->at(id);
    needed[id] = needed[id] || id == computation->root_id() ||
                 op.opcode == Opcode::kParameter || HasSideEffect(op) ||
                 rewriter.IsOrdered(id) || IsBorderOfShardMap(op);
    if (!needed[id]) continue;
    for (InstructionId operand : op.operands) needed[operand] = true;
  }
  for (InstructionId id = 0; id < computation->size(); ++id) {
    needed[id] ? rewriter.Keep(id) : rewriter.Drop();
  }
  return rewriter.Finish();
}

}  // namespace

absl::StatusOr<Module> RemoveDeadCode(const Module& module,
                                      const Target& /*target*/) {
  return RewriteComputations(module, /*ordinary_only=*/false, RemoveFrom);
}

}  // namespace hlocheck

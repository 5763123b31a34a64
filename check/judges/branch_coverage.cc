#include "check/judges/branch_coverage.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <set>

#include "check/correspond/labels.h"
#include "interpreter/evaluator.h"
#include "interpreter/walk/control_flow.h"
#include "interpreter/walk/schedule.h"

namespace hlocheck {
namespace {

// The evaluator shows only the ops on arrays.
bool Computes(const Computation& computation) {
  return std::ranges::any_of(Schedule(computation), [&](const ScheduledOp& it) {
    const Opcode opcode = computation.at(it.id).opcode;
    return !IsWalked(opcode) && opcode != Opcode::kParameter &&
           opcode != Opcode::kGetTupleElement;
  });
}

// Those that the inputs decide about. A constant selector leaves dead code.
std::vector<ComputationPtr> BranchesIn(const Module& module, bool with_loops) {
  std::vector<ComputationPtr> branches;
  for (const ComputationPtr& computation : module.Computations()) {
    std::vector<bool> varies(computation->size());
    const std::vector<bool> live = FindLive(*computation);
    for (InstructionId id = 0; id < computation->size(); ++id) {
      const Instruction& op = computation->at(id);
      varies[id] = op.opcode == Opcode::kParameter ||
                   std::ranges::any_of(op.operands, [&](InstructionId operand) {
                     return varies[operand];
                   });
      const bool branches_here = op.opcode == Opcode::kConditional ||
                                 (with_loops && op.opcode == Opcode::kWhile);
      if (live[id] && branches_here && varies[op.operands[0]])
        branches.insert(branches.end(), op.called.begin(), op.called.end());
    }
  }
  return branches;
}

}  // namespace

BranchCoverage::BranchCoverage(const Obligation& obligation) {
  Labels labels;
  auto add = [&](const Module& own, const Module& other, bool with_loops) {
    const std::vector<ComputationPtr> branches = BranchesIn(own, with_loops);
    if (branches.empty()) return;
    std::set<Label> unchanged;
    for (const ComputationPtr& it : other.Computations())
      unchanged.insert(labels.Of(*it));
    for (const ComputationPtr& it : branches) {
      if (!unchanged.contains(labels.Of(*it)) && Computes(*it))
        left_[it.get()] = it->name();
    }
  };
  add(obligation.after.module, obligation.before.module, /*with_loops=*/true);
  add(obligation.before.module, obligation.after.module, /*with_loops=*/false);
}

void BranchCoverage::Add(const Obligation& run,
                         const EvaluationLimits& limits) {
  std::mutex mutex;
  for (const Program* side : {&run.before, &run.after}) {
    if (left_.empty()) return;
    EvaluateIntercepted(*side, limits, [&](Evaluator& evaluator) {
      return [&](const Computation& computation, const Instruction& op,
                 std::span<Literal> operands) {
        {
          const std::scoped_lock lock(mutex);
          left_.erase(&computation);
        }
        return evaluator.Apply(computation, op, operands);
      };
    }).IgnoreError();
  }
}

std::string BranchCoverage::Unreached() const {
  return left_.empty() ? "" : std::ranges::min(std::views::values(left_));
}

}  // namespace hlocheck

// Removes loops that make no trip or one, and from the others the state that
// never changes or that nothing reads.

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "hlo/builder/ops.h"
#include "passes/builtin.h"
#include "passes/inlining.h"
#include "passes/known_integers.h"
#include "passes/liveness.h"
#include "passes/loop_state.h"
#include "passes/rewriter.h"

namespace hlocheck {
namespace {

using enum Opcode;

// A larger body is called, since many loops may share it.
constexpr InstructionId kMaxInlinedBody = 1000;

Known ResultOf(const Computation& callee, const Known& state) {
  return FindKnownIntegers(callee, state)[callee.root_id()];
}

// The number of trips, if it is known to be 0 or 1.
std::optional<int> ShortTripCount(const Instruction& loop, const Known& start) {
  const Computation& condition = *loop.called[0];
  if (condition.has_side_effect()) return std::nullopt;
  const std::optional<Integer> enters = ResultOf(condition, start).scalar;
  if (enters == 0) return 0;
  const std::optional<Integer> repeats =
      ResultOf(condition, ResultOf(*loop.called[1], start)).scalar;
  if (enters == 1 && repeats == 0) return 1;
  return std::nullopt;
}

struct LoopPlan {
  std::optional<int> trips{};
  std::optional<LoopState> state{};
  bool is_used_whole = false;
  Ops results{};  // Of a smaller loop, once it is built.
};

class WhileSimplifier {
 public:
  explicit WhileSimplifier(const ComputationPtr& computation)
      : computation_(*computation),
        rewriter_(computation),
        live_(HasControlDependency(computation_)
                  ? std::vector<bool>(computation_.size(), true)
                  : FindNeeded(computation_)) {}

  absl::StatusOr<ComputationPtr> Run() {
    PlanLoops();
    // Dead code goes too, since it may read state that is gone.
    for (InstructionId id = 0; id < computation_.size() && !plans_.empty();
         ++id) {
      if (live_[id] || computation_.at(id).opcode == kParameter) Rewrite(id);
    }
    return rewriter_.Finish();
  }

 private:
  void PlanLoops() {
    const std::vector<Known> known = FindKnownIntegers(computation_);
    std::vector<Dims> elements_read(computation_.size());
    std::vector<bool> is_used_whole(computation_.size());
    is_used_whole[computation_.root_id()] = true;
    for (InstructionId id = computation_.size(); id-- > 0;) {
      if (!live_[id]) continue;
      const Instruction& op = computation_.at(id);
      for (InstructionId operand : op.operands) {
        if (op.opcode == kGetTupleElement) {
          elements_read[operand].push_back(op.Get(attr::kIndex));
        } else {
          is_used_whole[operand] = true;
        }
      }
      if (op.opcode != kWhile || rewriter_.IsOrdered(id) ||
          !IsStatic(op, computation_))
        continue;
      LoopPlan plan{.trips = ShortTripCount(op, known[op.operands[0]]),
                    .is_used_whole = is_used_whole[id]};
      if (!plan.trips)
        plan.state = StateToShrink(op, elements_read[id], plan.is_used_whole);
      if (plan.trips || plan.state) plans_[id] = std::move(plan);
    }
  }

  static std::optional<LoopState> StateToShrink(const Instruction& loop,
                                                const Dims& elements_read,
                                                bool is_used_whole) {
    std::vector<bool> used(loop.shape.elements().size(), is_used_whole);
    for (int64_t i : elements_read) used[i] = true;
    std::optional<LoopState> state = AnalyzeLoopState(loop, used);
    const bool gains =
        state && (std::ranges::count(state->carried, false) > 0 ||
                  std::ranges::any_of(elements_read, [&](int64_t i) -> bool {
                    return state->invariant[i];
                  }));
    return gains ? state : std::nullopt;
  }

  void Rewrite(InstructionId id) {
    const Instruction& op = computation_.at(id);
    rewriter_.Begin(id);
    if (const auto plan = plans_.find(id); plan != plans_.end())
      return RewriteLoop(id, plan->second);
    const auto loop = op.opcode == kGetTupleElement
                          ? plans_.find(op.operands[0])
                          : plans_.end();
    if (loop != plans_.end() && loop->second.state) {
      rewriter_.Replace(id, loop->second.results[op.Get(attr::kIndex)]);
    } else {
      rewriter_.Keep(id);
    }
  }

  void RewriteLoop(InstructionId id, LoopPlan& plan) {
    const Instruction& loop = computation_.at(id);
    const ComputationPtr& body = loop.called[1];
    Builder& b = rewriter_.builder();
    const Op start = rewriter_.NewValue(loop.operands[0]);
    if (plan.trips == 0) return rewriter_.Replace(id, start);
    if (plan.trips == 1) {
      return rewriter_.Replace(id, body->size() > kMaxInlinedBody
                                       ? Call(b, body, {start})
                                       : Inline(b, *body, {start}));
    }
    plan.results = BuildSmallerLoop(loop, *plan.state, start);
    plan.is_used_whole ? rewriter_.Replace(id, Tuple(b, plan.results))
                       : rewriter_.Drop();
  }

  const Computation& computation_;
  Rewriter rewriter_;
  std::vector<bool> live_;
  std::map<InstructionId, LoopPlan> plans_;
};

}  // namespace

absl::StatusOr<Module> SimplifyWhileLoops(const Module& module,
                                          const Target& /*target*/) {
  return RewriteComputations(
      module, /*ordinary_only=*/true,
      [](const ComputationPtr& computation) -> absl::StatusOr<ComputationPtr> {
        if (std::ranges::count(computation->instructions(), kWhile,
                               &Instruction::opcode) == 0)
          return computation;
        return WhileSimplifier(computation).Run();
      });
}

}  // namespace hlocheck

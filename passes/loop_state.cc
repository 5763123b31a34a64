#include "passes/loop_state.h"

#include <algorithm>

#include "hlo/builder/ops.h"
#include "passes/arrays.h"
#include "passes/liveness.h"
#include "passes/rewriter.h"

namespace hlocheck {
namespace {

using enum Opcode;

// The element of the state that the instruction reads, if it does.
std::optional<int64_t> ElementRead(const Computation& callee,
                                   const Instruction& op) {
  if (op.opcode != kGetTupleElement ||
      callee.operand(op, 0).opcode != kParameter)
    return std::nullopt;
  return op.Get(attr::kIndex);
}

bool UsesWholeState(const Computation& callee,
                    const std::vector<bool>& needed) {
  for (InstructionId id = 0; id < callee.size(); ++id) {
    const Instruction& op = callee.at(id);
    if (needed[id] && op.opcode != kGetTupleElement &&
        std::ranges::count(op.operands, callee.parameters()[0]) > 0)
      return true;
  }
  return false;
}

// Marks what the carried elements and the side effects depend on, over any
// number of trips.
void MarkNeeded(const Computation& body, LoopState& state) {
  std::vector<InstructionId> pending;
  for (size_t i = 0; i < state.carried.size(); ++i) {
    if (state.carried[i]) pending.push_back(body.root().operands[i]);
  }
  for (InstructionId id = 0; id < body.size(); ++id) {
    if (HasSideEffect(body.at(id)) || IsBorderOfShardMap(body.at(id)))
      pending.push_back(id);
  }
  state.needed_in_body.resize(body.size());
  while (!pending.empty()) {
    const InstructionId id = pending.back();
    pending.pop_back();
    if (state.needed_in_body[id]) continue;
    state.needed_in_body[id] = true;
    const Instruction& op = body.at(id);
    pending.insert(pending.end(), op.operands.begin(), op.operands.end());
    if (const std::optional<int64_t> element = ElementRead(body, op)) {
      state.carried[*element] = true;
      pending.push_back(body.root().operands[*element]);
    }
  }
}

// Copies the needed instructions onto a state of the given shape, where element
// i has moved to places[i].
void Renumber(const Computation& callee, const std::vector<bool>& needed,
              const Shape& shape, const Dims& places, Rewriter& rewriter) {
  const Op parameter = rewriter.builder().Parameter(shape);
  rewriter.Drop();
  for (InstructionId id = 0; id < callee.size(); ++id) {
    const Instruction& op = callee.at(id);
    if (!needed[id] || op.opcode == kParameter) continue;
    if (const std::optional<int64_t> element = ElementRead(callee, op)) {
      rewriter.Begin(id);
      rewriter.Replace(id, ElementOf(parameter, places[*element]));
    } else {
      rewriter.Keep(id);
    }
  }
}

ComputationPtr OrFail(Builder& b,
                      const absl::StatusOr<ComputationPtr>& computation) {
  if (!computation.ok()) b.Fail(computation.status());
  return computation.value_or(nullptr);
}

}  // namespace

bool HasControlDependency(const Computation& computation) {
  return std::ranges::any_of(
      computation.instructions(),
      [](const Instruction& op) { return !op.control_predecessors.empty(); });
}

std::optional<LoopState> AnalyzeLoopState(const Instruction& loop,
                                          const std::vector<bool>& used) {
  const Computation& condition = *loop.called[0];
  const Computation& body = *loop.called[1];
  if (body.root().opcode != kTuple || HasControlDependency(condition) ||
      HasControlDependency(body))
    return std::nullopt;
  LoopState state{.needed_in_condition = FindNeeded(condition)};
  for (int64_t i = 0; i < std::ssize(used); ++i) {
    // A token orders the trips, and a tuple may be an async op under way.
    const bool is_array = loop.shape.element(i).is_array();
    state.invariant.push_back(
        is_array && ElementRead(body, body.operand(body.root(), i)) == i);
    state.carried.push_back(!is_array || (used[i] && !state.invariant[i]));
  }
  for (InstructionId id = 0; id < condition.size(); ++id) {
    const std::optional<int64_t> element =
        ElementRead(condition, condition.at(id));
    if (element && state.needed_in_condition[id])
      state.carried[*element] = true;
  }
  MarkNeeded(body, state);
  if (UsesWholeState(condition, state.needed_in_condition) ||
      UsesWholeState(body, state.needed_in_body))
    return std::nullopt;
  return state;
}

Ops BuildSmallerLoop(const Instruction& loop, const LoopState& state,
                     Op start) {
  Builder& b = start.builder();
  const size_t size = state.carried.size();
  Ops results(size);
  Ops carried;
  Dims places(size);
  for (size_t i = 0; i < size; ++i) {
    if (state.carried[i] || state.invariant[i])
      results[i] = ElementOf(start, i);
    places[i] = std::ssize(carried);
    if (state.carried[i]) carried.push_back(results[i]);
  }
  const Op smaller = Tuple(b, carried);

  Rewriter condition(loop.called[0]);
  Renumber(*loop.called[0], state.needed_in_condition, smaller.shape(), places,
           condition);
  Rewriter body(loop.called[1]);
  Renumber(*loop.called[1], state.needed_in_body, smaller.shape(), places,
           body);
  Ops next;
  for (size_t i = 0; i < size; ++i) {
    if (state.carried[i])
      next.push_back(body.NewValue(loop.called[1]->root().operands[i]));
  }
  const Op final_state = While(
      OrFail(b, condition.Finish()),
      OrFail(b, body.FinishWithRoot(Tuple(body.builder(), next))), smaller);
  for (size_t i = 0; i < size; ++i) {
    if (state.carried[i] && !state.invariant[i])
      results[i] = ElementOf(final_state, places[i]);
  }
  return results;
}

}  // namespace hlocheck

#include "interpreter/lane_loop.h"

#include <algorithm>
#include <array>
#include <deque>
#include <vector>

#include "hlo/status_macros.h"
#include "interpreter/elementwise.h"
#include "interpreter/walk/control_flow.h"

namespace hlocheck {
namespace {

using enum Opcode;
using Lanes = std::vector<Lane>;

bool FitsInLanes(const Shape& shape) {
  return shape.is_array() && !shape.is_dynamic() && !IsComplex(shape.type()) &&
         shape.element_count() > 0 && shape.element_count() <= kBlock;
}

Lanes LanesOf(const Literal& x) {
  Lanes lanes(x.element_count());
  LoadLanes(x, 0, x.element_count(), lanes.data());
  return lanes;
}

// A condition or a body as straight-line code.
class LaneProgram {
 public:
  // False if it has any other op. It reads `state` and writes its results to
  // `results`, and both must stay where they are.
  bool Translate(const Computation& computation,
                 const std::vector<Lanes>& state, std::vector<Lanes>& results) {
    const Instruction& root = computation.root();
    std::vector<InstructionId> returned = {computation.root_id()};
    if (root.opcode == kTuple)
      returned.assign(root.operands.begin(), root.operands.end());
    if (returned.size() != results.size()) return false;
    std::vector<Lane*> homes(computation.size());
    for (size_t i = 0; i < results.size(); ++i) {
      if (computation.at(returned[i]).shape.element_count() !=
          std::ssize(results[i]))
        return false;
      homes[returned[i]] = results[i].data();
    }
    std::vector<const Lane*> values(computation.size());
    for (InstructionId id = 0; id < computation.size(); ++id) {
      const Instruction& op = computation.at(id);
      if (op.opcode == kParameter && op.shape.is_tuple()) continue;
      if (op.opcode == kTuple && id == computation.root_id()) continue;
      if (!FitsInLanes(op.shape)) return false;
      values[id] = Add(computation, op, values, state, homes[id]);
      if (values[id] == nullptr) return false;
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const Lane* value = values[returned[i]];
      if (value == nullptr) return false;
      // What a body passes on in its place is in both states from the start.
      const bool is_kept = root.opcode == kTuple && value == state[i].data();
      if (value != results[i].data() && !is_kept)
        copies_.emplace_back(value, &results[i]);
    }
    return true;
  }

  void Run() const {
    for (const auto& [kernel, operands, result, count] : steps_) {
      if (kernel) {
        kernel->Run(operands.data(), result, count);
      } else {
        std::fill_n(result, count, *operands[0]);
      }
    }
    for (const auto [from, to] : copies_)
      std::copy_n(from, to->size(), to->begin());
  }

 private:
  struct Step {
    std::optional<Kernel> kernel{};  // With none, it broadcasts a scalar.
    std::array<const Lane*, 3> operands{};
    Lane* result = nullptr;
    int64_t count = 0;
  };

  const Lane* Add(const Computation& computation, const Instruction& op,
                  const std::vector<const Lane*>& values,
                  const std::vector<Lanes>& state, Lane* home) {
    if (op.opcode == kParameter) return state[0].data();
    if (op.opcode == kConstant)
      return op.literal ? storage_.emplace_back(LanesOf(*op.literal)).data()
                        : nullptr;
    if (op.opcode == kGetTupleElement) {
      return computation.operand(op, 0).opcode == kParameter
                 ? state[op.Get(attr::kIndex)].data()
                 : nullptr;
    }
    Step step{.count = op.shape.element_count()};
    if (FamilyOf(op.opcode) == OpFamily::kElementwise)
      step.kernel = KernelFor(computation, op);
    if (!step.kernel &&
        (op.opcode != kBroadcast ||
         computation.operand(op, 0).shape.type() != op.shape.type())) {
      return nullptr;
    }
    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (computation.operand(op, i).shape.element_count() !=
          (step.kernel ? step.count : 1))
        return nullptr;
      step.operands[i] = values[op.operands[i]];
    }
    step.result =
        home != nullptr ? home : storage_.emplace_back(step.count).data();
    return steps_.emplace_back(step).result;
  }

  std::deque<Lanes> storage_;
  std::vector<Step> steps_;
  std::vector<std::pair<const Lane*, Lanes*>> copies_;
};

// Whether the state is an array or a flat tuple, of the same types throughout.
bool HasPlainState(const Instruction& loop) {
  const std::vector<Shape> parts =
      loop.shape.is_tuple() ? loop.shape.elements() : std::vector{loop.shape};
  const Computation& body = *loop.called[1];
  auto is_state = [&](const Shape& shape) {
    return std::ranges::equal(shape.Leaves(), parts, {}, &Shape::type,
                              &Shape::type);
  };
  const Instruction& root = body.root();
  for (size_t i = 0; root.opcode == kTuple && i < root.operands.size(); ++i) {
    if (body.operand(root, i).shape.type() != parts[i].type()) return false;
  }
  return std::ranges::all_of(parts, FitsInLanes) && is_state(root.shape) &&
         is_state(body.ParameterShapes()[0]) &&
         is_state(loop.called[0]->ParameterShapes()[0]);
}

}  // namespace

std::optional<absl::StatusOr<Literal>> RunInLanes(
    const Instruction& loop, const Literal& state,
    absl::FunctionRef<absl::Status()> count_step) {
  if (!HasPlainState(loop) || !Compatible(state.shape(), loop.shape))
    return std::nullopt;
  std::vector<Literal> arrays = state.Leaves();
  // A trip reads one state and writes the other, so nothing is copied back.
  std::vector<Lanes> states[2];
  for (const Literal& x : arrays) states[0].push_back(LanesOf(x));
  states[1] = states[0];
  std::vector<Lanes> goes_on = {Lanes(1)};
  LaneProgram conditions[2];
  LaneProgram bodies[2];
  for (const int i : {0, 1}) {
    if (!conditions[i].Translate(*loop.called[0], states[i], goes_on) ||
        !bodies[i].Translate(*loop.called[1], states[i], states[1 - i]))
      return std::nullopt;
  }

  int now = 0;
  auto current = [&] {
    for (size_t i = 0; i < arrays.size(); ++i)
      StoreLanes(states[now][i].data(), 0, arrays[i].element_count(),
                 arrays[i]);
    return state.is_tuple() ? Literal::Tuple(arrays) : arrays[0];
  };
  for (LoopWatch watch(loop);; now = 1 - now) {
    conditions[now].Run();
    const bool ends = goes_on[0][0].bits == 0;
    RETURN_IF_ERROR(watch.Step(ends, current));
    if (ends) return current();
    RETURN_IF_ERROR(count_step());
    bodies[now].Run();
  }
}

}  // namespace hlocheck

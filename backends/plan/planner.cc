// Walks a module's computations: values, tuples and control flow.

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "backends/plan/blockwise.h"
#include "backends/plan/device_planner.h"
#include "backends/plan/kernel_form.h"
#include "backends/plan/op_planner.h"
#include "backends/plan/plan.h"
#include "hlo/builder/ops.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

using enum Opcode;
using Values = std::vector<PlannedArrays>;

// Calls are expanded where they stand, which nesting can make exponential.
constexpr int64_t kMaxPlannedOps = 5'000'000;

absl::Status CheckSupported(const Module& module) {
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (op.opcode == kConstant && !op.literal) {
        return absl::InvalidArgumentError(
            absl::StrCat("the value of constant %", op.name,
                         " was left out as {...}; dump the module again with "
                         "--xla_dump_large_constants"));
      }
      if (op.shape.is_dynamic())
        return absl::UnimplementedError("dynamic shapes");
    }
  }
  return absl::OkStatus();
}

// From a condition of the form x < constant. Only the effort that the loop's
// code gets depends on it.
double GuessSteps(const Computation& condition) {
  constexpr double kUnknownSteps = 1000;
  const Instruction& root = condition.root();
  if (root.opcode == kFusion) return GuessSteps(*root.called[0]);
  if (root.opcode != kCompare || root.Get(attr::kDirection) != Direction::kLt)
    return kUnknownSteps;
  const Instruction& limit = condition.operand(root, 1);
  if (limit.opcode != kConstant || !IsInteger(limit.shape.type()))
    return kUnknownSteps;
  return std::max(limit.literal->GetDouble(0), 1.0);
}

// Where each element's arrays start among the tuple's.
std::vector<int64_t> LeafStarts(const Shape& tuple) {
  std::vector<int64_t> starts = {0};
  for (const Shape& element : tuple.elements()) {
    starts.push_back(starts.back() + std::ssize(element.Leaves()));
  }
  return starts;
}

// For each array of a loop's state, whether the body only hands it on.
std::vector<bool> FindInvariants(const Computation& body) {
  const Instruction& root = body.root();
  std::vector<bool> invariant;
  for (size_t i = 0; root.opcode == kTuple && i < root.operands.size(); ++i) {
    const Instruction& element = body.operand(root, i);
    invariant.insert(invariant.end(), element.shape.Leaves().size(),
                     element.opcode == kGetTupleElement &&
                         element.operands[0] == body.parameters()[0] &&
                         std::cmp_equal(element.Get(attr::kIndex), i));
  }
  invariant.resize(root.shape.Leaves().size());
  return invariant;
}

PlannedArrays BorrowAll(const PlannedArrays& arrays) {
  PlannedArrays borrowed;
  for (const PlannedArray& x : arrays) borrowed.push_back(x.Borrow(false));
  return borrowed;
}

// A long array that a trip of a loop only hands on, or writes a window of. The
// trace has the window, so that a trip costs what it changes.
bool IsMostlyUnchanged(const Instruction& op) {
  constexpr int64_t kShortestLeftOut = 1 << 12;
  const Opcode opcode =
      op.opcode == kFusion ? op.called[0]->root().opcode : op.opcode;
  return op.shape.element_count() >= kShortestLeftOut &&
         (opcode == kGetTupleElement || opcode == kDynamicUpdateSlice ||
          opcode == kParameter || opcode == kCall || opcode == kConditional);
}

class Planner : public StepWriter {
 public:
  Planner(Plan& plan, const Module& module, const PlanOptions& options)
      : StepWriter(plan),
        devices_(*this, module, options),
        partitions_(options.partitions),
        blockwise_threads_(options.blockwise_threads) {}

  absl::Status PlanEntry(const Computation& entry) {
    Values arguments;
    int64_t count = 0;
    for (const Shape& parameter : entry.ParameterShapes()) {
      PlannedArrays& arrays = arguments.emplace_back();
      for (const Shape& leaf : parameter.Leaves())
        arrays.push_back(
            buffers().Given(Buffer::Space::kArgument, count++, leaf));
    }
    ASSIGN_OR_RETURN(PlannedArrays results, Call(entry, std::move(arguments)));
    for (PlannedArray& result : results)
      result = MakeExpendable(std::move(result));
    plan().results = IdsOf(results);
    buffers().Finish(GroupIntoBlocks(plan(), blockwise_threads_));
    return absl::OkStatus();
  }

  absl::StatusOr<PlannedArrays> Expand(PlannedArrays operands,
                                       Expansion expansion) override {
    Builder b("expansion");
    Ops parameters;
    Values arguments;
    for (PlannedArray& x : operands) {
      parameters.push_back(b.Parameter(Shape(x.type(), x.dims())));
      arguments.push_back(Only(std::move(x)));
    }
    const Op root = Tuple(b, expansion(b, parameters));
    RETURN_IF_ERROR(b.status());
    ASSIGN_OR_RETURN(const ComputationPtr computation, b.Build(root));
    return CallUntraced(*computation, std::move(arguments));
  }

 private:
  absl::StatusOr<PlannedArrays> Call(const Computation& computation,
                                     Values arguments) {
    // A get-tuple-element takes its arrays as soon as the tuple exists, so that
    // the tuple does not keep the others from being freed or overwritten.
    const std::vector<bool> live = FindLive(computation);
    std::vector<int> uses(computation.size());
    std::vector<std::vector<InstructionId>> readers(computation.size());
    ++uses[computation.root_id()];
    for (InstructionId id = 0; id < computation.size(); ++id) {
      if (!live[id]) continue;
      const Instruction& op = computation.at(id);
      for (InstructionId operand : op.operands) {
        op.opcode == kGetTupleElement ? readers[operand].push_back(id)
                                      : void(++uses[operand]);
      }
    }

    Values values(computation.size());
    for (InstructionId id = 0; id < computation.size(); ++id) {
      if (!live[id]) continue;
      if (++planned_ > kMaxPlannedOps) {
        return absl::UnimplementedError(absl::StrCat(
            "calls that expand to over ", kMaxPlannedOps, " instructions"));
      }
      const Instruction& op = computation.at(id);
      PlannedArrays& value = values[id];
      if (op.opcode == kParameter) {
        value = std::move(arguments[op.parameter_number]);
      } else if (op.opcode != kGetTupleElement) {
        Values operands;
        for (InstructionId operand : op.operands) {
          operands.push_back(values[operand]);
          if (--uses[operand] == 0) values[operand].clear();
        }
        if (untraced_depth_ == 0) set_source(op.name);
        ASSIGN_OR_RETURN(value, PlanAny(computation, op, std::move(operands)));
      }
      const std::vector<Shape> shapes = op.shape.Leaves();
      for (size_t i = 0; i < value.size(); ++i) {
        value[i] = Converted(std::move(value[i]), shapes[i].type());
        value[i].shape = shapes[i];
      }
      if (op.shape.is_array() && !(loop_depth_ > 0 && IsMostlyUnchanged(op))) {
        Trace(RecordStep{op.name, op.shape, value[0].id()});
      }
      const std::vector<int64_t> starts = LeafStarts(op.shape);
      for (InstructionId reader : readers[id]) {
        const int64_t index = computation.at(reader).Get(attr::kIndex);
        values[reader].assign(value.begin() + starts[index],
                              value.begin() + starts[index + 1]);
      }
      if (uses[id] == 0) value.clear();
    }
    return std::move(values[computation.root_id()]);
  }

  void Trace(Step step) {
    if (untraced_depth_ == 0) Append(std::move(step));
  }

  absl::StatusOr<PlannedArrays> CallFrom(const Instruction& caller, int callee,
                                         Values arguments) {
    Trace(EnterStep{caller.name});
    absl::StatusOr<PlannedArrays> result =
        Call(*caller.called[callee], std::move(arguments));
    Trace(LeaveStep{});
    return result;
  }

  absl::StatusOr<PlannedArrays> CallUntraced(const Computation& callee,
                                             Values arguments) {
    ++untraced_depth_;
    absl::StatusOr<PlannedArrays> result = Call(callee, std::move(arguments));
    --untraced_depth_;
    return result;
  }

  absl::StatusOr<PlannedArrays> PlanAny(const Computation& parent,
                                        const Instruction& op,
                                        Values operands) {
    if (op.opcode == kCall) return CallFrom(op, 0, std::move(operands));
    if (op.opcode == kWhile) {
      ++loop_depth_;
      absl::StatusOr<PlannedArrays> state = While(op, std::move(operands[0]));
      --loop_depth_;
      return state;
    }
    if (op.opcode == kConditional) return Conditional(op, operands);
    if (op.opcode == kFusion && !IsOneKernel(*op.called[0]))
      return CallUntraced(*op.called[0], std::move(operands));
    if (FamilyOf(op.opcode) == OpFamily::kAsync)
      return Async(parent, op, operands);
    PlannedArrays arrays;
    for (PlannedArrays& operand : operands) {
      std::ranges::move(operand, std::back_inserter(arrays));
    }
    if (op.opcode == kFusion) {
      const std::vector<Shape> parameters = op.called[0]->ParameterShapes();
      for (size_t i = 0; i < arrays.size(); ++i)
        arrays[i] = Converted(std::move(arrays[i]), parameters[i].type());
      return Launch(op.called[0], std::move(arrays));
    }
    if (DevicePlanner::Handles(op))
      return devices_.PlanOp(parent, op, std::move(arrays));
    switch (FamilyOf(op.opcode)) {
      case OpFamily::kStructure:
        arrays.resize(op.shape.Leaves().size());
        return arrays;
      case OpFamily::kRandom:
        return PlanRandom(*this, op, std::move(arrays), partitions_);
      case OpFamily::kDynamicShape:
        return absl::UnimplementedError(NameOf(op.opcode));
      default:
        return PlanOp(*this, op, std::move(arrays));
    }
  }

  // The state is (operands, result, context...), and the start does the work.
  absl::StatusOr<PlannedArrays> Async(const Computation& parent,
                                      const Instruction& op,
                                      const Values& operands) {
    const std::vector<Shape> shapes = op.shape.Leaves();
    PlannedArrays state;
    for (const PlannedArrays& operand : operands)
      state.insert(state.end(), operand.begin(), operand.end());
    if (op.opcode == kAsyncStart || op.opcode == kCopyStart) {
      PlannedArrays result = state;
      if (op.opcode == kAsyncStart) {
        if (operands.size() != op.called[0]->parameters().size())
          return absl::UnimplementedError("async operands that come late");
        ASSIGN_OR_RETURN(result, CallUntraced(*op.called[0], operands));
      }
      state.insert(state.end(), result.begin(), result.end());
      while (state.size() < shapes.size())
        state.push_back(Zeros(shapes[state.size()]));
    } else if (const Shape& given = parent.operand(op, 0).shape;
               op.opcode == kAsyncDone && given.elements().size() > 1) {
      state.erase(state.begin(), state.begin() + LeafStarts(given)[1]);
    }
    state.resize(std::min(state.size(), shapes.size()));
    if (std::ranges::equal(state, shapes, {}, &PlannedArray::dims,
                           &Shape::dims))
      return state;
    return absl::UnimplementedError(
        absl::StrCat("the state of ", NameOf(op.opcode), " %", op.name));
  }

  absl::StatusOr<PlannedArrays> While(const Instruction& op,
                                      PlannedArrays state) {
    const std::vector<bool> invariant = FindInvariants(*op.called[1]);
    Values argument(1);
    std::set<BufferId> written;
    for (size_t i = 0; i < state.size(); ++i) {
      if (!invariant[i]) {
        state[i] = MakeExpendable(std::move(state[i]));
        written.insert(state[i].id());
      }
      argument[0].push_back(state[i].Borrow(!invariant[i]));
    }
    const double outer_repeats = repeats();
    WhileStep loop;
    loop.name = op.name;
    loop.first_own = plan().buffers.size();
    loop.steps = outer_repeats * GuessSteps(*op.called[0]);
    set_repeats(loop.steps);
    Steps* outside = Redirect(&loop.condition);
    ASSIGN_OR_RETURN(const PlannedArrays goes_on,
                     CallFrom(op, 0, {BorrowAll(state)}));
    loop.goes_on = goes_on[0].id();

    Redirect(&loop.body);
    ASSIGN_OR_RETURN(PlannedArrays next, CallFrom(op, 1, std::move(argument)));
    // An array that moves to another place in the state must be read before
    // its own place is written.
    PlannedArrays saved = next;
    for (size_t i = 0; i < state.size(); ++i) {
      if (next[i].id() != state[i].id() && written.contains(next[i].id()))
        saved[i] = MakeExpendable(next[i].Borrow(false));
    }
    for (size_t i = 0; i < state.size(); ++i) Copy(saved[i], state[i]);
    Redirect(outside);
    set_repeats(outer_repeats);
    Append(std::move(loop));
    return state;
  }

  absl::StatusOr<PlannedArrays> Conditional(const Instruction& op,
                                            const Values& operands) {
    PlannedArrays results;
    for (const Shape& leaf : op.shape.Leaves())
      results.push_back(Allocate(leaf));
    SwitchStep choice{operands[0][0].type(), operands[0][0].id(),
                      std::vector<Steps>(op.called.size())};
    for (size_t i = 0; i < op.called.size(); ++i) {
      Steps* outside = Redirect(&choice.branches[i]);
      ASSIGN_OR_RETURN(const PlannedArrays value,
                       CallFrom(op, i, {BorrowAll(operands[i + 1])}));
      for (size_t k = 0; k < value.size(); ++k)
        Copy(Converted(value[k], results[k].type()), results[k]);
      Redirect(outside);
    }
    Append(std::move(choice));
    return results;
  }

  DevicePlanner devices_;
  int64_t partitions_;
  int blockwise_threads_;
  int64_t planned_ = 0;
  int untraced_depth_ = 0;
  int loop_depth_ = 0;
};

}  // namespace

absl::StatusOr<Plan> MakePlan(const Module& module,
                              const PlanOptions& options) {
  RETURN_IF_ERROR(CheckSupported(module));
  Plan plan{.guard_bytes = options.guard_bytes,
            .devices = options.replicas * options.partitions,
            .has_tensor_cores = options.has_tensor_cores,
            .extras = options.extras,
            .result_shape = module.entry->root().shape};
  RETURN_IF_ERROR(Planner(plan, module, options).PlanEntry(*module.entry));
  return plan;
}

}  // namespace hlocheck

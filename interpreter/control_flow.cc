// The ops of the Evaluator that run a computation on whole values.

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "hlo/annotations/meaning.h"
#include "hlo/status_macros.h"
#include "interpreter/dynamic_shapes.h"
#include "interpreter/elementwise.h"
#include "interpreter/evaluator.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

std::vector<Literal> TakeAll(std::span<Literal> values) {
  return {std::make_move_iterator(values.begin()),
          std::make_move_iterator(values.end())};
}

}  // namespace

int64_t ChosenBranch(const Instruction& conditional, const Literal& selector) {
  const int64_t index = selector.GetInteger(0);
  if (selector.type() == ElementType::kPred) return 1 - index;
  const int64_t last = std::ssize(conditional.called) - 1;
  return index < 0 || index > last ? last : index;
}

absl::StatusOr<Literal> Evaluator::Control(const Instruction& op,
                                           std::span<Literal> operands) {
  switch (op.opcode) {
    case Opcode::kCall:
      return CallFrom(op, 0, TakeAll(operands));
    case Opcode::kConditional: {
      const int64_t branch = ChosenBranch(op, operands[0]);
      return CallFrom(op, branch, TakeAll(operands.subspan(branch + 1, 1)));
    }
    case Opcode::kWhile:
      return While(op, std::move(operands[0]));
    case Opcode::kMap:
      return WithScalarFunctions(op, operands);
    case Opcode::kScan:
      return Scan(op, operands);
    default:
      return CallUntraced(*op.called[0], TakeAll(operands));
  }
}

absl::StatusOr<Literal> Evaluator::CallFrom(const Instruction& caller,
                                            int64_t callee,
                                            std::vector<Literal> arguments) {
  if (trace_ != nullptr) trace_->Enter(caller.name);
  absl::StatusOr<Literal> result =
      Call(*caller.called[callee], std::move(arguments));
  if (trace_ != nullptr) trace_->Leave();
  return result;
}

absl::StatusOr<Literal> Evaluator::CallUntraced(
    const Computation& computation, std::vector<Literal> arguments) {
  TraceRecorder* trace = std::exchange(trace_, nullptr);
  absl::StatusOr<Literal> result = Call(computation, std::move(arguments));
  trace_ = trace;
  return result;
}

absl::StatusOr<Literal> Evaluator::While(const Instruction& op, Literal state) {
  // A state that comes back proves that the loop never ends, long before the
  // limit on steps would. Comparing costs as much as the state is large, so it
  // is done only for a few steps after each checkpoint.
  constexpr int64_t kFirstCheckpoint = 1024;
  constexpr int64_t kLongestCycle = 16;
  const bool can_cycle = !HasSideEffect(op);
  const std::optional<int64_t> promised = KnownTripCount(op);
  std::optional<Literal> checkpoint;
  for (int64_t step = 1;; ++step) {
    ASSIGN_OR_RETURN(const Literal goes_on,
                     CallFrom(op, 0, std::vector(1, state)));
    const bool ends = goes_on.GetBits(0) == 0;
    if (promised && ends != (step > *promised)) {
      return absl::InvalidArgumentError(
          absl::StrCat("while %", op.name, " has a known_trip_count of ",
                       *promised, ", but by its condition it runs ",
                       ends ? absl::StrCat(step - 1, " times") : "more often"));
    }
    if (ends) return state;
    RETURN_IF_ERROR(CountLoopStep(op));
    const int64_t since_checkpoint = step - std::bit_floor<uint64_t>(step);
    if (since_checkpoint == 0 && step >= kFirstCheckpoint && can_cycle) {
      checkpoint = state;
    } else if (since_checkpoint > kLongestCycle) {
      checkpoint.reset();
    } else if (checkpoint == state) {
      return absl::FailedPreconditionError(
          absl::StrCat("while %", op.name, " never ends: its state repeats"));
    }
    ASSIGN_OR_RETURN(state, CallFrom(op, 1, TakeAll({&state, 1})));
  }
}

absl::StatusOr<Literal> Evaluator::Scan(const Instruction& op,
                                        std::span<Literal> operands) {
  const Computation& body = *op.called[0];
  const std::vector<Shape> parameters = body.ParameterShapes();
  const int64_t axis = op.Get(attr::kDimensions)[0];
  const int64_t carries = op.Get(attr::kNumCarries);
  const int64_t inputs = std::ssize(operands) - carries;
  const Literal zeros(op.shape);
  std::vector<Literal> results = body.root().shape.is_tuple()
                                     ? zeros.elements()
                                     : std::vector<Literal>{zeros};
  const int64_t outputs = std::ssize(results) - carries;
  std::ranges::move(operands.last(carries), results.begin() + outputs);
  const int64_t length = (inputs > 0 ? operands[0] : results[0]).dims()[axis];

  for (int64_t step = 0; step < length; ++step) {
    auto slice_of = [&](const Literal& stacked) {
      std::pair box(Dims(stacked.dims().size()), stacked.dims());
      box.first[axis] = op.Get(attr::kIsReverse) ? length - 1 - step : step;
      box.second[axis] = 1;
      return box;
    };
    std::vector<Literal> arguments;
    for (int64_t i = 0; i < inputs + carries; ++i) {
      Literal argument;
      if (i < inputs) {
        const auto [starts, sizes] = slice_of(operands[i]);
        argument = SliceAt(operands[i], starts, sizes)
                       .Reinterpret(operands[i].type(), parameters[i].dims());
      } else {
        argument = std::move(results[outputs + i - inputs]);
      }
      arguments.push_back(WithTypesOf(parameters[i], std::move(argument)));
    }
    ASSIGN_OR_RETURN(const Literal root,
                     CallUntraced(body, std::move(arguments)));
    for (int64_t i = 0; i < outputs + carries; ++i) {
      const Literal& value = root.is_tuple() ? root.elements()[i] : root;
      if (i >= outputs) {
        results[i] = value;
        continue;
      }
      const auto [starts, sizes] = slice_of(results[i]);
      const ElementType type = results[i].type();
      UpdateSliceAt(results[i], ConvertTo(type, value).Reinterpret(type, sizes),
                    starts);
    }
  }
  return AsResultOf(op, std::move(results));
}

// The state is (operands, result, context...). The work is done as soon as all
// the operands are there.
absl::StatusOr<Literal> Evaluator::Async(const Computation& computation,
                                         const Instruction& op,
                                         std::span<Literal> operands) {
  if (op.opcode == Opcode::kCopyStart) {
    return Literal::Tuple(
        {operands[0], operands[0], Literal(op.shape.element(2))});
  }
  if (op.opcode == Opcode::kCopyDone) return operands[0].elements()[0];
  const bool starts = op.opcode == Opcode::kAsyncStart;
  Literal state = starts ? Literal(op.shape) : std::move(operands[0]);
  std::vector<Literal>& parts = state.mutable_elements();
  auto malformed = [&] {
    return absl::InvalidArgumentError(absl::StrCat(
        NameOf(op.opcode), " %", op.name, " does not follow its start"));
  };
  if (parts.size() < 2) return malformed();
  if (op.opcode == Opcode::kAsyncDone) {
    if (FitsIn(op.shape, parts[1].shape())) return parts[1];
    return malformed();
  }
  if (starts) parts[0] = Literal();
  if (!starts && operands.size() == 1) return state;
  std::vector<Literal>& arguments = parts[0].mutable_elements();
  arguments.insert(arguments.end(), operands.begin() + (starts ? 0 : 1),
                   operands.end());
  const Instruction* start = &op;
  while (start->opcode == Opcode::kAsyncUpdate)
    start = &computation.operand(*start, 0);
  if (start->opcode != Opcode::kAsyncStart) return malformed();
  const Computation& callee = *start->called[0];
  if (arguments.size() < callee.parameters().size()) return state;
  if (!FitsIn(Shape::Tuple(callee.ParameterShapes()), parts[0].shape()))
    return malformed();
  ASSIGN_OR_RETURN(parts[1], CallUntraced(callee, arguments));
  return state;
}

}  // namespace hlocheck

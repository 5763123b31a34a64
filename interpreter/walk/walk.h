// The walk of a module's graph, written once for every kind of value that is
// computed over it: plain values, noisy ones, and enclosures.
//
// The walk does tuples, calls, branches, loops, scans and async ops. A Domain
// does the ops on arrays, and has these members:
//
//   using Value = ...;  // With Tuple and mutable_elements.
//   StatusOr<Value> Apply(const Computation&, const ScheduledOp&, span<Value>);
//   // After each instruction. It may replace the value.
//   void Observe(const Computation&, InstructionId, Value&);
//   // Around call number `i` by `caller`, which not every legal run need make.
//   void Enter(const Instruction& caller, int64_t i, bool is_certain);
//   void Leave(const Instruction& caller);
//
//   static Literal Center(const Value&);  // The reference's own value.
//   static bool IsCertain(const Value&);  // Whether no other is legal.
//   Value Uncertain(Value);  // For what an uncertain branch or loop gave.
//
// A domain that has this applies the ops for which it is false, which must
// include scans and async ops:
//
//   bool Follows(const Computation&, const Instruction&);
//
// Any other makes a Value from a Literal, and has these:
//
//   Value Typed(const Shape&, Value);  // In the element types of the shape.
//   // Element i is element positions[i] of the arrays, laid end to end.
//   static Value Take(span<const Value>, const Dims& positions, const Dims&);
//
// A domain may also give the value of a fusion without a walk through it:
//
//   optional<Value> Skip(const Computation&, const Instruction&, span<Value>);
//
// And the same for a loop:
//
//   optional<StatusOr<Value>> SkipLoop(const Instruction&, const Value& state);

#ifndef INTERPRETER_WALK_WALK_H_
#define INTERPRETER_WALK_WALK_H_

#include <algorithm>
#include <iterator>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/status_macros.h"
#include "interpreter/dynamic_shapes.h"
#include "interpreter/evaluator.h"
#include "interpreter/index_space.h"
#include "interpreter/walk/control_flow.h"

namespace hlocheck {

template <typename Domain>
class Walk {
 public:
  using Value = Domain::Value;
  using Values = std::vector<Value>;

  // The evaluator keeps the schedules, and counts the steps of loops.
  Walk(Evaluator& evaluator, Domain& domain)
      : evaluator_(evaluator), domain_(domain) {}

  absl::StatusOr<Value> Call(const Computation& computation, Values arguments) {
    Values values(computation.size());
    Values operands;
    for (const ScheduledOp& step : evaluator_.ScheduleOf(computation)) {
      const Instruction& op = computation.at(step.id);
      Value& value = values[step.id];
      if (op.opcode == Opcode::kParameter) {
        value = std::move(arguments[op.parameter_number]);
      } else if (op.opcode == Opcode::kGetTupleElement) {
        Value& tuple = values[op.operands[0]];
        Value& element = tuple.mutable_elements()[op.Get(attr::kIndex)];
        value = step.takes_element ? std::move(element) : element;
        if (step.last_use[0]) tuple = Value();
      } else {
        for (size_t i = 0; i < op.operands.size(); ++i) {
          Value& operand = values[op.operands[i]];
          step.last_use[i] ? operands.push_back(std::move(operand))
                           : operands.push_back(operand);
        }
        ASSIGN_OR_RETURN(value,
                         !step.kernel && Follows(computation, op)
                             ? Follow(computation, op, operands)
                             : domain_.Apply(computation, step, operands));
        operands.clear();
      }
      domain_.Observe(computation, step.id, value);
    }
    return std::move(values[computation.root_id()]);
  }

  // For an op that IsWalked. Takes over the operands.
  absl::StatusOr<Value> Follow(const Computation& computation,
                               const Instruction& op,
                               std::span<Value> operands) {
    using enum Opcode;
    switch (op.opcode) {
      case kTuple:
        return Value::Tuple(TakeAll(operands));
      case kFusion:
        if constexpr (requires { &Domain::Skip; }) {
          if (std::optional<Value> value =
                  domain_.Skip(computation, op, operands))
            return *std::move(value);
        }
        [[fallthrough]];
      case kCall:
        return CallFrom(op, 0, 0, /*is_certain=*/true, TakeAll(operands));
      case kConditional:
        return Conditional(op, operands);
      case kWhile:
        if constexpr (requires { &Domain::SkipLoop; }) {
          if (auto value = domain_.SkipLoop(op, operands[0]))
            return *std::move(value);
        }
        return While(op, std::move(operands[0]));
      default:
        break;
    }
    if constexpr (kChooses) {
      return StrayAsyncOp(op);
    } else {
      return FollowOther(computation, op, operands);
    }
  }

 private:
  static constexpr bool kChooses = requires { &Domain::Follows; };

  bool Follows(const Computation& computation, const Instruction& op) {
    if (!IsWalked(op.opcode)) return false;
    if constexpr (kChooses) return domain_.Follows(computation, op);
    return true;
  }

  absl::StatusOr<Value> FollowOther(const Computation& computation,
                                    const Instruction& op,
                                    std::span<Value> operands) {
    using enum Opcode;
    switch (op.opcode) {
      case kScan:
        return Scan(op, operands);
      case kCopyStart:
        return Value::Tuple(
            {operands[0], operands[0], Value(Literal(op.shape.element(2)))});
      case kCopyDone:
        return operands[0].elements()[0];
      default:
        return Async(computation, op, operands);
    }
  }

  static Values TakeAll(std::span<Value> values) {
    return {std::make_move_iterator(values.begin()),
            std::make_move_iterator(values.end())};
  }

  absl::StatusOr<Value> CallFrom(const Instruction& caller, int64_t callee,
                                 int64_t number, bool is_certain,
                                 Values arguments) {
    domain_.Enter(caller, number, is_certain);
    absl::StatusOr<Value> result =
        Call(*caller.called[callee], std::move(arguments));
    domain_.Leave(caller);
    return result;
  }

  absl::StatusOr<Value> Conditional(const Instruction& op,
                                    std::span<Value> operands) {
    const bool is_certain = Domain::IsCertain(operands[0]);
    const int64_t branch = ChosenBranch(op, Domain::Center(operands[0]));
    ASSIGN_OR_RETURN(Value result,
                     CallFrom(op, branch, 0, is_certain,
                              TakeAll(operands.subspan(branch + 1, 1))));
    return is_certain ? std::move(result)
                      : domain_.Uncertain(std::move(result));
  }

  absl::StatusOr<Value> While(const Instruction& op, Value state) {
    LoopWatch watch(op);
    bool is_certain = true;
    for (int64_t calls = 0;; calls += 2) {
      ASSIGN_OR_RETURN(const Value goes_on,
                       CallFrom(op, 0, calls, is_certain, Values(1, state)));
      is_certain = is_certain && Domain::IsCertain(goes_on);
      const bool ends = Domain::Center(goes_on).GetBits(0) == 0;
      RETURN_IF_ERROR(watch.Step(ends, [&] { return Domain::Center(state); }));
      if (ends)
        return is_certain ? std::move(state)
                          : domain_.Uncertain(std::move(state));
      RETURN_IF_ERROR(evaluator_.CountLoopStep("while", op.name));
      ASSIGN_OR_RETURN(
          state, CallFrom(op, 1, calls + 1, is_certain, TakeAll({&state, 1})));
    }
  }

  absl::StatusOr<Value> Scan(const Instruction& op, std::span<Value> operands) {
    const Computation& body = *op.called[0];
    const std::vector<Shape> parameters = body.ParameterShapes();
    const std::vector<Shape> results =
        body.root().shape.is_tuple() ? op.shape.elements() : op.shape.Leaves();
    const int64_t axis = op.Get(attr::kDimensions)[0];
    const size_t inputs = operands.size() - op.Get(attr::kNumCarries);
    const size_t outputs = results.size() - op.Get(attr::kNumCarries);
    std::vector<ScanSlices> slices;
    int64_t length = inputs > 0 ? INT64_MAX : results[0].dim(axis);
    for (const Value& input : operands.first(inputs)) {
      slices.emplace_back(Domain::Center(input).dims(), axis);
      length = std::min(length, slices.back().dims[axis]);
    }

    Values carries = TakeAll(operands.subspan(inputs));
    std::vector<Values> rows(outputs, Values(length));
    for (int64_t step = 0; step < length; ++step) {
      const int64_t at = op.Get(attr::kIsReverse) ? length - 1 - step : step;
      Values arguments;
      for (size_t i = 0; i < parameters.size(); ++i) {
        arguments.push_back(domain_.Typed(
            parameters[i],
            i < inputs ? Domain::Take(operands.subspan(i, 1),
                                      slices[i].PositionsOf(at), slices[i].row)
                       : std::move(carries[i - inputs])));
      }
      ASSIGN_OR_RETURN(Value root, CallFrom(op, 0, step, /*is_certain=*/true,
                                            std::move(arguments)));
      for (size_t i = 0; i < results.size(); ++i) {
        (i < outputs ? rows[i][at] : carries[i - outputs]) =
            std::move(root.is_tuple() ? root.mutable_elements()[i] : root);
      }
    }

    Values all;
    for (size_t i = 0; i < outputs; ++i) {
      Dims dims =
          length == 0 ? results[i].dims() : Domain::Center(rows[i][0]).dims();
      if (length > 0) dims.insert(dims.begin() + axis, 0);
      dims[axis] = length;
      all.push_back(
          length == 0
              ? Value(Literal(results[i].type(), dims))
              : Domain::Take(rows[i], ScanSlices(dims, axis).Stacked(), dims));
    }
    std::ranges::move(carries, std::back_inserter(all));
    return domain_.Typed(op.shape, op.shape.is_tuple()
                                       ? Value::Tuple(std::move(all))
                                       : std::move(all[0]));
  }

  // The state is (operands, result, context...). The work is done as soon as
  // all the operands are there.
  absl::StatusOr<Value> Async(const Computation& computation,
                              const Instruction& op,
                              std::span<Value> operands) {
    const bool starts = op.opcode == Opcode::kAsyncStart;
    Value state = starts ? Value(Literal(op.shape)) : std::move(operands[0]);
    Values& parts = state.mutable_elements();
    if (parts.size() < 2) return StrayAsyncOp(op);
    if (op.opcode == Opcode::kAsyncDone) {
      if (FitsIn(op.shape, Domain::Center(parts[1]).shape())) return parts[1];
      return StrayAsyncOp(op);
    }
    if (starts) parts[0] = Value();
    if (!starts && operands.size() == 1) return state;
    Values& arguments = parts[0].mutable_elements();
    arguments.insert(arguments.end(), operands.begin() + (starts ? 0 : 1),
                     operands.end());
    const Instruction* start = &op;
    while (start->opcode == Opcode::kAsyncUpdate)
      start = &computation.operand(*start, 0);
    if (start->opcode != Opcode::kAsyncStart) return StrayAsyncOp(op);
    const Computation& callee = *start->called[0];
    if (arguments.size() < callee.parameters().size()) return state;
    if (!FitsIn(Shape::Tuple(callee.ParameterShapes()),
                Domain::Center(parts[0]).shape())) {
      return StrayAsyncOp(op);
    }
    ASSIGN_OR_RETURN(parts[1],
                     CallFrom(*start, 0, 0, /*is_certain=*/true, arguments));
    return state;
  }

  Evaluator& evaluator_;
  Domain& domain_;
};

}  // namespace hlocheck

#endif  // INTERPRETER_WALK_WALK_H_

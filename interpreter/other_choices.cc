#include "interpreter/other_choices.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "hlo/annotations/meaning.h"
#include "hlo/status_macros.h"
#include "interpreter/calls/custom_calls.h"
#include "interpreter/dynamic_shapes.h"
#include "interpreter/elementwise.h"
#include "interpreter/evaluator.h"
#include "interpreter/movement.h"
#include "interpreter/reduction.h"
#include "interpreter/scalar_function.h"

namespace hlocheck {
namespace {

using enum Opcode;

bool IsNarrowSum(const Instruction& op) {
  const std::optional<ScalarProgram> program =
      ScalarProgram::From(*op.called[0]);
  if (!program || program->results.size() != 1) return false;
  const ElementType type = program->types[program->results[0]];
  return IsFloat(type) && BitWidth(type) < 32 &&
         (program->CombiningOp(0) == kAdd ||
          program->CombiningOp(0) == kMultiply);
}

// Whether the op leaves nothing open but the last bits of an f32 or f64 sum.
bool IsOrdinaryFold(const Computation& computation, const Instruction& op) {
  const std::optional<ScalarProgram> program =
      ScalarProgram::From(*op.called[0]);
  if (!program || program->results.size() != 1) return false;
  const std::optional<Opcode> combining = program->CombiningOp(0);
  if (combining != kAdd && combining != kMultiply)
    return combining && combining != kXor;
  if (IsNarrowSum(op)) return false;
  if (op.opcode == kScatter) return true;
  const std::optional<Literal>& initial = computation.operand(op, 1).literal;
  return initial && initial->GetComplex(0) == (combining == kAdd ? 0.0 : 1.0);
}

bool HasOpenIntegers(const Computation& computation, const Instruction& op) {
  return IsInteger(op.shape.type()) &&
         (op.opcode == kDivide || op.opcode == kRemainder ||
          op.opcode == kStochasticConvert ||
          (op.opcode == kConvert &&
           IsFloat(computation.operand(op, 0).shape.type())));
}

bool IsOpenAt(ElementType type, std::span<const Literal> operands, int64_t i) {
  if (operands.size() == 1) {
    const long double x = std::trunc(operands[0].GetDouble(i));
    return !(x >= MinInteger(type) && x <= MaxInteger(type));
  }
  if (IsFloat(operands[0].type())) return std::isnan(operands[0].GetDouble(i));
  const int64_t divisor = operands[1].GetInteger(i);
  return divisor == 0 || (IsSigned(type) && divisor == -1 &&
                          operands[0].GetInteger(i) == MinInteger(type));
}

absl::StatusOr<Literal> WithOtherIntegers(Evaluator& evaluator,
                                          const Computation& computation,
                                          const Instruction& op,
                                          std::span<Literal> operands) {
  const std::vector<Literal> given(operands.begin(), operands.end());
  ASSIGN_OR_RETURN(Literal result, evaluator.Apply(computation, op, operands));
  for (int64_t i = 0; i < result.element_count(); ++i) {
    if (IsOpenAt(result.type(), given, i))
      result.SetBits(i, result.GetBits(i) ^ 0x5555555555555555);
  }
  return result;
}

// Only scalar indices in one batch have an order that is plain.
bool BreaksItsOrder(const Instruction& scatter, const Literal& indices) {
  if (!scatter.Get(attr::kIndicesAreSorted) ||
      scatter.Get(attr::kScatterDimsToOperandDims).size() != 1 ||
      !scatter.Get(attr::kInputBatchingDims).empty()) {
    return false;
  }
  for (int64_t i = 1; i < indices.element_count(); ++i) {
    if (indices.GetInteger(i) < indices.GetInteger(i - 1)) return true;
  }
  return false;
}

Grouping Backwards(Grouping groups, bool keeps_one) {
  return [groups = std::move(groups),
          keeps_one](absl::FunctionRef<void(const Group&)> visit) {
    Dims members;
    groups([&](const Group& group) {
      members.clear();
      for (int64_t i = group.count; i-- > 0 && (members.empty() || !keeps_one);)
        members.push_back(group.member(i));
      visit({group.result, std::ssize(members), 0, members.data()});
    });
  };
}

absl::Status DoubleInitialValues(Evaluator& evaluator,
                                 const Instruction& reduce,
                                 std::span<Literal> initial) {
  const Computation& combiner = *reduce.called[0];
  std::vector<Literal> twice;
  for (const Shape& parameter : combiner.ParameterShapes()) {
    twice.push_back(
        ConvertTo(parameter.type(), initial[twice.size() % initial.size()]));
  }
  ASSIGN_OR_RETURN(const Literal doubled,
                   evaluator.Call(combiner, std::move(twice)));
  std::ranges::copy(doubled.Leaves(), initial.begin());
  return absl::OkStatus();
}

Literal Reversed(Literal x, const Dims& dimensions) {
  Instruction reverse{.opcode = Opcode::kReverse, .shape = x.shape()};
  reverse.attributes.Set(attr::kDimensions, dimensions);
  return Move(reverse, {&x, 1});
}

absl::StatusOr<Literal> TopKFromTheEnd(Evaluator& evaluator,
                                       const Computation& computation,
                                       const Instruction& op,
                                       const Literal& x) {
  Literal reversed = Reversed(x, {std::ssize(x.dims()) - 1});
  ASSIGN_OR_RETURN(Literal result,
                   evaluator.Apply(computation, op, {&reversed, 1}));
  Literal& positions = result.mutable_elements()[1];
  for (int64_t i = 0; i < positions.element_count(); ++i)
    positions.SetBits(i, x.dims().back() - 1 - positions.GetInteger(i));
  return result;
}

bool IsUninitialized(const Instruction& op) {
  return op.opcode == kCustomCall && IsUnspecified(op) &&
         op.Get(attr::kCustomCallTarget) == "AllocateBuffer";
}

Literal Garbage(const Shape& shape) {
  constexpr int kLeftThere = 5;
  Literal element(shape.type(), {});
  element.SetDouble(0, BitWidth(shape.type()) < 4 ? 1 : kLeftThere);
  return BroadcastTo(shape.dims(), element);
}

bool IsUnstableTopK(const Instruction& op) {
  return (op.opcode == kTopK || (op.opcode == kCustomCall &&
                                 op.Get(attr::kCustomCallTarget) == "TopK")) &&
         !IsStableTopK(op);
}

// Any other combiner of a window may rely on its order, as XLA's own do.
bool HasPlainCombiner(Evaluator& evaluator, const Instruction& op) {
  const std::optional<ScalarProgram>& program =
      evaluator.Prepared(*op.called[0]).program();
  return program && program->results.size() == 1 && program->CombiningOp(0);
}

absl::StatusOr<Literal> ApplyOtherwise(Evaluator& evaluator, Freedoms freedoms,
                                       const Computation& computation,
                                       const Instruction& op,
                                       std::span<Literal> operands) {
  if (freedoms.integers && HasOpenIntegers(computation, op) &&
      !NeedsNarrowing(computation, op, operands))
    return WithOtherIntegers(evaluator, computation, op, operands);
  if (op.opcode == kSort && !op.Get(attr::kIsStable)) {
    for (Literal& operand : operands)
      operand = Reversed(operand, op.Get(attr::kDimensions));
  }
  if (IsUninitialized(op) && !op.shape.is_dynamic()) return Garbage(op.shape);
  if (IsUnstableTopK(op))
    return TopKFromTheEnd(evaluator, computation, op, operands[0]);
  const bool folds =
      op.opcode == kReduce || op.opcode == kScatter ||
      (op.opcode == kReduceWindow && HasPlainCombiner(evaluator, op));
  if (!folds || !freedoms.combiners ||
      NeedsNarrowing(computation, op, operands)) {
    return evaluator.Apply(computation, op, operands);
  }
  const size_t half = operands.size() / 2;
  if (op.opcode == kReduce)
    RETURN_IF_ERROR(DoubleInitialValues(evaluator, op, operands.subspan(half)));
  const bool keeps_one =
      op.opcode == kScatter &&
      (op.Get(attr::kUniqueIndices) || BreaksItsOrder(op, operands[half]));
  ScalarFunction& combiner = evaluator.Prepared(*op.called[0]);
  std::vector<Literal> arrays =
      Fold(op, operands, Backwards(GroupsOf(op, operands, nullptr), keeps_one),
           combiner, /*stepwise=*/true);
  RETURN_IF_ERROR(combiner.status());
  return op.shape.is_tuple() ? Literal::Tuple(std::move(arrays))
                             : std::move(arrays[0]);
}

}  // namespace

const char* ChoiceIn(const Computation& computation, const Instruction& op) {
  if (HasOpenIntegers(computation, op)) {
    if (op.opcode == kStochasticConvert) return "may give any value for a NaN";
    return op.opcode == kConvert ? "may give any value for a float out of range"
                                 : "may give any value for a quotient by zero, "
                                   "or one that overflows";
  }
  if ((op.opcode == kSort && !op.Get(attr::kIsStable)) || IsUnstableTopK(op))
    return "may put its ties in any order";
  if (IsUninitialized(op)) return "may hold anything";
  if (op.opcode == kReduceWindow && IsNarrowSum(op))
    return "may round at each step";
  if (op.opcode != kScatter && op.opcode != kReduce) return nullptr;
  if (op.Get(attr::kUniqueIndices))
    return "may lose updates, since it promises unique indices";
  if (op.Get(attr::kIndicesAreSorted))
    return "may lose updates, since it promises sorted indices";
  if (IsOrdinaryFold(computation, op)) return nullptr;
  return op.opcode == kScatter
             ? "may take its updates in any order"
             : "may combine in any order, round at each step, and use its "
               "initial value more than once";
}

Evaluator::Interceptor OtherChoices(Evaluator& evaluator, Freedoms freedoms) {
  return std::bind_front(ApplyOtherwise, std::ref(evaluator), freedoms);
}

absl::StatusOr<Literal> EvaluateWithOtherChoices(const Program& program,
                                                 const EvaluationLimits& limits,
                                                 Freedoms freedoms) {
  return EvaluateIntercepted(program, limits, [&](Evaluator& evaluator) {
    return OtherChoices(evaluator, freedoms);
  });
}

absl::StatusOr<Literal> EvaluateChoosing(const Program& program,
                                         Choosing choosing,
                                         const EvaluationLimits& limits) {
  if (choosing) return EvaluateWithOtherChoices(program, limits, *choosing);
  return EvaluateIntercepted(
      program, limits, [](Evaluator&) { return Evaluator::Interceptor(); });
}

}  // namespace hlocheck

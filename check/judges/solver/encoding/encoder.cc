#include "check/judges/solver/encoding/encoder.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "hlo/annotations/meaning.h"

namespace hlocheck::solver {
namespace {

using enum Opcode;

// A loop that runs longer is not unrolled.
constexpr int64_t kMostTrips = 400;
// Nor one that may or may not go on more often than this.
constexpr size_t kMostUncertainTrips = 64;

Value Selected(Term condition, const Value& on_true, const Value& on_false) {
  Value result;
  for (size_t i = 0; i < on_true.size(); ++i) {
    const Value both = {on_true[i], on_false[i]};
    result.emplace_back(
        condition.terms(), both[0].shape(), both, [=](const Index& index) {
          return Select(condition, both[0].At(index), both[1].At(index));
        });
  }
  return result;
}

// An op may declare another float precision than its operands have.
Value WithTypesOf(const Shape& shape, const Value& value) {
  const std::vector<Shape> leaves = shape.Leaves();
  Value typed;
  for (size_t i = 0; i < std::min(leaves.size(), value.size()); ++i)
    typed.push_back(value[i].As(leaves[i].type()));
  return typed;
}

bool HasTypesOf(const Shape& shape, const Value& value) {
  return std::ranges::equal(shape.Leaves(), value,
                            [](const Shape& leaf, const Array& x) {
                              return Compatible(leaf, x.shape());
                            });
}

// Other effects are not a function of the operands, or are seen outside.
bool HasEffectBeyondDevices(const Instruction& op) {
  if (FamilyOf(op.opcode) == OpFamily::kCollective) return false;
  if (FamilyOf(op.opcode) != OpFamily::kControl) return HasSideEffect(op);
  return std::ranges::any_of(op.called, [](const ComputationPtr& callee) {
    return callee->has_side_effect() &&
           std::ranges::any_of(callee->instructions(), HasEffectBeyondDevices);
  });
}

Array RowOf(const Array& x, int64_t axis, int64_t row) {
  Dims dims = x.dims();
  dims.erase(dims.begin() + axis);
  return {x.terms(), Shape(x.type(), dims), {&x, 1}, [=](Index index) {
            index.insert(index.begin() + axis, x.terms().Index(row));
            return x.At(index);
          }};
}

Array Stacked(Terms& terms, const Shape& shape, int64_t axis,
              const Value& rows) {
  return {terms, shape, rows, [=, &terms](Index index) {
            const Term row = index[axis];
            index.erase(index.begin() + axis);
            Term element;
            for (int64_t i = std::ssize(rows); i-- > 0;) {
              if (i < row->lo || i > row->hi) continue;
              const Term own = Convert(rows[i].At(index), shape.type());
              element =
                  element ? Select(Less(row, terms.Index(i + 1)), own, element)
                          : own;
            }
            return element ? element : Zero(terms, shape.type());
          }};
}

}  // namespace

bool ReadsNanBits(const Module& module) {
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (op.opcode == kTopK || op.opcode == kCustomCall) return true;
      if (op.operands.empty()) continue;
      const ElementType type = computation->operand(op, 0).shape.type();
      const bool reads_bits =
          op.opcode == kCompare
              ? OrderOf(op.attributes) == Order::kTotal
              : (op.opcode == kBitcast || op.opcode == kBitcastConvert) &&
                    op.shape.type() != type;
      if (reads_bits && IsFloat(ComponentType(type))) return true;
    }
  }
  return false;
}

Value Encoder::EncodeAfter(const Module& module) { return Encode(module); }

Value Encoder::EncodeBefore(const Module& module) {
  is_before_ = true;
  Value result = Encode(module);
  if (!new_loops_.empty()) terms_.Fail("a loop is too long to unroll");
  return result;
}

Value Encoder::Encode(const Module& module) {
  module_ = &module;
  std::vector<Value> arguments;
  int64_t arrays = 0;
  for (const Shape& shape : module.entry->ParameterShapes()) {
    Value& argument = arguments.emplace_back();
    for (const Shape& leaf : shape.Leaves()) {
      if (leaf.is_dynamic())
        return Fail(module.entry->root().shape, "dynamic sizes");
      argument.push_back(Array::Input(terms_, leaf, arrays++));
    }
  }
  return Call(*module.entry, std::move(arguments));
}

Value Encoder::Fail(const Shape& shape, std::string reason) {
  terms_.Fail(std::move(reason));
  Value nothing;
  for (const Shape& leaf : shape.Leaves())
    nothing.emplace_back(terms_, leaf, Value(), nullptr);
  return nothing;
}

Value Encoder::Call(const Computation& computation,
                    std::vector<Value> arguments) {
  const std::vector<bool> live = FindLive(computation);
  std::vector<Value> values(computation.size());
  for (InstructionId id = 0; id < computation.size(); ++id) {
    if (!live[id]) continue;
    const Instruction& op = computation.at(id);
    std::vector<Value> operands;
    operands.reserve(op.operands.size());
    for (const InstructionId operand : op.operands)
      operands.push_back(values[operand]);
    values[id] = op.opcode == kParameter
                     ? std::move(arguments[op.parameter_number])
                     : Step(computation, op, std::move(operands));
    if (!terms_.Spend(2) || !HasTypesOf(op.shape, values[id])) {
      return Fail(computation.root().shape,
                  absl::StrCat("mixed types in ", NameOf(op.opcode)));
    }
  }
  return std::move(values[computation.root_id()]);
}

Value Encoder::Step(const Computation& computation, const Instruction& op,
                    std::vector<Value> operands) {
  if (op.shape.is_dynamic()) return Fail(op.shape, "dynamic sizes");
  if (op.opcode == kCall || op.opcode == kFusion)
    return Call(*op.called[0], std::move(operands));
  if (op.opcode == kConditional) return Conditional(op, std::move(operands));
  if (op.opcode == kGetTupleElement) {
    auto first = operands[0].begin();
    for (int64_t i = 0; i < op.Get(attr::kIndex); ++i)
      first += std::ssize(computation.operand(op, 0).shape.element(i).Leaves());
    return {first, first + std::ssize(op.shape.Leaves())};
  }
  OpToEncode in{terms_, policy_, members_, computation, op, {}};
  for (const Value& operand : operands)
    in.operands.insert(in.operands.end(), operand.begin(), operand.end());
  if (op.opcode == kTuple) return std::move(in.operands);
  if (const std::string form = UnhonouredForm(computation, op); !form.empty())
    return Fail(op.shape, absl::StrCat(form, " is not encoded"));
  if (HasEffectBeyondDevices(op))
    return Fail(op.shape, absl::StrCat(NameOf(op.opcode), " has side effects"));
  std::optional<Value> result = OnArrays(in);
  return result ? *std::move(result) : Whole(in);
}

std::optional<Value> Encoder::OnArrays(const OpToEncode& in) {
  const Instruction& op = in.op;
  switch (op.opcode) {
    case kConstant: {
      if (!op.literal) return Fail(op.shape, "a constant was elided");
      Value arrays;
      for (const Literal& leaf : op.literal->Leaves())
        arrays.push_back(Array::Of(terms_, leaf));
      return arrays;
    }
    case kGetDimensionSize:
      return Value{Array::Of(
          terms_, Literal::FromIntegers(
                      op.shape.type(), {},
                      {in.operands[0].dims()[op.Get(attr::kDimensions)[0]]}))};
    case kBitcast:
    case kBitcastConvert:
      return EncodeBitcast(in);
    case kCustomCall:
      if (!GammaFunctionOf(op.Get(attr::kCustomCallTarget)) ||
          in.operands.size() != 1 || !op.shape.is_array() ||
          in.operands[0].dims() != op.shape.dims())
        return std::nullopt;
      [[fallthrough]];
    case kMap:
      return EncodeElementwise(in);
    case kBroadcast:
    case kConcatenate:
    case kDynamicSlice:
    case kDynamicUpdateSlice:
    case kGather:
    case kIota:
    case kPad:
    case kReshape:
    case kReverse:
    case kShuffle:
    case kSlice:
    case kTranspose:
      return EncodeMovement(in);
    case kReduce:
    case kReduceWindow:
    case kScatter:
    case kSelectAndScatter:
      met_members_ = true;
      return EncodeReduction(in);
    case kScan:
      return Scan(in);
    case kSort:
      return Sort(in);
    case kWhile:
      return Unrolled(op, in.operands);
    default:
      break;
  }
  switch (FamilyOf(op.opcode)) {
    case OpFamily::kElementwise:
      return EncodeElementwise(in);
    case OpFamily::kStructure:
      return WithTypesOf(op.shape, in.operands);
    case OpFamily::kContraction:
      met_members_ = true;
      return EncodeContraction(in);
    default:
      return std::nullopt;
  }
}

Value Encoder::Conditional(const Instruction& op, std::vector<Value> operands) {
  const Term selector = operands[0][0].At(Index());
  const int64_t last = std::ssize(op.called) - 1;
  std::vector<std::pair<Term, int64_t>> branches;
  for (int64_t i = 0; i <= last; ++i) {
    // The last takes whatever is left.
    const Term is_taken = i == last ? terms_.Bool(true)
                          : selector.type() == ElementType::kPred
                              ? selector
                              : Equal(selector, terms_.Int(selector.type(), i));
    if (!IsFalse(is_taken)) branches.emplace_back(is_taken, i);
    if (IsTrue(is_taken)) break;
  }
  const int uncertainty = branches.size() > 1 ? 1 : 0;
  uncertain_depth_ += uncertainty;
  Value result;
  for (; !branches.empty(); branches.pop_back()) {
    const auto [is_taken, i] = branches.back();
    Value own = Call(*op.called[i], {operands[i + 1]});
    if (!HasTypesOf(op.shape, own))
      own = Fail(op.shape, "mixed types in conditional");
    result =
        IsTrue(is_taken) ? std::move(own) : Selected(is_taken, own, result);
  }
  uncertain_depth_ -= uncertainty;
  return result;
}

std::optional<Value> Encoder::Unrolled(const Instruction& loop, Value state) {
  // For each trip that may not be made: whether it is, and the state before it.
  std::vector<std::pair<Term, Value>> exits;
  const int depth = uncertain_depth_;
  int64_t trips = 0;
  bool ends = false;
  for (; trips <= kMostTrips && exits.size() <= kMostUncertainTrips &&
         terms_.ok();
       ++trips) {
    const Term goes_on = Call(*loop.called[0], {state})[0].At(Index());
    ends = IsFalse(goes_on);
    if (ends) break;
    if (!IsTrue(goes_on)) {
      exits.emplace_back(goes_on, state);
      uncertain_depth_ = depth + 1;
    }
    state = Call(*loop.called[1], {std::move(state)});
  }
  uncertain_depth_ = depth;
  if (!ends) return std::nullopt;
  if (const std::optional<int64_t> promised = KnownTripCount(loop);
      promised && (promised != trips || !exits.empty())) {
    return Fail(loop.shape, "a known_trip_count may be false");
  }
  for (; !exits.empty(); exits.pop_back())
    state = Selected(exits.back().first, state, exits.back().second);
  return state;
}

std::optional<Value> Encoder::Scan(const OpToEncode& in) {
  const Computation& body = *in.op.called[0];
  const std::vector<Shape> parameters = body.ParameterShapes();
  const std::vector<Shape> results = in.op.shape.Leaves();
  const int64_t axis = in.op.Get(attr::kDimensions)[0];
  const size_t inputs = in.operands.size() - in.op.Get(attr::kNumCarries);
  const size_t outputs = results.size() - in.op.Get(attr::kNumCarries);
  if (inputs == 0 || in.operands.size() != parameters.size() ||
      !std::ranges::all_of(parameters, &Shape::is_array) ||
      in.operands[0].dims()[axis] > kMostTrips)
    return std::nullopt;
  const int64_t length = in.operands[0].dims()[axis];
  const bool is_reverse = in.op.Get(attr::kIsReverse);
  Value carries(in.operands.begin() + inputs, in.operands.end());
  std::vector<Value> rows(outputs);
  for (int64_t step = 0; step < length && terms_.ok(); ++step) {
    std::vector<Value> arguments;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const Array x = i < inputs ? RowOf(in.operands[i], axis,
                                         is_reverse ? length - 1 - step : step)
                                 : carries[i - inputs];
      arguments.push_back({x.As(parameters[i].type())});
    }
    const Value root = Call(body, std::move(arguments));
    for (size_t i = 0; i < outputs; ++i) rows[i].push_back(root[i]);
    carries.assign(root.begin() + outputs, root.end());
  }
  Value all;
  for (size_t i = 0; i < outputs; ++i) {
    if (is_reverse) std::ranges::reverse(rows[i]);
    all.push_back(Stacked(terms_, results[i], axis, rows[i]));
  }
  all.insert(all.end(), carries.begin(), carries.end());
  return WithTypesOf(in.op.shape, all);
}

Value Encoder::Whole(const OpToEncode& in) {
  const Instruction& op = in.op;
  // What calls a computation may hold a loop that never ends.
  const bool may_hang = op.opcode == kWhile || op.opcode == kScan;
  if (uncertain_depth_ > 0 && (may_hang || HasSideEffect(op))) {
    return Fail(op.shape,
                may_hang ? "a loop is too long to unroll"
                         : absl::StrCat(NameOf(op.opcode), " in a branch"));
  }
  const Term call = whole_ops_.CallOf(in, *module_);
  if (!is_before_) {
    calls_of_after_.insert(call);
    if (may_hang) new_loops_.insert(call);
  } else if (calls_of_after_.contains(call)) {
    new_loops_.erase(call);
  } else if (std::optional<Value> known = OnConstants(in)) {
    // `after` may have a choice, so only `before` takes the reference's value.
    return *std::move(known);
  }
  return ResultsOf(call, op.shape);
}

std::optional<Value> Encoder::Sort(const OpToEncode& in) {
  std::optional<Value> known = OnConstants(in);
  if (known && !in.op.Get(attr::kIsStable)) {
    after_leaves_ties_open_ |= !is_before_;
    if (after_leaves_ties_open_) known.reset();
  }
  return known ? known : EncodeSort(in);
}

}  // namespace hlocheck::solver

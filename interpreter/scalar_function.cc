#include "interpreter/scalar_function.h"

#include <algorithm>

#include "interpreter/elementwise.h"

namespace hlocheck {
namespace {

// Calls can nest so that their expansion is exponential.
constexpr int kMaxExpansion = 10000;

// The registers of a value's leaves.
using Registers = std::vector<int>;

bool HoldsOnlySingleElements(const Shape& shape) {
  return shape.is_tuple()
             ? std::ranges::all_of(shape.elements(), HoldsOnlySingleElements)
             : shape.is_array() && shape.element_count() == 1;
}

class Flattener {
 public:
  explicit Flattener(ScalarProgram& program) : program_(program) {}

  int NewRegister(ElementType type) {
    program_.types.push_back(type);
    return std::ssize(program_.types) - 1;
  }

  std::optional<Registers> Inline(const Computation& computation,
                                  const std::vector<Registers>& arguments) {
    const std::vector<bool> live = FindLive(computation);
    std::vector<Registers> values(computation.size());
    for (InstructionId id = 0; id < computation.size(); ++id) {
      if (!live[id]) continue;
      const Instruction& op = computation.at(id);
      if (++expanded_ > kMaxExpansion || !HoldsOnlySingleElements(op.shape)) {
        return std::nullopt;
      }
      std::vector<Registers> operands;
      operands.reserve(op.operands.size());
      for (InstructionId operand : op.operands) {
        operands.push_back(values[operand]);
      }
      const std::optional<Registers> value =
          op.opcode == Opcode::kParameter ? arguments[op.parameter_number]
                                          : Add(computation, op, operands);
      if (!value) return std::nullopt;
      values[id] = *value;
    }
    return values[computation.root_id()];
  }

 private:
  std::optional<Registers> Add(const Computation& computation,
                               const Instruction& op,
                               const std::vector<Registers>& operands) {
    Registers leaves;
    switch (op.opcode) {
      case Opcode::kConstant:
        if (!op.literal) return std::nullopt;
        for (const Literal& leaf : op.literal->Leaves()) {
          leaves.push_back(NewRegister(leaf.type()));
          program_.constants.emplace_back(leaves.back(), leaf);
        }
        return leaves;
      case Opcode::kCall:
      case Opcode::kFusion:
        return Inline(*op.called[0], operands);
      case Opcode::kTuple:
        for (const Registers& element : operands) {
          leaves.insert(leaves.end(), element.begin(), element.end());
        }
        return leaves;
      case Opcode::kGetTupleElement: {
        auto first = operands[0].begin();
        for (int64_t i = 0; i < op.Get(attr::kIndex); ++i) {
          first += computation.operand(op, 0).shape.element(i).Leaves().size();
        }
        return Registers(first, first + op.shape.Leaves().size());
      }
      case Opcode::kBitcast:
      case Opcode::kBroadcast:
      case Opcode::kCopy:
      case Opcode::kReshape:
        if (op.shape.type() != program_.types[operands[0][0]]) break;
        return operands[0];
      case Opcode::kBitcastConvert:
        return AddStep(Kernel::Reinterpret(program_.types[operands[0][0]],
                                           op.shape.type()),
                       operands);
      default:
        if (FamilyOf(op.opcode) != OpFamily::kElementwise) break;
        return AddStep(KernelFor(computation, op), operands);
    }
    return std::nullopt;
  }

  std::optional<Registers> AddStep(const std::optional<Kernel>& kernel,
                                   const std::vector<Registers>& operands) {
    if (!kernel) return std::nullopt;
    ScalarProgram::Step step{*kernel, {}, NewRegister(kernel->result_type)};
    for (size_t i = 0; i < operands.size(); ++i) {
      step.operands[i] = operands[i][0];
    }
    program_.steps.push_back(step);
    return Registers{step.result};
  }

  ScalarProgram& program_;
  int expanded_ = 0;
};

}  // namespace

std::optional<ScalarProgram> ScalarProgram::From(
    const Computation& computation) {
  ScalarProgram program;
  Flattener flattener(program);
  std::vector<Registers> arguments;
  for (const Shape& parameter : computation.ParameterShapes()) {
    arguments.push_back({flattener.NewRegister(parameter.type())});
  }
  program.parameter_count = std::ssize(arguments);
  std::optional<Registers> results = flattener.Inline(computation, arguments);
  if (!results) return std::nullopt;
  program.results = *std::move(results);
  return program;
}

std::optional<Opcode> ScalarProgram::CombiningOp(int i) const {
  const int element = parameter_count / 2 + i;
  const ElementType type = types[results[i]];
  if (types[i] != type || types[element] != type) return std::nullopt;
  auto step_of = [&](int result) {
    const auto found = std::ranges::find(steps, result, &Step::result);
    return found == steps.end() ? nullptr : &*found;
  };
  // Float normalization leaves narrow(op(wide(a), wide(b))): the same function.
  auto skip_convert = [&](int result) {
    const Step* step = step_of(result);
    const bool between_floats =
        step != nullptr && step->kernel.opcode == Opcode::kConvert &&
        IsFloat(step->kernel.type) && IsFloat(step->kernel.result_type);
    return between_floats ? step->operands[0] : result;
  };
  const Step* step = step_of(skip_convert(results[i]));
  if (step == nullptr || step->kernel.arity != 2) return std::nullopt;
  const ElementType inner = step->kernel.result_type;
  const bool loses_nothing =
      inner == type || (IsFloat(type) && BitWidth(inner) > BitWidth(type) &&
                        BitWidth(inner) >= 32);
  const auto [a, b, unused] = step->operands;
  if (!loses_nothing || types[a] != inner || types[b] != inner ||
      std::min(skip_convert(a), skip_convert(b)) != i ||
      std::max(skip_convert(a), skip_convert(b)) != element) {
    return std::nullopt;
  }
  if (!HasTrait(step->kernel.opcode, trait::kReorderable)) {
    return std::nullopt;
  }
  return step->kernel.opcode;
}

ScalarFunction::ScalarFunction(const Computation& computation, GeneralCall call)
    : program_(ScalarProgram::From(computation)), call_(std::move(call)) {
  if (program_) {
    types_ = program_->types;
    results_ = program_->results;
  } else {
    for (const Shape& parameter : computation.ParameterShapes()) {
      types_.push_back(parameter.type());
    }
    for (const Shape& leaf : computation.root().shape.Leaves()) {
      results_.push_back(types_.size());
      types_.push_back(leaf.type());
    }
  }
  lanes_.resize(types_.size() * kStride);
  if (!program_) return;
  for (const auto& [target, value] : program_->constants) {
    constexpr int64_t kSameElement[kBlock] = {};
    GatherLanes(value, 0, kSameElement, kBlock, lanes(target));
  }
}

void ScalarFunction::Run(int64_t count) {
  if (!program_) {
    for (int64_t i = 0; i < count && status_.ok(); ++i) RunGeneral(i);
    return;
  }
  for (const ScalarProgram::Step& step : program_->steps) {
    const Lane* const operands[] = {lanes(step.operands[0]),
                                    lanes(step.operands[1]),
                                    lanes(step.operands[2])};
    step.kernel.Run(operands, lanes(step.result), count);
  }
}

void ScalarFunction::RunGeneral(int64_t call) {
  std::vector<Literal> arguments;
  for (int i = 0; i < results_[0]; ++i) {
    StoreLanes(lanes(i) + call * LanesPer(types_[i]), 0, 1,
               arguments.emplace_back(Shape(types_[i])));
  }
  const absl::StatusOr<Literal> value = call_(std::move(arguments));
  status_ = value.status();
  if (!value.ok()) return;
  int target = results_[0];
  for (const Literal& leaf : value->Leaves()) {
    LoadLanes(leaf, 0, 1, lanes(target++) + call * LanesPer(leaf.type()));
  }
}

}  // namespace hlocheck

#include "check/judges/exhaustion.h"

#include <algorithm>
#include <utility>

#include "hlo/builder/builder.h"

namespace hlocheck {
namespace {

// Of one element of each parameter, where elements do not mix.
constexpr int kMostBitsSideBySide = 24;
constexpr int kBitsInABatch = 16;
// Otherwise, of all inputs together.
constexpr int kMostBits = 16;
// In elements, for all inputs and both modules.
constexpr double kMostWork = 0x1p28;
constexpr double kWorkOfAnInstruction = 32;
constexpr int64_t kMostLoopSteps = 64;

double WorkOf(const Module& module) {
  double work = 0;
  bool has_loop = false;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      has_loop |= op.opcode == Opcode::kWhile;
      work += kWorkOfAnInstruction;
      for (const Shape& array : op.shape.Leaves())
        work += static_cast<double>(array.element_count());
    }
  }
  return has_loop ? work * kMostLoopSteps : work;
}

bool IsUniform(const Literal& array) {
  const int64_t size = ByteSize(array.type());
  return array.element_count() > 0 &&
         std::equal(array.data() + size, array.data() + array.byte_size(),
                    array.data());
}

bool KeepsElementsApart(const Computation& entry, const Instruction& op) {
  if (op.shape.element_count() == 0 || op.shape.is_dynamic()) return false;
  switch (op.opcode) {
    case Opcode::kParameter:
    case Opcode::kCopy:
      return op.shape.is_array();
    case Opcode::kConstant:
      return op.shape.is_array() && op.literal && IsUniform(*op.literal);
    case Opcode::kBroadcast:
      return entry.operand(op, 0).shape.is_scalar();
    case Opcode::kBitcastConvert:
      return entry.operand(op, 0).shape.dims() == op.shape.dims();
    case Opcode::kTuple:
      return &op == &entry.root();
    default:
      return FamilyOf(op.opcode) == OpFamily::kElementwise;
  }
}

bool IsElementwise(const Module& module) {
  return std::ranges::all_of(module.entry->instructions(),
                             [&](const Instruction& op) {
                               return KeepsElementsApart(*module.entry, op);
                             });
}

// An elementwise module with every array, scalars too, of this length.
Module SideBySide(Module module, int64_t length) {
  const Computation& entry = *module.entry;
  Builder b(entry.name());
  Ops values;
  for (Instruction op : entry.instructions()) {
    Ops operands;
    for (const InstructionId id : op.operands) operands.push_back(values[id]);
    op.control_predecessors.clear();
    if (op.opcode == Opcode::kTuple) {
      values.push_back(b.Add(std::move(op), operands));
      continue;
    }
    op.shape = Shape(op.shape.type(), {length});
    if (op.opcode == Opcode::kBroadcast) {
      op = {.name = op.name, .opcode = Opcode::kCopy, .shape = op.shape};
    } else if (op.opcode == Opcode::kConstant) {
      Literal scalar(op.shape.type(), {});
      std::copy_n(op.literal->data(), scalar.byte_size(),
                  scalar.mutable_data());
      operands = {b.Constant(scalar)};
      op = {.name = op.name, .opcode = Opcode::kBroadcast, .shape = op.shape};
    }
    values.push_back(b.Copy(std::move(op), operands));
  }
  module.entry = b.Build(values[entry.root_id()]).value();
  return module;
}

enum class Numbering : uint8_t {
  kWhole,      // The number's bits fill all elements in turn.
  kSame,       // They fill one element of each array, and the others are equal.
  kFollowing,  // Element i of each array is filled from the number plus i.
};

std::vector<Literal> Numbered(const Module& module, uint64_t number,
                              Numbering numbering) {
  const Shape parameters = Shape::Tuple(module.entry->ParameterShapes());
  std::vector<Literal> arrays = Literal(parameters).Leaves();
  int shift = 0;
  for (Literal& array : arrays) {
    for (int64_t i = 0; i < array.element_count(); ++i) {
      array.SetBits(
          i, (number + (numbering == Numbering::kFollowing ? i : 0)) >> shift);
      if (numbering == Numbering::kWhole) shift += BitWidth(array.type());
    }
    if (numbering != Numbering::kWhole) shift += BitWidth(array.type());
  }
  std::span<const Literal> rest = arrays;
  return Literal::FromLeaves(parameters, rest).elements();
}

class Exhaustion {
 public:
  Exhaustion(const Program& program, const Pipeline& pipeline,
             const CheckOptions& options)
      : program_(program), pipeline_(pipeline), options_(options) {}

  std::optional<Finding> OneByOne(int64_t bits) {
    for (int64_t number = 0; number < int64_t{1} << bits && GoesOn(); ++number)
      Keep(CheckOne(number, Numbering::kWhole));
    return Result(bits);
  }

  std::optional<Finding> InBatches(int64_t bits) {
    const int64_t batch = int64_t{1} << std::min<int64_t>(bits, kBitsInABatch);
    for (int64_t first = 0; first < int64_t{1} << bits && GoesOn();
         first += batch) {
      std::optional<Finding> found = CheckBatch(first, batch);
      if (found && found->report.failure) return Located(first, batch);
      Keep(std::move(found));
    }
    // What is saved should be the user's own module.
    const std::optional<Finding> own = Checked(program_, pipeline_);
    if (!own || !worst_) return std::nullopt;
    worst_->program = program_;
    worst_->report.expected = own->report.expected;
    worst_->report.stages.front().instructions =
        program_.module.InstructionCount();
    worst_->report.stages.back().instructions =
        pipeline_.after->InstructionCount();
    return Result(bits);
  }

 private:
  bool GoesOn() const {
    return is_complete_ && (!worst_ || !worst_->report.failure);
  }

  std::optional<Finding> Checked(Program program, const Pipeline& pipeline) {
    absl::StatusOr<Report> report = Check(program, {&pipeline, 1}, options_);
    if (!report.ok()) return std::nullopt;
    return Finding{std::move(program), *std::move(report)};
  }

  std::optional<Finding> CheckOne(uint64_t number, Numbering numbering) {
    Program program = program_;
    program.arguments = Numbered(program.module, number, numbering);
    return Checked(std::move(program), pipeline_);
  }

  std::optional<Finding> CheckBatch(int64_t first, int64_t count) {
    Pipeline wide = pipeline_;
    wide.after = SideBySide(*pipeline_.after, count);
    const Module before = SideBySide(program_.module, count);
    return Checked({before, Numbered(before, first, Numbering::kFollowing)},
                   wide);
  }

  std::optional<Finding> Located(int64_t first, int64_t count) {
    while (count > 1) {
      count /= 2;
      const std::optional<Finding> half = CheckBatch(first, count);
      if (!half || !half->report.failure) first += count;
    }
    std::optional<Finding> found = CheckOne(first, Numbering::kSame);
    return found && found->report.failure ? found : std::nullopt;
  }

  void Keep(std::optional<Finding> found) {
    auto badness = [](const Finding& it) {
      return std::pair(it.report.Worst().verdict, it.report.Unchecked());
    };
    is_complete_ = found.has_value();
    if (found && (!worst_ || badness(*found) > badness(*worst_)))
      worst_ = std::move(found);
  }

  std::optional<Finding> Result(int64_t bits) {
    if (!is_complete_) return std::nullopt;
    if (!worst_->report.failure) worst_->report.all_inputs = int64_t{1} << bits;
    return std::move(worst_);
  }

  const Program& program_;
  const Pipeline& pipeline_;
  const CheckOptions& options_;
  std::optional<Finding> worst_;
  bool is_complete_ = true;
};

}  // namespace

std::optional<Finding> CheckOnEveryInput(const Program& program,
                                         const Pipeline& pipeline,
                                         CheckOptions options) {
  if (!pipeline.after || program.devices > 0) return std::nullopt;
  options.thorough = false;
  options.on_stage = nullptr;
  options.limits.max_loop_steps =
      std::min(options.limits.max_loop_steps, kMostLoopSteps);
  int64_t element_bits = 0;
  int64_t bits = 0;
  for (const Shape& array :
       Shape::Tuple(program.module.entry->ParameterShapes()).Leaves()) {
    if (array.element_count() == 0 || array.is_dynamic()) return std::nullopt;
    element_bits += BitWidth(array.type());
    bits += BitWidth(array.type()) * array.element_count();
  }
  Exhaustion exhaustion(program, pipeline, options);
  if (element_bits <= kMostBitsSideBySide && IsElementwise(program.module) &&
      IsElementwise(*pipeline.after)) {
    return exhaustion.InBatches(element_bits);
  }
  const double work = WorkOf(program.module) + WorkOf(*pipeline.after);
  if (bits > kMostBits || work * (1 << bits) > kMostWork) return std::nullopt;
  return exhaustion.OneByOne(bits);
}

}  // namespace hlocheck

#include "check/judges/large/excerpt.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "check/judges/large/known_indices.h"
#include "check/judges/large/reads.h"
#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"
#include "hlo/status_macros.h"
#include "interpreter/elementwise.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

using enum Opcode;

// The elements of one array that are needed. Each has a slot in the short array
// that stands for it.
class Demand {
 public:
  Dims SlotsFor(std::span<const int64_t> wanted) {
    Dims slots;
    slots.reserve(wanted.size());
    for (const int64_t position : wanted) slots.push_back(SlotFor(position));
    return slots;
  }

  int64_t SlotFor(int64_t position) {
    if (position == kNoElement) return kNoElement;
    const auto [found, is_new] =
        slots_.try_emplace(position, positions_.size());
    if (is_new) positions_.push_back(position);
    return found->second;
  }

  const Dims& positions() const { return positions_; }
  int64_t size() const { return std::ssize(positions_); }

 private:
  Dims positions_;
  absl::flat_hash_map<int64_t, int64_t> slots_;
};

// Element i is element slots[i] of `x`.
Op Take(Op x, const Dims& slots) {
  const int64_t count = std::ssize(slots);
  const auto steps_by = [&](int64_t step) {
    return std::ranges::adjacent_find(slots, [&](int64_t a, int64_t b) {
             return b != a + step;
           }) == slots.end();
  };
  auto part = [&](int64_t size) {
    return x.dims() == Dims{size} ? x : Slice(x, {{slots[0], slots[0] + size}});
  };
  if (count == 0) return Slice(x, {{0, 0}});
  if (steps_by(1)) return part(count);
  if (steps_by(0)) return Broadcast(Reshape(part(1), {}), {count});
  return Gather(
      x,
      x.builder().Constant(
          Literal::FromIntegers(ElementType::kS32, {count}, slots)),
      {.collapsed_dims = {0}, .index_to_operand = {0}, .index_vector_dim = 1},
      {1});
}

Op TakeOrFill(Op x, Dims slots, Op fill) {
  if (std::ranges::count(slots, kNoElement) == 0) return Take(x, slots);
  std::ranges::replace(slots, kNoElement, x.shape().element_count());
  return Take(Concatenate({x, Reshape(Convert(fill, x.type()), {1})}, 0),
              slots);
}

// One module of the obligation. Demands go up from its root, and then the short
// arrays are built down from its parameters.
class Side {
 public:
  Side(const Module& module, const KnownIndices& known,
       std::vector<Demand>& parameters)
      : module_(module),
        entry_(*module.entry),
        known_(known),
        parameters_(parameters),
        steps_(entry_.size()) {}

  absl::Status Ask(std::span<const int64_t> positions, int64_t budget) {
    budget_ = budget;
    result_ = DemandOn(entry_.root_id()).SlotsFor(positions);
    for (InstructionId id = entry_.size(); id-- > 0;) {
      if (steps_[id].is_needed) RETURN_IF_ERROR(AskOperands(id));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Module> Build() {
    Builder b("excerpt");
    for (size_t i = 0; i < parameters_.size(); ++i) {
      const InstructionId id = entry_.parameters()[i];
      if (known_.OfParameter(i) != nullptr || parameters_[i].size() == 0)
        continue;
      Instruction op = Like(entry_.at(id), parameters_[i].size());
      op.parameter_number = b.size();
      steps_[id].value = b.Copy(std::move(op), {});
    }
    for (InstructionId id = 0; id < entry_.size(); ++id) {
      b.set_metadata(entry_.at(id).metadata);
      if (steps_[id].is_needed && !steps_[id].value.valid())
        steps_[id].value = BuildOp(b, id);
    }
    ASSIGN_OR_RETURN(
        Module module,
        b.BuildModule(Take(steps_[entry_.root_id()].value, result_)));
    module.stack_frames = module_.stack_frames;
    return module;
  }

 private:
  struct Step {
    bool is_needed = false;
    Demand demand;
    std::vector<Dims> slots;      // In each operand.
    std::vector<Source> sources;  // The same, for an op that only moves.
    Op value;                     // The demanded elements, or a tuple.
  };

  static Instruction Like(Instruction op, int64_t count) {
    op.shape = Shape(op.shape.type(), {count});
    op.control_predecessors.clear();
    std::erase_if(op.annotations,
                  [](const auto& it) { return it.first == "sharding"; });
    return op;
  }

  static bool IsPointwise(const Instruction& op) {
    return op.shape.is_array() &&
           (FamilyOf(op.opcode) == OpFamily::kElementwise ||
            op.opcode == kCopy);
  }

  // The arrays of a fold's tuple are all needed at the same positions.
  bool IsPartOfFold(const Instruction& op) const {
    return op.opcode == kGetTupleElement && Folds(entry_.operand(op, 0));
  }

  Demand& DemandOn(InstructionId id) {
    const Instruction& op = entry_.at(id);
    steps_[id].is_needed = true;
    return op.opcode == kParameter ? parameters_[op.parameter_number]
                                   : steps_[id].demand;
  }

  absl::Status Spend(double elements) {
    if (elements > static_cast<double>(budget_))
      return absl::ResourceExhaustedError("one of its elements reads too many");
    budget_ -= static_cast<int64_t>(elements);
    return absl::OkStatus();
  }

  absl::Status AskOperands(InstructionId id) {
    const Instruction& op = entry_.at(id);
    if (op.shape.is_dynamic() || HasSideEffect(op))
      return absl::UnimplementedError("it has a dynamic size or a side effect");
    if (op.opcode == kParameter || op.opcode == kConstant || op.opcode == kIota)
      return absl::OkStatus();
    Step& step = steps_[id];
    const Dims& positions = step.demand.positions();
    RETURN_IF_ERROR(Spend(static_cast<double>(positions.size()) *
                          static_cast<double>(TermsInAResult(entry_, op))));
    auto ask = [&](size_t k, std::span<const int64_t> wanted) {
      step.slots.push_back(DemandOn(op.operands[k]).SlotsFor(wanted));
    };
    if (OnlyMoves(entry_, op)) {
      ASSIGN_OR_RETURN(const std::vector<Literal> indices,
                       known_.Of(entry_, op));
      step.sources = SourcesOf(entry_, op, positions, indices);
      DemandOn(op.operands[0]);
      for (Source& it : step.sources)
        it.position = DemandOn(op.operands[it.operand]).SlotFor(it.position);
    } else if (Scatters(entry_, op)) {
      ASSIGN_OR_RETURN(const std::vector<Literal> indices,
                       known_.Of(entry_, op));
      Updates updates = UpdatesOf(entry_, op, positions, indices[0]);
      RETURN_IF_ERROR(Spend(static_cast<double>(updates.positions.size())));
      ask(0, positions);
      step.slots.push_back(std::move(updates.targets));
      ask(2, updates.positions);
    } else if (Folds(op)) {
      const FoldedTerms terms = TermsOf(entry_, op, positions);
      for (size_t k = 0; k < op.operands.size(); ++k) {
        ask(k, k < op.operands.size() / 2 ? terms.first
               : op.called.empty()        ? terms.second
                                          : Dims{0});
      }
    } else if (IsPointwise(op) || IsPartOfFold(op)) {
      for (size_t k = 0; k < op.operands.size(); ++k) {
        ask(k, entry_.operand(op, k).shape.is_scalar() ? Dims(positions.size())
                                                       : positions);
      }
    } else {
      return AskForAll(op, step);
    }
    return absl::OkStatus();
  }

  // Any other op is run whole.
  absl::Status AskForAll(const Instruction& op, Step& step) {
    for (const Shape& array : op.shape.Leaves())
      RETURN_IF_ERROR(Spend(static_cast<double>(array.element_count())));
    for (const InstructionId id : op.operands) {
      const Shape& shape = entry_.at(id).shape;
      const int64_t count = shape.is_array() ? shape.element_count() : 0;
      RETURN_IF_ERROR(Spend(static_cast<double>(count)));
      step.slots.push_back(DemandOn(id).SlotsFor(DimsExcept(count)));
    }
    return absl::OkStatus();
  }

  Op BuildOp(Builder& b, InstructionId id) {
    const Instruction& op = entry_.at(id);
    const Step& step = steps_[id];
    const Dims& positions = DemandOn(id).positions();
    const Dims count = {std::ssize(positions)};
    if (op.shape.is_array() && positions.empty())
      return b.Constant(Literal(op.shape.type(), count));
    if (op.opcode == kParameter)
      return b.Constant(TakeElements(*known_.OfParameter(op.parameter_number),
                                     positions, count));
    if (op.opcode == kConstant) {
      return b.Constant(op.shape.is_array()
                            ? TakeElements(*op.literal, positions, count)
                            : *op.literal);
    }
    if (op.opcode == kIota) return b.Constant(IotaAt(op, positions));
    if (OnlyMoves(entry_, op)) return BuildMovement(op, step);
    if (Scatters(entry_, op)) return BuildScatter(b, op, step);
    if (Folds(op)) return BuildFold(b, op, step);
    if (IsPartOfFold(op)) {
      return Take(
          GetTupleElement(steps_[op.operands[0]].value, op.Get(attr::kIndex)),
          step.slots[0]);
    }
    Ops operands;
    for (size_t k = 0; k < op.operands.size(); ++k) {
      const Shape& shape = entry_.operand(op, k).shape;
      Op x = steps_[op.operands[k]].value;
      if (shape.is_array()) x = Take(x, step.slots[k]);
      if (shape.is_array() && !IsPointwise(op))
        x = b.Copy({.opcode = kReshape, .shape = shape}, {x});
      operands.push_back(x);
    }
    if (IsPointwise(op)) return b.Copy(Like(op, count[0]), operands);
    const Op whole = b.Copy(op, operands);
    return op.shape.is_array()
               ? Take(Reshape(whole, {op.shape.element_count()}), positions)
               : whole;
  }

  static Literal IotaAt(const Instruction& op, Dims positions) {
    const int64_t d = op.Get(attr::kIotaDimension);
    const int64_t stride = RowMajorStrides(op.shape.dims())[d];
    for (int64_t& it : positions) it = it / stride % op.shape.dim(d);
    return ConvertTo(op.shape.type(),
                     Literal::FromIntegers(ElementType::kS64,
                                           {std::ssize(positions)}, positions));
  }

  Op BuildMovement(const Instruction& op, const Step& step) const {
    Ops parts;
    Dims starts(op.operands.size(), -1);
    int64_t size = 0;
    Dims slots;
    for (const auto& [k, slot] : step.sources) {
      if (starts[k] < 0) {
        parts.push_back(Convert(steps_[op.operands[k]].value, op.shape.type()));
        starts[k] =
            std::exchange(size, size + parts.back().shape().element_count());
      }
      slots.push_back(starts[k] + slot);
    }
    return Take(parts.size() == 1 ? parts[0] : Concatenate(parts, 0), slots);
  }

  Op BuildScatter(Builder& b, const Instruction& op, const Step& step) const {
    Instruction scatter = Like(op, step.demand.size());
    scatter.attributes = {};
    scatter.attributes.Set(attr::kUniqueIndices, op.Get(attr::kUniqueIndices));
    IndexingDims{
        .collapsed_dims = {0}, .index_to_operand = {0}, .index_vector_dim = 1}
        .WriteTo(scatter);
    const Dims& targets = step.slots[1];
    return b.Copy(scatter,
                  {Take(steps_[op.operands[0]].value, step.slots[0]),
                   b.Constant(Literal::FromIntegers(
                       ElementType::kS32, {std::ssize(targets)}, targets)),
                   Take(steps_[op.operands[2]].value, step.slots[2])});
  }

  Op BuildFold(Builder& b, const Instruction& op, const Step& step) const {
    const Dims dims = {step.demand.size(), TermsInAResult(entry_, op)};
    const size_t count = op.operands.size() / 2;
    auto value = [&](size_t k) { return steps_[op.operands[k]].value; };
    auto rows = [&](size_t k, Op fill) {
      return Reshape(TakeOrFill(value(k), step.slots[k], fill), dims);
    };
    if (op.called.empty()) {
      Instruction dot{.name = op.name,
                      .opcode = kDot,
                      .shape = Shape(op.shape.type(), {dims[0]})};
      for (const auto& [id, it] : op.attributes.entries()) {
        if (id == AttributeId::kOperandPrecision ||
            id == AttributeId::kAlgorithm)
          dot.attributes.SetValue(id, AttributeValue(it));
      }
      dot.attributes.Set(attr::kLhsBatchDims, {0})
          .Set(attr::kRhsBatchDims, {0})
          .Set(attr::kLhsContractingDims, {1})
          .Set(attr::kRhsContractingDims, {1});
      return b.Copy(dot, {rows(0, Zero(b, value(0).type())),
                          rows(1, Zero(b, value(1).type()))});
    }
    Ops operands(2 * count);
    std::vector<Shape> shapes;
    for (size_t k = 0; k < count; ++k) {
      operands[count + k] =
          Reshape(Take(value(count + k), step.slots[count + k]), {});
      operands[k] = rows(k, operands[count + k]);
      shapes.emplace_back(op.shape.Leaves()[k].type(), Dims{dims[0]});
    }
    Instruction reduce{
        .name = op.name,
        .opcode = kReduce,
        .shape = op.shape.is_tuple() ? Shape::Tuple(shapes) : shapes[0],
        .called = op.called};
    reduce.attributes.Set(attr::kDimensions, {1});
    return b.Copy(reduce, operands);
  }

  const Module& module_;
  const Computation& entry_;
  const KnownIndices& known_;
  std::vector<Demand>& parameters_;  // Both sides have the same.
  std::vector<Step> steps_;
  Dims result_;
  int64_t budget_ = 0;
};

}  // namespace

absl::StatusOr<Obligation> ExcerptOf(const Obligation& obligation,
                                     std::span<const int64_t> positions,
                                     int64_t most_elements) {
  ASSIGN_OR_RETURN(const KnownIndices known, KnownIndices::For(obligation));
  std::vector<Demand> parameters(
      obligation.before.module.entry->parameters().size());
  Side before(obligation.before.module, known, parameters);
  Side after(obligation.after.module, known, parameters);
  RETURN_IF_ERROR(before.Ask(positions, most_elements));
  RETURN_IF_ERROR(after.Ask(positions, most_elements));
  Obligation excerpt;
  ASSIGN_OR_RETURN(excerpt.before.module, before.Build());
  ASSIGN_OR_RETURN(excerpt.after.module, after.Build());
  return excerpt;
}

absl::StatusOr<std::vector<Dims>> PositionsRead(
    const Module& module, const KnownIndices& known,
    std::span<const int64_t> positions, int64_t most_elements) {
  std::vector<Demand> parameters(module.entry->parameters().size());
  RETURN_IF_ERROR(
      Side(module, known, parameters).Ask(positions, most_elements));
  std::vector<Dims> read(parameters.size());
  std::ranges::transform(parameters, read.begin(), &Demand::positions);
  return read;
}

}  // namespace hlocheck

#include "check/judges/large/known_indices.h"

#include <algorithm>
#include <span>
#include <utility>

#include "check/judges/inputs.h"
#include "check/judges/large/cost.h"
#include "check/judges/large/reads.h"
#include "hlo/builder/ops.h"
#include "hlo/status_macros.h"
#include "interpreter/evaluator.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

// Indices are computed whole, in tens of milliseconds at most.
constexpr double kMostCost = 0x1p22;

absl::Status TooCostly() {
  return absl::ResourceExhaustedError("its indices take too long to compute");
}

std::span<const InstructionId> IndicesOf(const Instruction& op) {
  if (op.opcode == Opcode::kScatter)
    return std::span(op.operands).subspan(1, 1);
  return std::span(op.operands).subspan(DataOperandCount(op));
}

// So that the first element of a scatter, which is mostly chosen, gets updates.
Literal IndicesMeetingAtZero(const Shape& shape, int64_t last, uint64_t seed) {
  constexpr int64_t kZeros = 4;
  Literal indices = RandomIndices(shape, last, seed);
  for (int64_t i = 0; i < std::min(kZeros, indices.element_count() / 2); ++i)
    indices.SetBits(i, 0);
  return indices;
}

void AddSources(const Computation& entry, std::vector<bool>& is_needed) {
  for (InstructionId id = entry.size(); id-- > 0;) {
    if (!is_needed[id]) continue;
    for (const InstructionId operand : entry.at(id).operands)
      is_needed[operand] = true;
  }
}

}  // namespace

absl::StatusOr<KnownIndices> KnownIndices::For(const Obligation& obligation) {
  KnownIndices known;
  known.parameters_.resize(obligation.before.module.entry->parameters().size());
  for (const Program* side : {&obligation.before, &obligation.after}) {
    const Computation& entry = *side->module.entry;
    std::vector<bool> is_needed(entry.size());
    int64_t longest = 1;
    for (const Instruction& op : entry.instructions()) {
      if (!OnlyMoves(entry, op) && !Scatters(entry, op)) continue;
      for (const InstructionId id : IndicesOf(op)) {
        is_needed[id] = true;
        for (const int64_t size : entry.operand(op, 0).shape.dims())
          longest = std::max(longest, size);
      }
    }
    AddSources(entry, is_needed);
    for (size_t i = 0; i < known.parameters_.size(); ++i) {
      const Shape& shape = entry.at(entry.parameters()[i]).shape;
      if (!is_needed[entry.parameters()[i]] || known.parameters_[i]) continue;
      if (static_cast<double>(shape.element_count()) > kMostCost)
        return TooCostly();
      known.parameters_[i] = IsInteger(shape.type())
                                 ? IndicesMeetingAtZero(shape, longest - 1, i)
                                 : RandomArray(shape, ValueStyle::kOrdinary, i);
    }
  }
  return known;
}

absl::StatusOr<std::vector<Literal>> KnownIndices::Of(
    const Computation& entry, const Instruction& op) const {
  if (IndicesOf(op).empty()) return std::vector<Literal>();
  std::vector<bool> is_needed(entry.size());
  for (const InstructionId id : IndicesOf(op)) is_needed[id] = true;
  AddSources(entry, is_needed);

  Builder b("indices");
  Ops values(entry.size());
  auto values_of = [&](std::span<const InstructionId> ids) {
    Ops ops;
    for (const InstructionId id : ids) ops.push_back(values[id]);
    return ops;
  };
  for (InstructionId id = 0; id < entry.size(); ++id) {
    if (!is_needed[id]) continue;
    Instruction it = entry.at(id);
    if (it.opcode == Opcode::kParameter) {
      it.opcode = Opcode::kConstant;
      it.literal = parameters_[it.parameter_number];
    }
    const Ops operands = values_of(it.operands);
    values[id] = b.Copy(std::move(it), operands);
  }
  ASSIGN_OR_RETURN(const Module module,
                   b.BuildModule(Tuple(b, values_of(IndicesOf(op)))));
  if (CostOf(module) > kMostCost) return TooCostly();
  ASSIGN_OR_RETURN(const Literal indices, Evaluate({module}));
  return indices.elements();
}

}  // namespace hlocheck

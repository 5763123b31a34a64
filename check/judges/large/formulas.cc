#include "check/judges/large/formulas.h"

#include <algorithm>
#include <vector>

#include "check/judges/large/skeleton.h"

namespace hlocheck {
namespace {

using enum Opcode;

bool TellsPlacesApart(const Instruction& op) {
  if (op.opcode == kConstant)
    return !op.shape.is_array() || !IsUniform(*op.literal);
  return op.opcode == kConcatenate || op.opcode == kPad || op.opcode == kIota ||
         op.opcode == kDynamicUpdateSlice || op.opcode == kScatter;
}

// Such as a device's offset, out of a table of them.
bool IsOneInteger(const Shape& shape) {
  return shape.is_array() && shape.element_count() == 1 &&
         IsInteger(shape.type());
}

// Then each result has a term from each of the parts.
bool FoldsAcrossParts(const Instruction& op, size_t k,
                      const Instruction& operand) {
  if (operand.opcode != kConcatenate ||
      (op.opcode != kReduce && op.opcode != kDot))
    return false;
  const Dims& folded = op.Get(op.opcode == kReduce ? attr::kDimensions
                              : k == 0             ? attr::kLhsContractingDims
                                                   : attr::kRhsContractingDims);
  return std::ranges::count(folded, operand.Get(attr::kDimensions)[0]) > 0;
}

}  // namespace

bool HasSeveralFormulas(const Module& module) {
  const Computation& entry = *module.entry;
  std::vector<bool> has_several;
  auto inherits = [&](const Instruction& op) {
    return std::ranges::any_of(
        op.operands, [&](InstructionId id) -> bool { return has_several[id]; });
  };
  for (const Instruction& op : entry.instructions()) {
    bool has = TellsPlacesApart(op);
    for (size_t k = 0; k < op.operands.size() && !has; ++k) {
      const Instruction& operand = entry.operand(op, k);
      has = FoldsAcrossParts(op, k, operand)
                ? inherits(operand)
                : static_cast<bool>(has_several[op.operands[k]]);
    }
    has_several.push_back(has && !IsOneInteger(op.shape));
  }
  return has_several[entry.root_id()];
}

}  // namespace hlocheck

#include "passes/combiners.h"

#include <algorithm>

namespace hlocheck {

using enum Opcode;

std::optional<Opcode> PlainCombinerOf(const Instruction& reduction,
                                      const Computation& parent) {
  if (reduction.operands.size() != 2 || !reduction.shape.is_array())
    return std::nullopt;
  const ElementType type = reduction.shape.type();
  const Computation& combiner = *reduction.called[0];
  const Instruction& root = combiner.root();
  const bool has_one_type =
      parent.operand(reduction, 0).shape.type() == type &&
      parent.operand(reduction, 1).shape.type() == type &&
      std::ranges::all_of(combiner.instructions(), [&](const Instruction& op) {
        return op.shape.type() == type;
      });
  const bool is_known =
      root.opcode == kAdd ||
      (!IsComplex(type) && HasTrait(root.opcode, trait::kReorderable));
  if (!has_one_type || !is_known || combiner.has_side_effect() ||
      !std::ranges::is_permutation(root.operands, combiner.parameters())) {
    return std::nullopt;
  }
  return root.opcode;
}

bool IsIdempotent(Opcode opcode) {
  return HasTrait(opcode, trait::kIdempotent);
}

std::optional<Literal> IdentityOf(Opcode opcode, ElementType type) {
  if (opcode == kMultiply) return Literal::FromDoubles(type, {}, {1});
  if ((opcode != kAdd && opcode != kXor) || type == ElementType::kF8E8M0FNU)
    return std::nullopt;
  Literal zero = Literal::FromDoubles(type, {}, {-0.0});
  if (IsComplex(type)) zero.SetComplex(0, {-0.0, -0.0});
  return zero;
}

}  // namespace hlocheck

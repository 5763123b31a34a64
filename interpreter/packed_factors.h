// The factors of a scaled-dot or a dot-general as plain dense arrays, after
// which either op is a dot.

#ifndef INTERPRETER_PACKED_FACTORS_H_
#define INTERPRETER_PACKED_FACTORS_H_

#include <span>

#include "hlo/module.h"

namespace hlocheck {

// `side` is 0 or 1. For any other op, that operand as it is. A factor with
// scales is computed in f64, and is f32 if that loses nothing.
Literal PlainFactor(const Instruction& op, std::span<const Literal> operands,
                    int side);

// Whether a sparse operand puts an element outside its group, which has no
// defined result. The reference drops such an element.
bool HasStraySlot(const Instruction& op, std::span<const Literal> operands);

}  // namespace hlocheck

#endif  // INTERPRETER_PACKED_FACTORS_H_

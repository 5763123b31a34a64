// dot and convolution: the exact sum of products, rounded once. A convolution's
// padding contributes no terms.

#ifndef INTERPRETER_CONTRACTION_H_
#define INTERPRETER_CONTRACTION_H_

#include <span>

#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

// The type that an operand of type `operand` is multiplied in.
ElementType FactorType(ElementType operand, ElementType result);

// Also ragged-dot, scaled-dot and dot-general, whose scaling is exact.
Literal Contract(const Instruction& op, std::span<const Literal> operands,
                 int threads);

}  // namespace hlocheck

#endif  // INTERPRETER_CONTRACTION_H_

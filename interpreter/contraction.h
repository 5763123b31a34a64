// dot and convolution: the exact sum of products, rounded once. A convolution's
// padding contributes no terms.

#ifndef INTERPRETER_CONTRACTION_H_
#define INTERPRETER_CONTRACTION_H_

#include <optional>
#include <span>

#include "hlo/literal.h"
#include "hlo/module.h"
#include "interpreter/arithmetic/matrix.h"
#include "interpreter/products.h"

namespace hlocheck {

// The type that an operand of type `operand` is multiplied in.
ElementType FactorType(ElementType operand, ElementType result);

// A complex element takes two columns.
Matrix LoadMatrix(const Literal& x, const Factor& factor,
                  const std::optional<FloatFormat>& rounding);

// Visits each product of the factors `a` and `b`, on one of the threads.
void ShareProducts(const Instruction& op, const Literal& a, const Literal& b,
                   std::span<const Literal> operands, int threads,
                   absl::FunctionRef<void(const MatrixProduct&)> visit);

// Also ragged-dot, scaled-dot and dot-general, whose scaling is exact.
Literal Contract(const Instruction& op, std::span<const Literal> operands,
                 int threads);

}  // namespace hlocheck

#endif  // INTERPRETER_CONTRACTION_H_

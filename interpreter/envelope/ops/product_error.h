// How inexact a dot or a convolution may be: what its algorithm says, or else
// what the policy allows for its operands' types and precisions.

#ifndef INTERPRETER_ENVELOPE_OPS_PRODUCT_ERROR_H_
#define INTERPRETER_ENVELOPE_OPS_PRODUCT_ERROR_H_

#include "hlo/module.h"
#include "interpreter/dot_algorithm.h"
#include "interpreter/envelope/policy.h"

namespace hlocheck {

// Of a dot or a convolution, with its padding.
double TermsOfEachSum(const Instruction& op, const Dims& rhs);

// The least accurate way that is legal. It always names an accumulator.
DotAlgorithm LoosestAlgorithm(const Computation& parent, const Instruction& op,
                              const Policy& policy);

// The reference rounds a dot's operands to nearest, as its algorithm says. A
// backend may truncate them, or leave them as they are.
double OperandRounding(const Computation& computation, const Instruction& op,
                       const DotAlgorithm& algorithm);

// What a product may lose to an operand, or a slice of it, that is too small
// for the algorithm's format. It takes the squares of the operands.
double OperandUnderflow(const DotAlgorithm& algorithm, const Literal& lhs,
                        const Literal& rhs);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_OPS_PRODUCT_ERROR_H_

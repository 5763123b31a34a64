// How inexact a dot or a convolution may be: what its algorithm says, or else
// what the policy allows for its operands' types and precisions.

#ifndef INTERPRETER_ENVELOPE_PRODUCT_ERROR_H_
#define INTERPRETER_ENVELOPE_PRODUCT_ERROR_H_

#include "hlo/module.h"
#include "interpreter/dot_algorithm.h"
#include "interpreter/envelope/policy.h"

namespace hlocheck {

// The least accurate way that is legal. It always names an accumulator.
DotAlgorithm LoosestAlgorithm(const Computation& parent, const Instruction& op,
                              const Policy& policy);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_PRODUCT_ERROR_H_

// The part of a noisy evaluation that comes from the order of a fold.

#ifndef INTERPRETER_ENVELOPE_NOISE_FOLD_NOISE_H_
#define INTERPRETER_ENVELOPE_NOISE_FOLD_NOISE_H_

#include <cstdint>
#include <optional>
#include <span>

#include "interpreter/envelope/policy.h"
#include "interpreter/evaluator.h"

namespace hlocheck {

// The result of a reduction that rounds at each step, in an order that the seed
// picks. Nothing if the seed picks the reference's way, or if the op is an
// ordinary sum, whose error is small enough to be drawn at random.
std::optional<Literal> FoldInAnotherOrder(Evaluator& evaluator,
                                          const Computation& computation,
                                          const Instruction& op,
                                          std::span<const Literal> operands,
                                          const Policy& policy, uint64_t seed);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_NOISE_FOLD_NOISE_H_

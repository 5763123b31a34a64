// The ops that give random numbers.

#ifndef INTERPRETER_RANDOM_H_
#define INTERPRETER_RANDOM_H_

#include <cstdint>
#include <span>

#include "hlo/module.h"

namespace hlocheck {

// Whether the state and the result of an rng-bit-generator are ones that XLA
// can expand.
bool CanGenerateBits(const Instruction& op, const Shape& state);

// rng-bit-generator gives XLA:CPU's bits. HLO leaves the numbers of rng open;
// ours come from Philox, keyed by `stream`. It and rng-get-and-update-state
// advance `counter`.
Literal ApplyRandom(const Instruction& op, std::span<const Literal> operands,
                    uint64_t stream, uint64_t& counter);

// Whether it leaves the choice of a bit generator to the backend.
bool IsDefaultRng(const Instruction& op);

}  // namespace hlocheck

#endif  // INTERPRETER_RANDOM_H_

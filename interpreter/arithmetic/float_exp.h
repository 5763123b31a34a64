// exp in pairs of floats, for AVX-512. Its table fits in registers there, and
// a vector holds twice as many floats as doubles.

#ifndef INTERPRETER_ARITHMETIC_FLOAT_EXP_H_
#define INTERPRETER_ARITHMETIC_FLOAT_EXP_H_

#include <cstddef>
#include <cstdint>

#include "interpreter/arithmetic/direct_kernels.h"

namespace hlocheck {

// A DirectLoop, which leaves to `other` the few vectors that it is unsure of.
bool ExpInFloats(const std::byte* x, std::byte* out, int64_t count,
                 DirectLoop other);

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_FLOAT_EXP_H_

// The commonest elementwise ops, from array to array in one pass. Lanes take
// four: to widen, to compute, to round and to pack.

#ifndef INTERPRETER_ARITHMETIC_DIRECT_KERNELS_H_
#define INTERPRETER_ARITHMETIC_DIRECT_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "hlo/element_type.h"
#include "hlo/opcode.h"

namespace hlocheck {

// Gives the bits that the op's Kernel does, or else false, as it does for any
// NaN. `out` then means nothing, so it must not be an operand. An op of one
// operand ignores `b`.
using DirectLoop = bool (*)(const std::byte* a, const std::byte* b,
                            std::byte* out, int64_t count);

// For operands that all are of type `from`. Null if there is none.
DirectLoop FindDirectLoop(Opcode opcode, ElementType from, ElementType to);

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_DIRECT_KERNELS_H_

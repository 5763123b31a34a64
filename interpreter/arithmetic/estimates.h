// Vectorized estimates of the common functions, for arguments that fit an f32.

#ifndef INTERPRETER_ARITHMETIC_ESTIMATES_H_
#define INTERPRETER_ARITHMETIC_ESTIMATES_H_

#include <cstdint>

#include "hlo/opcode.h"
#include "interpreter/arithmetic/direct_kernels.h"
#include "interpreter/arithmetic/lanes.h"

namespace hlocheck {

// Each is within kDoubleEstimateError of the function, or of a value that is as
// far outside the range of f32. It is NaN where the C library must be asked.
void EstimateQuickly(Opcode opcode, const Lane* x, Lane* out, int64_t count);

// From f32 to correctly rounded f32, by a coarser estimate. Null for a function
// that has none.
DirectLoop EstimatingLoop(Opcode opcode);

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_ESTIMATES_H_

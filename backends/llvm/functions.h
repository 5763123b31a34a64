// Code for exp, sin and the like, on scalars and vectors of f32 and f64. A lane
// gets the same bits as a scalar would.

#ifndef BACKENDS_LLVM_FUNCTIONS_H_
#define BACKENDS_LLVM_FUNCTIONS_H_

#include "backends/llvm/emitter.h"

namespace hlocheck {

// A module flag for a target that scales by a power of two in one instruction.
inline constexpr char kHasLdexpFlag[] = "hlocheck.has_ldexp";

// Null if the op is no such function. A unary one ignores `y`.
Value* EmitFunction(Emitter& e, Opcode opcode, Value* x, Value* y);

Value* EmitHypot(Emitter& e, Value* x, Value* y);

// Whether an f64 is so large or so small that its square may not keep its
// digits.
Value* IsExtreme(Emitter& e, Value* x);
// `quick`, but `careful` in the hard lanes. That runs only if there are any.
Value* Unless(Emitter& e, Value* is_hard, Value* quick,
              absl::FunctionRef<Value*()> careful);

// Calls the C library, for one lane after another. `name` is that for doubles.
Value* CallLibm(Emitter& e, std::string name, llvm::ArrayRef<Value*> arguments);

}  // namespace hlocheck

#endif  // BACKENDS_LLVM_FUNCTIONS_H_

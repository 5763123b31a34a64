// Code for one element of an elementwise op.

#ifndef BACKENDS_LLVM_ELEMENT_OPS_H_
#define BACKENDS_LLVM_ELEMENT_OPS_H_

#include <vector>

#include "backends/llvm/emitter.h"

namespace hlocheck {

// What a backend's runtime must define for complex ops with no short formula:
//   void f(int opcode, double z_real, double z_imag, double w_real,
//          double w_imag, double result[2]);
inline constexpr char kComplexFunctionSymbol[] = "hlocheck_complex_function";

struct Element {
  Value* value;
  ElementType type;
};

// Gives an element of the type that `op` declares; a vector if an operand is.
Value* EmitElementwise(Emitter& e, const Instruction& op,
                       std::vector<Element> operands);

// An elementwise op whose operands and result have one type.
Value* EmitBinary(Emitter& e, Opcode opcode, ElementType type, Value* a,
                  Value* b);

}  // namespace hlocheck

#endif  // BACKENDS_LLVM_ELEMENT_OPS_H_

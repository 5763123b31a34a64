// Complex arithmetic and functions, each part correctly rounded.

#ifndef INTERPRETER_ARITHMETIC_COMPLEX_FUNCTIONS_H_
#define INTERPRETER_ARITHMETIC_COMPLEX_FUNCTIONS_H_

#include <complex>

#include "hlo/float_format.h"
#include "hlo/opcode.h"

namespace hlocheck {

using Complex = std::complex<double>;

// multiply, divide, sign, sqrt, and the real functions that extend to the
// plane.
bool IsComplexFunction(Opcode opcode);

// Infinities and NaNs follow Annex G of the C standard. A function of one
// argument ignores `w`.
Complex EvaluateComplexFunction(Opcode opcode, const FloatFormat& format,
                                Complex z, Complex w);

// Its slow way, for finite arguments that are no pole, and not for multiply.
Complex EvaluateWithMpc(Opcode opcode, const FloatFormat& format, Complex z,
                        Complex w);

double ComplexAbs(const FloatFormat& format, Complex z);

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_COMPLEX_FUNCTIONS_H_

// Complex functions in long double, with a bound on the error of each part.
// That nearly always settles the rounding, in a fraction of MPC's time.

#ifndef INTERPRETER_ARITHMETIC_COMPLEX_ESTIMATES_H_
#define INTERPRETER_ARITHMETIC_COMPLEX_ESTIMATES_H_

#include <complex>
#include <optional>

#include "hlo/float_format.h"
#include "hlo/opcode.h"

namespace hlocheck {

// The correctly rounded value for finite `z` and `w`, if it is sure. A part
// that is exactly zero never is.
std::optional<std::complex<double>> TryComplexFunction(
    Opcode opcode, const FloatFormat& format, std::complex<double> z,
    std::complex<double> w);

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_COMPLEX_ESTIMATES_H_

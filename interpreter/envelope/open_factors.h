// What a factorization leaves open: the sign of an eigenvector or a singular
// vector, and without symmetry, the order of the eigenvalues too.

#ifndef INTERPRETER_ENVELOPE_OPEN_FACTORS_H_
#define INTERPRETER_ENVELOPE_OPEN_FACTORS_H_

#include <cstdint>

#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

bool HasOpenFactors(const Module& module);

// Makes those choices at random in `result`, if `op` has any.
void ChooseOtherFactors(const Instruction& op, uint64_t seed, Literal& result);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_OPEN_FACTORS_H_

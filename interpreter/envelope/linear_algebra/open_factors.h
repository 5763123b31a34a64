// What a factorization leaves open: the sign of an eigenvector or a singular
// vector, and without symmetry, the order of the eigenvalues too.

#ifndef INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_OPEN_FACTORS_H_
#define INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_OPEN_FACTORS_H_

#include <complex>
#include <cstdint>

#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

bool HasOpenFactors(const Module& module);

// For eigh and svd, how many vectors in the whole batch have a phase that can
// be turned alone; otherwise 0.
int64_t CountPhases(const Instruction& op, const Literal& result);
// Multiplies one of them by `phase`, and its partner by what makes up for that.
void TurnPhase(const Instruction& op, int64_t vector,
               std::complex<double> phase, Literal& result);
// Turns each to point the way that it does in `model`.
void AlignPhases(const Instruction& op, const Literal& model, Literal& result);

// Makes those choices at random in `result`, if `op` has any.
void ChooseOtherFactors(const Instruction& op, uint64_t seed, Literal& result);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_OPEN_FACTORS_H_

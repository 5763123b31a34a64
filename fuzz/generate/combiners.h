// Scalar computations for the generated ops that fold or order.

#ifndef FUZZ_GENERATE_COMBINERS_H_
#define FUZZ_GENERATE_COMBINERS_H_

#include <span>
#include <vector>

#include "fuzz/generate/scope.h"

namespace hlocheck {

// `first`, and sometimes one or two more arrays of its sizes and of any type.
Ops WithCompanions(Scope& s, Op first, Kinds kinds, int64_t one_in);

// An associative and commutative op for each input's type.
std::vector<Opcode> ChooseFolds(Scope& s, const Ops& inputs);
Ops IdentitiesOf(std::span<const Opcode> folds, const Ops& inputs);

// Applies folds[i] to input i. Opcode::kCopy takes the newer value.
ComputationPtr CombinerOf(Scope& s, std::span<const Opcode> folds,
                          const Ops& inputs);

}  // namespace hlocheck

#endif  // FUZZ_GENERATE_COMBINERS_H_

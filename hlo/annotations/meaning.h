// What the annotations that are kept as text say about an instruction's value.
// docs/semantics.md lists them all, and why the others cannot matter.

#ifndef HLO_ANNOTATIONS_MEANING_H_
#define HLO_ANNOTATIONS_MEANING_H_

#include <cstdint>
#include <optional>
#include <string>

#include "hlo/module.h"

namespace hlocheck {

// Names a form of the instruction whose value neither the reference nor our
// backends know, such as "convolution with sparsity_config". Empty if none.
std::string UnhonouredForm(const Computation& parent, const Instruction& op);

// Whether a topk, or a TopK custom-call, puts the lower index first in a tie.
bool IsStableTopK(const Instruction& op);
// The order in which it compares floats.
Order OrderOfTopK(const Instruction& op);

// How often a while promises to run its body. XLA's code then runs it so often,
// and never asks the condition.
std::optional<int64_t> KnownTripCount(const Instruction& op);

// The dimension of a reshape's result that takes up a dynamic size.
std::optional<int64_t> InferredDimension(const Instruction& op);

}  // namespace hlocheck

#endif  // HLO_ANNOTATIONS_MEANING_H_

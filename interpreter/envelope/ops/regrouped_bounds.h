// Wider bounds for where the policy allows algebraic rewrites: an op that a
// simplifier may have regrouped with others is a little off even where it is
// exact.

#ifndef INTERPRETER_ENVELOPE_OPS_REGROUPED_BOUNDS_H_
#define INTERPRETER_ENVELOPE_OPS_REGROUPED_BOUNDS_H_

#include <unordered_set>

#include "hlo/module.h"
#include "interpreter/envelope/ops/op_bounds.h"

namespace hlocheck {

// So many roundings wider, and never open. Signs stay.
Range Loosened(ElementType type, const Bounded& x, double roundings);
// Two roundings wider, as when a factor is moved or replaced by a reciprocal.
Enclosure Loosened(const Enclosure& x);

// The ops that get slack. An add or a multiply that neither feeds nor uses
// other arithmetic has nothing to be regrouped with, and is not among them.
std::unordered_set<const Instruction*> FindRegroupable(const Module& module);

Enclosure BoundRegrouped(const OpToBound& in, const Kernel& kernel);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_OPS_REGROUPED_BOUNDS_H_

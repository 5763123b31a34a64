// Turns the scaled or sparse factors of a dot into plain ones.

#ifndef BACKENDS_PLAN_UNPACKING_H_
#define BACKENDS_PLAN_UNPACKING_H_

#include "hlo/builder/builder.h"

namespace hlocheck {

// For a scaled-dot or a dot-general, whose operands are `in`. `side` is 0 or 1.
Op UnpackedFactor(const Instruction& op, const Ops& in, int side);

}  // namespace hlocheck

#endif  // BACKENDS_PLAN_UNPACKING_H_

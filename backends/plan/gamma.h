// lgamma and digamma, which JAX emits as custom-calls, in elementwise ops.

#ifndef BACKENDS_PLAN_GAMMA_H_
#define BACKENDS_PLAN_GAMMA_H_

#include <string_view>

#include "hlo/builder/builder.h"

namespace hlocheck {

bool IsGammaTarget(std::string_view target);
// Gives f64. It is accurate enough only for a narrower `x`, since terms cancel
// near each zero of these functions.
Op ExpandGamma(std::string_view target, Op x);

}  // namespace hlocheck

#endif  // BACKENDS_PLAN_GAMMA_H_

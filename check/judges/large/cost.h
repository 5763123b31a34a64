// What it costs to run a module once, which decides how it is judged.

#ifndef CHECK_JUDGES_LARGE_COST_H_
#define CHECK_JUDGES_LARGE_COST_H_

#include "hlo/module.h"

namespace hlocheck {

// About how many elements it computes. A loop counts for one trip, and sixteen
// products of a dot for one element.
double CostOf(const Module& module);

// A unit takes the reference about 5 ns, and bounds ten times that.

// From here on, a stage that is proved is not run.
inline constexpr double kCostWorthAProof = 0x1p22;
// From here on, a stage is only run if nothing else can judge it.
inline constexpr double kCostOfALargeModule = 0x1p26;

}  // namespace hlocheck

#endif  // CHECK_JUDGES_LARGE_COST_H_

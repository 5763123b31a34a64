// Shrinking a module and its rewrite together, where the pass that made one
// from the other cannot be run again.

#ifndef CHECK_REDUCE_PAIR_REDUCTION_H_
#define CHECK_REDUCE_PAIR_REDUCTION_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"

namespace hlocheck {

// Offers the parts of both that lie between the values they have in common and
// `instruction`, or one of the results, until `offer` takes a pair.
void OfferSmallerPairs(const Program& before, const Module& after_module,
                       std::string_view instruction,
                       const EvaluationLimits& limits,
                       absl::FunctionRef<bool(Program, Module)> offer);

}  // namespace hlocheck

#endif  // CHECK_REDUCE_PAIR_REDUCTION_H_

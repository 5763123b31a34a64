// Takes a module apart into nodes, in the order in which they would run.
//
// Calls, fusions, tuples, tokens and plain copies leave no trace. A loop or a
// conditional is one node, unless it is unrolled along the path of this run.

#ifndef CHECK_CORRESPOND_UNFOLDING_H_
#define CHECK_CORRESPOND_UNFOLDING_H_

#include <deque>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "check/correspond/labels.h"
#include "check/correspond/lockstep.h"
#include "check/correspond/node.h"

namespace hlocheck {

struct UnfoldingHooks {
  // Given the label of a loop or a conditional.
  std::function<bool(Label)> unrolls;
  // Gives the node that stands for this one, with a value.
  std::function<absl::StatusOr<Node*>(Node)> place;
};

// Gives the arrays of the result. Fails if devices take different paths.
absl::StatusOr<std::vector<Node*>> Unfold(const Computation& entry,
                                          Labels& labels, Lockstep& lockstep,
                                          const UnfoldingHooks& hooks);

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_UNFOLDING_H_

// Finds which values of two modules correspond, and so cuts a rewrite into
// small obligations.
//
// The module before is walked in order. A node that is the same op on twins has
// a twin at no cost. For any other, a near value in the module after proposes
// one, and a court hears that claim. If it holds, the node's users go on from
// the twin's value, so differences never add up. If not, there is just no cut.
// Only a result, or a difference that ops keep passing on, is taken to appeal.

#ifndef CHECK_CORRESPOND_SWEEP_H_
#define CHECK_CORRESPOND_SWEEP_H_

#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "check/correspond/labels.h"
#include "check/correspond/slice.h"
#include "check/judges/obligation.h"
#include "interpreter/other_choices.h"

namespace hlocheck {

// That a node of the module after may stand for one of the module before.
struct Claim {
  const Node& before;
  const Node& after;
  // Its slice, with the cut so many ops higher.
  absl::FunctionRef<std::optional<Slice>(int depth)> cut;
  absl::FunctionRef<std::string()> form;  // Of the lowest cut.
  bool is_result;                         // Then nothing goes on to use it.
  bool is_in_doubt;                       // It holds a claim that was refuted.
};

class Court {
 public:
  virtual ~Court() = default;

  virtual Ruling Hear(const Claim& claim) = 0;
  // The last word on a claim that the rewrite needs, and that did not hold. A
  // refutation ends the sweep.
  virtual Ruling Appeal(const Claim& claim, Ruling first) = 0;
  // Whether two loops or conditionals on twins are the same by what they call.
  virtual std::optional<Ruling> HearCallees(const Node& /*before*/,
                                            const Node& /*after*/) {
    return std::nullopt;
  }
};

struct SweepOptions {
  // Then equal bits need no hearing, and loops and conditionals that changed
  // are unrolled.
  bool is_for_one_run = false;
  // Then nothing is run, and no arguments are needed.
  bool sketches = false;
  Choosing choosing{};  // For the module after.
  EvaluationLimits limits{};
};

// Whether the two do the same ops, so that there is nothing to sweep.
bool HasSameStructure(const Obligation& whole, Labels& labels);

// The obligation's arguments are the probe. An error means that the two could
// not be taken apart, and must be judged whole.
absl::StatusOr<Ruling> Sweep(const Obligation& whole,
                             const SweepOptions& options, Labels& labels,
                             Court& court);

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_SWEEP_H_

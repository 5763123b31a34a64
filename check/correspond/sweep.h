// Finds which values of two modules correspond, and so cuts a rewrite into
// small obligations. This walk is called a sweep.
//
//   before: a = x / 3        b = tanh(a)
//   after:  c = x * 0.333    d = tanh(c)
//
// The module before is walked in order. `a` has no equal after the rewrite, but
// the value of `c` is near, so a Decider is asked about the claim that `c` may
// stand for `a`. If that holds, `c` is the counterpart of `a`, whose users go
// on from the value of `c`, so that differences never add up. Then `d` is the
// counterpart of `b` at no cost, being the same op on counterparts.
//
// If a claim does not hold, there is just no cut there, and the next claim
// takes in more ops. Only a result, or a difference that ops keep passing on,
// is reconsidered, and can refute the rewrite.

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
  bool has_refuted_part;                  // It holds a claim that was refuted.
};

// Says whether claims hold. A sweep only finds them.
class Decider {
 public:
  virtual ~Decider() = default;

  virtual Decision Decide(const Claim& claim) = 0;
  // The last word on a claim that the rewrite needs, and that did not hold. A
  // refutation ends the sweep.
  virtual Decision Reconsider(const Claim& claim, Decision first) = 0;
  // Whether two loops or conditionals on counterparts are the same by what they
  // call.
  virtual std::optional<Decision> DecideCallees(const Node& /*before*/,
                                                const Node& /*after*/) {
    return std::nullopt;
  }
};

struct SweepOptions {
  // Then equal bits need no decider, and loops and conditionals that changed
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
absl::StatusOr<Decision> Sweep(const Obligation& whole,
                               const SweepOptions& options, Labels& labels,
                               Decider& decider);

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_SWEEP_H_

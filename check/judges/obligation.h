// What the judges of a rewrite are asked, and what they answer.
//
// An obligation is a small module before and after, with the same parameters.
// It holds if every result that `after` may give is one that `before` may give.
// If a pass turns tanh(x / 3) into tanh(x * 0.333), the obligation is
//
//   before: x / 3        after: x * 0.333
//
// and the Decision is that it is refuted, with an x that shows it as the
// witness.

#ifndef CHECK_JUDGES_OBLIGATION_H_
#define CHECK_JUDGES_OBLIGATION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "check/judgement.h"
#include "interpreter/envelope/policy.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"

namespace hlocheck {

struct Obligation {
  // The same modules on other arrays, given in any tuples.
  Obligation On(const std::vector<Literal>& arguments) const;
  // From a result of `after`, those that must be legal for `before`.
  std::vector<Literal> AsResultsOfBefore(const Literal& result) const;

  Program before;
  Program after;
  // If only `after` runs on tiles.
  std::shared_ptr<const Partitioning> tiles{};
};

struct JudgingRules {
  Policy policy;
  EvaluationLimits limits{};
  // Whether we chose the inputs, and not the user.
  bool has_drawn_inputs = false;
  // Whether to find out which freedoms a legal difference needs.
  bool explains = false;
  // Whether to run `after` with other choices than the reference's.
  bool tries_other_choices = true;
};

// It holds, it is refuted, or neither is known.
struct Decision {
  static Decision Holds(Verdict verdict, JudgeKind decided_by);
  static Decision Unknown(std::string reason);

  bool is_refuted() const { return IsFailure(judgement.verdict); }
  // Takes in a decision on another part of the same rewrite.
  void Add(const Decision& other);

  Judgement judgement{};
  bool holds = false;
  JudgeKind decided_by = JudgeKind::kBounds;
  std::string unproved{};
  int64_t elements = 0;  // That `judgement.unchecked` is a share of.

  // Whether the two sides are the same over the reals, if that is known.
  std::optional<bool> is_identity{};
  // It holds by more than a bound, which a small fault could hide in.
  bool is_firm = false;
  // It is refuted in a way that a larger obligation could hide: by little, or
  // on few inputs.
  bool is_elusive = false;
  uint64_t form = 0;               // As in Settled.
  std::vector<Literal> witness{};  // The arguments that refute it.
};

// With the two modules as its one obligation.
Decision AsWhole(Decision decision, const Obligation& whole);

// The arrays of `value`, in the tuples of `shape`.
Literal NestedLike(const Shape& shape, const Literal& value);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_OBLIGATION_H_

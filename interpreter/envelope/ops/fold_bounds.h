// Bounds for one group of elements that a combiner folds.

#ifndef INTERPRETER_ENVELOPE_OPS_FOLD_BOUNDS_H_
#define INTERPRETER_ENVELOPE_OPS_FOLD_BOUNDS_H_

#include <optional>
#include <vector>

#include "interpreter/envelope/ops/bounded_program.h"
#include "interpreter/envelope/ops/op_bounds.h"
#include "interpreter/envelope/ops/sum_bounds.h"
#include "interpreter/indexing/groups.h"

namespace hlocheck {

// For each result of a combiner, whether a rounding has a part in it. `flat` is
// null for a combiner that is no ScalarProgram.
std::vector<bool> FindRoundedResults(const ScalarProgram* flat, int count);

class FoldBounds {
 public:
  using State = std::vector<Bounded>;  // An element for each input.

  explicit FoldBounds(const OpToBound& in);

  Bounded Initial(int k, int64_t result) const;
  // Whether all results are exact, whatever the order.
  bool IsExact() const;
  // Puts ranges around the centers in `results`.
  void Bound(const Group& group, State& results);
  bool failed() const { return combiner_.failed(); }

 private:
  ElementType type(int k) const { return combiner_.parameter_type(k); }

  // What is known of the members of the last group, which the next may extend.
  struct SoFar {
    std::optional<SumBounds> sum;
    std::optional<ProductBounds> product;
    std::optional<Range> extreme;
  };

  Range InAnyOrder(int k, const Group& group, const Lane* center);
  // Of a minimum or maximum. Nothing unless all members are ordinary numbers.
  std::optional<Range> OfPlainExtreme(int k, const Group& group,
                                      const Lane* center);
  Range OfComplexTerms(int k, const State& terms, const Lane* center) const;

  State WithAnyCombiner(const Group& group);
  State WithSlack(const State& initial, const Group& group);
  State Combine(const State& a, const State& b);
  State Member(const Group& group, int64_t i) const;
  // Members first, first + step, ... up to `end`.
  State FoldFrom(State state, const Group& group, int64_t first, int64_t end,
                 int64_t step = 1);
  State FoldInPairs(const Group& group, int64_t first, int64_t end,
                    double roundings);
  State Loosen(State state, double roundings) const;

  const Policy& policy_;
  BoundedProgram combiner_;
  bool is_scatter_;
  bool is_tree_;
  std::vector<Enclosure> initials_;
  std::vector<Enclosure> inputs_;
  std::vector<std::optional<Opcode>> ops_;
  std::vector<bool> rounds_;
  std::vector<SoFar> so_far_;
};

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_OPS_FOLD_BOUNDS_H_

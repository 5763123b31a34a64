// A fold by a combiner that has to be run member by member.

#ifndef CHECK_JUDGES_SOLVER_ENCODING_COMBINERS_H_
#define CHECK_JUDGES_SOLVER_ENCODING_COMBINERS_H_

#include <vector>

#include "check/judges/solver/encoding/ops.h"

namespace hlocheck::solver {

// The initial values, and each member, have a term for each input.
struct Sequence {
  // As a reduce and a reduce-window are: the members may then be regrouped, and
  // the initial values count any number of times.
  bool is_tree = false;
  TermList initials{};
  TermList exists{};
  std::vector<TermList> members{};
};

// Result `k`, as the reference has it.
Term FoldInOrder(const ScalarProgram& combiner, const Policy& policy,
                 const Sequence& sequence, int k);
// The same as a choice, which only the same combiner on the same members
// shares.
Term FoldInAnyOrder(const ScalarProgram& combiner, const Policy& policy,
                    const Sequence& sequence, int k);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_ENCODING_COMBINERS_H_

// reduce, reduce-window, scatter and select-and-scatter.
//
// A float sum is exact and rounded once. Any other combiner runs from the
// initial value through the members in row-major order.

#ifndef INTERPRETER_REDUCTION_H_
#define INTERPRETER_REDUCTION_H_

#include <span>
#include <vector>

#include "hlo/literal.h"
#include "hlo/module.h"
#include "interpreter/indexing/groups.h"
#include "interpreter/scalar_function.h"

namespace hlocheck {

// Where a reduction's n inputs and n initial values are among its operands.
struct ReductionOperands {
  explicit ReductionOperands(const Instruction& op);

  int64_t count;
  int64_t first_input;
  int64_t first_initial;
};

// `select` is only for select-and-scatter.
Grouping GroupsOf(const Instruction& op, std::span<const Literal> operands,
                  ScalarFunction* select);

// One array for each input. May take over the operands' storage. `stepwise`
// rounds a sum after each member, as any other combiner is.
std::vector<Literal> Fold(const Instruction& op, std::span<Literal> operands,
                          const Grouping& groups, ScalarFunction& combiner,
                          bool stepwise = false);

// Element by element across arrays of one shape, in their order. A plain op is
// done in the arrays' own type, so one combiner serves a tuple of mixed types.
Literal FoldArrays(std::span<const Literal> arrays, ScalarFunction& combiner);

}  // namespace hlocheck

#endif  // INTERPRETER_REDUCTION_H_

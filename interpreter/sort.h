// sort and topk. Both are stable, which HLO always allows.

#ifndef INTERPRETER_SORT_H_
#define INTERPRETER_SORT_H_

#include <cstdint>
#include <span>
#include <vector>

#include "hlo/literal.h"
#include "hlo/module.h"
#include "interpreter/scalar_function.h"

namespace hlocheck {

// The lines of an array along one dimension.
struct Rows {
  Rows(const Dims& dims, int64_t dimension);

  Dims starts;
  Dims offsets;  // From a start to each element of its row.
};

// For each element of the sorted arrays, its row-major position in `operands`.
Dims SortOrder(std::span<const Literal> operands, int64_t dimension,
               ScalarFunction& less);
std::vector<Literal> SortArrays(std::span<const Literal> operands,
                                int64_t dimension, ScalarFunction& less);

// The partial order of floats is taken as the weak one. Gives the values and
// their positions.
std::vector<Literal> TakeTopK(const Literal& x, int64_t k, bool largest,
                              Order order = Order::kTotal);

}  // namespace hlocheck

#endif  // INTERPRETER_SORT_H_

// Bounds for the custom-calls that work by unitary steps. Where a factor has
// many legal values they say only how large it can be, and factor_equations.h
// judges it.

#ifndef INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_UNITARY_BOUNDS_H_
#define INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_UNITARY_BOUNDS_H_

#include <utility>
#include <vector>

#include "interpreter/envelope/linear_algebra/routines.h"
#include "interpreter/envelope/ops/op_bounds.h"

namespace hlocheck {

// One enclosure for each array of the result.
std::vector<Enclosure> BoundUnitary(const OpToBound& in, Routine routine);
// For Q, or with `has_operand`, for its product with the third operand.
Enclosure BoundReflections(const OpToBound& in, bool has_operand);

// `radius` takes the number of a matrix in the batch, and an element's size.
template <typename Radius>
Enclosure WithRadius(const Literal& center, int64_t matrices, Radius radius) {
  const Enclosure centers(center);
  std::vector<Range> ranges(center.element_count());
  for (int64_t i = 0; i < center.element_count(); ++i) {
    const Bounded element = centers.at(i);
    ranges[i] = Within(center.type(), element.center,
                       radius(i / (center.element_count() / matrices),
                              MagnitudeOf(center.type(), element)));
  }
  return {center, std::move(ranges)};
}

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_UNITARY_BOUNDS_H_

// Bounds for the ops that relate many elements. Each takes the reference's
// result on the operands' centers, and puts ranges around it.

#ifndef INTERPRETER_ENVELOPE_OP_BOUNDS_H_
#define INTERPRETER_ENVELOPE_OP_BOUNDS_H_

#include <span>

#include "hlo/literal.h"
#include "hlo/module.h"
#include "interpreter/envelope/enclosure.h"
#include "interpreter/envelope/policy.h"
#include "interpreter/evaluator.h"
#include "interpreter/numeric/linear_algebra.h"

namespace hlocheck {

struct OpToBound {
  // From one enclosure per array of the result, in any float precision.
  Enclosure Result(std::vector<Enclosure> arrays) const;

  const Computation& computation;
  const Instruction& op;
  std::span<const Enclosure> operands;
  const Literal& center;
  const Policy& policy;
  Evaluator& evaluator;
};

// Any op that calls no computation on whole values. `same` has one pointer for
// operands that are one value.
Enclosure BoundOp(const OpToBound& in, const ScheduledOp& step,
                  std::span<const Enclosure* const> same);

Enclosure BoundMovement(const OpToBound& in);
Enclosure BoundMap(const OpToBound& in);
Enclosure BoundReduction(const OpToBound& in);
Enclosure BoundOrdering(const OpToBound& in);
Enclosure BoundContraction(const OpToBound& in);
Enclosure BoundFft(const OpToBound& in);
Enclosure BoundTriangularSolve(const OpToBound& in,
                               const TriangularSystem& how);
Enclosure BoundCholesky(const OpToBound& in, bool lower);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_OP_BOUNDS_H_

// Bounds for the ops that relate many elements. Each takes the reference's
// result on the operands' centers, and puts ranges around it.

#ifndef INTERPRETER_ENVELOPE_OPS_OP_BOUNDS_H_
#define INTERPRETER_ENVELOPE_OPS_OP_BOUNDS_H_

#include <functional>
#include <span>
#include <vector>

#include "hlo/literal.h"
#include "hlo/module.h"
#include "interpreter/envelope/enclosure.h"
#include "interpreter/envelope/policy.h"
#include "interpreter/evaluator.h"
#include "interpreter/numeric/linear_algebra.h"

namespace hlocheck {

using BoundedCall = std::function<absl::StatusOr<Enclosure>(
    const Computation&, std::vector<Enclosure> arguments)>;

struct OpToBound {
  bool has_known_operands() const;
  // From one enclosure per array of the result, in any float precision.
  Enclosure Result(std::vector<Enclosure> arrays) const;

  const Computation& computation;
  const Instruction& op;
  std::span<const Enclosure> operands;
  const Literal& center;
  const Policy& policy;
  Evaluator& evaluator;
  const BoundedCall& call;
  int threads = 1;
};

// Any op that calls no computation on whole values, and stays on its device.
Enclosure BoundOp(const OpToBound& in, const ScheduledOp& step);

Enclosure BoundMovement(const OpToBound& in);
Enclosure BoundMap(const OpToBound& in);
Enclosure BoundReduction(const OpToBound& in);
Enclosure BoundOrdering(const OpToBound& in);
Enclosure BoundContraction(const OpToBound& in);
Enclosure BoundFft(const OpToBound& in);
Enclosure BoundBatchNorm(const OpToBound& in);
// For the custom-calls of interpreter/calls/linear_algebra_calls.h.
Enclosure BoundLinearAlgebra(const OpToBound& in);
Enclosure BoundTriangularSolve(const OpToBound& in,
                               const TriangularSystem& how);
// These take the reference's factors. The second is Unbounded unless every
// legal run picks the reference's pivots.
Enclosure BoundCholesky(const OpToBound& in, const Literal& factors,
                        bool lower);
Enclosure BoundLu(const OpToBound& in, const Literal& factors,
                  const Literal& swaps, int64_t first_row);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_OPS_OP_BOUNDS_H_

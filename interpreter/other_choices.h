// The reference as another backend might run it. Where HLO leaves a discrete
// choice, this makes a legal one that the reference does not:
//
// - an unstable sort or topk reverses its ties;
// - a reduce takes its initial value twice, and then its elements from the last
//   to the first, rounding after each, as does a plain reduce-window;
// - a scatter takes its updates likewise, and only one for each place if its
//   indices break what it promises of them;
// - an integer quotient by zero or that overflows, and a float that is out of
// an
//   integer type's range, give other bits.

#ifndef INTERPRETER_OTHER_CHOICES_H_
#define INTERPRETER_OTHER_CHOICES_H_

#include <optional>

#include "absl/status/statusor.h"
#include "hlo/literal.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/evaluator.h"
#include "interpreter/program.h"

namespace hlocheck {

// Which choices a policy leaves open, beside ties.
struct Freedoms {
  bool combiners = true;
  bool integers = true;
};
// Nothing stands for the reference's own choices.
using Choosing = std::optional<Freedoms>;

// What a backend may choose in this op, as in "may take its updates in any
// order". Null if nothing, or only the last bits of a sum of f32 or f64.
const char* ChoiceIn(const Computation& computation, const Instruction& op);

Evaluator::Interceptor OtherChoices(Evaluator& evaluator, Freedoms freedoms);

absl::StatusOr<Literal> EvaluateWithOtherChoices(const Program& program,
                                                 const EvaluationLimits& limits,
                                                 Freedoms freedoms = {});

// Either way, no host callback with a side effect is run on new operands.
absl::StatusOr<Literal> EvaluateChoosing(const Program& program,
                                         Choosing choosing,
                                         const EvaluationLimits& limits);

}  // namespace hlocheck

#endif  // INTERPRETER_OTHER_CHOICES_H_

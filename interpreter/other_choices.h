// The reference as another backend might run it. Where HLO leaves a discrete
// choice, this makes a legal one that the reference does not:
//
// - an unstable sort or topk reverses its ties;
// - a reduce takes its initial value twice, and then its elements from the last
//   to the first, rounding after each, as does a plain reduce-window;
// - a scatter takes its updates likewise, and only one for each place if its
//   indices break what it promises of them.

#ifndef INTERPRETER_OTHER_CHOICES_H_
#define INTERPRETER_OTHER_CHOICES_H_

#include "absl/status/statusor.h"
#include "hlo/literal.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"

namespace hlocheck {

absl::StatusOr<Literal> EvaluateWithOtherChoices(
    const Program& program, const EvaluationLimits& limits);

}  // namespace hlocheck

#endif  // INTERPRETER_OTHER_CHOICES_H_

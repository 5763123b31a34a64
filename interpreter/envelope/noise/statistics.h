// Whether a result is a likely one, for where intervals say nothing.
//
// The spread of noisy evaluations gives each element a standard deviation. This
// proves nothing either way.

#ifndef INTERPRETER_ENVELOPE_NOISE_STATISTICS_H_
#define INTERPRETER_ENVELOPE_NOISE_STATISTICS_H_

#include "interpreter/envelope/envelope.h"

namespace hlocheck {

// `bounds` is the assessment of the result with no trace, and `expected` the
// reference's result. A deviation is an element that is further from that than
// noise explains. An element is unchecked if noise moves it widely, and stays
// undecided unless noise moves it about as far as it is. The rows of a result
// are judged too, and if a run `is_costly`, a few runs may clear it.
absl::StatusOr<Assessment> AssessStatistically(
    const Program& program, const Literal& expected, const Literal& observed,
    const Policy& policy, const Assessment& bounds,
    const EvaluationLimits& limits = {}, bool is_costly = false);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_NOISE_STATISTICS_H_

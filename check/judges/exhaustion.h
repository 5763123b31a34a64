// Lists every possible input of an obligation, where there are few enough.
// Trying them all is a proof.

#ifndef CHECK_JUDGES_EXHAUSTION_H_
#define CHECK_JUDGES_EXHAUSTION_H_

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "check/judges/obligation.h"

namespace hlocheck {

// About how many elements one run of both sides computes.
double WorkOf(const Obligation& obligation);

// Visits the obligation on each input, or SideBySide on each batch of them if
// it IsElementwise, until `visit` gives false. Gives their number, or nothing
// if all of them would be more than `most_work`.
std::optional<int64_t> ForEveryInput(
    const Obligation& obligation, double most_work,
    absl::FunctionRef<bool(const Obligation&)> visit);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_EXHAUSTION_H_

// Turns an elementwise obligation into one on long arrays, so that one run
// tries as many inputs as an array has elements.

#ifndef CHECK_JUDGES_SIDE_BY_SIDE_H_
#define CHECK_JUDGES_SIDE_BY_SIDE_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "check/judges/obligation.h"

namespace hlocheck {

// Whether both sides have only elementwise ops, broadcasts of scalars and
// uniform constants.
bool IsElementwise(const Obligation& obligation);

// Such an obligation with every array, scalars too, of this length. It has no
// arguments yet.
Obligation SideBySide(const Obligation& obligation, int64_t length);

// Arguments for `obligation` that are full of the first element of `arrays`
// that fails, by bisection.
std::vector<Literal> FirstFailure(
    const Obligation& obligation, std::vector<Literal> arrays,
    absl::FunctionRef<bool(const Obligation&)> fails);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_SIDE_BY_SIDE_H_

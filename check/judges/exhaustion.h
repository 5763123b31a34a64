// Judging a rewrite on every input, where there are few enough.

#ifndef CHECK_JUDGES_EXHAUSTION_H_
#define CHECK_JUDGES_EXHAUSTION_H_

#include <optional>

#include "check/reduce/reducer.h"

namespace hlocheck {

// For a pipeline with a rewrite. Gives the worst report, with its inputs and
// their number in all, or nothing if there are too many.
std::optional<Finding> CheckOnEveryInput(const Program& program,
                                         const Pipeline& pipeline,
                                         CheckOptions options);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_EXHAUSTION_H_

// Checks before a run that the reference can evaluate a module, so that what it
// lacks is refused before any work is done.

#ifndef INTERPRETER_SUPPORT_H_
#define INTERPRETER_SUPPORT_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "interpreter/devices/device.h"
#include "interpreter/program.h"

namespace hlocheck {

// InvalidArgument if a constant was elided or the devices do not fit;
// Unimplemented, naming all of them, if the evaluator lacks some ops;
// ResourceExhausted if the values that are live at once take more than
// `max_memory` bytes. Does not look at the arguments.
absl::StatusOr<Topology> CheckEvaluable(const Program& program,
                                        int64_t max_memory);

absl::Status CheckArguments(const Program& program);

}  // namespace hlocheck

#endif  // INTERPRETER_SUPPORT_H_

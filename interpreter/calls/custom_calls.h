// The custom-calls that the reference knows.

#ifndef INTERPRETER_CALLS_CUSTOM_CALLS_H_
#define INTERPRETER_CALLS_CUSTOM_CALLS_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/module.h"

namespace hlocheck {

// Sorted. The borders of manual regions, which need a device, are among them.
std::vector<std::string> KnownCustomCallTargets();
bool IsKnownCustomCall(const Instruction& op);
// Whether it gives its operand, and only tells the compiler something.
bool IsMarker(const Instruction& op);
// Whether its array may hold anything: fresh memory, or the seed of a run.
bool IsUnspecified(const Instruction& op);

// Not for a border or a host callback. InvalidArgument if the shapes do not
// suit the target, which the verifier cannot know.
absl::StatusOr<Literal> ApplyCustomCall(const Instruction& op,
                                        std::span<const Literal> operands);

}  // namespace hlocheck

#endif  // INTERPRETER_CALLS_CUSTOM_CALLS_H_

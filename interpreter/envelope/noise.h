// An evaluation in which each op errs at random, by about as much as an
// implementation's does. Equal values err equally, as they do in hardware.

#ifndef INTERPRETER_ENVELOPE_NOISE_H_
#define INTERPRETER_ENVELOPE_NOISE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "interpreter/envelope/policy.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"

namespace hlocheck {

// Which signs and orders the factorizations give, where those are open.
enum class Factors : uint8_t { kAsTheReference, kAny };

absl::StatusOr<Literal> EvaluateWithNoise(const Program& program,
                                          const Policy& policy, uint64_t seed,
                                          Factors factors,
                                          const EvaluationLimits& limits);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_NOISE_H_

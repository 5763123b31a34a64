// An evaluation in which each op errs at random, by about as much as an
// implementation's does. Equal values err equally, as they do in hardware.

#ifndef INTERPRETER_ENVELOPE_NOISE_NOISE_H_
#define INTERPRETER_ENVELOPE_NOISE_NOISE_H_

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "interpreter/envelope/policy.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"

namespace hlocheck {

// Which signs and orders the factorizations give, where those are open.
struct Factors {
  bool are_random = false;
  // Otherwise each has the signs of its entry here, or else the reference's.
  std::span<const Literal> models{};
};

// With kAsLittleAsRounding, a run in bf16 or f16 is as far from the
// unrounded result as the reference is, but its errors are others.
enum class Shaking : uint8_t { kFully, kAsLittleAsRounding };

absl::StatusOr<Literal> EvaluateWithNoise(const Program& program,
                                          const Policy& policy, uint64_t seed,
                                          const Factors& factors,
                                          const EvaluationLimits& limits,
                                          Shaking shaking = Shaking::kFully);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_NOISE_NOISE_H_

// Where a legal run may differ from the reference in a way that noisy runs do
// not imitate. Past such an op, statistics can clear a result but not accuse
// it.

#ifndef INTERPRETER_ENVELOPE_NOISE_NOISE_LIMITS_H_
#define INTERPRETER_ENVELOPE_NOISE_NOISE_LIMITS_H_

#include "interpreter/envelope/ops/op_bounds.h"

namespace hlocheck {

bool DefiesNoise(const OpToBound& in, const Enclosure& result);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_NOISE_NOISE_LIMITS_H_

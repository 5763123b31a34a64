// Keeps the memory that judging takes within --max-memory, by asking before
// each large allocation.

#ifndef INTERPRETER_ENVELOPE_MEMORY_CHECK_H_
#define INTERPRETER_ENVELOPE_MEMORY_CHECK_H_

#include <cstdint>

#include "absl/status/status.h"
#include "interpreter/evaluation_limits.h"

namespace hlocheck {

// Its center, its range, and its place while it is moved.
inline constexpr int64_t kBytesOfABoundedElement = 48;

// ResourceExhausted unless so many more bytes fit beside all that the process
// holds now.
absl::Status CheckFitsInMemory(int64_t bytes, const EvaluationLimits& limits);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_MEMORY_CHECK_H_

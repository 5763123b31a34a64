// The largest errors of XLA's functions on each platform, from JAX's page
// "Numerical accuracy" (docs.jax.dev/en/latest/accuracy.html).

#ifndef INTERPRETER_ENVELOPE_DOCUMENTED_ACCURACY_H_
#define INTERPRETER_ENVELOPE_DOCUMENTED_ACCURACY_H_

#include <cstdint>
#include <initializer_list>

#include "interpreter/envelope/policy.h"

namespace hlocheck {

// The page's columns. kTpuV5e stands for v2 to v5e.
enum class Platform : uint8_t { kCpu, kGpu, kTpuV5e, kTpuV5p, kTpuV6e, kTpu7x };

// Gives the policy a row wherever the worst of these platforms errs by more
// than the policy allows any function.
void AddDocumentedAccuracy(std::initializer_list<Platform> platforms,
                           Policy& policy);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_DOCUMENTED_ACCURACY_H_

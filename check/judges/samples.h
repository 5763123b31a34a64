// The inputs that are chosen for an obligation. They do not depend on --seed.

#ifndef CHECK_JUDGES_SAMPLES_H_
#define CHECK_JUDGES_SAMPLES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "check/judges/obligation.h"

namespace hlocheck {

enum class Sample : uint8_t {
  kOrdinary,
  kDyadic,
  kInDomain,
  // The others are made to find what happens on few inputs.
  kLandmarks,
  kDyadicLandmarks,
  // These move what a reduction gives, which dense values hardly do.
  kUniform,  // Each array is full of one value, and by turns all of the same.
  kNegative,
  kOneHot,  // By turns at the end, at the start, and in between.
  kLarge,
  kSmall,
  kOneEdge,  // In each array, since many would make every sum NaN.
  kEdges,
  kAnyBits,
};

inline bool IsOrdinary(Sample sample) { return sample <= Sample::kInDomain; }

// The arrays for its parameters. Landmarks include the values of `hints`.
std::vector<Literal> DrawSample(const Obligation& obligation, Sample sample,
                                uint64_t seed, std::span<const Literal> hints);

// Whether what `fails` on the arguments no longer does once their infinities,
// NaNs and extremes are made ordinary. If one of `results` is not finite, a
// zero or a negative number counts too, as outside a function's domain.
bool NeedsExtremes(const std::vector<Literal>& arguments,
                   const Literal& results,
                   absl::FunctionRef<bool(const std::vector<Literal>&)> fails);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_SAMPLES_H_

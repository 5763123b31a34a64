// Arrays drawn from a seed. The same seed gives the same bits on any machine.

#ifndef CHECK_JUDGES_INPUTS_H_
#define CHECK_JUDGES_INPUTS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

enum class ValueStyle : uint8_t {
  kDyadic,    // Halves from -2 to 2, whose sums are exact in any order.
  kOrdinary,  // Bell-shaped floats, and small integers.
  kEdges,  // Zeros, extremes, NaN, subnormals and ties among ordinary values.
  kAnyBits,
};

Literal RandomArray(const Shape& shape, ValueStyle style, uint64_t seed);

// Values from -1 to `last` + 1, and now and then one that is in that range only
// after truncation or a change of sign.
Literal RandomIndices(const Shape& shape, int64_t last, uint64_t seed);

std::vector<Literal> RandomArguments(const Computation& entry, uint64_t seed,
                                     ValueStyle style = ValueStyle::kOrdinary);

// Floats between 0 and 1, where logarithms, roots and inverse functions give
// numbers, and integers that are valid as indices and mostly as divisors. If
// the module has a Cholesky factorization, square matrices are positive
// definite.
std::vector<Literal> ArgumentsInDomain(const Module& module,
                                       const Computation& entry, uint64_t seed);

// As RandomArguments, but half of the elements are at or next to the modules'
// own constants and sizes, where their comparisons and bounds change their
// answer, or to the first elements of `hints`.
std::vector<Literal> PointedArguments(std::span<const Module> modules,
                                      const Computation& entry, uint64_t seed,
                                      ValueStyle style,
                                      std::span<const Literal> hints = {});

}  // namespace hlocheck

#endif  // CHECK_JUDGES_INPUTS_H_

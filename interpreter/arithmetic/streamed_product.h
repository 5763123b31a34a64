// A matrix product whose elements are exact sums, rounded once. The rows go by
// in strips that stay in the cache from their loading to their rounding.

#ifndef INTERPRETER_ARITHMETIC_STREAMED_PRODUCT_H_
#define INTERPRETER_ARITHMETIC_STREAMED_PRODUCT_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "hlo/element_type.h"
#include "hlo/float_format.h"
#include "interpreter/arithmetic/lanes.h"

namespace hlocheck {

// A matrix of machine floats: (i, k) is element lines[i] + terms[k] of `data`.
struct StoredFactor {
  ElementType type;
  const std::byte* data;
  std::span<const int64_t> lines;
  std::span<const int64_t> terms;
};

// Takes `count` rows of a result, one after the other.
using RowSink =
    absl::FunctionRef<void(int64_t first, int64_t count, const Lane* rows)>;

// Element (i, j) is line i of `a` times line j of `b`. `is_narrow` promises
// that every element of both fits in an f32.
void StreamProduct(const StoredFactor& a, const StoredFactor& b, bool is_narrow,
                   const FloatFormat& format, RowSink sink);

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_STREAMED_PRODUCT_H_

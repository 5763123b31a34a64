// Building blocks that several passes need and the builder lacks.

#ifndef PASSES_ARRAYS_H_
#define PASSES_ARRAYS_H_

#include <cstdint>

#include "hlo/builder/builder.h"

namespace hlocheck {

// A transpose, or `x` itself if the order changes nothing.
Op Reordered(Op x, const Dims& order);
// With the dimensions `first` flattened into one, followed by those of `rest`.
Op Regroup(Op x, const Dims& first, const Dims& rest);
// Every type has a value with no bit set, though in e8m0 it is not zero.
Op ZeroBits(Builder& b, ElementType type, const Dims& dims = {});
// GetTupleElement in time that does not grow with the tuple.
Op ElementOf(Op tuple, int64_t index);

}  // namespace hlocheck

#endif  // PASSES_ARRAYS_H_

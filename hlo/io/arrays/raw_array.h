// Arrays as bytes in some order of their dimensions, at least a byte to an
// element.

#ifndef HLO_IO_ARRAYS_RAW_ARRAY_H_
#define HLO_IO_ARRAYS_RAW_ARRAY_H_

#include <string>
#include <string_view>

#include "hlo/literal.h"

namespace hlocheck {

// `bytes` must have the size of the array. Clears the unused bits of narrow
// elements.
Literal ArrayFromBytes(std::string_view bytes, const Shape& shape,
                       const Dims& minor_to_major);
std::string ArrayToBytes(const Literal& array, const Dims& minor_to_major);

}  // namespace hlocheck

#endif  // HLO_IO_ARRAYS_RAW_ARRAY_H_

// NumPy's .npy format.
//
// Types that NumPy lacks are void of the same item size, as np.save writes
// ml_dtypes arrays, so an array only gets its type from the shape that it is
// for.

#ifndef HLO_IO_ARRAYS_NPY_H_
#define HLO_IO_ARRAYS_NPY_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "hlo/literal.h"
#include "hlo/shape.h"

namespace hlocheck {

bool IsNpy(std::string_view bytes);

// Either byte order, C or Fortran order. If the array is not what is `asked`,
// or has a byte that the type cannot have, the error says what it is. If
// nothing is asked, a void type reads as unsigned.
absl::StatusOr<Literal> DecodeNpy(std::string_view bytes,
                                  const std::optional<Shape>& asked);

// From the header alone.
absl::StatusOr<Dims> NpyDims(std::string_view bytes);

// In a file, the array's bytes follow it.
std::string NpyHeader(const Literal& array);
std::string EncodeNpy(const Literal& array);

}  // namespace hlocheck

#endif  // HLO_IO_ARRAYS_NPY_H_

// Arguments and results in NumPy's .npz archives, where arr_0, arr_1... are the
// arrays of the values, depth-first. Arguments may also have the names of their
// parameters.

#ifndef HLO_IO_ARRAYS_NPZ_H_
#define HLO_IO_ARRAYS_NPZ_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/io/limits.h"
#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

// Both also take a bare .npy file, for one array. An array that does not fit is
// reported with what it is for.
absl::StatusOr<std::vector<Literal>> LoadArguments(
    const std::string& path, const Computation& entry,
    const ReadLimits& limits = {});
absl::StatusOr<Literal> LoadResult(const std::string& path, const Shape& shape,
                                   const ReadLimits& limits = {});
// LoadResult, for the contents of a file.
absl::StatusOr<Literal> DecodeResult(std::string_view bytes,
                                     std::string_view file, const Shape& shape,
                                     const ReadLimits& limits = {});

// Only the sizes of the arrays for parameters with these names.
absl::StatusOr<std::vector<Dims>> LoadArgumentSizes(
    const std::string& path, std::span<const std::string> names,
    const ReadLimits& limits = {});

// Whatever arrays there are. A type that NumPy lacks reads as unsigned.
absl::StatusOr<std::vector<Literal>> LoadArrays(const std::string& path,
                                                const ReadLimits& limits = {});

// The same values always give the same bytes.
absl::Status SaveNpz(const std::string& path, std::span<const Literal> values);

}  // namespace hlocheck

#endif  // HLO_IO_ARRAYS_NPZ_H_

// Turns StableHLO into HLO, as XLA does it: through jaxlib, in another process.

#ifndef BACKENDS_XLA_STABLEHLO_IMPORT_H_
#define BACKENDS_XLA_STABLEHLO_IMPORT_H_

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/shape.h"

namespace hlocheck {

// The sizes of the entry's arrays, given their names, which may be empty.
using SizeSource = std::function<absl::StatusOr<std::vector<Dims>>(
    std::span<const std::string> names)>;

// From text, bytecode or JAX's Exported to an HloModuleProto. Asks `sizes` only
// if some are symbolic, and then fails if it is null. Messages start with
// `place`.
absl::StatusOr<std::string> ImportStableHlo(std::string_view code,
                                            std::string_view place,
                                            const SizeSource& sizes);

}  // namespace hlocheck

#endif  // BACKENDS_XLA_STABLEHLO_IMPORT_H_

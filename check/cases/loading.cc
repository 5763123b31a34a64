#include "check/cases/loading.h"

#include "backends/xla/stablehlo.h"
#include "hlo/io/arrays/npz.h"
#include "hlo/io/decoding.h"
#include "hlo/status_macros.h"

namespace hlocheck {

absl::StatusOr<SavedModule> OpenModule(const std::string& path,
                                       const ReadLimits& limits,
                                       const std::optional<std::string>& inputs,
                                       int64_t devices) {
  auto sizes_of_inputs = [&](std::span<const std::string> names)
      -> absl::StatusOr<std::vector<Dims>> {
    ASSIGN_OR_RETURN(std::vector<Dims> sizes,
                     LoadArgumentSizes(*inputs, names, limits));
    for (Dims& dims : sizes) {
      if (devices > 0 && !dims.empty()) dims.erase(dims.begin());
    }
    return sizes;
  };
  auto import = [&](std::string_view code, std::string_view place) {
    return StableHloConverter().Import(code, place,
                                       inputs ? sizes_of_inputs : SizeSource());
  };
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, limits));
  return DecodeModuleFile(
      bytes, path, {.limits = limits, .searches = true, .importer = import});
}

}  // namespace hlocheck

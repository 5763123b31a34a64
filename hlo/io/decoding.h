// From the bytes of a file to a module: tells the form, and picks the reader.

#ifndef HLO_IO_DECODING_H_
#define HLO_IO_DECODING_H_

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "hlo/io/file.h"

namespace hlocheck {

// From StableHLO, as text, bytecode or JAX's Exported, to an HloModuleProto.
// `place` is for its messages.
using StableHloImporter = std::function<absl::StatusOr<std::string>(
    std::string_view code, std::string_view place)>;

struct DecodingOptions {
  ReadLimits limits{};
  // Whether other text may surround the module, as in what people paste. In
  // what a program writes, it is a fault.
  bool searches = false;
  StableHloImporter importer{};  // Without one, StableHLO is refused.
};

absl::StatusOr<SavedModule> DecodeModuleFile(std::string_view bytes,
                                             std::string_view file,
                                             const DecodingOptions& options);

}  // namespace hlocheck

#endif  // HLO_IO_DECODING_H_

// Reads and writes whole files, with errors that name the file and the cause.

#ifndef HLO_IO_FILE_H_
#define HLO_IO_FILE_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/io/limits.h"
#include "hlo/module.h"

namespace hlocheck {

// Stand in for paths. Standard input may be read more than once.
inline constexpr std::string_view kStandardInput = "<stdin>";
inline constexpr std::string_view kStandardOutput = "<stdout>";

// "cannot WHAT: CAUSE", from an errno. A shortage, such as a full disk, is a
// setup error.
absl::Status FileError(std::string_view what, int error);

absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     const ReadLimits& limits = {});
// The same, with any gzip undone.
absl::StatusOr<std::string> ReadUnzipped(const std::string& path,
                                         const ReadLimits& limits = {});

// A regular file is replaced whole or not at all.
absl::Status WriteFile(const std::string& path, std::string_view contents);

struct SavedModule {
  Module module{};
  // One for each parameter, from a snapshot of a run on one device.
  std::optional<std::vector<Literal>> arguments{};
  // What XLA computed from them, if the snapshot says.
  std::optional<Literal> result{};
};

// Reads and verifies any form in docs/formats.md, which the contents tell.
absl::StatusOr<SavedModule> LoadSavedModule(const std::string& path,
                                            const ReadLimits& limits = {});
absl::StatusOr<Module> LoadModule(const std::string& path,
                                  const ReadLimits& limits = {});
// LoadSavedModule, for the contents of a file.
absl::StatusOr<SavedModule> DecodeSavedModule(std::string_view bytes,
                                              std::string_view file,
                                              const ReadLimits& limits = {});

// A binary HloModuleProto, for a module that verifies. Fails on an annotation
// that XLA could not read as text either.
absl::StatusOr<std::string> SerializeModuleProto(const Module& module);

}  // namespace hlocheck

#endif  // HLO_IO_FILE_H_

// The folders in which XLA leaves a module after each of its passes, and which
// of their files make up one compilation. XLA's xla/service/dump.cc names them
//
//   [TIMESTAMP.]module_ID[.NAME].before_optimizations.txt
//   [TIMESTAMP.]module_ID[.NAME].STEP.PIPELINE.after_PASS[.before_NEXT].txt
//   [TIMESTAMP.]module_ID[.NAME].[DEVICE_]after_optimizations.txt
//   module_ID[.NAME].debug_options
//
// NAME may have dots, and is left out of each file whose name it would make too
// long. Another compiler may have anything before the stage.

#ifndef CHECK_STAGES_DUMP_FOLDER_H_
#define CHECK_STAGES_DUMP_FOLDER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace hlocheck {

// The stage in which StableHLO becomes HLO.
inline constexpr std::string_view kImport = "import";

struct DumpedStage {
  std::string pass{};
  std::string path{};
  std::string next_pass{};  // Where the name of the file says.
  // Whether passes that left no dump may have run since the stage before.
  bool follows_a_gap = false;
};

enum class Platform : uint8_t { kUnknown, kCpu, kGpu, kTpu };

// One compilation.
struct Dump {
  std::string name{};  // As in "module_0003.jit_step", after any subfolder.
  std::vector<DumpedStage> stages{};
  std::string options{};  // The text of those that are not XLA's defaults.
  // Whether the last stage is what code is made from.
  bool is_complete = false;
  // Otherwise, whether it is a CPU's, and goes on to the last of the passes
  // that come before scheduling.
  bool ends_before_scheduling = false;
  Platform platform = Platform::kUnknown;
  // Two files for one step, which different runs must have left.
  std::string conflict{};

  // Whether `options` has this value.
  bool Says(std::string_view option, std::string_view value) const;
};

// Goes by the names of the files, in subfolders too.
absl::StatusOr<std::vector<Dump>> FindDumps(const std::string& folder);

}  // namespace hlocheck

#endif  // CHECK_STAGES_DUMP_FOLDER_H_

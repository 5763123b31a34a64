// Opens and builds what the flags name: the module with its inputs, the
// pipelines, and the options of a check.

#ifndef CLI_SETUP_H_
#define CLI_SETUP_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "check/checker.h"
#include "cli/flags.h"

namespace hlocheck {

struct LoadedProgram {
  Program program;
  // From a snapshot, unless the flags ask for other inputs than it has.
  std::optional<Literal> recorded_result;
  bool has_drawn_inputs = false;
};
// Unless it `needs_a_run`, no inputs are drawn for a large module.
absl::StatusOr<LoadedProgram> LoadProgram(const Flags& flags,
                                          bool needs_a_run = true);

absl::StatusOr<std::vector<Pipeline>> PipelinesOf(
    const Flags& flags, std::string_view default_backend = "cpu");
// For a command that takes a single backend.
absl::StatusOr<Pipeline> PipelineOf(const Flags& flags,
                                    std::string_view default_backend);

CheckOptions CheckOptionsOf(const Flags& flags, double default_timeout);

}  // namespace hlocheck

#endif  // CLI_SETUP_H_

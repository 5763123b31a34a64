// Saves a check as a folder that someone else can replay, and opens such a
// folder. docs/cases.md gives the format.

#ifndef CHECK_CASES_SAVED_CASE_H_
#define CHECK_CASES_SAVED_CASE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "check/checker.h"
#include "hlo/io/limits.h"

namespace hlocheck {

// Makes a new folder in `parent`, whole or not at all, and gives its path. A
// report with a failure is saved with the failure's own pipeline.
absl::StatusOr<std::string> SaveCase(const std::string& parent,
                                     const Program& program,
                                     const Pipeline& pipeline,
                                     const Report& report, uint64_t seed);

// Gives the case's path in `parent`, which must be on the same file system.
absl::StatusOr<std::string> MoveCase(const std::string& folder,
                                     const std::string& parent);
// As MoveCase, from anywhere.
absl::StatusOr<std::string> CopyCase(const std::string& folder,
                                     const std::string& parent);

// Those in the folder, in order; or if it is one or has none, the folder
// itself.
std::vector<std::string> CasesAt(const std::string& folder);

struct SavedCase {
  Program program;
  Literal expected;
  Pipeline pipeline;
  uint64_t seed = 0;
};

// A case never holds a command or names a library, so the user gives it again.
struct Commands {
  std::optional<std::string> backend{};
  std::optional<std::string> pass{};
  std::optional<std::string> plugin{};
};

absl::StatusOr<SavedCase> LoadCase(const std::string& folder,
                                   const Commands& commands = {},
                                   const ReadLimits& limits = {});

// Checks the case again. A last stage holds the reference to the saved result.
absl::StatusOr<Report> Replay(const SavedCase& saved,
                              const CheckOptions& options);

}  // namespace hlocheck

#endif  // CHECK_CASES_SAVED_CASE_H_

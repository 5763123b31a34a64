// What is under test: passes and the backend that runs each of their stages, or
// the work of a compiler that is not at hand.
//
//   Pipeline::Named("cpu")                    // That backend's own passes.
//   Pipeline::Named("cpu", {{"cse", "dce"}})  // These in their place.

#ifndef CHECK_STAGES_PIPELINE_H_
#define CHECK_STAGES_PIPELINE_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "backends/backend.h"
#include "check/stages/pass_command.h"
#include "interpreter/envelope/policy.h"
#include "passes/pass.h"

namespace hlocheck {

struct Pipeline {
  // Without `passes`, the backend's own; and its own policy. The reference
  // runs every built-in pass, for the default backend's target.
  static absl::StatusOr<Pipeline> For(
      const Backend* backend,
      const std::optional<std::vector<std::string>>& passes);
  // With the command in place of its passes.
  static absl::StatusOr<Pipeline> WithCommand(const Backend* backend,
                                              const std::string& command,
                                              const PassClaims& claims);
  static absl::StatusOr<Pipeline> Named(
      std::string_view backend,
      const std::optional<std::vector<std::string>>& passes = std::nullopt);

  std::string_view backend_name() const;
  std::vector<std::string> pass_names() const;
  // Whether it can be run on a changed program.
  bool is_repeatable() const { return !after && !actual; }

  const Backend* backend = nullptr;  // Null to judge the passes alone.
  std::vector<const Pass*> passes{};
  Target target{};
  Policy policy{};                     // For everything but our own passes.
  std::optional<PassClaims> claims{};  // Of a pass that is a command.
  bool strict = false;  // Whether a pass fails with the verdict `rewrite`.

  // In place of passes and a backend: a rewrite that was made elsewhere, by a
  // pass of this name, or a result that was computed there.
  std::optional<Module> after{};
  std::string after_name = "after";
  std::optional<Literal> actual{};
};

// The backend named "command", which the shell runs.
const Backend& BackendOfCommand(const std::string& command);

}  // namespace hlocheck

#endif  // CHECK_STAGES_PIPELINE_H_

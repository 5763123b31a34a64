// Compiles and runs in a child process, so that a crash or a hang comes back as
// an error and does not end the check.

#ifndef BACKENDS_ISOLATION_H_
#define BACKENDS_ISOLATION_H_

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "backends/backend.h"

namespace hlocheck {

// A trace that has run out of room has a call of this name.
inline constexpr char kCutShort[] = "(cut short)";

class Executable {
 public:
  virtual ~Executable() = default;

  // The arguments must fit the entry's parameters. `trace` may be null.
  virtual absl::StatusOr<Literal> Run(std::span<const Literal> arguments,
                                      TraceRecorder* trace) = 0;
  // Of the last run.
  virtual absl::StatusOr<std::vector<Literal>> Outfeed() const = 0;
};

// A backend whose compiler is part of this program. Children inherit what
// Prepare has set up.
class IsolatedBackend : public Backend {
 public:
  using Backend::Backend;

  // The executable may refer to `options`, and its threads must end with it.
  virtual absl::StatusOr<std::unique_ptr<Executable>> Compile(
      const Module& module, const RunOptions& options) const = 0;

  absl::StatusOr<RunOutcome> Run(const Module& module,
                                 std::span<const Literal> arguments,
                                 const RunOptions& options) const final;
};

}  // namespace hlocheck

#endif  // BACKENDS_ISOLATION_H_

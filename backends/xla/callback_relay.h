// Answers the host callbacks that a worker reaches while it runs a module.

#ifndef BACKENDS_XLA_CALLBACK_RELAY_H_
#define BACKENDS_XLA_CALLBACK_RELAY_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/calls/host_callbacks.h"
#include "hlo/module.h"

namespace hlocheck {

// For one run of a module that outlives it.
class CallbackRelay {
 public:
  explicit CallbackRelay(const Module& module);

  // Replaces the operands in the npz file at `path` with the results, and gives
  // their shapes.
  absl::StatusOr<std::vector<Shape>> Answer(int64_t index,
                                            const std::string& path);

 private:
  struct Site {
    const Instruction* op;
    Shape operands;
  };

  std::map<int64_t, Site> sites_;
  HostCallbacks host_{0};
};

}  // namespace hlocheck

#endif  // BACKENDS_XLA_CALLBACK_RELAY_H_

// Wraps a computation in a module that gives its intermediate values as extra
// results. That is how they are read from a backend that cannot trace.
//
// Arrays go in, and a flat tuple of arrays comes out, all row-major and in
// buffers of their own.

#ifndef BACKENDS_EXPOSED_MODULE_H_
#define BACKENDS_EXPOSED_MODULE_H_

#include <cstdint>
#include <vector>

#include "hlo/module.h"

namespace hlocheck {

// Whether a compiler's passes have run on it already.
bool IsOptimized(const Module& module);

enum class Showing : uint8_t {
  kResult,
  // Each value too. It is copied out as soon as it is computed, before anything
  // can update it in place, and the kernels stay as they are.
  kAll,
  // For a backend that optimizes, which needs no copies. A barrier keeps it
  // from computing a value's users from anything but the value.
  kAllBehindBarriers,
  // For one that knows no barrier. Only tuples are added.
  kAllBare,
};

struct ExposedModule {
  Module module;
  // The instructions whose arrays follow those of the result, which has the
  // rest.
  std::vector<InstructionId> shown;
};

// Makes `computation`, from `module`, the entry.
ExposedModule Expose(const Module& module, const Computation& computation,
                     Showing showing);

}  // namespace hlocheck

#endif  // BACKENDS_EXPOSED_MODULE_H_

// The backends that run a module on XLA itself, through jaxlib in another
// process.

#ifndef BACKENDS_XLA_XLA_BACKEND_H_
#define BACKENDS_XLA_XLA_BACKEND_H_

#include <string>
#include <string_view>
#include <vector>

#include "backends/backend.h"

namespace hlocheck {

// "xla", or "xla:PLATFORM".
const Backend& XlaBackend(const std::string& name);

// A script that runs the case in its own folder, and needs only JAX.
std::string_view ReproScript();

}  // namespace hlocheck

#endif  // BACKENDS_XLA_XLA_BACKEND_H_

// Compilers behind the protocol of docs/backends.md. Real XLA is one of them.

#ifndef BACKENDS_XLA_EXTERNAL_BACKEND_H_
#define BACKENDS_XLA_EXTERNAL_BACKEND_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "backends/backend.h"

namespace hlocheck {

// "xla", or "xla:PLATFORM".
const Backend& XlaBackend(const std::string& name);
// Its name is "command". The shell runs `command`.
const Backend& CommandBackend(const std::string& command);

// A script that runs the case in its own folder, and needs only JAX.
std::string_view ReproScript();

}  // namespace hlocheck

#endif  // BACKENDS_XLA_EXTERNAL_BACKEND_H_

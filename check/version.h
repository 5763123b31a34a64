// What a saved case and --version say about this build.

#ifndef CHECK_VERSION_H_
#define CHECK_VERSION_H_

#include <string>
#include <string_view>

#include "llvm/Config/llvm-config.h"

namespace hlocheck {

// The packages take theirs from this line.
inline constexpr std::string_view kVersion = "0.1.0";
inline constexpr std::string_view kLlvmVersion = LLVM_VERSION_STRING;

// "unknown" in a build for the tests, or from outside a git checkout.
std::string_view Commit();

std::string VersionLine();

}  // namespace hlocheck

#endif  // CHECK_VERSION_H_

#include "check/version.h"

#include "absl/strings/str_cat.h"
#include "check/commit.h"

namespace hlocheck {

std::string_view Commit() { return kCommit; }

std::string VersionLine() {
  return absl::StrCat("hlocheck ", kVersion, ", commit ", Commit(), ", LLVM ",
                      kLlvmVersion);
}

}  // namespace hlocheck

#include "process/temporary_folder.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "hlo/io/file.h"

namespace hlocheck {

absl::StatusOr<std::unique_ptr<TemporaryFolder>> TemporaryFolder::Make(
    const std::string& parent) {
  std::error_code error;
  const std::filesystem::path where =
      parent.empty() ? std::filesystem::temp_directory_path(error)
                     : std::filesystem::path(parent);
  std::string path =
      std::filesystem::absolute(where / ".hlocheck-XXXXXX", error).string();
  if (mkdtemp(path.data()) == nullptr) {
    const int cause = errno;
    return FileError(absl::StrCat("make a folder in ", where.string()), cause);
  }
  return std::unique_ptr<TemporaryFolder>(new TemporaryFolder(std::move(path)));
}

absl::Status TemporaryFolder::CheckRoom() const {
  constexpr uintmax_t kLeastRoom = 64 << 10;
  std::error_code error;
  // Some file systems report no sizes at all.
  const std::filesystem::space_info space =
      std::filesystem::space(path_, error);
  if (error || space.capacity == 0 || space.free >= kLeastRoom)
    return absl::OkStatus();
  return FileError(absl::StrCat("write in ", path_), ENOSPC);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace hlocheck

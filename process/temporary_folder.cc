#include "process/temporary_folder.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "hlo/io/file.h"

namespace hlocheck {
namespace {

// The paths of those that exist. They nest only a few deep.
std::array<std::atomic<const char*>, 16> live_paths;

void Replace(const char* old_path, const char* new_path) {
  for (std::atomic<const char*>& slot : live_paths) {
    if (const char* expected = old_path;
        slot.compare_exchange_strong(expected, new_path))
      return;
  }
}

}  // namespace

TemporaryFolder::TemporaryFolder(std::string path) : path_(std::move(path)) {
  Replace(nullptr, path_.c_str());
}

// std::filesystem allocates, which a signal handler must not.
void TemporaryFolder::RemoveAll() {
  for (const char* path : live_paths) {
    const char* const words[] = {"/bin/rm", "-rf", "--", path, nullptr};
    pid_t child = 0;
    if (path != nullptr &&
        posix_spawn(&child, words[0], nullptr, nullptr,
                    const_cast<char* const*>(words), environ) == 0)
      waitpid(child, nullptr, 0);
  }
}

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
  Replace(path_.c_str(), nullptr);
}

}  // namespace hlocheck

#include "hlo/io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "hlo/io/budget.h"
#include "hlo/io/decoding.h"
#include "hlo/io/gzip.h"
#include "hlo/io/proto/writer.h"
#include "hlo/io/setup_error.h"
#include "hlo/io/stand_ins.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

namespace fs = std::filesystem;

absl::Status LastError(std::string_view verb, const std::string& path) {
  const int error = errno;
  return FileError(absl::StrCat(verb, " ", path), error);
}

absl::StatusOr<std::string> ReadAll(std::FILE* file, const std::string& path,
                                    size_t expected_size,
                                    const ReadLimits& limits) {
  RETURN_IF_ERROR(Within(path, CheckFileSize(expected_size, limits)));
  std::string contents;
  contents.reserve(expected_size);
  char block[1 << 16];
  while (const size_t count = std::fread(block, 1, sizeof block, file)) {
    RETURN_IF_ERROR(
        Within(path, CheckFileSize(contents.size() + count, limits)));
    contents.append(block, count);
  }
  if (std::ferror(file) != 0) return LastError("read", path);
  return contents;
}

bool WriteAndClose(std::FILE* file, std::string_view contents) {
  if (file == nullptr) return false;
  const size_t written = std::fwrite(contents.data(), 1, contents.size(), file);
  return std::fclose(file) == 0 && written == contents.size();
}

// Opening such a path anew would lose what is in a log that it leads to.
std::optional<int> DescriptorNamed(std::string_view path) {
  if (path == kStandardOutput || path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  int number = 0;
  if ((absl::ConsumePrefix(&path, "/dev/fd/") ||
       absl::ConsumePrefix(&path, "/proc/self/fd/")) &&
      absl::SimpleAtoi(path, &number)) {
    return number;
  }
  return std::nullopt;
}

// The last may lead to a file that is not there yet.
fs::path PastLinks(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int i = 0; i < kMostLinks && fs::is_symlink(path, error); ++i)
    path = path.parent_path() / fs::read_symlink(path, error);
  return path;
}

std::FILE* Create(const std::string& path, int flags, mode_t mode) {
  const int file = open(path.c_str(), flags | O_WRONLY | O_CLOEXEC, mode);
  return file < 0 ? nullptr : fdopen(file, "wb");
}

// The file gets its name only once it is whole, so that a kill leaves nothing.
// Not every file system can do that.
bool WriteUnnamed(const fs::path& path, mode_t mode,
                  std::string_view contents) {
  std::FILE* file = Create(path.parent_path() / ".", O_TMPFILE, mode);
  if (file == nullptr) return false;
  const std::string unnamed = absl::StrCat("/proc/self/fd/", fileno(file));
  const bool is_written = std::fwrite(contents.data(), 1, contents.size(),
                                      file) == contents.size() &&
                          std::fflush(file) == 0 &&
                          linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD,
                                 path.c_str(), AT_SYMLINK_FOLLOW) == 0;
  std::fclose(file);
  return is_written;
}

bool Replace(const std::string& target, std::string_view contents) {
  // In containers, many a process has the same id.
  const std::string partial = fs::path(target).replace_filename(absl::StrCat(
      ".hlocheck-partial-", getpid(), "-", absl::GetCurrentTimeNanos()));
  struct stat old{};
  // A private file stays private.
  const bool has_old = stat(target.c_str(), &old) == 0;
  const mode_t mode = has_old ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
  if (WriteUnnamed(partial, mode, contents) ||
      WriteAndClose(Create(partial, O_CREAT | O_EXCL, mode), contents)) {
    if (has_old) chmod(partial.c_str(), mode);
    if (std::rename(partial.c_str(), target.c_str()) == 0) return true;
  }
  const int error = errno;
  std::remove(partial.c_str());
  errno = error;
  return false;
}

}  // namespace

absl::Status FileError(std::string_view what, int error) {
  constexpr int kShortages[] = {ENOSPC, EDQUOT, EFBIG, EMFILE, ENFILE, ENOMEM};
  const std::string message =
      absl::StrCat("cannot ", what, ": ", std::strerror(error));
  return std::ranges::count(kShortages, error) > 0
             ? SetupError(message)
             : absl::InvalidArgumentError(message);
}

absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     const ReadLimits& limits) {
  if (path == kStandardInput) {
    static const auto* const kContents =
        new absl::StatusOr<std::string>(ReadAll(stdin, path, 0, limits));
    return *kContents;
  }
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) return LastError("read", path);
  const absl::Cleanup close = [file] { std::fclose(file); };
  std::error_code not_regular;
  const uintmax_t size = std::filesystem::file_size(path, not_regular);
  return ReadAll(file, path, not_regular ? 0 : size, limits);
}

absl::StatusOr<std::string> ReadUnzipped(const std::string& path,
                                         const ReadLimits& limits) {
  ASSIGN_OR_RETURN(std::string bytes, ReadFile(path, limits));
  if (!IsGzip(bytes)) return bytes;
  absl::StatusOr<std::string> contents = Gunzip(bytes, limits);
  RETURN_IF_ERROR(Within(path, contents.status()));
  return contents;
}

absl::Status WriteFile(const std::string& path, std::string_view contents) {
  std::error_code error;
  bool is_written = false;
  if (const std::optional<int> descriptor = DescriptorNamed(path)) {
    std::fflush(stdout);
    is_written = WriteAndClose(fdopen(dup(*descriptor), "wb"), contents);
  } else if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
    // Renaming over a device or a pipe would replace it.
    is_written = WriteAndClose(std::fopen(path.c_str(), "wb"), contents);
  } else {
    is_written = Replace(PastLinks(path), contents);
  }
  return is_written ? absl::OkStatus() : LastError("write", path);
}

absl::StatusOr<SavedModule> DecodeSavedModule(std::string_view bytes,
                                              std::string_view file,
                                              const ReadLimits& limits) {
  return DecodeModuleFile(bytes, file, {.limits = limits});
}

absl::StatusOr<SavedModule> LoadSavedModule(const std::string& path,
                                            const ReadLimits& limits) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, limits));
  return DecodeModuleFile(bytes, path, {.limits = limits, .searches = true});
}

absl::StatusOr<Module> LoadModule(const std::string& path,
                                  const ReadLimits& limits) {
  ASSIGN_OR_RETURN(SavedModule saved, LoadSavedModule(path, limits));
  return std::move(saved.module);
}

absl::StatusOr<std::string> SerializeModuleProto(const Module& module) {
  return EncodeModuleProto(WithoutStandIns(module));
}

}  // namespace hlocheck

#include "process/shortage.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <exception>
#include <new>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/setup_error.h"

namespace hlocheck {
namespace {

using enum Shortage;

constexpr int kFirstExitStatus = 110;

constexpr std::pair<Shortage, std::string_view> kWords[] = {
    {kDisk, "No space left on device"},
    {kDisk, "Disk quota exceeded"},
    {kDisk, "File too large"},
    {kDescriptors, "Too many open files"},
    {kThreads, "Cannot fork"},
    {kThreads, "can't start new thread"},
    {kThreads, "pthread_create failed"},
    {kThreads, "pthread_create() failed"},
    {kThreads, "Resource temporarily unavailable"},
    {kMemory, "Cannot allocate memory"},
    {kMemory, "failed to map segment"},
    {kMemory, "memory allocation of"},
    {kMemory, "Memory allocation still failed"},
    {kMemory, "memory exhausted"},
    {kMemory, "MemoryError"},
    {kMemory, "out of memory"},
    {kMemory, "std::bad_alloc"},
    {kMemory, "Unable to allocate"}};

void (*end_for)(Shortage) = nullptr;
std::terminate_handler usual_end = nullptr;

bool IsLimited(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

void OnUncaughtException() {
  try {
    if (std::current_exception()) throw;
  } catch (const std::bad_alloc&) {
    end_for(kMemory);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::resource_unavailable_try_again)
      end_for(kThreads);
  } catch (...) {  // NOLINT(bugprone-empty-catch): it is reported below.
  }
  usual_end();
}

// GMP and LLVM abort when malloc fails, and others use the null pointer.
void OnFault(int signal) {
  if (errno == ENOMEM) end_for(kMemory);
  raise(signal);
}

}  // namespace

std::string_view Describe(Shortage shortage) {
  switch (shortage) {
    case kMemory:
      return "out of memory (ulimit -v)";
    case kThreads:
      return "cannot start a thread or a process (ulimit -u, ulimit -v); each "
             "of --devices, --threads and --jobs takes one";
    case kDisk:
      return "out of disk space (ulimit -f)";
    case kDescriptors:
      return "out of file descriptors (ulimit -n)";
  }
}

absl::Status ShortageError(Shortage shortage, std::string_view details) {
  const std::string rest = absl::StrCat(details.empty() ? "" : ": ", details);
  if (shortage == kMemory && !IsLimited(RLIMIT_AS) && !IsLimited(RLIMIT_DATA))
    return absl::ResourceExhaustedError("out of memory" + rest);
  return SetupError(absl::StrCat(Describe(shortage), rest));
}

std::optional<Shortage> ShortageIn(std::string_view log) {
  for (const auto& [shortage, words] : kWords) {
    if (absl::StrContainsIgnoreCase(log, words)) return shortage;
  }
  return std::nullopt;
}

void OnShortage(void (*end)(Shortage)) {
  errno = 0;
  if (std::exchange(end_for, end) == nullptr)
    usual_end = std::set_terminate(OnUncaughtException);
  std::set_new_handler([] { end_for(kMemory); });
  struct sigaction once{};
  once.sa_handler = OnFault;
  once.sa_flags = SA_RESETHAND;
  for (const int signal : {SIGABRT, SIGSEGV}) sigaction(signal, &once, nullptr);
}

void ExitForShortage(Shortage shortage) {
  _exit(kFirstExitStatus + static_cast<int>(shortage));
}

std::optional<Shortage> ShortageOfExit(int status) {
  for (const Shortage shortage : {kMemory, kThreads}) {
    if (status == kFirstExitStatus + static_cast<int>(shortage))
      return shortage;
  }
  return std::nullopt;
}

}  // namespace hlocheck

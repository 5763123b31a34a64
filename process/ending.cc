#include "process/ending.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/setup_error.h"
#include "process/shortage.h"

namespace hlocheck {
namespace {

constexpr size_t kLogShown = 800;
constexpr int kCannotRun = 126;
constexpr int kNoSuchProgram = 127;
constexpr int kSignalBase = 128;

std::string PartOf(std::string_view log, LogPart shown) {
  if (shown == LogPart::kStart || log.size() <= kLogShown)
    return std::string(log.substr(0, kLogShown));
  // A tool's complaint may be followed by all of its usage.
  return absl::StrCat(log.substr(0, std::min(log.find('\n'), kLogShown / 4)),
                      "\n...", log.substr(log.size() - kLogShown));
}

}  // namespace

int Ending::status() const {
  return WIFSIGNALED(wait_status) ? kSignalBase + WTERMSIG(wait_status)
                                  : WEXITSTATUS(wait_status);
}

std::string Ending::PartOfLog(LogPart shown) const {
  return PartOf(absl::StripAsciiWhitespace(log), shown);
}

absl::Status Ending::Failure(LogPart shown) const {
  const int signal = status() - kSignalBase;
  const std::string part = PartOfLog(shown);
  const std::string message =
      absl::StrCat(signal > 0 && signal < NSIG
                       ? absl::StrCat("it died: ", strsignal(signal))
                       : absl::StrCat("it exited with status ", status()),
                   part.empty() ? "" : "\n", part);
  switch (signal) {
    case SIGKILL:
    case SIGTERM:
    case SIGINT:
    case SIGHUP:
      return absl::ResourceExhaustedError(absl::StrCat(
          "it was ended from outside, as when the machine is out of memory; ",
          message));
    case SIGXCPU:
    case SIGXFSZ:
      return SetupError(message);
    default:
      const bool never_ran =
          status() == kCannotRun || status() == kNoSuchProgram;
      return never_ran ? SetupError(message) : Blamed(message, log);
  }
}

absl::Status Blamed(std::string_view message, std::string_view log) {
  const std::optional<Shortage> shortage = ShortageIn(log);
  return shortage ? ShortageError(*shortage, message)
                  : absl::AbortedError(message);
}

}  // namespace hlocheck

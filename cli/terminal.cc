#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "check/report/report_text.h"

namespace hlocheck {
namespace {

constexpr int kRed = 31;
constexpr int kGreen = 32;
constexpr int kYellow = 33;

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool IsTerminal(int descriptor) {
  return isatty(descriptor) != 0 && Variable("TERM") != "dumb";
}

std::string Painted(int colour, std::string_view text) {
  return absl::StrCat("\033[", colour, "m", text, "\033[m");
}

std::string Coloured(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> verdicts;
  for (int i = 0; i <= static_cast<int>(Verdict::kCrash); ++i) {
    const auto verdict = static_cast<Verdict>(i);
    const int colour = IsFailure(verdict)            ? kRed
                       : verdict > Verdict::kRewrite ? kYellow
                                                     : kGreen;
    verdicts.emplace_back(absl::StrCat(": ", NameOf(verdict)),
                          ": " + Painted(colour, NameOf(verdict)));
  }
  std::vector<std::string> lines = absl::StrSplit(text, '\n');
  for (std::string& line : lines) {
    line = line.starts_with("  - ")   ? Painted(kRed, line)
           : line.starts_with("  + ") ? Painted(kGreen, line)
                                      : absl::StrReplaceAll(line, verdicts);
  }
  return absl::StrJoin(lines, "\n");
}

}  // namespace

void Show(std::string_view text) {
  const bool has_colour =
      IsTerminal(STDOUT_FILENO) && Variable("NO_COLOR").empty();
  std::cout << (has_colour ? Coloured(Printable(text)) : Printable(text))
            << std::flush;
}

void Tell(std::string_view text) { std::cerr << Printable(text); }

void Complain(std::string_view message) {
  Tell(absl::StrCat("hlocheck: ", message, "\n"));
}

void ShowProgress(std::string_view line) {
  if (!IsTerminal(STDERR_FILENO)) return;
  // A line that wraps cannot be taken back.
  if (winsize size{};
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    line = line.substr(0, size.ws_col - 1);
  }
  std::cerr << "\r\033[K" << line;
}

}  // namespace hlocheck

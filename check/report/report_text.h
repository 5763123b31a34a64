// Writes a report as text, for people to read.

#ifndef CHECK_REPORT_REPORT_TEXT_H_
#define CHECK_REPORT_REPORT_TEXT_H_

#include <string>

#include "check/report/report.h"

namespace hlocheck {

// As in "miscompile in cse".
std::string Headline(const Report& report);

// These two end in a newline.
std::string StageLine(const Stage& stage);
// A line for each of its obligations, with the judge that settled it.
std::string ObligationLines(const Stage& stage);
// The verdict, and for a failure, who is at fault and where.
std::string VerdictText(const Report& report);

// Markdown for the compiler's own tracker.
std::string BugReport(const Program& program, const Report& report,
                      std::string_view version, std::string_view xla_flags);

// As one word that a shell leaves alone.
std::string ShellWord(std::string_view text);
// Likewise, and so that no program takes it for a flag.
std::string ShellPath(std::string_view path);

// With U+FFFD for bytes that are not UTF-8, and for control characters other
// than tab and newline.
std::string Printable(std::string_view text);

}  // namespace hlocheck

#endif  // CHECK_REPORT_REPORT_TEXT_H_

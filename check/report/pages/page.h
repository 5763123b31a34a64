// What all HTML pages have in common.

#ifndef CHECK_REPORT_PAGES_PAGE_H_
#define CHECK_REPORT_PAGES_PAGE_H_

#include <string>
#include <string_view>

#include "check/report/pages/markup.h"

namespace hlocheck {

// Loads nothing and has no script. From "<style>" on, it can also stand inside
// another page, such as a notebook.
std::string Page(std::string_view title, const Markup& body);

// Nothing for an empty body.
Markup Section(std::string_view id, std::string_view heading,
               const Markup& body);
Markup VerdictChip(std::string_view verdict);
// `share` is from 0 to 1.
Markup Bar(double share, std::string_view verdict = "");
// A saved case's module, if it can be read, and the command that replays it.
Markup Reproducer(const std::string& folder, std::string_view command);

}  // namespace hlocheck

#endif  // CHECK_REPORT_PAGES_PAGE_H_

// The page of `check`, `blame` and `replay`.

#ifndef CHECK_REPORT_PAGES_CHECK_PAGE_H_
#define CHECK_REPORT_PAGES_CHECK_PAGE_H_

#include <span>
#include <string>

#include "check/report/report.h"

namespace hlocheck {

// The worst comes first. There must be at least one.
std::string CheckPage(std::span<const Conclusion> conclusions);

}  // namespace hlocheck

#endif  // CHECK_REPORT_PAGES_CHECK_PAGE_H_

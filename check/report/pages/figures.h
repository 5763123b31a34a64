// The parts of a check's page. Each is empty if there is nothing to show.

#ifndef CHECK_REPORT_PAGES_FIGURES_H_
#define CHECK_REPORT_PAGES_FIGURES_H_

#include <string_view>

#include "check/report/pages/markup.h"
#include "check/report/report.h"

namespace hlocheck {

Markup Timeline(const Report& report);
Markup SideBySide(const Module& before, const Module& after,
                  std::string_view instruction);
// What feeds the instruction, and what it feeds.
Markup Graph(const Computation& computation, std::string_view instruction);
Markup HeatMap(const MarkedArray& array);

}  // namespace hlocheck

#endif  // CHECK_REPORT_PAGES_FIGURES_H_

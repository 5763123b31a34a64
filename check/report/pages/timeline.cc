#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "check/report/pages/figures.h"
#include "check/report/pages/page.h"

namespace hlocheck {
namespace {

// From under one ulp of an f64 to the whole value.
constexpr double kDecades = 17;

Markup Cells(const std::optional<Judgement>& judgement) {
  if (!judgement) return Markup("<td colspan=3></td>");
  const std::string_view verdict = NameOf(judgement->verdict);
  const Difference& it = judgement->difference;
  Markup cells("<td title='$0'>$1</td>", judgement->reason,
               VerdictChip(verdict));
  if (it.differing == 0) {
    cells.Add("<td colspan=2></td>");
    return cells;
  }
  cells.Add(
      "<td>$0</td><td>$1 <span class='faint'>in $2 of $3</span></td>",
      Bar(std::max(0.03, 1 + std::log10(it.relative) / kDecades), verdict),
      absl::StrFormat("%.1e", it.relative), it.differing, it.elements);
  return cells;
}

Markup Row(const Stage& stage) {
  if (!stage.changed || !stage.skipped.empty()) {
    return Markup(
        "<tr class='idle'><td class='dot'><i></i></td><td>$0</td><td></td>"
        "<td colspan=6 class='reason'>$1</td></tr>\n",
        stage.name, stage.changed ? "skipped: " + stage.skipped : "unchanged");
  }
  const Verdict worst = std::max(stage.pass.value_or(Judgement{}).verdict,
                                 stage.codegen.value_or(Judgement{}).verdict);
  return Markup(
      "<tr class='$0$1'><td class='dot'><i></i></td><td>$2</td>"
      "<td class='number'>$3</td>$4$5<td class='faint'>$6</td></tr>\n",
      NameOf(worst), IsFailure(worst) ? " culprit" : "", stage.name,
      stage.instructions, Cells(stage.pass), Cells(stage.codegen),
      stage.codegen ? stage.backend : "");
}

}  // namespace

Markup Timeline(const Report& report) {
  bool has_passes = false;
  bool runs_code = false;
  bool has_errors = false;
  Markup rows;
  for (const Stage& stage : report.stages) {
    rows.Add("$0", Row(stage));
    has_passes |= stage.pass.has_value();
    runs_code |= stage.codegen.has_value();
    for (const auto& it : {stage.pass, stage.codegen})
      has_errors |= it && it->difference.differing > 0;
  }
  return Markup(
      "<div class='scroll'><table><tr><th></th><th>Stage</th>"
      "<th>Instructions</th><th colspan=3>$0</th><th colspan=4>$1</th></tr>\n"
      "$2</table></div><p class='faint'>$3</p>",
      has_passes ? "Against the stage before" : "",
      runs_code ? "Compiled, against the reference" : "", rows,
      has_errors ? "The error is the largest difference in a result, over that "
                   "array's largest magnitude. Bars are logarithmic."
                 : "");
}

}  // namespace hlocheck

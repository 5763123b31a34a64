#include "check/report/pages/check_page.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "check/report/evidence.h"
#include "check/report/pages/figures.h"
#include "check/report/pages/page.h"
#include "check/report/report_text.h"

namespace hlocheck {
namespace {

Markup Header(const Conclusion& conclusion, const Judgement& worst) {
  Markup details;
  const bool passes = worst.verdict <= Verdict::kRewrite;
  if (passes && !conclusion.has_failed_strictly)
    details.Add("<p>$0</p>", "The check passed.");
  if (!worst.instruction.empty()) {
    details.Add(
        "<p>At $0 <code>%$1</code>$2$3</p>", worst.opcode, worst.instruction,
        worst.source.empty() ? Markup()
                             : Markup(", from <code>$0</code>", worst.source),
        worst.op_name.empty() ? Markup()
                              : Markup(" (<code>$0</code>)", worst.op_name));
  }
  if (!worst.reason.empty())
    details.Add("<p class='reason'>$0</p>", worst.reason);
  for (const std::string& line : EvidenceOf(conclusion.report))
    details.Add("<p class='evidence'>$0</p>", line);
  for (const std::string& note : conclusion.notes)
    details.Add("<p class='note'>$0</p>", note);
  return Markup(
      "<header class='$0'><p class='faint'>$1</p><h1>$2</h1>$3</header>\n",
      NameOf(worst.verdict), conclusion.subject, Headline(conclusion.report),
      details);
}

Markup Obligations(const Report& report) {
  Markup rows;
  int64_t count = 0;
  for (const Stage& stage : report.stages) {
    if (!stage.pass) continue;
    for (const Settled& it : stage.pass->obligations) {
      ++count;
      rows.Add("<tr><td>$0</td><td>$1</td><td>$2</td><td>$3</td></tr>\n",
               stage.name, PlaceOf(it), VerdictChip(NameOf(it.verdict)),
               HowSettled(it));
    }
  }
  if (count == 0) return rows;
  return Markup(
      "<details><summary>Each change, and its judge ($0)</summary>"
      "<div class='scroll'><table>$1</table></div></details>",
      count, rows);
}

Markup Article(const Conclusion& conclusion) {
  const Report& report = conclusion.report;
  const Judgement worst = report.Worst();
  Markup article("$0$1", Header(conclusion, worst),
                 Section("timeline", "Stages", Timeline(report)));
  auto add = [&](std::string_view id, std::string_view heading,
                 const Markup& body) {
    article.Add("$0", Section(id, heading, body));
  };
  if (const auto& it = report.failure; it && it->before && it->after) {
    add("changes", absl::StrCat("What ", it->stage, " changed"),
        SideBySide(*it->before, *it->after, worst.instruction));
  }
  if (worst.computation != nullptr && worst.verdict > Verdict::kRewrite) {
    add("graph", "Around the instruction",
        Graph(*worst.computation, worst.instruction));
  }
  if (worst.array != nullptr && worst.verdict > Verdict::kRewrite)
    add("heat", "Wrong elements", HeatMap(*worst.array));
  add("obligations", "Obligations", Obligations(report));
  if (!conclusion.saved_case.empty()) {
    add("case", "Saved case",
        Reproducer(conclusion.saved_case, conclusion.replay_command));
  }
  return Markup("<article>$0</article>\n", article);
}

}  // namespace

std::string CheckPage(std::span<const Conclusion> conclusions) {
  std::vector<const Conclusion*> sorted;
  for (const Conclusion& it : conclusions) sorted.push_back(&it);
  std::ranges::stable_sort(sorted, std::greater(), [](const Conclusion* it) {
    return it->report.Worst().verdict;
  });
  Markup body = Article(*sorted[0]);
  Markup others;
  for (const Conclusion* it : std::span(sorted).subspan(1)) {
    others.Add("<details><summary>$0 $1</summary>$2</details>\n",
               VerdictChip(NameOf(it->report.Worst().verdict)), it->subject,
               Article(*it));
  }
  body.Add("$0", Section("others", "The others", others));
  return Page(
      absl::StrCat(Headline(sorted[0]->report), ": ", sorted[0]->subject),
      body);
}

}  // namespace hlocheck

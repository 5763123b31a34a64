#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "check/report/pages/page.h"
#include "fuzz/campaign/campaign_report.h"
#include "fuzz/generate/coverage.h"

namespace hlocheck {
namespace {

// With more, the list is easier to read folded.
constexpr size_t kMostOpenFindings = 3;

Markup ShareRow(std::string_view name, int64_t count, int64_t whole,
                std::string_view tone = "") {
  return Markup("<tr><td>$0</td><td class='number'>$1</td><td>$2</td></tr>\n",
                name, count,
                Bar(static_cast<double>(count) /
                        static_cast<double>(std::max<int64_t>(whole, 1)),
                    tone));
}

Markup Paragraphs(std::string_view text) {
  Markup paragraphs;
  for (const std::string_view line :
       absl::StrSplit(text, '\n', absl::SkipEmpty()))
    paragraphs.Add("<p>$0</p>", line);
  return paragraphs;
}

Markup Findings(const CampaignState& state,
                absl::FunctionRef<std::string(const std::string&)> command) {
  Markup list;
  for (const SavedFinding& it : state.findings) {
    list.Add(
        "<details$0><summary>$1 <code>$2</code> <span class='faint'>$3$4 "
        "instructions, from program $5</span></summary><pre>$6</pre>$7"
        "</details>\n",
        state.findings.size() <= kMostOpenFindings ? " open" : "",
        VerdictChip(it.verdict), it.cause.substr(it.cause.find(' ') + 1),
        it.is_unsafe_rewrite ? "an unsafe rewrite; " : "", it.instructions,
        it.index, it.text, Reproducer(it.folder, command(it.folder)));
  }
  for (const std::string& cause : state.passed_over)
    list.Add("<p class='faint'>Known, and passed over: $0</p>\n", cause);
  return list;
}

Markup Outcomes(const CampaignState& state) {
  const int64_t all = state.programs;
  const int64_t failed = std::ssize(state.failures);
  return Markup(
      "<table>$0$1$2$3$4</table>",
      ShareRow("Passed, with under 5% unchecked", state.cleared, all, "exact"),
      ShareRow(
          "Passed, with more unchecked",
          all - state.cleared - state.inconclusive - state.unsupported - failed,
          all),
      ShareRow("Inconclusive or suspect", state.inconclusive, all, "suspect"),
      ShareRow("Unsupported", state.unsupported, all, "unsupported"),
      ShareRow("Failed", failed, all, "miscompile"));
}

Markup Firings(const Campaign& campaign, const CampaignState& state) {
  Markup rows;
  for (const auto& [pass, count] : state.fired)
    rows.Add("$0", ShareRow(pass, count, state.programs));
  for (const std::string& pass : NeverFired(campaign, state))
    rows.Add("$0", ShareRow(pass, 0, state.programs));
  return rows.empty() ? rows : Markup("<table>$0</table>", rows);
}

Markup Coverage(const CampaignState& state) {
  const CoverageSummary coverage(state.features);
  Markup heads;
  for (const ElementTypeInfo& type : ArrayElementTypes())
    heads.Add("<th><span>$0</span></th>", type.name);
  Markup rows;
  for (const OpInfo& op : AllOps()) {
    Markup cells;
    bool is_met = false;
    for (const ElementTypeInfo& type : ArrayElementTypes()) {
      const bool has = state.features.contains(TypeFeature(op.name, type.name));
      is_met |= has;
      cells.Add("<td$0></td>", has ? Markup(" class='met' title='$0 of $1'",
                                            op.name, type.name)
                                   : Markup());
    }
    if (is_met) rows.Add("<tr><th>$0</th>$1</tr>\n", op.name, cells);
  }
  return Markup(
      "<p>$0.</p>$1<p class='faint'>Each op, by the types that its operands "
      "had. Not every pair is valid.</p><div class='scroll'><table "
      "class='matrix'><thead><tr><th></th>$2</tr></thead><tbody>\n$3</tbody>"
      "</table></div>",
      coverage.Text(),
      coverage.missed_ops.empty()
          ? Markup()
          : Markup("<p>Never made: <code>$0</code></p>",
                   absl::StrJoin(coverage.missed_ops, ", ")),
      heads, rows);
}

}  // namespace

std::string CampaignPage(
    const Campaign& campaign, const CampaignState& state,
    std::string_view doubt,
    absl::FunctionRef<std::string(const std::string&)> replay_command) {
  std::vector<std::string_view> backends;
  for (const Pipeline& pipeline : campaign.pipelines)
    backends.push_back(pipeline.backend_name());
  const size_t count = state.findings.size();
  const std::string headline =
      absl::StrCat(count, count == 1 ? " finding in " : " findings in ",
                   state.programs, " programs");
  const Markup header(
      "<header class='$0'><p class='faint'>fuzz on $1, seed $2</p><h1>$3</h1>"
      "<p>$4</p>$5</header>\n",
      count > 0       ? "miscompile"
      : doubt.empty() ? "exact"
                      : "inconclusive",
      absl::StrJoin(backends, " and "), absl::StrCat(campaign.seed), headline,
      CampaignSummary(state), Paragraphs(doubt));
  return Page(
      headline,
      Markup("$0$1$2$3$4", header,
             Section("findings", "Findings", Findings(state, replay_command)),
             Section("outcomes", "Programs", Outcomes(state)),
             Section("firings", "Programs that each pass changed",
                     Firings(campaign, state)),
             Section("coverage", "Coverage", Coverage(state))));
}

}  // namespace hlocheck

#include "check/report/evidence.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace hlocheck {
namespace {

bool IsSearched(const Settled& obligation) {
  return obligation.decided_by >= JudgeKind::kSamples;
}

std::string Counted(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

// Such as "solver (2), structure (1)".
std::string Judges(const std::map<JudgeKind, int64_t>& counts) {
  return absl::StrJoin(counts, ", ", [&](std::string* out, const auto& it) {
    absl::StrAppend(out, NameOf(it.first));
    if (counts.size() > 1) absl::StrAppend(out, " (", it.second, ")");
  });
}

int64_t Total(const std::map<JudgeKind, int64_t>& counts) {
  int64_t total = 0;
  for (const auto& [decided_by, count] : counts) total += count;
  return total;
}

std::vector<std::string> JudgeKindOf(const Report& report) {
  if (report.Worst().verdict > Verdict::kRewrite) return {};
  if (const std::optional<int64_t> count = report.AllInputs())
    return {absl::StrCat("tried every input: all ", *count,
                         " combinations of values")};
  std::map<JudgeKind, int64_t> proved;
  std::map<JudgeKind, int64_t> held;
  bool has_run = false;
  for (const Stage& stage : report.stages) {
    has_run |= stage.codegen || (stage.pass && stage.pass->obligations.empty());
    if (!stage.pass) continue;
    for (const Settled& it : stage.pass->obligations)
      ++(IsProof(it.decided_by) ? proved : held)[it.decided_by];
  }
  const std::string inputs =
      report.input_sets == 1
          ? "one set of inputs"
          : absl::StrCat(report.input_sets, " sets of inputs");
  std::vector<std::string> lines;
  if (!proved.empty()) {
    lines.push_back(absl::StrCat(
        "proved for all inputs: ", Counted(Total(proved), "obligation"),
        ", by ", Judges(proved)));
  }
  if (!held.empty()) {
    lines.push_back(absl::StrCat(
        held.rbegin()->first >= JudgeKind::kSamples ? "held, but not proved"
                                                    : "held on " + inputs,
        ": ", Counted(Total(held), "obligation"), ", by ", Judges(held)));
  }
  if (has_run) lines.push_back("the results were compared on " + inputs);
  return lines;
}

}  // namespace

std::string ProofCount(const Stage& stage) {
  if (!stage.pass || stage.pass->witness || IsFailure(stage.pass->verdict))
    return "";
  const std::vector<Settled>& all = stage.pass->obligations;
  if (std::ranges::none_of(all, IsSearched)) return "";
  return absl::StrCat(std::ranges::count_if(all, IsProof, &Settled::decided_by),
                      " of ", all.size(), " proved");
}

std::string WhyUnproved(const Stage& stage) {
  if (ProofCount(stage).empty()) return "";
  for (const Settled& it : stage.pass->obligations) {
    if (!IsProof(it.decided_by) && !it.unproved.empty()) return it.unproved;
  }
  return "";
}

std::vector<std::string> EvidenceOf(const Report& report) {
  std::vector<std::string> lines = JudgeKindOf(report);
  if (report.has_skipped_code && report.BackendRuns() == 0)
    lines.emplace_back("no code was generated or run: only passes were judged");
  return lines;
}

std::string PlaceOf(const Settled& obligation) {
  if (obligation.instruction.empty()) return "the whole module";
  return absl::StrCat(obligation.opcode, " %", obligation.instruction,
                      obligation.source.empty() ? "" : ", ", obligation.source);
}

std::string HowSettled(const Settled& obligation) {
  if (obligation.verdict > Verdict::kRewrite)
    return absl::StrCat("by ", NameOf(obligation.decided_by));
  if (IsProof(obligation.decided_by))
    return absl::StrCat("proved by ", NameOf(obligation.decided_by));
  if (!IsSearched(obligation))
    return absl::StrCat("on these inputs, by ", NameOf(obligation.decided_by));
  return absl::StrCat("on ", NameOf(obligation.decided_by),
                      obligation.unproved.empty() ? "" : "; ",
                      obligation.unproved);
}

}  // namespace hlocheck

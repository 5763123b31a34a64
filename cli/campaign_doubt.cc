#include "cli/campaign_doubt.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "check/report/report_text.h"
#include "cli/exit_status.h"
#include "cli/output.h"
#include "fuzz/campaign/campaign_report.h"

namespace hlocheck {
namespace {

constexpr size_t kMostSuspectsListed = 10;
constexpr size_t kMostReasonsListed = 3;
// A campaign must clear one program in so many, once it has run that many.
constexpr int64_t kProgramsPerCleared = 10;

std::string OfMissingWork(const CampaignSetup& setup) {
  const auto& [flags, campaign, state, missing_shards, cut_shards] = setup;
  const std::string resume =
      absl::StrCat("; next: hlocheck fuzz --resume --out ",
                   ShellPath(flags.out), CommandFlags(flags));
  if (!missing_shards.empty()) {
    return absl::StrCat(
        "shards are missing: ", absl::StrJoin(missing_shards, ", "), resume);
  }
  if (const int64_t wanted = flags.programs.value_or(0);
      !campaign.checks && !flags.seconds && state.programs < wanted) {
    return absl::StrCat("the shards checked only ", state.programs, " of ",
                        wanted, " programs", resume);
  }
  if (!cut_shards.empty()) {
    return absl::StrCat(
        "shards were cut short: ", absl::StrJoin(cut_shards, ", "), resume);
  }
  // For a shard, it is the merge that says so.
  if (campaign.checks && state.is_cut_short && !flags.shard)
    return "it was interrupted" + resume;
  // A small campaign has no programs for most of its shards.
  return state.programs == 0 && !flags.shard ? "no program was checked" + resume
                                             : "";
}

std::string OfLostPrograms(const CampaignState& state) {
  if (state.lost.empty()) return "";
  return absl::StrCat(
      "hlocheck died, or the compiler was killed or out of memory, on program ",
      absl::StrJoin(state.lost, ", "));
}

std::string OfUnrepeatedFailures(const CampaignState& state) {
  if (state.unrepeated.empty()) return "";
  return absl::StrCat("program ", absl::StrJoin(state.unrepeated, ", "),
                      " failed in another build of hlocheck, and not in this "
                      "one, which may draw it otherwise");
}

std::string OfWaitingFailures(const Flags& flags, const CampaignState& state) {
  if (!flags.defer || state.pending_failures.empty()) return "";
  return absl::StrCat(
      state.pending_failures.size(),
      " failures wait to be reduced; next: hlocheck fuzz --merge ",
      ShellPath(flags.out), CommandFlags(flags));
}

// A short run need not reach each pass of a backend's own pipeline.
std::string OfIdlePasses(const CampaignSetup& setup) {
  const auto& [flags, campaign, state, missing_shards, cut_shards] = setup;
  const std::vector<std::string> idle = NeverFired(campaign, state);
  if (!state.findings.empty() || !state.pending_failures.empty() ||
      idle.empty() || (!flags.passes && !flags.pass_command)) {
    return "";
  }
  return absl::StrCat(absl::StrJoin(idle, ", "),
                      " never fired, so nothing was shown; try --ops, --types "
                      "or --corpus");
}

std::string OfSuspects(const Flags& flags, std::vector<int64_t> suspects) {
  if (suspects.empty()) return "";
  std::ranges::sort(suspects);
  const size_t count = suspects.size();
  suspects.resize(std::min(count, kMostSuspectsListed));
  return absl::StrCat(
      count, count == 1 ? " program is" : " programs are",
      " suspect, with a result far from what rounding explains: ",
      absl::StrJoin(suspects, ", "), count > suspects.size() ? ", ..." : "",
      "; to save one as a case: ", ProgramCommandLine(flags, suspects[0]));
}

std::string OfDeclinedPrograms(const CampaignState& state) {
  if (2 * state.unsupported <= state.programs) return "";
  std::vector<std::pair<int64_t, std::string>> reasons;
  for (const auto& [reason, count] : state.declined)
    reasons.emplace_back(count, reason);
  std::ranges::sort(reasons, std::greater());
  reasons.resize(std::min(reasons.size(), kMostReasonsListed));
  std::string text = absl::StrCat(
      state.unsupported, " of ", state.programs,
      " programs were declined as unsupported, so little was shown; try --ops "
      "or --types");
  for (const auto& [count, reason] : reasons)
    absl::StrAppend(&text, "\n  ", count, ": ", Printable(reason));
  return text;
}

// A failure of a known cause is decided, but shows nothing else of the backend.
std::string OfUndecidedPrograms(const CampaignState& state) {
  const bool is_mostly_undecided =
      2 * (state.inconclusive + state.unsupported) > state.programs;
  const bool has_cleared_few =
      state.cleared < state.programs / kProgramsPerCleared;
  if (!state.findings.empty() || !state.pending_failures.empty() ||
      (!is_mostly_undecided && !has_cleared_few)) {
    return "";
  }
  return absl::StrCat("only ", state.cleared, " of ", state.programs,
                      " programs were cleared, so little was shown");
}

}  // namespace

Doubt DoubtOf(const CampaignSetup& setup) {
  const CampaignState& state = setup.state;
  const std::string waiting = OfWaitingFailures(setup.flags, state);
  const std::string declined = OfDeclinedPrograms(state);
  std::vector<std::string> lines = {
      OfMissingWork(setup),
      OfLostPrograms(state),
      OfUnrepeatedFailures(state),
      waiting,
      OfSuspects(setup.flags, state.suspects),
      declined.empty() ? OfUndecidedPrograms(state) : declined,
      OfIdlePasses(setup)};
  std::erase(lines, "");
  // In the order of the verdicts.
  const int status = !waiting.empty()          ? kExitFailed
                     : !state.suspects.empty() ? kExitUndecided
                     : !declined.empty()       ? kExitUnsupported
                     : !lines.empty()          ? kExitUndecided
                                               : kExitPassed;
  return {absl::StrJoin(lines, "\n"), status};
}

Doubt DoubtAfterError(const CampaignSetup& setup, const absl::Status& error) {
  std::string text = absl::StrCat("it ended early: ", error.message());
  if (const auto& waiting = setup.state.pending_failures; !waiting.empty()) {
    absl::StrAppend(&text, "\n", waiting.size(),
                    " failures were not saved; the first is a ",
                    waiting[0].verdict, " in ", waiting[0].stage, ": ",
                    ProgramCommandLine(setup.flags, waiting[0].index));
  }
  return {text, kExitFailed};
}

}  // namespace hlocheck

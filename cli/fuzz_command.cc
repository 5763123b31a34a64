#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "check/report_text.h"
#include "cli/campaign_setup.h"
#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/output.h"
#include "cli/report_files.h"
#include "cli/terminal.h"
#include "fuzz/campaign_report.h"
#include "hlo/status_macros.h"
#include "nlohmann/json.hpp"

namespace hlocheck {
namespace {

std::string FindingText(const Flags& flags, const SavedFinding& finding) {
  return absl::StrCat("program ", finding.index, "\n", finding.text,
                      "cause: ", finding.cause, "\n",
                      SavedLine(flags, finding.folder, finding.instructions));
}

// Why the campaign shows less than was asked for; empty if it does not.
std::string DoubtOf(const CampaignSetup& setup) {
  const auto& [flags, campaign, state, missing_shards] = setup;
  const std::string resume =
      absl::StrCat("; next: hlocheck fuzz --resume --out ",
                   ShellPath(flags.out), CommandFlags(flags));
  std::vector<std::string> doubts;
  if (!missing_shards.empty()) {
    doubts.push_back(absl::StrCat(
        "shards are missing: ", absl::StrJoin(missing_shards, ", "), resume));
  } else if (const int64_t wanted = flags.programs.value_or(0);
             !campaign.checks && !flags.seconds && state.programs < wanted) {
    doubts.push_back(absl::StrCat("the shards checked only ", state.programs,
                                  " of ", wanted, " programs", resume));
  }
  if (!state.lost.empty()) {
    doubts.push_back(absl::StrCat("hlocheck itself died on program ",
                                  absl::StrJoin(state.lost, ", ")));
  }
  if (flags.defer && !state.sightings.empty()) {
    doubts.push_back(absl::StrCat(
        state.sightings.size(),
        " failures wait to be reduced; next: hlocheck fuzz --merge ",
        ShellPath(flags.out), CommandFlags(flags)));
  }
  // A short run need not reach each pass of a backend's own pipeline.
  const std::vector<std::string> idle = NeverFired(campaign, state);
  if (state.findings.empty() && state.sightings.empty() && !idle.empty() &&
      (flags.passes || flags.pass_command)) {
    doubts.push_back(absl::StrCat(absl::StrJoin(idle, ", "),
                                  " never fired, so nothing was shown; try "
                                  "--ops, --types or --corpus"));
  }
  return absl::StrJoin(doubts, "\n");
}

}  // namespace

absl::StatusOr<int> FuzzCommand(const Flags& flags) {
  ASSIGN_OR_RETURN(CampaignSetup setup, SetUpCampaign(flags));
  Campaign& campaign = setup.campaign;
  CampaignState& state = setup.state;
  campaign.on_progress = [](const CampaignState& so_far) {
    ShowProgress(CampaignSummary(so_far));
  };
  campaign.on_finding = [&](const SavedFinding& finding) {
    ShowProgress("");
    (flags.json ? Tell : Show)(FindingText(flags, finding) + "\n");
  };
  Tell(absl::StrCat("seed ", campaign.seed, "\n"));
  if (!flags.merge.empty()) {
    for (const SavedFinding& it : state.findings) campaign.on_finding(it);
  }
  const absl::Status status = RunCampaign(campaign, state);
  ShowProgress("");
  RETURN_IF_ERROR(status);

  const std::string doubt = DoubtOf(setup);
  if (flags.json) {
    std::cout << JsonText(CampaignJson(campaign, state, doubt)) << std::flush;
  } else {
    Show(CampaignText(state));
  }
  if (!doubt.empty()) Tell(doubt + "\n");
  const int soundness = flags.defer && !state.sightings.empty() ? kExitFailed
                        : doubt.empty() ? kExitPassed
                                        : kExitUndecided;
  std::vector<TestCase> tests = {
      {"campaign", ResultOf(soundness), doubt,
       absl::StrCat("seed ", campaign.seed, "\n", CampaignText(state))}};
  for (const SavedFinding& it : state.findings)
    tests.push_back(
        {it.cause, ResultOf(kExitFailed), it.cause, FindingText(flags, it)});
  return WriteReportFiles(
      flags,
      [&] {
        return CampaignPage(campaign, state, doubt,
                            [&](const std::string& folder) {
                              return ReplayCommandLine(flags, folder);
                            });
      },
      tests, state.seconds, state.findings.empty() ? soundness : kExitFailed);
}

}  // namespace hlocheck

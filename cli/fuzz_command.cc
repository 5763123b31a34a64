#include <iostream>

#include "absl/strings/str_cat.h"
#include "cli/campaign_doubt.h"
#include "cli/campaign_setup.h"
#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/interrupts.h"
#include "cli/output.h"
#include "cli/report_files.h"
#include "cli/terminal.h"
#include "fuzz/campaign/campaign_report.h"
#include "hlo/status_macros.h"
#include "nlohmann/json.hpp"

namespace hlocheck {
namespace {

std::string FindingText(const Flags& flags, const SavedFinding& finding) {
  return absl::StrCat("program ", finding.index, "\n", finding.text,
                      "cause: ", finding.cause, "\n",
                      SavedLine(flags, finding.folder, finding.instructions));
}

}  // namespace

absl::StatusOr<int> FuzzCommand(const Flags& flags) {
  ASSIGN_OR_RETURN(CampaignSetup setup, SetUpCampaign(flags));
  Campaign& campaign = setup.campaign;
  CampaignState& state = setup.state;
  campaign.on_progress = [](const CampaignState& so_far) {
    if (!so_far.findings.empty() || !so_far.pending_failures.empty())
      NoteFailure();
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
  if (state.findings.empty() && state.pending_failures.empty())
    RETURN_IF_ERROR(status);

  const auto [doubt, soundness] =
      status.ok() ? DoubtOf(setup) : DoubtAfterError(setup, status);
  if (flags.json) {
    std::cout << JsonText(CampaignJson(campaign, state, doubt)) << std::flush;
  } else {
    Show(CampaignText(state));
  }
  if (!doubt.empty()) Tell(doubt + "\n");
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

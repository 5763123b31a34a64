#include "cli/output.h"

#include <csignal>
#include <utility>

#include "absl/strings/str_cat.h"
#include "check/cases/saved_case.h"
#include "check/report/report_text.h"
#include "cli/setup.h"
#include "cli/terminal.h"

namespace hlocheck {
namespace {

constexpr double kCheckTimeout = 60;

volatile std::sig_atomic_t interrupted = 0;

}  // namespace

std::string CommandFlags(const Flags& flags) {
  std::string words;
  if (flags.pass_command)
    absl::StrAppend(&words, " --pass-command ", ShellWord(*flags.pass_command));
  if (flags.backend_command)
    absl::StrAppend(&words, " --backend-command ",
                    ShellWord(*flags.backend_command));
  return words;
}

std::string ReplayCommandLine(const Flags& flags, const std::string& folder) {
  return absl::StrCat("hlocheck replay ", ShellPath(folder),
                      CommandFlags(flags));
}

std::string SavedLine(const Flags& flags, const std::string& folder,
                      int64_t instructions) {
  return absl::StrCat("saved ", instructions,
                      instructions == 1 ? " instruction" : " instructions",
                      "; next: ", ReplayCommandLine(flags, folder), "\n");
}

std::string StageText(const Flags& flags, const Stage& stage) {
  return StageLine(stage) + (flags.obligations ? ObligationLines(stage) : "");
}

CheckOptions PrintingStages(const Flags& flags) {
  CheckOptions options = CheckOptionsOf(flags, kCheckTimeout);
  options.thorough = true;
  if (!flags.json)
    options.on_stage = [&flags](const Stage& stage) {
      Show(StageText(flags, stage));
    };
  return options;
}

absl::StatusOr<Report> OrUnsupported(absl::StatusOr<Report> report) {
  if (!absl::IsUnimplemented(report.status()) &&
      !absl::IsUnavailable(report.status())) {
    return report;
  }
  return Report{.stages = {{.name = "input",
                            .pass = JudgementOfError(report.status(),
                                                     Verdict::kUnsupported)}}};
}

ReduceOptions InterruptibleReduction(const Flags& flags) {
  struct sigaction once{};
  once.sa_handler = [](int) { interrupted = 1; };
  once.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &once, nullptr);
  return {.check = CheckOptionsOf(flags, kCheckTimeout),
          .goes_on = [](const Program& best, int64_t checks) {
            ShowProgress(absl::StrCat(
                "reducing: ", best.module.InstructionCount(),
                " instructions after ", checks, " checks; Ctrl-C keeps these"));
            return interrupted == 0;
          }};
}

absl::StatusOr<Conclusion> Conclude(const Flags& flags, std::string subject,
                                    const Finding& finding,
                                    const Pipeline& pipeline) {
  const Report& report = finding.report;
  if (!flags.json) Show(VerdictText(report));
  Conclusion conclusion{std::move(subject), report};
  conclusion.has_failed_strictly =
      flags.strict && report.Worst().verdict == Verdict::kRewrite;
  if (finding.program.module.entry == nullptr ||
      (!report.failure && !flags.save))
    return conclusion;
  const Finding kept = report.failure && !flags.no_reduce
                           ? Reduce(finding, InterruptibleReduction(flags))
                           : finding;
  ShowProgress("");
  const absl::StatusOr<std::string> folder = SaveCase(
      flags.out, kept.program, pipeline, kept.report, flags.seed.value_or(0));
  if (!folder.ok()) {
    if (!report.failure) return folder.status();
    // A folder that cannot be written must not hide the failure.
    Complain(folder.status().message());
    return conclusion;
  }
  conclusion.saved_case = *folder;
  conclusion.replay_command = ReplayCommandLine(flags, *folder);
  if (!flags.json)
    Show(SavedLine(flags, *folder, kept.program.module.InstructionCount()));
  return conclusion;
}

}  // namespace hlocheck

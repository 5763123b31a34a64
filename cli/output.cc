#include "cli/output.h"

#include <csignal>
#include <memory>
#include <new>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "backends/pjrt/pjrt_backend.h"
#include "check/cases/saved_case.h"
#include "check/report/report_json.h"
#include "check/report/report_text.h"
#include "check/stages/run_budget.h"
#include "cli/exit_status.h"
#include "cli/interrupts.h"
#include "cli/memory_limit.h"
#include "cli/setup.h"
#include "cli/terminal.h"
#include "nlohmann/json.hpp"
#include "process/signals.h"

namespace hlocheck {
namespace {

constexpr double kCheckTimeout = 60;

volatile std::sig_atomic_t interrupted = 0;

// Keeps the report ready that an interrupt would print.
class SoFar {
 public:
  explicit SoFar(const Flags& flags) : flags_(flags) {
    Publish("no stage was judged");
    LimitMemory(flags.limits.max_memory);
  }

  void Add(const Stage& stage) {
    const Verdict verdict = Report{.stages = {stage}}.Worst().verdict;
    if (stages_++ == 0 || verdict > worst_) {
      worst_ = verdict;
      worst_stage_ = stage.name;
    }
    if (IsFailure(verdict)) NoteFailure();
    Publish(absl::StrCat(stages_, " stages were judged, up to ", stage.name,
                         "; the worst is ", NameOf(worst_), ", in ",
                         worst_stage_));
  }

 private:
  std::string TextOf(std::string reason) const {
    const Report report{
        .stages = {{.name = "interrupted",
                    .pass = Judgement{.verdict = Verdict::kInconclusive,
                                      .unchecked = 1,
                                      .reason = std::move(reason)}}}};
    return flags_.json ? JsonText(ReportJson({.report = report}))
                       : Printable(VerdictText(report));
  }

  void Publish(std::string_view known) const {
    EndOnInterrupt(TextOf(absl::StrCat("interrupted: ", known)),
                   TextOf(absl::StrCat("stopped at the limit of ",
                                       flags_.limits.max_memory >> 20,
                                       " MiB (--max-memory): ", known)),
                   IsFailure(worst_) ? kExitFailed : kExitUndecided);
  }

  const Flags& flags_;
  int64_t stages_ = 0;
  Verdict worst_ = Verdict::kExact;
  std::string worst_stage_;
};

// A case that is not reduced is better than none.
Finding ReduceIfMemoryLasts(const Flags& flags, const Finding& finding) {
  const absl::Cleanup restore = [usual = std::set_new_handler(nullptr)] {
    std::set_new_handler(usual);
  };
  try {
    return Reduce(finding, InterruptibleReduction(flags));
  } catch (const std::bad_alloc&) {
    Complain("cannot reduce the case: out of memory");
    return finding;
  }
}

}  // namespace

std::string CommandFlags(const Flags& flags) {
  std::string words;
  if (flags.pass_command)
    absl::StrAppend(&words, " --pass-command ", ShellWord(*flags.pass_command));
  if (flags.plugin)
    absl::StrAppend(&words, " --backend ", kPjrtPrefix,
                    ShellWord(*flags.plugin));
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

CheckOptions PrintingStages(const Flags& flags, bool prints) {
  CheckOptions options = CheckOptionsOf(flags, kCheckTimeout);
  options.thorough = true;
  auto so_far = std::make_shared<SoFar>(flags);
  options.on_stage = [&flags, prints, so_far](const Stage& stage) {
    if (prints && !flags.json) {
      Show(StageText(flags, stage));
    } else {
      const std::string line =
          absl::StrCat("judged ", absl::Utf8SafeCEscape(stage.name));
      flags.progress ? Tell(line + "\n") : ShowProgress(line);
    }
    so_far->Add(stage);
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
  OnInterrupt([](int signal) {
    if (interrupted != 0) DieCleanly(signal);
    interrupted = 1;
  });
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
  // The verdict must not be lost, and a reduction only makes things smaller.
  LiftMemoryLimit();
  ShowProgress("");
  if (!flags.json) Show(VerdictText(report));
  Conclusion conclusion{std::move(subject), report};
  conclusion.has_failed_strictly =
      flags.strict && report.Worst().verdict == Verdict::kRewrite;
  if (finding.program.module.entry == nullptr ||
      (!report.failure && !flags.save))
    return conclusion;
  Finding kept = finding;
  if (report.failure && !(flags.no_reduce && HasInputs(kept.program))) {
    kept =
        FailureOfExcerpt(*report.failure, CheckOptionsOf(flags, kCheckTimeout))
            .value_or(finding);
  }
  if (!HasInputs(kept.program)) {
    Complain("cannot save a case of a large module without its --inputs");
    return conclusion;
  }
  if (report.failure && !flags.no_reduce)
    kept = ReduceIfMemoryLasts(flags, kept);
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

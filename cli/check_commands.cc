#include <algorithm>
#include <iostream>
#include <iterator>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "check/blame.h"
#include "check/cases/loading.h"
#include "check/cases/policy_file.h"
#include "check/cases/saved_case.h"
#include "check/judges/rewrite.h"
#include "check/report/pages/check_page.h"
#include "check/report/report_json.h"
#include "check/report/report_text.h"
#include "check/search/probes.h"
#include "check/search/search.h"
#include "check/stages/run_budget.h"
#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/output.h"
#include "cli/report_files.h"
#include "cli/setup.h"
#include "cli/terminal.h"
#include "hlo/io/arrays/npz.h"
#include "hlo/io/file.h"
#include "hlo/status_macros.h"
#include "interpreter/support.h"
#include "nlohmann/json.hpp"

namespace hlocheck {
namespace {

// Adds the work of compilers that are not at hand.
absl::Status AddForeignWork(const Flags& flags, const LoadedProgram& loaded,
                            std::vector<Pipeline>& pipelines) {
  const Program& program = loaded.program;
  Pipeline foreign{.actual = loaded.recorded_result};
  ASSIGN_OR_RETURN(foreign.policy,
                   LoadPolicy(flags.policy.value_or("xla-cpu")));
  if (flags.actual) {
    if (loaded.has_drawn_inputs && !flags.seed) {
      return absl::InvalidArgumentError(
          "--actual needs the --inputs that it was computed from");
    }
    const Shape shape =
        WithDeviceAxis(program.module.entry->root().shape, program.devices);
    ASSIGN_OR_RETURN(foreign.actual,
                     LoadResult(*flags.actual, shape, flags.reading));
  } else if (flags.after) {
    ASSIGN_OR_RETURN(
        const SavedModule after,
        OpenModule(*flags.after, flags.reading, flags.inputs, flags.devices));
    ASSIGN_OR_RETURN(const Program fitted, WithModule(program, after.module));
    RETURN_IF_ERROR(CheckEvaluable(fitted, HasInputs(program)
                                               ? flags.limits.max_memory
                                               : INT64_MAX)
                        .status());
    foreign.after = after.module;
    foreign.actual.reset();
  }
  if (flags.actual || flags.after) pipelines.clear();
  if (!foreign.is_repeatable()) pipelines.push_back(foreign);
  return absl::OkStatus();
}

// Leaves the program that the report is about in `program`.
absl::StatusOr<Report> LoadAndCheck(const Flags& flags,
                                    std::vector<Pipeline>& pipelines,
                                    Program& program) {
  const bool runs_code =
      !flags.after && !flags.no_codegen &&
      std::ranges::any_of(pipelines, [](const Pipeline& it) {
        return it.backend != nullptr && it.backend->description().card.empty();
      });
  ASSIGN_OR_RETURN(const LoadedProgram loaded,
                   LoadProgram(flags, /*needs_a_run=*/runs_code ||
                                          flags.actual || flags.save));
  RETURN_IF_ERROR(AddForeignWork(flags, loaded, pipelines));
  program = loaded.program;
  using enum SearchOptions::Unsafe;
  const bool is_of_a_compiler = std::ranges::any_of(
      pipelines,
      [](const Pipeline& it) { return it.backend != nullptr && !it.claims; });
  Search search({.unsafe = is_of_a_compiler ? kIsARewrite : kFails,
                 .tries_harder = flags.prove,
                 .exhausts_modules = flags.after.has_value()});
  CheckOptions options = PrintingStages(flags);
  const bool probes = loaded.has_drawn_inputs && !flags.actual;
  // Without parameters, one run is all that there is to try.
  if (probes || flags.prove || program.arguments.empty())
    options.search = &search;
  const CheckPipelines check{pipelines};
  ASSIGN_OR_RETURN(
      Finding finding,
      probes ? CheckOnProbes(program, flags.seed.value_or(0), options, check)
             : CheckWithWitness(program, options, check));
  Report& report = finding.report;
  if (!report.failure && flags.pass_command &&
      std::ranges::none_of(report.stages,
                           [](const Stage& stage) {
                             return stage.name == kPassCommand && stage.changed;
                           }) &&
      report.Worst().verdict != Verdict::kUnsupported) {
    report.stages.back().pass = {.verdict = Verdict::kInconclusive,
                                 .unchecked = 1,
                                 .reason = "the pass never fired"};
  }
  if (flags.prove) RequireProof(report);
  if (!flags.json && report.is_on_other_inputs) {
    Show("on other inputs:\n");
    for (const Stage& stage : report.stages) Show(StageText(flags, stage));
  }
  program = finding.program;
  return std::move(report);
}

TestCase TestOf(const Flags& flags, const Conclusion& conclusion) {
  const Report& report = conclusion.report;
  std::string text;
  for (const Stage& stage : report.stages) text += StageLine(stage);
  return {conclusion.subject,
          ResultOf(ExitStatusOf(report.Worst().verdict, flags.strict)),
          Headline(report),
          absl::StrCat(text, VerdictText(report), conclusion.replay_command)};
}

// In JSON, one report as it is, and several under `key` beside the worst.
// `unjudged` is bad input that should have had a report too.
int Finish(const Flags& flags, std::span<const Conclusion> conclusions,
           const char* key = "", std::vector<TestCase> unjudged = {}) {
  const auto worst = std::ranges::max_element(
      conclusions, {},
      [](const Conclusion& it) { return it.report.Worst().verdict; });
  int status = ExitStatusOf(worst->report.Worst().verdict, flags.strict);
  if (status != kExitFailed && !unjudged.empty()) status = kExitBadInput;
  Json reports = Json::array();
  std::vector<TestCase> tests = std::move(unjudged);
  for (const Conclusion& it : conclusions) {
    reports.push_back(ReportJson(it));
    if (flags.command == "blame") {
      reports.back()["module"] = it.subject;
      reports.back()["notes"] = it.notes;
    }
    tests.push_back(TestOf(flags, it));
  }
  Json all = reports[worst - conclusions.begin()];
  if (reports.size() > 1) all[key] = reports;
  if (flags.json) std::cout << JsonText(all);
  return WriteReportFiles(
      flags, [&] { return CheckPage(conclusions); }, tests,
      absl::ToDoubleSeconds(absl::Now() - flags.start), status);
}

// A module that could not be judged at all still has its place in the output.
Report ReportOfSkipped(const absl::Status& cause) {
  const std::string reason(cause.message());
  const Verdict verdict = ExitStatusOf(cause) == kExitUnsupported
                              ? Verdict::kUnsupported
                              : Verdict::kInconclusive;
  return {
      .stages = {{.name = "input",
                  .skipped = reason,
                  .pass = Judgement{
                      .verdict = verdict, .unchecked = 1, .reason = reason}}}};
}

// The file of inputs is for some modules of many. Gives for each why it is not.
absl::StatusOr<std::vector<absl::Status>> MisfitsOfInputs(
    std::span<const Dump> dumps, const BlameOptions& options) {
  std::vector<absl::Status> misfits(dumps.size());
  absl::Status last;
  bool fits_one = false;
  for (size_t i = 0; i < dumps.size() && options.inputs; ++i) {
    if (const std::optional<absl::Status> fit =
            FitOfInputs(dumps[i], options)) {
      last = misfits[i] = *fit;
      fits_one |= fit->ok();
    }
  }
  if (!fits_one) RETURN_IF_ERROR(last);
  return misfits;
}

// Sets `refusal` to why the module is skipped, if it is.
absl::StatusOr<Conclusion> BlameModule(const Flags& flags, const Dump& dump,
                                       BlameOptions options,
                                       const absl::Status& misfit,
                                       absl::Status& refusal) {
  std::vector<std::string> notes;
  if (!options.policy) {
    options.policy = PolicyOf(dump, options.reading);
    notes.push_back("policy: " + options.policy->name);
  }
  if (dump.ends_before_scheduling)
    notes.emplace_back(
        "the dump ends before scheduling, so what follows that is not judged");
  if (!misfit.ok()) {
    options.inputs.reset();
    notes.push_back(absl::StrCat("inputs: drawn, since ", misfit.message()));
  }
  absl::StatusOr<Finding> blamed = Blame(dump, options);
  refusal = blamed.status();
  if (!blamed.ok()) blamed = Finding{{}, ReportOfSkipped(refusal)};
  ShowProgress("");
  if (!flags.json) {
    Show(absl::Utf8SafeCEscape(dump.name) + "\n");
    for (const std::string& note : notes) Show(note + "\n");
    for (const Stage& stage : blamed->report.stages)
      Show(StageText(flags, stage));
  }
  ASSIGN_OR_RETURN(Conclusion conclusion,
                   Conclude(flags, dump.name, *blamed, {}));
  conclusion.notes = std::move(notes);
  return conclusion;
}

}  // namespace

absl::StatusOr<int> CheckCommand(const Flags& flags) {
  ASSIGN_OR_RETURN(std::vector<Pipeline> pipelines, PipelinesOf(flags));
  Finding checked;
  ASSIGN_OR_RETURN(checked.report, OrUnsupported(LoadAndCheck(
                                       flags, pipelines, checked.program)));
  const std::string& name = checked.program.module.name;
  const std::string subject =
      flags.module == kStandardInput && !name.empty() ? name : flags.module;
  ASSIGN_OR_RETURN(const Conclusion conclusion,
                   Conclude(flags, subject, checked, pipelines[0]));
  return Finish(flags, {&conclusion, 1});
}

absl::StatusOr<int> ReplayCommand(const Flags& flags) {
  std::vector<std::string> folders;
  for (const std::string& path : flags.cases)
    std::ranges::copy(CasesAt(path), std::back_inserter(folders));
  std::vector<Conclusion> conclusions;
  std::vector<TestCase> unjudged;
  for (const std::string& folder : folders) {
    if (!flags.json && folders.size() > 1) Show(folder + "\n");
    const absl::StatusOr<SavedCase> saved = LoadCase(
        folder, {flags.backend_command, flags.pass_command, flags.plugin},
        flags.reading);
    absl::StatusOr<Report> report =
        saved.ok() ? OrUnsupported(Replay(*saved, PrintingStages(flags)))
                   : saved.status();
    if (!report.ok()) {
      if (conclusions.empty() && &folder == &folders.back())
        return report.status();
      Complain(report.status().message());
      unjudged.push_back({folder, ResultOf(kExitBadInput),
                          std::string(report.status().message())});
      continue;
    }
    if (!flags.json) Show(VerdictText(*report));
    // Or the results of all the cases would be in memory at once.
    report->expected = {};
    conclusions.push_back(
        {folder, *report, folder, ReplayCommandLine(flags, folder)});
  }
  return Finish(flags, conclusions, "cases", std::move(unjudged));
}

absl::StatusOr<int> BlameCommand(const Flags& flags) {
  ASSIGN_OR_RETURN(std::vector<Dump> dumps, FindDumps(flags.module));
  std::erase_if(dumps, [&](const Dump& dump) {
    return !absl::StrContains(dump.name, flags.only_module.value_or(""));
  });
  if (dumps.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(flags.module, " has no dumps",
                     flags.only_module ? " of such a module" : "",
                     "; make them with XLA_FLAGS='--xla_dump_to=FOLDER "
                     "--xla_dump_hlo_pass_re=.* --xla_dump_large_constants'"));
  }
  BlameOptions options{flags.inputs,
                       flags.seed.value_or(0),
                       flags.devices,
                       flags.prove,
                       std::nullopt,
                       flags.reading,
                       PrintingStages(flags, /*prints=*/false)};
  if (flags.policy) {
    ASSIGN_OR_RETURN(options.policy, LoadPolicy(*flags.policy));
  }
  ASSIGN_OR_RETURN(const std::vector<absl::Status> misfits,
                   MisfitsOfInputs(dumps, options));
  std::vector<Conclusion> conclusions;
  absl::Status refusal;
  bool is_all_bad_input = true;
  for (size_t i = 0; i < dumps.size(); ++i) {
    ASSIGN_OR_RETURN(
        conclusions.emplace_back(),
        BlameModule(flags, dumps[i], options, misfits[i], refusal));
    is_all_bad_input &=
        !refusal.ok() && ExitStatusOf(refusal) != kExitUnsupported;
  }
  if (!is_all_bad_input) return Finish(flags, conclusions, "modules");
  // An error has no JSON, but the pages still say what was skipped.
  Flags quiet = flags;
  quiet.json = false;
  Finish(quiet, conclusions);
  return refusal;
}

}  // namespace hlocheck

#include "check/cases/saved_case.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "backends/pjrt/cards.h"
#include "backends/pjrt/pjrt_backend.h"
#include "backends/registry.h"
#include "backends/xla/xla_backend.h"
#include "check/cases/cause.h"
#include "check/cases/policy_file.h"
#include "check/cases/xla_flags.h"
#include "check/report/report_json.h"
#include "check/report/report_text.h"
#include "check/stages/execution.h"
#include "check/version.h"
#include "hlo/io/arrays/npz.h"
#include "hlo/io/file.h"
#include "hlo/io/printer.h"
#include "hlo/status_macros.h"
#include "interpreter/devices/device.h"
#include "nlohmann/json.hpp"
#include "process/temporary_folder.h"

namespace hlocheck {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 1;
constexpr size_t kLongestStem = 80;
constexpr char kCardFile[] = "target.txtpb";

absl::Status CannotSave(const std::string& parent, int error) {
  return FileError("save a case in " + parent, error);
}

// A pass's name may come from the name of a file.
std::string AsFileName(std::string text) {
  for (char& c : text) {
    if (!absl::ascii_isalnum(c) && c != '-') c = '_';
  }
  return text;
}

absl::Status WriteFiles(const fs::path& folder, const Program& program,
                        const Pipeline& pipeline, const Report& report,
                        uint64_t seed) {
  RETURN_IF_ERROR(
      WriteFile(folder / "module.hlo", PrintModule(program.module)));
  RETURN_IF_ERROR(SaveNpz(folder / "inputs.npz", program.arguments));
  RETURN_IF_ERROR(SaveNpz(folder / "expected.npz", {&report.expected, 1}));
  if (!program.infeed.empty())
    RETURN_IF_ERROR(SaveNpz(folder / "infeed.npz", program.infeed));
  if (const auto& after = report.failure && pipeline.claims
                              ? report.failure->after
                              : pipeline.after)
    RETURN_IF_ERROR(WriteFile(folder / "after.hlo", PrintModule(*after)));
  if (const auto& observed =
          report.failure ? report.failure->observed : pipeline.actual) {
    RETURN_IF_ERROR(SaveNpz(folder / "observed.npz", {&*observed, 1}));
  }
  const std::string card =
      pipeline.backend != nullptr ? pipeline.backend->description().card : "";
  if (!card.empty()) RETURN_IF_ERROR(WriteFile(folder / kCardFile, card));
  const std::string xla_flags = XlaFlagsOf(pipeline.backend);
  Json versions = {
      {"hlocheck", kVersion}, {"commit", Commit()}, {"llvm", kLlvmVersion}};
  if (const Backend* backend = pipeline.backend;
      backend != nullptr && backend->description().is_external) {
    const std::string version = backend->Prepare().value_or("");
    versions["backend"] = version;
    if (report.failure && backend->name() != "command") {
      RETURN_IF_ERROR(
          WriteFile(folder / "report.md",
                    BugReport(program, report, version, xla_flags)));
      if (backend->name().starts_with("xla") && card.empty() &&
          pipeline.passes.empty() && !backend->RunsAsItIs(program.module)) {
        RETURN_IF_ERROR(WriteFile(folder / "repro.py", ReproScript()));
      }
    }
  }
  ASSIGN_OR_RETURN(const RunOptions how, RunOptionsFor(program, {}));
  const Json description = {
      {"format_version", kFormatVersion},
      {"backend", pipeline.backend_name()},
      {"target", !card.empty()},
      {"passes", pipeline.pass_names()},
      {"pass_claims", pipeline.claims
                          ? Json{{"preserves", pipeline.claims->preserves},
                                 {"removes", pipeline.claims->removes},
                                 {"format", pipeline.claims->format}}
                          : Json()},
      {"strict", pipeline.strict},
      {"after", pipeline.after ? Json(pipeline.after_name) : Json()},
      {"actual", pipeline.actual.has_value()},
      {"policy", PolicyJson(pipeline.policy)},
      {"xla_flags", xla_flags},
      {"seed", seed},
      {"devices", program.devices},
      {"replicas", how.replicas},
      {"partitions", how.partitions},
      {"verdict", NameOf(report.Worst().verdict)},
      {"culprit", CulpritJson(report)},
      {"cause", report.failure ? Json(CauseOf(*report.failure, program.module))
                               : Json()},
      {"versions", versions}};
  return WriteFile(folder / "case.json", JsonText(description));
}

absl::StatusOr<const Backend*> BackendOfCase(const std::string& name,
                                             const std::string& card,
                                             const Commands& commands) {
  if (name == "command") {
    if (commands.backend) return &BackendOfCommand(*commands.backend);
    return absl::InvalidArgumentError(
        "the case needs its --backend-command again");
  }
  if (name == kPjrt) {
    if (commands.plugin) return PjrtBackend(*commands.plugin, card);
    return absl::InvalidArgumentError(
        "the case needs its --backend pjrt:PLUGIN again");
  }
  return FindBackend(name, card);
}

// Throws as the JSON library does. Leaves `after` and `actual` to be filled in.
absl::Status ReadDescription(const Json& description, const fs::path& folder,
                             const Commands& commands, SavedCase& saved) {
  const int version = description.at("format_version");
  if (version != kFormatVersion) {
    return absl::InvalidArgumentError(
        absl::StrCat("the case has format version ", version,
                     ", and this hlocheck reads version ", kFormatVersion));
  }
  saved.seed = description.at("seed");
  saved.program.devices = description.value("devices", 0);
  if (saved.program.devices < 0 || saved.program.devices > kMaxDevices)
    return absl::InvalidArgumentError("devices is out of range");
  const std::string backend = description.at("backend");
  const std::vector<std::string> passes = description.at("passes");
  std::string card;
  if (description.value("target", false)) {
    ASSIGN_OR_RETURN(card, ReadCard(folder / kCardFile));
  }
  ASSIGN_OR_RETURN(const Backend* found,
                   BackendOfCase(backend, card, commands));
  RETURN_IF_ERROR(RequireXlaFlags(description.value("xla_flags", ""), found));
  if (passes.size() == 1 && passes[0] == kRoundTrip) {
    ASSIGN_OR_RETURN(saved.pipeline,
                     Pipeline::WithCommand(found, "", {.format = "stablehlo"}));
    saved.pipeline.passes.pop_back();
  } else if (std::ranges::count(passes, kPassCommand) == 0) {
    ASSIGN_OR_RETURN(saved.pipeline, Pipeline::For(found, passes));
  } else if (commands.pass) {
    const Json& claims = description.at("pass_claims");
    ASSIGN_OR_RETURN(
        saved.pipeline,
        Pipeline::WithCommand(found, *commands.pass,
                              {claims.at("preserves"), claims.at("removes"),
                               claims.value("format", "hlo")}));
  } else {
    return absl::InvalidArgumentError(
        "the case needs its --pass-command again");
  }
  saved.pipeline.strict = description.value("strict", false);
  ASSIGN_OR_RETURN(saved.pipeline.policy,
                   PolicyFromJson(description.at("policy")));
  if (const Json after = description.value("after", Json()); !after.is_null()) {
    saved.pipeline.after.emplace();
    saved.pipeline.after_name = AsFileName(after).substr(0, kLongestStem);
  }
  if (description.value("actual", false)) saved.pipeline.actual.emplace();
  return absl::OkStatus();
}

// Under the first number that is free.
absl::StatusOr<std::string> MoveAs(const std::string& folder,
                                   const std::string& parent,
                                   const std::string& stem) {
  for (int64_t number = 1;; ++number) {
    const fs::path path = fs::path(parent) / absl::StrCat(stem, number);
    // A rename fails on a folder that has anything in it.
    if (std::rename(folder.c_str(), path.c_str()) == 0) return path.string();
    if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)
      return CannotSave(parent, errno);
  }
}

}  // namespace

absl::StatusOr<std::string> SaveCase(const std::string& parent,
                                     const Program& program,
                                     const Pipeline& pipeline,
                                     const Report& report, uint64_t seed) {
  std::error_code error;
  fs::create_directories(parent, error);
  if (error) return CannotSave(parent, error.value());
  ASSIGN_OR_RETURN(const auto draft, TemporaryFolder::Make(parent));
  // Unlike its parent, this has the permissions that the user's umask asks for.
  const std::string folder = draft->Path("case");
  fs::create_directory(folder, error);
  RETURN_IF_ERROR(WriteFiles(
      folder, program, report.failure ? report.failure->pipeline : pipeline,
      report, seed));
  const std::string stem = absl::StrCat(
      report.failure
          ? AsFileName(report.failure->stage.substr(0, kLongestStem)) + "-"
          : "",
      NameOf(report.Worst().verdict), "-");
  return MoveAs(folder, parent, stem);
}

absl::StatusOr<std::string> MoveCase(const std::string& folder,
                                     const std::string& parent) {
  const std::string name = fs::path(folder).filename();
  return MoveAs(folder, parent, name.substr(0, name.rfind('-') + 1));
}

absl::StatusOr<std::string> CopyCase(const std::string& folder,
                                     const std::string& parent) {
  RETURN_IF_ERROR(ReadFile(fs::path(folder) / "case.json").status());
  ASSIGN_OR_RETURN(const auto draft, TemporaryFolder::Make(parent));
  const std::string copy = draft->Path(AsFileName(fs::path(folder).filename()));
  std::error_code error;
  fs::copy(folder, copy,
           fs::copy_options::recursive | fs::copy_options::skip_symlinks,
           error);
  if (error) return CannotSave(parent, error.value());
  return MoveCase(copy, parent);
}

std::vector<std::string> CasesAt(const std::string& folder) {
  std::error_code error;
  auto is_case = [&](const fs::path& path) {
    return fs::exists(path / "case.json", error);
  };
  if (is_case(folder)) return {folder};
  std::vector<std::string> cases;
  for (const fs::path& path : fs::directory_iterator(folder, error)) {
    if (is_case(path)) cases.push_back(path);
  }
  std::ranges::sort(cases);
  return cases.empty() ? std::vector{folder} : cases;
}

absl::StatusOr<SavedCase> LoadCase(const std::string& folder,
                                   const Commands& commands,
                                   const ReadLimits& limits) {
  auto file = [&](const char* name) {
    return (fs::path(folder) / name).string();
  };
  SavedCase saved;
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file("case.json"), limits));
  absl::Status described;
  try {
    described = ReadDescription(Json::parse(text), folder, commands, saved);
  } catch (const Json::exception& error) {
    described = absl::InvalidArgumentError(error.what());
  }
  if (!described.ok())
    return absl::InvalidArgumentError(
        absl::StrCat(file("case.json"), ": ", described.message()));

  Program& program = saved.program;
  ASSIGN_OR_RETURN(program.module, LoadModule(file("module.hlo"), limits));
  const Computation& entry = *program.module.entry;
  const Shape result = WithDeviceAxis(entry.root().shape, program.devices);
  ASSIGN_OR_RETURN(
      program.arguments,
      LoadArguments(file("inputs.npz"), *OuterSignature(entry, program.devices),
                    limits));
  ASSIGN_OR_RETURN(saved.expected,
                   LoadResult(file("expected.npz"), result, limits));
  if (saved.pipeline.after) {
    ASSIGN_OR_RETURN(saved.pipeline.after,
                     LoadModule(file("after.hlo"), limits));
  }
  if (saved.pipeline.actual) {
    ASSIGN_OR_RETURN(saved.pipeline.actual,
                     LoadResult(file("observed.npz"), result, limits));
  }
  if (std::error_code error; fs::exists(file("infeed.npz"), error)) {
    ASSIGN_OR_RETURN(program.infeed, LoadArrays(file("infeed.npz"), limits));
  }
  return saved;
}

absl::StatusOr<Report> Replay(const SavedCase& saved,
                              const CheckOptions& options) {
  ASSIGN_OR_RETURN(Report report,
                   Check(saved.program, {&saved.pipeline, 1}, options));
  if (!report.failure) {
    RETURN_IF_ERROR(CheckResult(saved.program, saved.expected, "expected.npz",
                                HloPolicy(), options, report));
  }
  return report;
}

}  // namespace hlocheck

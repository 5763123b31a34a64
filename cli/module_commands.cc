// The commands that pass no judgement.

#include <algorithm>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "backends/registry.h"
#include "check/cases/loading.h"
#include "check/report/report_json.h"
#include "check/stages/execution.h"
#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/setup.h"
#include "cli/terminal.h"
#include "hlo/io/arrays/npz.h"
#include "hlo/io/file.h"
#include "hlo/io/printer.h"
#include "hlo/io/text/value_text.h"
#include "hlo/status_macros.h"
#include "interpreter/calls/custom_calls.h"
#include "nlohmann/json.hpp"

namespace hlocheck {
namespace {

// Of a longer array, only this many elements are shown.
constexpr int64_t kShownElements = 64;

std::string Preview(const Literal& array) {
  if (array.element_count() == 0) return "{}";
  if (array.element_count() <= kShownElements) return PrintLiteral(array);
  std::string text = "{";
  for (int64_t i = 0; i < kShownElements / 8; ++i) {
    text += array.ElementToString(i) + ", ";
  }
  return text + "...}";
}

std::vector<std::string_view> BackendsWithout(std::string_view op) {
  std::vector<std::string_view> names;
  for (const Backend* backend : AllBackends()) {
    if (std::ranges::count(backend->description().lacking_ops,
                           OpcodeFromName(op).value()) > 0)
      names.push_back(backend->name());
  }
  return names;
}

// Names and what to say of them.
std::vector<std::pair<std::string, std::string>> Listing(
    std::string_view topic) {
  std::vector<std::pair<std::string, std::string>> rows;
  if (topic == "ops") {
    for (const OpInfo& op : AllOps())
      rows.emplace_back(op.name, NameOf(op.family));
  } else if (topic == "custom-calls") {
    for (const std::string& target : KnownCustomCallTargets())
      rows.emplace_back(target, "");
  } else if (topic == "passes") {
    for (const Pass* pass : AllPasses())
      rows.emplace_back(pass->name, pass->summary);
  } else if (topic == "policies") {
    for (const Policy& policy : AllPolicies())
      rows.emplace_back(policy.name, policy.summary);
  } else {
    rows.emplace_back("reference", "the exact evaluator");
    for (const Backend* backend : AllBackends()) {
      const Backend::Description& it = backend->description();
      rows.emplace_back(
          it.name,
          absl::StrCat(it.summary, it.pipeline.empty() ? "" : "; after ",
                       absl::StrJoin(it.pipeline, ",")));
    }
  }
  return rows;
}

}  // namespace

absl::StatusOr<int> RunCommand(const Flags& flags) {
  ASSIGN_OR_RETURN(const Pipeline pipeline, PipelineOf(flags, "reference"));
  ASSIGN_OR_RETURN(const LoadedProgram loaded, LoadProgram(flags));
  std::vector<Literal> outfeed;
  ASSIGN_OR_RETURN(const RunOutcome outcome,
                   Execute(loaded.program, pipeline, CheckOptionsOf(flags, 0),
                           flags.repeat, outfeed));
  if (flags.outfeed) {
    RETURN_IF_ERROR(SaveNpz(*flags.outfeed, outfeed));
  } else if (!outfeed.empty()) {
    Complain(absl::StrCat(outfeed.size(),
                          " arrays were fed out; --outfeed saves them"));
  }
  if (flags.output)
    RETURN_IF_ERROR(SaveNpz(*flags.output, {&outcome.result, 1}));
  if (flags.json) {
    std::cout << JsonText(
        {{"compile_ms", outcome.compile_ms}, {"run_ms", outcome.run_ms}});
  } else if (!flags.output) {
    for (const Literal& array : outcome.result.Leaves()) {
      std::cout << array.shape().ToString() << " " << Preview(array) << "\n";
    }
  }
  return kExitPassed;
}

absl::StatusOr<int> OptCommand(const Flags& flags) {
  ASSIGN_OR_RETURN(const Pipeline pipeline, PipelineOf(flags, "cpu"));
  ASSIGN_OR_RETURN(const SavedModule saved,
                   OpenModule(flags.module, flags.reading, flags.inputs));
  ASSIGN_OR_RETURN(const Module module,
                   RunPipeline(pipeline.passes, saved.module, pipeline.target));
  std::string text;
  if (flags.emit == "hlo") {
    text = PrintModule(module);
  } else if (flags.emit == "proto") {
    if (flags.json && !flags.output)
      return absl::InvalidArgumentError("with --json, a proto needs --output");
    ASSIGN_OR_RETURN(text, SerializeModuleProto(module));
  } else if (pipeline.backend != nullptr) {
    ASSIGN_OR_RETURN(text, pipeline.backend->Emit(module, flags.emit));
  } else {
    return absl::InvalidArgumentError(
        "the reference generates no code to emit");
  }
  if (flags.output) RETURN_IF_ERROR(WriteFile(*flags.output, text));
  if (flags.json) {
    std::cout << JsonText({{"instructions", module.InstructionCount()},
                           {"text", flags.output ? Json() : Json(text)}});
  } else if (!flags.output) {
    std::cout << text;
  }
  return kExitPassed;
}

absl::StatusOr<int> VerifyCommand(const Flags& flags) {
  ASSIGN_OR_RETURN(const SavedModule saved,
                   OpenModule(flags.module, flags.reading, flags.inputs));
  const int64_t count = saved.module.InstructionCount();
  const Computation& entry = *saved.module.entry;
  std::cout << (flags.json
                    ? JsonText({{"instructions", count},
                                {"parameters", ShapeJson(Shape::Tuple(
                                                   entry.ParameterShapes()))},
                                {"result", ShapeJson(entry.root().shape)}})
                    : absl::StrCat("valid: ", count, " instructions\n"));
  return kExitPassed;
}

absl::StatusOr<int> ListCommand(const Flags& flags) {
  Json listed = Json::array();
  for (const auto& [name, summary] : Listing(flags.topic)) {
    listed.push_back({{"name", name}, {"summary", summary}});
    if (flags.topic == "ops") listed.back()["lacking"] = BackendsWithout(name);
    if (!flags.json)
      std::cout << absl::StripTrailingAsciiWhitespace(
                       absl::StrFormat("%-26s %s", name, summary))
                << "\n";
  }
  if (flags.json) std::cout << JsonText({{flags.topic, listed}});
  return kExitPassed;
}

}  // namespace hlocheck

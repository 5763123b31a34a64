#include "check/cases/cause.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "check/cases/saved_case.h"
#include "check/judges/samples.h"
#include "check/report/report_json.h"
#include "hlo/io/file.h"
#include "hlo/status_macros.h"
#include "nlohmann/json.hpp"

namespace hlocheck {
namespace {

namespace fs = std::filesystem;

std::string PlaceOf(const Failure& failure) {
  constexpr std::string_view kVague[] = {
      "fusion", "call", "while", "conditional", "tuple", "get-tuple-element"};
  const Judgement& judgement = failure.judgement;
  if (judgement.verdict != Verdict::kCrash)
    return std::ranges::count(kVague, judgement.opcode) > 0 ? ""
                                                            : judgement.opcode;
  for (const std::string_view line : absl::StrSplit(judgement.reason, '\n')) {
    // XLA's warnings, such as "W0102 ...", name lines too.
    if (line.starts_with("W0") || line.starts_with("W1")) continue;
    for (const std::string_view word :
         absl::StrSplit(line, absl::ByAnyChar(" /()[]"))) {
      if (absl::StrContains(word, ".cc:") || absl::StrContains(word, ".h:"))
        return std::string(absl::StripSuffix(word, ":"));
    }
  }
  return "";
}

absl::StatusOr<std::set<std::string>> CausesOfCases(const fs::path& folder) {
  std::set<std::string> causes;
  std::error_code error;
  for (const fs::path path : CasesAt(folder)) {
    if (!fs::exists(path / "case.json", error)) continue;
    ASSIGN_OR_RETURN(const std::string text, ReadFile(path / "case.json"));
    const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (json.contains("cause") && json["cause"].is_string())
      causes.insert(json["cause"].get<std::string>());
  }
  return causes;
}

}  // namespace

bool NamesAPlace(const Failure& failure) { return !PlaceOf(failure).empty(); }

std::string SignatureOf(const Failure& failure) {
  return absl::StrCat(NameOf(failure.judgement.verdict), " ", failure.stage,
                      failure.is_in_backend
                          ? absl::StrCat(" ", failure.pipeline.backend_name())
                          : "",
                      NamesAPlace(failure) ? " " : "", PlaceOf(failure));
}

std::set<std::string> OpsIn(const Module& module) {
  std::set<std::string> ops;
  std::vector<const Computation*> pending = {module.entry.get()};
  for (size_t i = 0; i < pending.size(); ++i) {
    for (const Instruction& op : pending[i]->instructions()) {
      const OpFamily family = FamilyOf(op.opcode);
      if (!op.operands.empty() && family != OpFamily::kStructure)
        ops.emplace(NameOf(op.opcode));
      for (const ComputationPtr& callee : op.called) {
        if (family == OpFamily::kControl &&
            std::ranges::count(pending, callee.get()) == 0) {
          pending.push_back(callee.get());
        }
      }
    }
  }
  return ops;
}

std::set<std::string> TypesIn(const Module& module) {
  std::set<std::string> types;
  for (const Instruction& op : module.entry->instructions()) {
    if (op.shape.is_array()) types.emplace(NameOf(op.shape.type()));
  }
  return types;
}

std::string CauseOf(const Failure& failure, const Module& reduced) {
  std::set<std::string> ops = OpsIn(reduced);
  // A wrong constant has no other trait.
  if (ops.empty() && failure.observed) ops = TypesIn(reduced);
  if (NamesAPlace(failure) || ops.empty()) return SignatureOf(failure);
  return absl::StrCat(SignatureOf(failure), ": ", absl::StrJoin(ops, ","));
}

std::string_view SignatureIn(std::string_view cause) {
  return cause.substr(0, cause.find(": "));
}

std::set<std::string> OpsIn(std::string_view cause) {
  cause.remove_prefix(SignatureIn(cause).size());
  return absl::StrSplit(cause, absl::ByAnyChar(":, "), absl::SkipEmpty());
}

bool Explains(std::string_view cause, std::string_view signature,
              const std::set<std::string>& ops) {
  return SignatureIn(cause) == signature &&
         std::ranges::includes(ops, OpsIn(cause));
}

absl::StatusOr<std::set<std::string>> LoadCauses(const std::string& path) {
  if (std::error_code error; fs::is_directory(path, error))
    return CausesOfCases(path);
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  std::set<std::string> causes;
  int64_t number = 0;
  for (std::string_view line :
       absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
    absl::ConsumePrefix(&line, "cause: ");
    if (line.empty()) continue;
    if (!VerdictFromName(line.substr(0, line.find(' ')))) {
      return absl::InvalidArgumentError(
          absl::StrCat(path, ":", number,
                       ": expected a cause as fuzz prints it, such as "
                       "\"miscompile cse add\""));
    }
    causes.emplace(line);
  }
  return causes;
}

bool IsUnsafeRewrite(const Finding& finding, const CheckOptions& options) {
  const Failure& failure = finding.failure();
  if (!failure.after || !failure.observed) return false;
  return NeedsExtremes(
      finding.program.arguments,
      Literal::Tuple({finding.report.expected, *failure.observed}),
      [&](const std::vector<Literal>& arguments) {
        Program tame = finding.program;
        tame.arguments = arguments;
        // A compiler that no longer runs at all fails on neither.
        return FailsAlike(tame, failure, options) ||
               !FailsAlike(finding.program, failure, options);
      });
}

}  // namespace hlocheck

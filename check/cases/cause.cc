#include "check/cases/cause.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "check/cases/saved_case.h"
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
  for (const std::string_view word :
       absl::StrSplit(judgement.reason, absl::ByAnyChar(" /()[]\n"))) {
    if (absl::StrContains(word, ".cc:") || absl::StrContains(word, ".h:"))
      return std::string(absl::StripSuffix(word, ":"));
  }
  return "";
}

bool IsInexact(const Literal& array) {
  return IsFloat(array.type()) || IsComplex(array.type());
}

// Each part of a complex number by itself.
Literal PartsOf(const Literal& array) {
  return array.Reinterpret(
      ComponentType(array.type()),
      {array.element_count() * (IsComplex(array.type()) ? 2 : 1)});
}

bool HasSpecials(const Literal& value) {
  return std::ranges::any_of(value.Leaves(), [](const Literal& array) {
    if (!IsInexact(array)) return false;
    const Literal parts = PartsOf(array);
    for (int64_t i = 0; i < parts.element_count(); ++i) {
      if (!std::isfinite(parts.GetDouble(i))) return true;
    }
    return false;
  });
}

// Other values stay, so that ties and bounds do.
Literal Tamed(const Literal& array, bool is_positive) {
  if (!IsInexact(array)) return array;
  const double most = std::sqrt(FormatOf(array.type()).MaxFinite()) / 2;
  Literal parts = PartsOf(array);
  for (int64_t i = 0; i < parts.element_count(); ++i) {
    const double size = std::fabs(parts.GetDouble(i));
    const bool is_tame =
        size < most && (size > 1 / most || (size == 0 && !is_positive));
    if (!is_tame || is_positive) parts.SetDouble(i, is_tame ? size : 1.5);
  }
  return parts.Reinterpret(array.type(), array.dims());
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
  const bool gives_specials =
      HasSpecials(finding.report.expected) || HasSpecials(*failure.observed);
  for (const bool is_positive : {false, true}) {
    if (is_positive && !gives_specials) break;
    Program tame = finding.program;
    for (Literal& argument : tame.arguments)
      argument = Tamed(argument, is_positive);
    if (tame.arguments != finding.program.arguments &&
        !FailsAlike(tame, failure, options)) {
      return true;
    }
  }
  return false;
}

}  // namespace hlocheck

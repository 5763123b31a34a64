#include "check/stages/pass_command.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "backends/xla/trial_run.h"
#include "check/stages/stablehlo_text.h"
#include "hlo/io/budget.h"
#include "hlo/io/file.h"
#include "hlo/io/finding/finder.h"
#include "hlo/io/printer.h"
#include "hlo/io/setup_error.h"
#include "hlo/status_macros.h"
#include "hlo/suggestion.h"
#include "process/shell.h"
#include "process/shortage.h"

namespace hlocheck {
namespace {

// Names and the like aside, as a command may parse and print what it leaves be.
bool AreAlike(const Computation& a, const Computation& b) {
  auto same_callee = [](const ComputationPtr& x, const ComputationPtr& y) {
    return AreAlike(*x, *y);
  };
  auto same_op = [&](const Instruction& x, const Instruction& y) {
    return x.opcode == y.opcode && Compatible(x.shape, y.shape) &&
           x.shape.MinorToMajor() == y.shape.MinorToMajor() &&
           x.operands == y.operands && x.attributes == y.attributes &&
           x.parameter_number == y.parameter_number && x.literal == y.literal &&
           x.annotations == y.annotations &&
           std::ranges::equal(x.called, y.called, same_callee);
  };
  return a.root_id() == b.root_id() &&
         std::ranges::equal(a.instructions(), b.instructions(), same_op);
}

// Without the lines that are new, and are no instruction and hold no bracket.
std::string WithoutProse(std::string_view output, std::string_view input) {
  const absl::flat_hash_set<std::string_view> old = absl::StrSplit(input, '\n');
  std::string code;
  for (const std::string_view line : absl::StrSplit(output, '\n')) {
    const std::vector<std::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    const bool is_code = old.contains(line) || words.empty() ||
                         words[0].starts_with('%') || words[0] == "ROOT" ||
                         (words.size() > 1 && words[1] == "=") ||
                         line.find_first_of("{}<") != line.npos;
    if (is_code) absl::StrAppend(&code, line, "\n");
  }
  return code;
}

// In a pipeline, only the last command gives the status.
absl::Status WithLog(const absl::Status& unreadable, const Ending& ending) {
  const std::string part = ending.PartOfLog(LogPart::kEnd);
  if (part.empty()) return unreadable;
  const std::string message = absl::StrCat(unreadable.message(), "\n", part);
  if (const std::optional<Shortage> shortage = ShortageIn(ending.log))
    return ShortageError(*shortage, message);
  const bool lacks_a_tool = absl::StrContains(ending.log, ": not found") ||
                            absl::StrContains(ending.log, "command not found");
  return lacks_a_tool ? SetupError(message)
                      : absl::Status(unreadable.code(), message);
}

class CommandPass {
 public:
  CommandPass(std::string command, bool speaks_stablehlo)
      : command_(std::move(command)), speaks_stablehlo_(speaks_stablehlo) {}

  absl::StatusOr<Module> operator()(const Module& module,
                                    const Target& target) {
    ASSIGN_OR_RETURN(const std::string text, Print(module));
    absl::StatusOr<Module> after = Run(module, text, target.timeout_seconds);
    if (after.ok() || absl::IsUnavailable(after.status())) return after;
    const absl::Status setup = IsSetupError(after.status())
                                   ? after.status()
                                   : TryTrivialModule(target.timeout_seconds);
    if (!setup.ok()) return Within("--pass-command", setup);
    return after;
  }

 private:
  absl::StatusOr<std::string> Print(const Module& module) const {
    return speaks_stablehlo_ ? PrintStableHlo(module) : PrintModule(module);
  }

  absl::StatusOr<Module> Read(std::string_view text, std::string_view place,
                              const Module& original) const {
    if (speaks_stablehlo_) return ReadStableHlo(text, place, original);
    absl::StatusOr<SavedModule> saved = DecodeSavedModule(text, place);
    if (IsPastALimit(saved.status()))
      return absl::ResourceExhaustedError(saved.status().message());
    RETURN_IF_ERROR(saved.status());
    return std::move(saved->module);
  }

  bool HoldsAModule(std::string_view output, std::string_view input,
                    const Module& original) const {
    const absl::StatusOr<std::optional<FoundModule>> found =
        FindModule(output, "its output");
    if (absl::StrContains(found.status().message(), "two modules")) return true;
    if (found.ok() && found->has_value() &&
        Read((*found)->text, (*found)->place, original).ok())
      return true;
    return Read(WithoutProse(output, input), "its output", original).ok();
  }

  absl::StatusOr<Module> ReadOutput(const ShellResult& answer,
                                    std::string_view input,
                                    const Module& original) const {
    absl::StatusOr<Module> module = Read(answer.output, "its output", original);
    if (!absl::IsInvalidArgument(module.status())) return module;
    if (!HoldsAModule(answer.output, input, original))
      return WithLog(module.status(), answer.ending);
    return SetupError(
        absl::StrCat("it wrote other text beside the module; a log belongs on "
                     "standard error\n",
                     module.status().message()));
  }

  absl::StatusOr<ShellResult> Ask(const std::string& text,
                                  double timeout_seconds) const {
    ASSIGN_OR_RETURN(ShellResult ran,
                     RunShell(command_, text, timeout_seconds));
    if (ran.ending.status() != 0) return ran.ending.Failure(LogPart::kEnd);
    return ran;
  }

  // The last answer is kept, since a module is checked on several inputs.
  absl::StatusOr<Module> Run(const Module& module, const std::string& text,
                             double timeout_seconds) {
    if (text != last_text_) {
      ASSIGN_OR_RETURN(last_answer_, Ask(text, timeout_seconds));
      last_text_ = text;
    }
    if (last_answer_.output == last_text_) return module;
    ASSIGN_OR_RETURN(Module after, ReadOutput(last_answer_, text, module));
    ASSIGN_OR_RETURN(const Module before,
                     Read(last_text_, "its input", module));
    if (AreAlike(*before.entry, *after.entry)) return module;
    return after;
  }

  // After each failure, since a script can go away in the middle of a campaign.
  absl::Status TryTrivialModule(double timeout_seconds) const {
    ASSIGN_OR_RETURN(const std::string text, Print(TrivialModule()));
    const absl::StatusOr<ShellResult> answer = Ask(text, timeout_seconds);
    const absl::Status status =
        answer.ok() ? ReadOutput(*answer, text, TrivialModule()).status()
                    : answer.status();
    return status.ok() ? status : FailsOnAnything("it", status);
  }

  std::string command_;
  bool speaks_stablehlo_;
  std::string last_text_;
  ShellResult last_answer_;
};

}  // namespace

absl::StatusOr<const Pass*> PassOfCommand(const std::string& command,
                                          const PassClaims& claims) {
  const std::map<std::string, Preserves> levels = {
      {"bits", Preserves::kBits},
      {"envelope", Preserves::kEnvelope},
      {"algebra", Preserves::kAlgebra}};
  if (!levels.contains(claims.preserves)) {
    return absl::InvalidArgumentError(
        "a pass preserves bits, envelope or algebra");
  }
  if (claims.format != "hlo" && claims.format != "stablehlo")
    return absl::InvalidArgumentError("a pass speaks hlo or stablehlo");
  std::vector<Opcode> removed;
  for (const std::string& name : claims.removes) {
    ASSIGN_OR_RETURN(removed.emplace_back(), FindOpcode(name));
  }
  static auto* const kPasses = new std::deque<Pass>();
  return &kPasses->emplace_back(
      Pass{std::string(kPassCommand), "", levels.at(claims.preserves),
           CommandPass(command, claims.format == "stablehlo"),
           [removed](const Instruction& op, const Computation&, const Target&) {
             return std::ranges::count(removed, op.opcode) > 0;
           }});
}

const Pass* RoundTripPass() {
  auto run = [](const Module& module, const Target&) -> absl::StatusOr<Module> {
    ASSIGN_OR_RETURN(const std::string text, PrintStableHlo(module));
    return ReadStableHlo(text, "from StableHLO", module);
  };
  static const Pass* const kPass =
      new Pass{std::string(kRoundTrip), "", Preserves::kAlgebra, run};
  return kPass;
}

absl::StatusOr<Opcode> FindOpcode(std::string_view name) {
  if (const std::optional<Opcode> opcode = OpcodeFromName(name)) return *opcode;
  std::vector<std::string> known;
  for (const OpInfo& op : AllOps()) known.emplace_back(op.name);
  return UnknownName("op", name, known,
                     "`hlocheck list ops` gives their names");
}

}  // namespace hlocheck

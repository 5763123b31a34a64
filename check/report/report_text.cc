#include "check/report/report_text.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "check/report/changes.h"
#include "check/report/evidence.h"
#include "hlo/io/printer.h"
#include "hlo/io/text/value_text.h"
#include "nlohmann/json.hpp"

namespace hlocheck {
namespace {

std::string Cell(std::string_view who,
                 const std::optional<Judgement>& judgement) {
  return judgement ? absl::StrCat(who, ": ", NameOf(judgement->verdict)) : "";
}

std::string Percent(double share) {
  if (share == 0) return "0%";
  return share < 0.0001 ? "under 0.01%"
                        : absl::StrFormat("%.2f%%", 100 * share);
}

}  // namespace

std::string StageLine(const Stage& stage) {
  std::string line =
      absl::StrFormat("%-28s", absl::Utf8SafeCEscape(stage.name));
  if (!stage.skipped.empty()) {
    absl::StrAppend(&line, "        skipped: ",
                    absl::StrReplaceAll(stage.skipped, {{"\n", "\n    "}}));
  } else if (!stage.changed) {
    line += "        unchanged";
  } else {
    absl::StrAppendFormat(&line, " %6d instructions   %-19s %s",
                          stage.instructions, Cell("reference", stage.pass),
                          Cell(stage.backend, stage.codegen));
    const std::string count = ProofCount(stage);
    const std::string why = WhyUnproved(stage);
    if (!count.empty())
      absl::StrAppend(&line, stage.codegen ? "   " : "", count,
                      why.empty() ? "" : ": ", absl::Utf8SafeCEscape(why));
  }
  return absl::StrCat(absl::StripTrailingAsciiWhitespace(line), "\n");
}

std::string ObligationLines(const Stage& stage) {
  std::string lines;
  if (!stage.pass) return lines;
  for (const Settled& it : stage.pass->obligations) {
    absl::StrAppend(&lines, "  ", absl::Utf8SafeCEscape(PlaceOf(it)),
                    it.count > 1 ? absl::StrCat(", ", it.count, " times") : "",
                    ": ", NameOf(it.verdict), ", ",
                    absl::Utf8SafeCEscape(HowSettled(it)), "\n");
  }
  return lines;
}

std::string Headline(const Report& report) {
  const std::string_view verdict = NameOf(report.Worst().verdict);
  const std::optional<Failure>& failure = report.failure;
  if (!failure)
    return absl::StrCat(verdict, " (", Percent(report.Unchecked()),
                        " unchecked)");
  return absl::StrCat(
      verdict, " in ",
      failure->stage == kCodegen
          ? absl::StrCat("the codegen of ", failure->pipeline.backend_name())
          : absl::Utf8SafeCEscape(failure->stage));
}

std::string VerdictText(const Report& report) {
  const Judgement worst = report.Worst();
  std::string text = absl::StrCat("verdict: ", Headline(report), "\n");
  if (!worst.instruction.empty()) {
    absl::StrAppend(
        &text, "  at ", worst.opcode, " %", worst.instruction,
        worst.source.empty() ? "" : ", from ",
        absl::Utf8SafeCEscape(worst.source),
        worst.op_name.empty()
            ? ""
            : absl::StrCat(" (", absl::Utf8SafeCEscape(worst.op_name), ")"),
        "\n");
  }
  if (!report.failure && (worst.verdict == Verdict::kSuspect ||
                          worst.verdict == Verdict::kInconclusive)) {
    const auto stage =
        std::ranges::find_if(report.stages, [&](const Stage& it) {
          return it.pass && it.pass->verdict == worst.verdict;
        });
    if (stage != report.stages.end() && report.stages.size() > 2)
      absl::StrAppend(&text, "  in ", absl::Utf8SafeCEscape(stage->name), "\n");
  }
  if (!worst.reason.empty())
    absl::StrAppend(&text, "  ",
                    absl::StrReplaceAll(worst.reason, {{"\n", "\n  "}}), "\n");
  for (const std::string& line : EvidenceOf(report))
    absl::StrAppend(&text, "  ", line, "\n");
  if (report.failure && report.failure->before && report.failure->after) {
    for (const std::string& line :
         ChangedLines(*report.failure->before, *report.failure->after,
                      worst.instruction)) {
      absl::StrAppend(&text, "  ", line, "\n");
    }
  }
  return text;
}

std::string BugReport(const Program& program, const Report& report,
                      std::string_view version, std::string_view xla_flags) {
  constexpr int64_t kMostShown = 64;
  // Indented, so that nothing in the module can end the block.
  auto block = [](std::string_view text) {
    return absl::StrCat("\n    ",
                        absl::StrReplaceAll(absl::StripAsciiWhitespace(text),
                                            {{"\n", "\n    "}, {"\r", ""}}),
                        "\n\n");
  };
  auto arrays = [&](const Literal& value) {
    std::string text;
    for (const Literal& array : value.Leaves()) {
      absl::StrAppend(&text, array.shape().ToString(), " ",
                      array.element_count() <= kMostShown
                          ? PrintLiteral(array)
                          : "(see the npz file)",
                      "\n");
    }
    return block(text.empty() ? "(none)" : text);
  };
  const Failure& failure = *report.failure;
  return absl::StrCat(
      "This module ", failure.observed ? "gives a wrong result" : "crashes",
      " with ", version, ".\n", block(PrintModule(program.module)),
      xla_flags.empty() ? "" : "XLA_FLAGS:\n" + block(xla_flags), "Inputs:\n",
      arrays(Literal::Tuple(program.arguments)), "Expected:\n",
      arrays(report.expected),
      failure.observed ? "Actual:\n" + arrays(*failure.observed) : "",
      "Evaluating the module exactly after each pass points to:\n",
      block(VerdictText(report)));
}

std::string ShellWord(std::string_view text) {
  const bool is_plain = !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) ||
           std::string_view("-_./").find(c) != std::string_view::npos;
  });
  return is_plain ? std::string(text)
                  : absl::StrCat(
                        "'", absl::StrReplaceAll(text, {{"'", "'\\''"}}), "'");
}

std::string ShellPath(std::string_view path) {
  return ShellWord(absl::StrCat(path.starts_with('-') ? "./" : "", path));
}

std::string Printable(std::string_view text) {
  using nlohmann::json;
  const std::string valid = json::parse(
      json(text).dump(-1, ' ', false, json::error_handler_t::replace));
  static const auto* const kControls = [] {
    auto* controls = new std::map<std::string, std::string>{{"\r\n", "\n"}};
    for (int code = 0; code < 0xA0; ++code) {
      if (absl::ascii_isprint(code) || code == '\t' || code == '\n') continue;
      (*controls)[(code < 0x80 ? "" : "\xC2") +
                  std::string(1, static_cast<char>(code))] = "\uFFFD";
    }
    return controls;
  }();
  return absl::StrReplaceAll(valid, *kControls);
}

}  // namespace hlocheck

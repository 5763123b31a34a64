// Runs the cases in tests/semantics, whose README gives their form.

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "check/checker.h"
#include "check/report/report_text.h"
#include "hlo/io/file.h"
#include "hlo/io/parser.h"
#include "hlo/io/text/value_text.h"

namespace hlocheck {
namespace {

struct Case {
  std::string name{};
  std::string callees{};
  std::string entry{};
  std::string answer{};
};

// "s32[2] {1, 2}" as the right-hand side of an instruction.
std::string Constant(std::string_view text) {
  const size_t end = text[0] == '(' ? text.find(") ") + 1 : text.find(' ');
  return absl::StrCat(text.substr(0, end), " constant(", text.substr(end),
                      ")\n");
}

std::vector<Case> ReadCases() {
  std::vector<Case> cases;
  for (const auto& file :
       std::filesystem::directory_iterator("tests/semantics")) {
    if (file.path().extension() != ".txt") continue;
    const std::string text = ReadFile(file.path()).value();
    Case shared;
    Case* current = &shared;
    for (std::string_view line : absl::StrSplit(text, '\n')) {
      if (absl::ConsumePrefix(&line, "== ")) {
        current = &cases.emplace_back(shared);
        current->name = absl::StrCat(file.path().stem().string(), "_", line);
      } else if (absl::ConsumePrefix(&line, "-> ")) {
        current->answer = "ENTRY e { a = " + Constant(line) + "}";
      } else if (const size_t at = line.find(" := "); at != line.npos) {
        absl::StrAppend(&current->entry, line.substr(0, at), " = ",
                        Constant(line.substr(at + 4)));
      } else {
        absl::StrAppend(current == &shared ? &shared.callees : &current->entry,
                        line, "\n");
      }
    }
  }
  return cases;
}

class SemanticsTest : public ::testing::TestWithParam<Case> {};

TEST_P(SemanticsTest, GivesTheAnswer) {
  const Case& given = GetParam();
  const auto module =
      ParseModule(given.callees + "ENTRY e {\n" + given.entry + "}");
  ASSERT_TRUE(module.ok()) << module.status();
  const auto answer = ParseModule(given.answer);
  ASSERT_TRUE(answer.ok()) << answer.status();
  const Literal& expected = *answer->entry->root().literal;

  const Pipeline cpu = Pipeline::Named("cpu").value();
  const auto report = Check({*module, {}}, {&cpu, 1});
  ASSERT_TRUE(report.ok()) << report.status();
  ASSERT_EQ(report->expected.shape().ToString(), expected.shape().ToString());
  EXPECT_TRUE(SameResult(expected, report->expected))
      << PrintLiteral(report->expected);
  const Verdict verdict = report->Worst().verdict;
  EXPECT_FALSE(IsFailure(verdict)) << VerdictText(*report);
  EXPECT_NE(verdict, Verdict::kUnsupported) << VerdictText(*report);
}

INSTANTIATE_TEST_SUITE_P(, SemanticsTest, ::testing::ValuesIn(ReadCases()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace hlocheck

// Checks with passes and backends that are faulty on purpose.

#include "check/checker.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "absl/strings/str_replace.h"
#include "backends/isolation.h"
#include "check/cases/saved_case.h"
#include "check/judges/inputs.h"
#include "check/reduce/reducer.h"
#include "hlo/io/file.h"
#include "hlo/io/parser.h"
#include "hlo/io/printer.h"

namespace hlocheck {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using PassFunction = decltype(Pass::run);

Program Example() {
  const Module module = ParseModule(R"(
    more { s = (s32[], f32[8]) parameter(0) i = s32[] get-tuple-element(s), index=0
           n = s32[] constant(3) c = compare(i, n), direction=LT }
    step { s = (s32[], f32[8]) parameter(0) i = s32[] get-tuple-element(s), index=0
           x = f32[8] get-tuple-element(s), index=1
           one = s32[] constant(1) j = add(i, one) y = sine(x)
           z = subtract(y, x), metadata={source_file="model.py" source_line=21}
           w = negate(z) t = tuple(j, w) }
    ENTRY e { x = f32[8] parameter(0) dead = abs(x) y = tanh(x) zero = s32[] constant(0)
              s = tuple(zero, y) l = (s32[], f32[8]) while(s), condition=more, body=step
              r = f32[8] get-tuple-element(l), index=1 out = multiply(r, x) })")
                            .value();
  return {module, RandomArguments(*module.entry, 1)};
}

absl::StatusOr<Module> Edited(const Module& module, std::string_view from,
                              std::string_view to) {
  return ParseModule(absl::StrReplaceAll(PrintModule(module), {{from, to}}));
}

const Pass kWrongSign{"wrong-sign", "", Preserves::kEnvelope,
                      [](const Module& module, const Target&) {
                        return Edited(module, "subtract(", "add(");
                      }};

Report CheckWith(const Pass& pass, const CheckOptions& options = {}) {
  Pipeline pipeline = Pipeline::Named("reference", {{"dce", "cse"}}).value();
  pipeline.passes.insert(pipeline.passes.begin() + 1, &pass);
  return Check(Example(), {&pipeline, 1}, options).value();
}

TEST(CheckTest, RunsOnlyTheStagesThatChanged) {
  const Pipeline cpu =
      Pipeline::Named("cpu", {{"scatter-expander", "dce"}}).value();
  const Report report = Check(Example(), {&cpu, 1}).value();
  EXPECT_FALSE(report.failure);
  EXPECT_EQ(report.stages.size(), 3);
  EXPECT_FALSE(report.stages[1].changed);
  EXPECT_EQ(report.BackendRuns(), 2);
}

TEST(CheckTest, NamesThePassTheInstructionAndTheSourceLine) {
  const Report report = CheckWith(kWrongSign);
  ASSERT_TRUE(report.failure);
  EXPECT_EQ(report.failure->stage, "wrong-sign");
  EXPECT_EQ(report.failure->judgement.verdict, Verdict::kMiscompile);
  EXPECT_EQ(report.failure->judgement.instruction, "z");
  EXPECT_EQ(report.failure->judgement.source, "model.py:21");
  EXPECT_THAT(report.failure->pipeline.pass_names(),
              ElementsAre("dce", "wrong-sign"));
}

TEST(CheckTest, SurvivesAPassThatDiesOrHangs) {
  const PassFunction dies = [](const Module& module,
                               const Target&) -> absl::StatusOr<Module> {
    raise(SIGSEGV);
    return module;
  };
  const PassFunction hangs = [](const Module&,
                                const Target&) -> absl::StatusOr<Module> {
    while (true) pause();
  };
  for (const PassFunction& run : {dies, hangs}) {
    const Report report = CheckWith({"faulty", "", Preserves::kBits, run},
                                    {.timeout_seconds = 2});
    EXPECT_EQ(report.Worst().verdict, Verdict::kCrash);
    EXPECT_EQ(report.stages.back().name, "faulty");
  }
}

TEST(CheckTest, APassThatMakesALoopEndlessMiscompiles) {
  const Report report =
      CheckWith({"endless", "", Preserves::kBits,
                 [](const Module& module, const Target&) {
                   return Edited(*Edited(module, "add(", "multiply("),
                                 "negate(%z)", "abs(%x)");
                 }});
  EXPECT_EQ(report.Worst().verdict, Verdict::kMiscompile);
  EXPECT_THAT(report.Worst().reason, HasSubstr("never ends"));
}

class DyingBackend : public IsolatedBackend {
 public:
  DyingBackend() : IsolatedBackend({.name = "dying"}) {}
  absl::StatusOr<std::string> Prepare() const override { return ""; }
  absl::StatusOr<std::unique_ptr<Executable>> Compile(
      const Module&, const RunOptions&) const override {
    std::abort();
  }
  absl::StatusOr<std::string> Emit(const Module&,
                                   std::string_view) const override {
    std::abort();
  }
};

TEST(CheckTest, SurvivesABackendThatDies) {
  const DyingBackend backend;
  Pipeline pipeline = Pipeline::Named("cpu").value();
  pipeline.backend = &backend;
  const Report report = Check(Example(), {&pipeline, 1}).value();
  ASSERT_TRUE(report.failure);
  EXPECT_EQ(report.failure->stage, kCodegen);
  EXPECT_EQ(report.failure->judgement.verdict, Verdict::kCrash);
}

TEST(ReduceTest, FindsOneOpInsideALoop) {
  const Finding reduced = Reduce({Example(), CheckWith(kWrongSign)}, {});
  EXPECT_LE(reduced.program.module.InstructionCount(), 3);
  EXPECT_EQ(reduced.report.expected.element_count(), 1);
  EXPECT_EQ(reduced.program.module.entry->root().opcode, Opcode::kSubtract);
  EXPECT_THAT(reduced.failure().pipeline.pass_names(),
              ElementsAre("wrong-sign"));
}

class SavedCaseTest : public ::testing::Test {
 protected:
  std::string Save() const {
    return SaveCase(parent, program, pipeline, report, 7).value();
  }

  const std::string parent =
      ::testing::TempDir() + "/" +
      ::testing::UnitTest::GetInstance()->current_test_info()->name();
  const Program program = Example();
  const Pipeline pipeline = {.passes = FindPasses({{"dce"}}).value(),
                             .policy = {.name = "mine", .function_error = 3}};
  const Report report = Check(program, {&pipeline, 1}).value();
};

TEST_F(SavedCaseTest, OpensWhole) {
  const SavedCase saved = LoadCase(Save()).value();
  EXPECT_EQ(PrintModule(saved.program.module), PrintModule(program.module));
  EXPECT_EQ(saved.program.arguments, program.arguments);
  EXPECT_EQ(saved.expected, report.expected);
  EXPECT_THAT(saved.pipeline.pass_names(), ElementsAre("dce"));
  EXPECT_EQ(saved.pipeline.policy.function_error, 3);
  EXPECT_FALSE(saved.pipeline.policy.reorders_combiners);
  EXPECT_EQ(saved.seed, 7);
}

TEST_F(SavedCaseTest, NeverReplacesAnotherAndLeavesNothingElse) {
  const std::string first = Save();
  EXPECT_NE(Save(), first);
  const std::filesystem::directory_iterator entries(parent);
  EXPECT_EQ(std::distance(begin(entries), end(entries)), 2);
}

TEST_F(SavedCaseTest, RefusesALaterFormat) {
  const std::string folder = Save();
  ASSERT_TRUE(
      WriteFile(folder + "/case.json", R"({"format_version": 99})").ok());
  EXPECT_THAT(LoadCase(folder).status().message(),
              HasSubstr("format version 99"));
}

TEST_F(SavedCaseTest, ReplayHoldsTheReferenceToTheSavedResult) {
  SavedCase saved = LoadCase(Save()).value();
  EXPECT_EQ(Replay(saved, {}).value().Worst().verdict, Verdict::kExact);
  saved.expected.SetDouble(0, 1000);
  EXPECT_EQ(Replay(saved, {}).value().Worst().verdict, Verdict::kMiscompile);
}

}  // namespace
}  // namespace hlocheck

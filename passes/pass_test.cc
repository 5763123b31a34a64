// What each pass leaves behind. That it keeps the meaning is for the fuzzer.

#include "passes/pass.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "hlo/io/parser.h"
#include "passes/testing.h"

namespace hlocheck {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using enum Opcode;

Module Parse(std::string_view instructions) {
  return ParseModule(absl::StrCat(R"(
    sum { a = bf16[] parameter(0) b = bf16[] parameter(1) c = add(a, b) }
    sums { a = bf16[] parameter(0) b = f32[] parameter(1)
           c = bf16[] parameter(2) d = f32[] parameter(3)
           e = add(a, c) f = add(b, d) t = tuple(e, f) }
    less { a = bf16[] parameter(0) b = bf16[] parameter(1)
           c = f32[] parameter(2) d = f32[] parameter(3)
           e = compare(a, b), direction=LT }
    same { a = bf16[4] parameter(0) }
    never { a = bf16[4] parameter(0) b = pred[] constant(false) }
    ENTRY e {
      h = bf16[4] parameter(0) f = f32[4] parameter(1) ids = s8[4] parameter(2)
      h0 = bf16[] parameter(3) f0 = f32[] parameter(4)
      )",
                                  instructions, "}"))
      .value();
}

constexpr std::string_view kScatterOfTwo = R"(
  r = (bf16[4], f32[4]) scatter(h, f, ids, h, f), update_window_dims={},
      inserted_window_dims={0}, scatter_dims_to_operand_dims={0},
      index_vector_dim=1, to_apply=sums)";

TEST(Bf16NormalizationTest, WidensEveryOpWithATupleResult) {
  const std::pair<Opcode, std::string_view> cases[] = {
      {kSort,
       "r = (bf16[4], f32[4]) sort(h, f), dimensions={0}, to_apply=less"},
      {kAllReduce,
       "r = (bf16[4], f32[4]) all-reduce(h, f), replica_groups={}, "
       "to_apply=sum"},
      {kReduce,
       "r = (bf16[4], f32[4]) reduce(h, f, h0, f0), dimensions={}, "
       "to_apply=sums"},
      {kReduceWindow,
       "r = (bf16[4], f32[4]) reduce-window(h, f, h0, f0), window={size=1}, "
       "to_apply=sums"},
      {kScatter, kScatterOfTwo}};
  for (const auto& [opcode, text] : cases) {
    const Module after = Apply("bf16-normalization", Parse(text));
    EXPECT_THAT(ShapesOf(opcode, after), ElementsAre("(f32[4], f32[4])"))
        << text;
    EXPECT_THAT(ShapesOf(kAdd, after), ::testing::Each("f32[]")) << text;
    EXPECT_EQ(after.entry->root().shape.ToString(), "(bf16[4], f32[4])");
  }
}

TEST(Bf16NormalizationTest, LeavesOpsThatOnlyCarryValues) {
  const Module module = Parse(R"(
    c = bf16[4] call(h), to_apply=same
    w = bf16[4] while(c), condition=never, body=same
    r = tuple(w, f))");
  EXPECT_EQ(Apply("bf16-normalization", module).entry, module.entry);
}

TEST(Bf16NormalizationTest, FollowsTheBackendsTable) {
  const Module module = Parse("r = add(h, h)");
  auto converts = [&](Bf16Abilities can) {
    return ShapesOf(kConvert,
                    Apply("bf16-normalization", module, {{{kAdd, can}}}));
  };
  EXPECT_THAT(converts({.operands = true, .results = true}), IsEmpty());
  EXPECT_THAT(converts({.operands = true, .mixed_with_f32 = true}),
              ElementsAre("bf16[4]"));
  EXPECT_THAT(converts({.operands = true}),
              ElementsAre("f32[4]", "f32[4]", "bf16[4]"));
}

TEST(ScatterExpanderTest, LeavesALoopAndNoScatter) {
  const Module after = Apply("scatter-expander", Parse(kScatterOfTwo));
  EXPECT_THAT(ShapesOf(kScatter, after), IsEmpty());
  EXPECT_EQ(ShapesOf(kWhile, after).size(), 1);
}

TEST(CleanUpTest, DceKeepsSideEffects) {
  const Module after = Apply("dce", Parse(R"(
    dead = negate(f) t = token[] after-all() o = token[] outfeed(f, t), outfeed_shape=f32[4]
    r = abs(f))"));
  EXPECT_THAT(ShapesOf(kNegate, after), IsEmpty());
  EXPECT_EQ(ShapesOf(kOutfeed, after).size(), 1);
}

constexpr std::string_view kDeadBorders = R"(
  tile = f32[4] custom-call(f), custom_call_target="SPMDFullToShardShape", sharding={manual}
  other = f32[4] constant({1, 2, 3, 4})
  whole = f32[4] custom-call(other), custom_call_target="SPMDShardToFullShape", sharding={replicated}
)";

TEST(CleanUpTest, DceKeepsTheBordersOfAShardMap) {
  const Module after =
      Apply("dce", Parse(absl::StrCat(kDeadBorders, "r = abs(f)")));
  EXPECT_EQ(ShapesOf(kCustomCall, after).size(), 2);
}

TEST(CleanUpTest, ALoopThatShrinksKeepsTheBordersOfAShardMap) {
  const std::string state = "s = (f32[4], f32[4], pred[]) parameter(0)";
  const Module before =
      ParseModule(absl::StrCat("more { ", state,
                               " p = pred[] get-tuple-element(s), index=2 }",
                               "step { ", state,
                               " f = f32[4] get-tuple-element(s), index=0",
                               kDeadBorders, R"(
            p = pred[] constant(false) n = negate(f) r = tuple(n, n, p) }
          ENTRY e { f = f32[4] parameter(0) p = pred[] parameter(1))",
                               kDeadBorders, R"(
            s = tuple(f, f, p)
            w = (f32[4], f32[4], pred[]) while(s), condition=more, body=step
            r = f32[4] get-tuple-element(w), index=0 })"))
          .value();
  const Module after = Apply("while-simplifier", before);
  EXPECT_NE(ShapesOf(kWhile, after), ShapesOf(kWhile, before));
  EXPECT_EQ(ShapesOf(kCustomCall, after).size(), 4);
}

TEST(FloatNormalizationTest, LeavesZerosThatTheTypeDoesNotHave) {
  const Module before = ParseModule(R"(
    times { a = f8e8m0fnu[] parameter(0) b = f8e8m0fnu[] parameter(1) c = multiply(a, b) }
    ENTRY e { x = f8e8m0fnu[] parameter(0)
      r = f8e8m0fnu[] collective-reduce(x), replica_groups={{0,1}}, to_apply=times })")
                            .value();
  EXPECT_EQ(ShapesOf(kCollectiveReduce, Apply("float-normalization", before)),
            ShapesOf(kCollectiveReduce, before));
}

TEST(CleanUpTest, CseTellsZerosApart) {
  const Module after = Apply("cse", Parse(R"(
    a = negate(f) b = negate(f) plus = f32[] constant(0) minus = f32[] constant(-0)
    r = tuple(a, b, plus, minus))"));
  EXPECT_EQ(ShapesOf(kNegate, after).size(), 1);
  EXPECT_EQ(ShapesOf(kConstant, after).size(), 2);
}

TEST(CleanUpTest, InlinesCalls) {
  const Module after =
      Apply("call-inliner", Parse("r = bf16[] call(h0, h0), to_apply=sum"));
  EXPECT_EQ(after.Computations().size(), 1);
  EXPECT_EQ(after.entry->root().opcode, kAdd);
}

TEST(FusionTest, MakesOneLoopOfAChain) {
  const Module after = Apply("fusion", Parse(R"(
    b = f32[4] broadcast(f0), dimensions={} m = multiply(f, b)
    r = tanh(m), metadata={source_file="model.py" source_line=7})"));
  EXPECT_THAT(ShapesOf(kFusion, after), ElementsAre("f32[4]"));
  EXPECT_EQ(after.SourceOf(after.entry->root()), "model.py:7");
}

TEST(PipelineTest, RefusesAPassThatChangesTheSignature) {
  const Pass faulty{"faulty", "", Preserves::kBits,
                    [](const Module&, const Target&) -> absl::StatusOr<Module> {
                      return Parse("r = abs(h)");
                    }};
  EXPECT_THAT(RunPass(faulty, Parse("r = abs(f)"), {}).status().message(),
              HasSubstr("faulty left an invalid module"));
}

absl::StatusOr<Module> Unchanged(const Module& module,
                                 const Target& /*target*/) {
  return module;
}

const Pass* const kRegistered =
    RegisterPass({"test:no-abs", "", Preserves::kBits, Unchanged,
                  [](const Instruction& op, const Computation&, const Target&) {
                    return op.opcode == kAbs;
                  }});

TEST(PipelineTest, NamesWhatAPassShouldHaveRemoved) {
  EXPECT_TRUE(RunPass(*kRegistered, Parse("r = negate(f)"), {}).ok());
  const absl::Status status =
      RunPass(*kRegistered, Parse("stuck = abs(f)"), {}).status();
  EXPECT_TRUE(absl::IsInternal(status));
  EXPECT_THAT(status.message(), HasSubstr("stuck = f32[4] abs"));
}

TEST(RegistryTest, FindsARegisteredPassAndRefusesItsNameAgain) {
  EXPECT_THAT(FindPasses({&kRegistered->name, 1}).value(),
              ElementsAre(kRegistered));
  EXPECT_DEATH(RegisterPass({"dce", "", Preserves::kBits, Unchanged}),
               "\"dce\" is already registered");
}

TEST(RegistryTest, TheReferenceRunsEveryBuiltinPass) {
  std::vector<std::string> names;
  for (const Pass* pass : AllPasses()) {
    if (pass->name.find(':') == std::string::npos) names.push_back(pass->name);
  }
  EXPECT_THAT(ReferencePipeline(), ::testing::UnorderedElementsAreArray(names));
}

}  // namespace
}  // namespace hlocheck

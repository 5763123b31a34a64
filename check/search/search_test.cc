#include "check/search/search.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_replace.h"
#include "check/testing.h"

namespace hlocheck {
namespace {

using ::testing::HasSubstr;
using enum SearchOptions::Unsafe;

Decision Searched(const Obligation& pair, SearchOptions options = {}) {
  return Search(options).Run(pair, XlaRules(), /*has_tied_devices=*/false);
}

TEST(SearchTest, APassMayRelyOnWhatItKnowsOfAnOperand) {
  const std::string x = "x = s32[40] parameter(0)" +
                        Full("m", "s32[40]", "255") +
                        Full("c", "s32[40]", "8") + Full("k", "s32[40]", "3");
  auto pair = [&](const std::string& y) {
    return PairOf(x + y + " q = divide(y, c) r = tuple(q, y)",
                  x + y + " q = shift-right-logical(y, k) r = tuple(q, y)");
  };
  EXPECT_TRUE(Searched(pair("y = and(x, m)")).judgement.is_proved());
  EXPECT_TRUE(Searched(pair("y = or(x, m)")).is_refuted());
}

TEST(SearchTest, ARareFaultBehindADotIsNeverPassed) {
  const std::string start =
      "x = f32[8,32] parameter(0) w = f32[32,8] parameter(1) m = f32[8,8] "
      "dot(x, w), "
      "lhs_contracting_dims={1}, rhs_contracting_dims={0} t = tanh(m)" +
      Full("c", "f32[8,8]", "0.4321") + "p = compare(t, c), direction=";
  const std::string end = " r = select(p, m, t)";
  EXPECT_GE(Searched(PairOf(start + "GT" + end, start + "GE" + end))
                .judgement.verdict,
            Verdict::kSuspect);
}

TEST(SearchTest, TiesBehindADotAreRareToo) {
  constexpr std::string_view kLess = R"(
    less { a = f32[] parameter(0) b = f32[] parameter(1) i = s32[] parameter(2)
           j = s32[] parameter(3) c = compare(a, b), direction=LT })";
  const std::string sort =
      "x = f32[16,32] parameter(0) w = f32[32] parameter(1) n = f32[16] "
      "parameter(2) "
      "s = sine(x) m = f32[16] dot(s, w), lhs_contracting_dims={1}, "
      "rhs_contracting_dims={0} "
      "k = add(m, n) i = s32[16] iota(), iota_dimension=0 "
      "r = (f32[16], s32[16]) sort(k, i), dimensions={0}, to_apply=less";
  EXPECT_GE(Searched(PairOf(sort + ", is_stable=true", sort, kLess))
                .judgement.verdict,
            Verdict::kSuspect);
}

TEST(SearchTest, AnUnsafeRewriteFailsUnlessAWholeCompilerMadeIt) {
  const std::string x = "x = f32[8] parameter(0)" + Full("z", "f32[8]", "0") +
                        "p = compare(x, z), direction=GT ";
  const Obligation pair = PairOf(x + "m = f32[8] convert(p) r = multiply(m, x)",
                                 x + "r = select(p, x, z)");
  const Decision alone = Searched(pair);
  EXPECT_TRUE(alone.is_refuted() && alone.judgement.is_unsafe);
  const Judgement tolerated = Searched(pair, {.unsafe = kIsARewrite}).judgement;
  EXPECT_EQ(tolerated.verdict, Verdict::kRewrite);
  EXPECT_THAT(tolerated.reason, HasSubstr("with %"));
}

TEST(SearchTest, ABranchThatNoInputTakesIsStillJudged) {
  constexpr std::string_view kBranches = R"(
    same { x = f32[] parameter(0) r = abs(x) }
    twice { x = f32[] parameter(0) r = add(x, x) }
    doubled { x = f32[] parameter(0) c = f32[] constant(2) r = multiply(x, c) }
    square { x = f32[] parameter(0) r = multiply(x, x) })";
  const std::string choice =
      "x = f32[] parameter(0) s = sine(x) e = erf(s) c = f32[] constant(0.123) "
      "p = compare(e, c), direction=EQ "
      "r = f32[] conditional(p, x, x), false_computation=same, "
      "true_computation=";
  EXPECT_LE(Searched(PairOf(choice + "twice", choice + "doubled", kBranches))
                .judgement.verdict,
            Verdict::kRounding);
  EXPECT_GT(Searched(PairOf(choice + "twice", choice + "square", kBranches))
                .judgement.verdict,
            Verdict::kRewrite);
}

TEST(SearchTest, ALoopCorrespondsByItsState) {
  const std::string loop = R"(
    more { s = s32[] parameter(0) n = s32[] constant(1000) r = compare(s, n), direction=LT }
    step# { s = s32[] parameter(0) a = abs(s) o = s32[] constant(1) b = add(a, o) @ })";
  const std::string callees =
      absl::StrReplaceAll(loop, {{"#", "1"}, {"@", "r = add(b, b)"}}) +
      absl::StrReplaceAll(
          loop, {{"more", "other"}, {"#", "2"}, {"@", "r = shift-left(b, o)"}});
  const std::string entry =
      "x = s32[] parameter(0) r = s32[] while(x), condition=more, body=";
  EXPECT_TRUE(Searched(PairOf(entry + "step1", entry + "step2", callees))
                  .judgement.is_proved());
}

}  // namespace
}  // namespace hlocheck

#include "check/judges/trial.h"

#include <gtest/gtest.h>

#include "check/testing.h"

namespace hlocheck {
namespace {

using enum Verdict;

Verdict VerdictOf(const Obligation& pair,
                  const JudgingRules& rules = XlaRules()) {
  return Try(pair, rules, {}).judgement.verdict;
}

Obligation Scaling(const std::string& type, std::string_view op,
                   std::string_view constant, std::string_view factor) {
  const std::string shape = type + "[256]";
  const std::string x = "x = " + shape + " parameter(0)";
  return PairOf(
      absl::StrCat(x, Full("c", shape, constant), "r = ", op, "(x, c)"),
      x + Full("c", shape, factor) + "r = multiply(x, c)");
}

TEST(TrialTest, AFoldedConstantMayBeOffByItsRoundingAndNoMore) {
  EXPECT_EQ(VerdictOf(Scaling("f32", "divide", "3", "0.333333343")), kRewrite);
  EXPECT_EQ(VerdictOf(Scaling("f32", "divide", "3", "0.333333373")),
            kMiscompile);
  EXPECT_EQ(VerdictOf(Scaling("f64", "divide", "3", "0.3333333333333333")),
            kRewrite);
  EXPECT_EQ(VerdictOf(Scaling("f64", "divide", "3", "0.33333333333333")),
            kMiscompile);
  EXPECT_EQ(VerdictOf(Scaling("f8e4m3fn", "multiply", "2", "2.25")),
            kMiscompile);
  EXPECT_EQ(VerdictOf(Scaling("f8e4m3fn", "multiply", "1.875", "2")),
            kMiscompile);
}

TEST(TrialTest, APolicyWithoutRewritesRefutesAnIdentity) {
  EXPECT_EQ(
      VerdictOf(Scaling("f32", "divide", "3", "0.333333343"), {HloPolicy()}),
      kMiscompile);
}

TEST(TrialTest, AnIdentityMustNotNarrow) {
  const std::string xy = "x = f32[64] parameter(0) y = f32[64] parameter(1) ";
  EXPECT_EQ(
      VerdictOf(PairOf(xy + "s = add(x, y) r = bf16[64] convert(s)",
                       xy + "a = bf16[64] convert(x) b = bf16[64] convert(y) "
                            "r = add(a, b)")),
      kMiscompile);
}

TEST(TrialTest, AnIdentityMustNotLoseAGuard) {
  const std::string x = "x = f32[2] parameter(0)";
  const std::vector<Literal> small = {
      Literal::FromDoubles(ElementType::kF32, {2}, {1e-6, 0})};
  EXPECT_EQ(VerdictOf(PairOf(x + " r = exponential-minus-one(x)",
                             x + Full("c", "f32[2]", "1") +
                                 "e = exponential(x) r = subtract(e, c)")
                          .On(small)),
            kMiscompile);
  EXPECT_EQ(VerdictOf(PairOf(x + Full("c", "f32[2]", "1e-30") + "r = add(x, c)",
                             x + " r = copy(x)")
                          .On(small)),
            kMiscompile);
}

TEST(TrialTest, ARegroupingMayOverflowOnlyOnInputsThatWeChose) {
  const std::string xyz =
      "x = f32[] parameter(0) y = f32[] parameter(1) z = f32[] parameter(2) ";
  auto scalar = [](double x) {
    return Literal::FromDoubles(ElementType::kF32, {}, {x});
  };
  const Obligation pair = PairOf(xyz + "p = multiply(x, y) r = multiply(p, z)",
                                 xyz + "p = multiply(y, z) r = multiply(x, p)")
                              .On({scalar(1e-30), scalar(1e30), scalar(1e30)});
  JudgingRules drawn = XlaRules();
  drawn.has_drawn_inputs = true;
  EXPECT_EQ(VerdictOf(pair, drawn), kRewrite);
  EXPECT_EQ(VerdictOf(pair), kMiscompile);
  EXPECT_EQ(VerdictOf(PairOf("x = f32[] parameter(0) c = f32[] constant(0) "
                             "r = multiply(x, c)",
                             "x = f32[] parameter(0) c = f32[] constant(0)")
                          .On({scalar(INFINITY)}),
                      drawn),
            kMiscompile);
}

TEST(TrialTest, AZeroOfAnotherSignIsNoCut) {
  const std::string x = "x = f32[] parameter(0) ";
  const Obligation pair = PairOf(x + "r = abs(x)", x + "r = negate(x)")
                              .On({Literal(ElementType::kF32, {})});
  EXPECT_TRUE(Try(pair, XlaRules(), {}).holds);
  EXPECT_FALSE(Try(pair, XlaRules(), {.is_cut = true}).holds);
}

}  // namespace
}  // namespace hlocheck

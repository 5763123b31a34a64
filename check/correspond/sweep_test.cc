#include "check/correspond/sweep.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_replace.h"
#include "check/judges/rewrite.h"
#include "check/testing.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;

// So deep that the bounds of the whole say nothing.
std::string Layers(int odd_one, std::string_view its_activation,
                   std::string_view activation = "a# = divide(t#, c)") {
  std::string text = "h0 = f32[8,16] parameter(0)" +
                     Full("c", "f32[8,16]", "0.7") +
                     Full("d", "f32[8,16]", "1.42857146");
  for (int i = 0; i < 24; ++i) {
    text += absl::StrReplaceAll(
        absl::StrCat(
            " w# = f32[16,16] parameter(@) m# = f32[8,16] dot(h#, w#), "
            "lhs_contracting_dims={1}, rhs_contracting_dims={0} t# = sine(m#) ",
            i == odd_one ? its_activation : activation, " h@ = add(a#, h#)\n"),
        {{"#", absl::StrCat(i)}, {"@", absl::StrCat(i + 1)}});
  }
  return text;
}

Judgement JudgementOf(const Obligation& pair) {
  const Evaluated before{pair.before, Evaluate(pair.before).value()};
  Evaluated after{pair.after};
  return JudgeRewrite(before, after, XlaRules()).value().judgement;
}

class Listener : public Decider {
 public:
  Decision Decide(const Claim& claim) override {
    asked.push_back(absl::StrCat(claim.before.op->name, " in ",
                                 claim.cut(0).value().inputs.size()));
    return Decision::Holds(Verdict::kExact, JudgeKind::kSolver);
  }
  Decision Reconsider(const Claim& /*claim*/, Decision first) override {
    return first;
  }

  std::vector<std::string> asked;
};

std::vector<std::string> ClaimsIn(const Obligation& pair) {
  Listener listener;
  Labels labels;
  EXPECT_TRUE(Sweep(pair, {}, labels, listener).value().holds);
  return listener.asked;
}

TEST(SweepTest, NamesCallsTuplesAndCopiesNeedNoJudge) {
  EXPECT_THAT(
      ClaimsIn(PairOf(
          "x = f32[] parameter(0) y = sine(x) z = add(x, y) r = negate(z)",
          "z = f32[] parameter(0) x = sine(z) t = tuple(x) c = copy(z) "
          "g = f32[] get-tuple-element(t), index=0 "
          "r = f32[] call(g, c), to_apply=sum y = negate(r)")),
      IsEmpty());
}

TEST(SweepTest, OneChangeIsOneSmallObligation) {
  EXPECT_THAT(
      ClaimsIn(PairOf(Layers(-1, ""), Layers(9, "a# = multiply(t#, d)"))),
      ElementsAre("a9 in 1"));
}

TEST(SweepTest, DifferencesOfRightRewritesDoNotAddUp) {
  const Judgement judgement = JudgementOf(
      PairOf(Layers(-1, ""), Layers(-1, "", "a# = multiply(t#, d)")));
  EXPECT_EQ(judgement.verdict, Verdict::kRewrite);
  EXPECT_EQ(judgement.unchecked, 0);
  EXPECT_EQ(judgement.obligations.size(), 24);
}

TEST(SweepTest, AFaultAmongRightRewritesIsPlaced) {
  const std::string small =
      Full("e", "f32[8,16]", "1.4286") + "a# = multiply(t#, e)";
  for (const std::string& fault : {small, std::string("a# = add(t#, d)")}) {
    EXPECT_THAT(JudgementOf(PairOf(Layers(-1, ""),
                                   Layers(3, fault, "a# = multiply(t#, d)"))),
                AllOf(Field(&Judgement::verdict, Verdict::kMiscompile),
                      Field(&Judgement::instruction, "a3")))
        << fault;
  }
}

TEST(SweepTest, AFaultIsShownAtItsOwnOpAndNotAtAChangedUser) {
  const std::string x = "x = s32[64] parameter(0)" + Full("z", "s32[64]", "0");
  EXPECT_EQ(JudgementOf(PairOf(x + "p = compare(x, z), direction=LT c = "
                                   "s32[64] convert(p) r = negate(c)",
                               x + "p = compare(x, z), direction=LE c = "
                                   "s32[64] convert(p) r = subtract(z, c)"))
                .instruction,
            "p");
}

TEST(SweepTest, AnotherLegalChoiceIsFollowedThrough) {
  const std::string xy = "x = s32[64] parameter(0) y = s32[64] parameter(1)";
  const std::string rest =
      " f = f32[64] convert(q) s = sine(f) r = multiply(s, f)";
  const std::string guarded =
      xy + Full("z", "s32[64]", "0") + Full("o", "s32[64]", "1") +
      "p = compare(y, z), direction=EQ d = select(p, o, y) q = divide(x, d)";
  EXPECT_LE(JudgementOf(PairOf(xy + " q = divide(x, y)" + rest, guarded + rest))
                .verdict,
            Verdict::kRounding);
  EXPECT_EQ(JudgementOf(PairOf(guarded + rest, xy + " q = divide(x, y)" + rest))
                .verdict,
            Verdict::kMiscompile);
}

}  // namespace
}  // namespace hlocheck

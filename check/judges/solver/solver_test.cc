// Right and wrong rewrites of each kind.

#include "check/judges/solver/solver.h"

#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "hlo/io/parser.h"
#include "hlo/verifier.h"
#include "interpreter/envelope/envelope.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

using Kind = SolverAnswer::Kind;

constexpr char kCallees[] = R"(
add { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = f32[] add(a, b) }
add16 { a = bf16[] parameter(0)  b = bf16[] parameter(1)  ROOT c = bf16[] add(a, b) }
sum { a = s32[] parameter(0)  b = s32[] parameter(1)  ROOT c = s32[] add(a, b) }
max { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = f32[] maximum(a, b) }
last { a = f32[] parameter(0)  ROOT b = f32[] parameter(1) }
by_key {
  a = s32[] parameter(0)  b = s32[] parameter(1)
  c = f32[] parameter(2)  d = f32[] parameter(3)
  ROOT less = pred[] compare(a, b), direction=LT
}
less16 { a = bf16[] parameter(0)  b = bf16[] parameter(1)  ROOT c = bf16[] subtract(a, b) }
less32 { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = f32[] subtract(a, b) }
twice { a = s32[] parameter(0)  ROOT b = s32[] add(a, a) }
minus { a = s32[] parameter(0)  ROOT b = s32[] negate(a) }
below_limit {
  s = (s32[], s32[]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  n = s32[] get-tuple-element(s), index=1
  ROOT less = pred[] compare(i, n), direction=LT
}
count {
  s = (s32[], s32[]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  n = s32[] get-tuple-element(s), index=1
  one = s32[] constant(1)
  j = s32[] add(i, one)
  ROOT t = (s32[], s32[]) tuple(j, n)
}
)";

// The instructions that both sides have, and then each one's own. The last of
// them is the result.
class Rewrite {
 public:
  Rewrite(std::string_view shared, std::string_view before)
      : shared_(shared), before_(Parsed(before)) {}

  Rewrite Under(std::string_view policy) const {
    Rewrite other = *this;
    other.policy_ = *FindPolicy(policy);
    return other;
  }

  SolverAnswer To(std::string_view after,
                  int64_t steps = kDefaultSolverSteps) const {
    return Solve(before_, Parsed(after), *policy_, steps);
  }

  testing::AssertionResult Proves(std::string_view after) const {
    const SolverAnswer answer = To(after);
    if (answer.kind == Kind::kProved) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "not proved: " << answer.reason;
  }

  // By an input on which the reference's results differ beyond the policy.
  testing::AssertionResult Refutes(std::string_view after) const {
    const SolverAnswer answer = To(after);
    if (answer.kind != Kind::kCounterexample)
      return testing::AssertionFailure() << "no input: " << answer.reason;
    const Literal result = *Evaluate({Parsed(after), answer.arguments});
    if (Assess({before_, answer.arguments}, result, *policy_)->deviation)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the input shows nothing";
  }

  bool Doubts(std::string_view after) const {
    return To(after).kind != Kind::kProved;
  }

 private:
  Module Parsed(std::string_view own) const {
    const absl::StatusOr<Module> module =
        ParseModule(absl::StrCat("HloModule m\n", kCallees, "ENTRY main {\n",
                                 shared_, "\n", own, "\n}"));
    EXPECT_EQ(module.ok() ? Verify(*module) : module.status(),
              absl::OkStatus());
    return *module;
  }

  std::string shared_;
  Module before_;
  const Policy* policy_ = *FindPolicy("xla-cpu");
};

TEST(Integers, DivisionByAMagicNumber) {
  const Rewrite divide("x = u32[] parameter(0)",
                       "ten = u32[] constant(10)  q = u32[] divide(x, ten)");
  auto by = [](std::string_view magic) {
    return absl::StrCat("m = u32[] constant(", magic, R"()
        s = u32[] constant(3)
        h = u32[] mulhi(x, m)
        q = u32[] shift-right-logical(h, s))");
  };
  EXPECT_TRUE(divide.Proves(by("3435973837")));
  EXPECT_TRUE(divide.Refutes(by("3435973838")));
}

TEST(Integers, OneInputInFourBillion) {
  const Rewrite test("x = u32[] parameter(0)  k = u32[] constant(2654435761)",
                     "no = pred[] constant(false)");
  EXPECT_TRUE(test.Refutes(R"(
      h = u32[] multiply(x, k)
      c = u32[] constant(12345)
      is = pred[] compare(h, c), direction=EQ)"));
}

TEST(Integers, AGuardMayBeAddedAndNotDropped) {
  constexpr char kShared[] = "x = u32[] parameter(0)  y = u32[] parameter(1)";
  constexpr char kBare[] = "q = u32[] divide(x, y)";
  constexpr char kGuarded[] = R"(
      zero = u32[] constant(0)
      is_zero = pred[] compare(y, zero), direction=EQ
      ones = u32[] constant(4294967295)
      q = u32[] divide(x, y)
      r = u32[] select(is_zero, ones, q))";
  EXPECT_TRUE(Rewrite(kShared, kBare).Proves(kGuarded));
  EXPECT_TRUE(Rewrite(kShared, kGuarded).Doubts(kBare));
  EXPECT_TRUE(Rewrite(kShared, kGuarded).Under("exact").Proves(kBare));
}

TEST(Floats, NarrowOpsMayGoThroughF32) {
  for (const char* type : {"bf16", "f16", "f8e4m3fn", "f8e5m2fnuz"}) {
    for (const char* op : {"add", "subtract", "divide", "maximum", "atan2"}) {
      const Rewrite narrow(absl::StrCat("x = ", type, "[99] parameter(0) y = ",
                                        type, "[99] parameter(1)"),
                           absl::StrCat("z = ", type, "[99] ", op, "(x, y)"));
      EXPECT_TRUE(narrow.Proves(absl::StrCat(
          "a = f32[99] convert(x)  b = f32[99] convert(y)  c = f32[99] ", op,
          "(a, b)  z = ", type, "[99] convert(c)")))
          << type << " " << op;
    }
  }
  EXPECT_TRUE(Rewrite("x = bf16[] parameter(0)", "y = bf16[] add(x, x)")
                  .Refutes("a = f16[] convert(x)  b = f16[] add(a, a)  y = "
                           "bf16[] convert(b)"));
}

TEST(Floats, ARoundingMayBeDroppedOnlyWithExcessPrecision) {
  const Rewrite round_trip(
      "x = f32[] parameter(0)",
      "a = bf16[] convert(x)  b = f32[] convert(a)  y = f32[] sine(b)");
  EXPECT_TRUE(round_trip.Proves("y = f32[] sine(x)"));
  EXPECT_TRUE(round_trip.Under("ieee").Refutes("y = f32[] sine(x)"));
}

TEST(Floats, TheSignOfZeroIsOpenOnlyAfterArithmetic) {
  constexpr char kShared[] = "x = f32[] parameter(0)  zero = f32[] constant(0)";
  const Rewrite plus_zero(kShared, "y = f32[] add(x, zero)");
  EXPECT_TRUE(plus_zero.Proves("y = f32[] copy(x)"));
  EXPECT_TRUE(plus_zero.Under("exact").Refutes("y = f32[] copy(x)"));
  EXPECT_TRUE(Rewrite(kShared, "y = f32[] abs(x)").Doubts(R"(
      is_positive = pred[] compare(x, zero), direction=GT
      minus = f32[] negate(x)
      y = f32[] select(is_positive, x, minus))"));
}

TEST(Floats, NanAndRegrouping) {
  constexpr char kShared[] =
      "x = f32[] parameter(0)  y = f32[] parameter(1)  z = f32[] parameter(2)";
  const Rewrite not_less(
      kShared, "l = pred[] compare(x, y), direction=LT  n = pred[] not(l)");
  EXPECT_TRUE(not_less.Refutes("g = pred[] compare(x, y), direction=GE"));
  const Rewrite sum(kShared, "a = f32[] add(x, y)  b = f32[] add(a, z)");
  EXPECT_TRUE(sum.Proves("a = f32[] add(y, x)  b = f32[] add(z, a)"));
  EXPECT_TRUE(sum.Doubts("a = f32[] add(y, z)  b = f32[] add(x, a)"));
}

TEST(Floats, ArithmeticMayChangeTheBitsOfANan) {
  const Rewrite bits("x = f32[] parameter(0)  one = f32[] constant(1)",
                     "b = u32[] bitcast-convert(x)");
  EXPECT_TRUE(
      bits.Doubts("y = f32[] multiply(x, one)  b = u32[] bitcast-convert(y)"));
  EXPECT_TRUE(
      bits.Proves("s = s32[] bitcast-convert(x)  b = u32[] convert(s)"));
}

TEST(Floats, ASquareIsAPowerButNoPowerASquare) {
  constexpr char kShared[] = "x = f32[] parameter(0)  two = f32[] constant(2)";
  constexpr char kPower[] = "y = f32[] power(x, two)";
  constexpr char kSquare[] = "y = f32[] multiply(x, x)";
  EXPECT_TRUE(Rewrite(kShared, kPower).Proves(kSquare));
  EXPECT_TRUE(Rewrite(kShared, kSquare).Doubts(kPower));
}

TEST(Floats, AnAccuracyIsNotDropped) {
  EXPECT_TRUE(
      Rewrite("x = bf16[] parameter(0)",
              "y = bf16[] exponential(x), result_accuracy={mode=highest}")
          .Doubts("y = bf16[] exponential(x)"));
}

TEST(Complex, PartsAndProducts) {
  constexpr char kShared[] = "z = c64[] parameter(0)  w = c64[] parameter(1)";
  const Rewrite real(kShared, "s = c64[] add(z, w)  r = f32[] real(s)");
  EXPECT_TRUE(
      real.Proves("a = f32[] real(z)  b = f32[] real(w)  r = f32[] add(a, b)"));
  EXPECT_TRUE(real.Refutes(
      "a = f32[] real(z)  b = f32[] imag(w)  r = f32[] add(a, b)"));
  EXPECT_TRUE(Rewrite(kShared, "p = c64[] multiply(z, w)")
                  .Proves("p = c64[] multiply(w, z)"));
}

TEST(Movement, AtASizeThatNoMachineHolds) {
  const Rewrite reshaped("x = f32[1000000,600000] parameter(0)", R"(
      a = f32[1000,1000,600000] reshape(x)
      b = f32[1000,1000,600000] reverse(a), dimensions={0,1}
      c = f32[600000000000] reshape(b))");
  EXPECT_TRUE(reshaped.Proves(R"(
      a = f32[1000000,600000] reverse(x), dimensions={0}
      c = f32[600000000000] reshape(a))"));
  const SolverAnswer wrong = reshaped.To("c = f32[600000000000] reshape(x)");
  EXPECT_EQ(wrong.reason, "it seems wrong, on inputs too large to run");
}

TEST(Movement, OneSeamOfALongArray) {
  const Rewrite whole("x = s8[1000000] parameter(0)",
                      "y = s8[1000000] copy(x)");
  auto with_middle = [](std::string_view bounds) {
    return absl::StrCat(R"(
        a = s8[777777] slice(x), slice={[0:777777]}
        c = s8[222222] slice(x), slice={[777778:1000000]}
        b = s8[1] slice(x), slice={[)",
                        bounds, R"(]}
        y = s8[1000000] concatenate(a, b, c), dimensions={0})");
  };
  EXPECT_TRUE(whole.Proves(with_middle("777777:777778")));
  EXPECT_TRUE(whole.Refutes(with_middle("777776:777777")));
}

TEST(Movement, StartsAreClamped) {
  const Rewrite nested(
      "x = f32[1000] parameter(0)  s = s32[] parameter(1)  t = s32[] "
      "parameter(2)",
      R"(
      a = f32[500] dynamic-slice(x, s), dynamic_slice_sizes={500}
      b = f32[64] dynamic-slice(a, t), dynamic_slice_sizes={64})");
  EXPECT_TRUE(nested.Refutes(R"(
      u = s32[] add(s, t)
      b = f32[64] dynamic-slice(x, u), dynamic_slice_sizes={64})"));
  EXPECT_TRUE(nested.Proves(R"(
      zero = s32[] constant(0)  m = s32[] constant(500)  n = s32[] constant(436)
      p = s32[] clamp(zero, s, m)
      q = s32[] clamp(zero, t, n)
      u = s32[] add(p, q)
      b = f32[64] dynamic-slice(x, u), dynamic_slice_sizes={64})"));
}

TEST(Movement, BitcastReadsLayouts) {
  const Rewrite transposed("x = f32[30,40]{1,0} parameter(0)",
                           "y = f32[40,30] transpose(x), dimensions={1,0}");
  EXPECT_TRUE(transposed.Proves("y = f32[40,30]{0,1} bitcast(x)"));
  EXPECT_TRUE(transposed.Refutes("y = f32[40,30]{1,0} bitcast(x)"));
}

TEST(Reductions, ALongSumAsATree) {
  const Rewrite sum("x = f32[1000001] parameter(0)  zero = f32[] constant(0)",
                    "s = f32[] reduce(x, zero), dimensions={0}, to_apply=add");
  auto by = [](std::string_view window) {
    return absl::StrCat(
        "w = f32[31251] reduce-window(x, zero), to_apply=add, window={", window,
        "} s = f32[] reduce(w, zero), dimensions={0}, to_apply=add");
  };
  EXPECT_TRUE(sum.Proves(by("size=32 stride=32 pad=0_31")));
  EXPECT_TRUE(sum.Proves(by("size=32 stride=32 pad=15_16")));
  EXPECT_TRUE(sum.Doubts(by("size=31 stride=32 pad=0_31")));
  EXPECT_TRUE(sum.Under("exact").Doubts(by("size=32 stride=32 pad=0_31")));
}

TEST(Reductions, AnAccumulatorMayWidenAndNotNarrow) {
  constexpr char kShared[] = "x = bf16[300] parameter(0)";
  constexpr char kNarrow[] = R"(
      zero = bf16[] constant(0)
      s = bf16[] reduce(x, zero), dimensions={0}, to_apply=add16)";
  constexpr char kWide[] = R"(
      zero = f32[] constant(0)
      y = f32[300] convert(x)
      t = f32[] reduce(y, zero), dimensions={0}, to_apply=add
      s = bf16[] convert(t))";
  EXPECT_TRUE(Rewrite(kShared, kNarrow).Proves(kWide));
  EXPECT_TRUE(Rewrite(kShared, kWide).Doubts(kNarrow));
}

TEST(Reductions, SoMayThatOfAnyCombiner) {
  constexpr char kShared[] =
      "x = bf16[5] parameter(0)  a = bf16[] parameter(1)";
  constexpr char kNarrow[] =
      "s = bf16[] reduce(x, a), dimensions={0}, to_apply=less16";
  constexpr char kWide[] = R"(
      y = f32[5] convert(x)
      b = f32[] convert(a)
      t = f32[] reduce(y, b), dimensions={0}, to_apply=less32
      s = bf16[] convert(t))";
  EXPECT_TRUE(Rewrite(kShared, kNarrow).Proves(kWide));
  EXPECT_TRUE(Rewrite(kShared, kNarrow).Under("ieee").Doubts(kWide));
  EXPECT_TRUE(Rewrite(kShared, kWide).Doubts(kNarrow));
}

TEST(Reductions, AnInitialValueMustBeAnIdentity) {
  constexpr char kShared[] =
      "x = s32[8] parameter(0)  bias = s32[] parameter(1)";
  constexpr char kAdded[] = R"(
      zero = s32[] constant(0)
      t = s32[] reduce(x, zero), dimensions={0}, to_apply=sum
      s = s32[] add(t, bias))";
  constexpr char kInitial[] =
      "s = s32[] reduce(x, bias), dimensions={0}, to_apply=sum";
  EXPECT_TRUE(Rewrite(kShared, kInitial).Proves(kAdded));
  EXPECT_TRUE(Rewrite(kShared, kAdded).Doubts(kInitial));
  constexpr char kOfOne[] = R"(one = s32[] constant(1)
      s = s32[] reduce(x, one), dimensions={0}, to_apply=sum)";
  EXPECT_TRUE(Rewrite(kShared, kOfOne).Doubts("s = s32[] constant(42)"));
}

TEST(Reductions, PaddingIsNoMember) {
  const Rewrite pool("x = f32[9] parameter(0)  low = f32[] constant(-inf)", R"(
      y = f32[9] reduce-window(x, low), window={size=3 pad=1_1}, to_apply=max)");
  constexpr char kPadded[] = R"(
      p = f32[11] pad(x, fill), padding=1_1
      y = f32[9] reduce-window(p, low), window={size=3}, to_apply=max)";
  EXPECT_TRUE(
      pool.Proves(absl::StrCat("fill = f32[] constant(-inf)", kPadded)));
  EXPECT_TRUE(pool.Refutes(absl::StrCat("fill = f32[] constant(0)", kPadded)));
}

TEST(Contractions, LargeOnesByWhichTermsMeet) {
  const Rewrite dot(
      "x = f32[50,300,200] parameter(0)  y = f32[200,300,70] parameter(1)",
      "z = f32[50,70] dot(x, y), lhs_contracting_dims={1,2}, "
      "rhs_contracting_dims={1,0}");
  constexpr char kFlat[] = R"(
      a = f32[50,60000] reshape(x)
      b = f32[60000,70] reshape(t)
      z = f32[50,70] dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0})";
  EXPECT_TRUE(dot.Under("exact").Proves(absl::StrCat(
      "t = f32[300,200,70] transpose(y), dimensions={1,0,2}", kFlat)));
  EXPECT_TRUE(dot.Doubts(absl::StrCat("t = f32[200,300,70] copy(y)", kFlat)));
}

TEST(Contractions, APrecisionCountsWhereThePolicyHasOne) {
  constexpr char kDot[] =
      "z = f32[] dot(x, y), lhs_contracting_dims={0}, rhs_contracting_dims={0}";
  const Rewrite precise(
      "x = f32[9] parameter(0)  y = f32[9] parameter(1)",
      absl::StrCat(kDot, ", operand_precision={highest,highest}"));
  EXPECT_TRUE(precise.Proves(kDot));
  EXPECT_TRUE(precise.Under("xla-gpu").Doubts(kDot));
}

TEST(Contractions, AnOuterProductStartsFromZero) {
  const Rewrite dot("x = f32[] parameter(0)  y = f32[] parameter(1)",
                    "z = f32[] dot(x, y)");
  EXPECT_TRUE(dot.Proves("z = f32[] multiply(x, y)"));
  EXPECT_TRUE(dot.Under("exact").Refutes("z = f32[] multiply(x, y)"));
}

TEST(Contractions, AReversedKernel) {
  const Rewrite convolution(
      "x = f32[1,9,2] parameter(0)  k = f32[3,2,4] parameter(1)",
      "y = f32[1,9,4] convolution(x, k), window={size=3 pad=1_1 "
      "rhs_reversal=1}, "
      "dim_labels=b0f_0io->b0f");
  constexpr char kPlain[] =
      " y = f32[1,9,4] convolution(x, r), window={size=3 pad=1_1}, "
      "dim_labels=b0f_0io->b0f";
  EXPECT_TRUE(convolution.Proves(
      absl::StrCat("r = f32[3,2,4] reverse(k), dimensions={0}", kPlain)));
  EXPECT_TRUE(
      convolution.Refutes(absl::StrCat("r = f32[3,2,4] copy(k)", kPlain)));
}

TEST(Choices, APromiseMayBeDroppedAndNotAdded) {
  constexpr char kShared[] =
      "x = f32[9] parameter(0)  i = s32[4] parameter(1)  u = f32[4] "
      "parameter(2)";
  for (const char* combiner : {"add", "last"}) {
    const std::string plain = absl::StrCat(
        "y = f32[9] scatter(x, i, u), update_window_dims={}, "
        "inserted_window_dims={0}, "
        "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=",
        combiner);
    for (const char* promise :
         {", unique_indices=true", ", indices_are_sorted=true"}) {
      EXPECT_TRUE(Rewrite(kShared, plain + promise).Proves(plain))
          << combiner << promise;
      EXPECT_TRUE(Rewrite(kShared, plain).Doubts(plain + promise))
          << combiner << promise;
    }
  }
}

TEST(Choices, ASortMayBecomeStable) {
  constexpr char kShared[] =
      "k = s32[30] parameter(0)  v = f32[30] parameter(1)";
  const std::string sort =
      "s = (s32[30], f32[30]) sort(k, v), dimensions={0}, to_apply=by_key";
  EXPECT_TRUE(Rewrite(kShared, sort).Proves(sort + ", is_stable=true"));
  EXPECT_EQ(Rewrite(kShared, sort + ", is_stable=true").To(sort).reason,
            "it depends on the order of a sort");
}

TEST(Choices, AnUnstableSortMayNotBeSplit) {
  const Rewrite shared(
      "k = s32[30] parameter(0)  v = f32[30] parameter(1)  n = f32[30] "
      "negate(v)",
      R"(
      s = (s32[30], f32[30]) sort(k, v), dimensions={0}, to_apply=by_key
      a = f32[30] get-tuple-element(s), index=1
      b = f32[30] negate(a)
      r = f32[30] add(a, b))");
  EXPECT_TRUE(shared.Doubts(R"(
      s = (s32[30], f32[30]) sort(k, v), dimensions={0}, to_apply=by_key
      t = (s32[30], f32[30]) sort(k, n), dimensions={0}, to_apply=by_key
      a = f32[30] get-tuple-element(s), index=1
      b = f32[30] get-tuple-element(t), index=1
      r = f32[30] add(a, b))"));
}

TEST(Control, AConditionalIsASelect) {
  const Rewrite branch("p = pred[] parameter(0)  x = s32[] parameter(1)",
                       "y = s32[] conditional(p, x, x), "
                       "true_computation=twice, false_computation=minus");
  constexpr char kBoth[] = "a = s32[] add(x, x)  b = s32[] negate(x) ";
  EXPECT_TRUE(branch.Proves(absl::StrCat(kBoth, "y = s32[] select(p, a, b)")));
  EXPECT_TRUE(branch.Refutes(absl::StrCat(kBoth, "y = s32[] select(p, b, a)")));
}

TEST(Control, OnlyABoundedLoopIsUnrolled) {
  constexpr char kLoop[] = R"(
      start = (s32[], s32[]) tuple(zero, n)
      end = (s32[], s32[]) while(start), condition=below_limit, body=count
      i = s32[] get-tuple-element(end), index=0)";
  const Rewrite bounded(R"(
      x = s32[] parameter(0)  zero = s32[] constant(0)  most = s32[] constant(20)
      n = s32[] minimum(x, most))",
                        kLoop);
  EXPECT_TRUE(bounded.Proves("i = s32[] maximum(n, zero)"));
  EXPECT_TRUE(bounded.Refutes("i = s32[] copy(n)"));
  const Rewrite unbounded("n = s32[] parameter(0)  zero = s32[] constant(0)",
                          kLoop);
  EXPECT_TRUE(unbounded.Proves(kLoop));
  EXPECT_EQ(unbounded.To("i = s32[] maximum(n, zero)").reason,
            "while is not encoded, and differs");
}

TEST(Unknowns, AnOpThatIsNotEncodedMustBeTheSame) {
  const Rewrite fft("x = c64[8] parameter(0)",
                    "y = c64[8] fft(x), fft_type=FFT, fft_length={8}");
  EXPECT_TRUE(fft.Proves(R"(
      a = c64[8] negate(x)  b = c64[8] negate(a)
      y = c64[8] fft(b), fft_type=FFT, fft_length={8})"));
  EXPECT_EQ(fft.To("y = c64[8] fft(x), fft_type=IFFT, fft_length={8}").reason,
            "fft is not encoded, and differs");
}

TEST(Unknowns, StepsRunOut) {
  const Rewrite remainder("x = u64[] parameter(0)  y = u64[] parameter(1)",
                          "r = u64[] remainder(x, y)");
  constexpr char kByQuotient[] =
      "q = u64[] divide(x, y)  p = u64[] multiply(q, y)  r = u64[] subtract(x, "
      "p)";
  EXPECT_EQ(remainder.To(kByQuotient, 10).reason, "out of steps");
  EXPECT_EQ(remainder.To(kByQuotient, 5000).reason, "out of steps");
}

}  // namespace
}  // namespace hlocheck

#include "interpreter/envelope/envelope.h"

#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "hlo/io/parser.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

Module Parse(std::string_view entry) {
  return ParseModule(absl::StrCat(R"(
    sum { a = f32[] parameter(0) b = f32[] parameter(1) c = add(a, b) }
    complex_sum { a = c64[] parameter(0) b = c64[] parameter(1) c = add(a, b) }
    newer { a = f32[] parameter(0) b = f32[] parameter(1) }
    ENTRY e {)",
                                  entry, "}"))
      .value();
}

// Whether every element of the result may be `value`.
bool Admits(std::string_view policy, std::string_view entry, double value) {
  const Module module = Parse(entry);
  Literal observed(module.entry->root().shape);
  for (int64_t i = 0; i < observed.element_count(); ++i)
    observed.SetDouble(i, value);
  return !Assess({module}, observed, *FindPolicy(policy).value())
              .value()
              .deviation;
}

std::string Sum(std::string_view terms) {
  return absl::StrCat("x = f32[3] constant({", terms,
                      R"(}) z = f32[] constant(0)
                      r = f32[] reduce(x, z), dimensions={0}, to_apply=sum)");
}

TEST(EnvelopeTest, ASumMayGoInAnyOrder) {
  EXPECT_TRUE(Admits("ieee", Sum("1e8, 1, -1e8"), 0));
  EXPECT_FALSE(Admits("ieee", Sum("1e8, 1, -1e8"), 1000));
  EXPECT_FALSE(Admits("exact", Sum("1e8, 1, -1e8"), 0));
}

TEST(EnvelopeTest, ASumOfDyadicTermsHasOneValue) {
  EXPECT_TRUE(Admits("xla-cpu", Sum("0.5, 2, -1.5"), 1));
  EXPECT_FALSE(Admits("xla-cpu", Sum("0.5, 2, -1.5"), 1 + 0x1p-23));
}

TEST(EnvelopeTest, TruncationIsNotRounding) {
  const char* convert = "x = f32[] constant(257.5) r = bf16[] convert(x)";
  EXPECT_TRUE(Admits("xla-cpu", convert, 258));
  EXPECT_FALSE(Admits("xla-cpu", convert, 256));
}

TEST(EnvelopeTest, XlaComputesSomeFunctionsInF16) {
  const char* entry =
      "x = f16[] constant(-0.0035686493) r = exponential-minus-one(x)";
  EXPECT_TRUE(Admits("xla-cpu", entry, -0.00356102));
  EXPECT_FALSE(Admits("xla-cpu", entry, -0.0035));
  EXPECT_FALSE(Admits("hlo", entry, -0.00356102));
}

TEST(EnvelopeTest, ASubnormalMayLosePrecisionAsItWouldInAWiderType) {
  const char* entry = R"(x = f8e3m4[] constant(0.15625)
    r = reduce-precision(x), exponent_bits=5, mantissa_bits=2)";
  EXPECT_TRUE(Admits("hlo", entry, 0.15625));
  EXPECT_FALSE(Admits("hlo", entry, 0.1875));
  EXPECT_FALSE(Admits("ieee", entry, 0.15625));
}

TEST(EnvelopeTest, TheStateOfRngMayBeLeftFromAnotherRun) {
  const char* entry = "r = u64[2] rng-get-and-update-state(), delta=1";
  EXPECT_TRUE(Admits("xla-cpu", entry, 77));
  EXPECT_FALSE(Admits("exact", entry, 77));
}

TEST(EnvelopeTest, AFlushedSubnormalTiesWithZero) {
  const char* entry =
      "x = f32[] constant(1e-45) z = f32[] constant(0) r = minimum(x, z)";
  EXPECT_TRUE(Admits("xla-cpu", entry, 0x1p-149));
  EXPECT_FALSE(Admits("hlo", entry, 0x1p-149));
}

TEST(EnvelopeTest, ZeroToANegativePowerIsADivisionByZero) {
  const char* entry =
      "x = s32[] constant(0) y = s32[] constant(-1) r = power(x, y)";
  EXPECT_TRUE(Admits("hlo", entry, -1));
  EXPECT_FALSE(Admits("cpu", entry, -1));
}

TEST(EnvelopeTest, OnlySomePoliciesFuseAMultiplyAdd) {
  const char* entry = R"(x = f32[] constant(1.000244140625)
    c = f32[] constant(-1.00048828125) p = multiply(x, x) r = add(p, c))";
  EXPECT_TRUE(Admits("xla-cpu", entry, 0x1p-24));
  EXPECT_FALSE(Admits("ieee", entry, 0x1p-24));
}

TEST(EnvelopeTest, OnlySomePoliciesKeepExcessPrecision) {
  const char* entry = R"(a = bf16[] constant(256) b = bf16[] constant(1)
    s = add(a, b) r = f32[] convert(s))";
  EXPECT_TRUE(Admits("hlo", entry, 257));
  EXPECT_FALSE(Admits("hlo", entry, 258));
  EXPECT_FALSE(Admits("cpu", entry, 257));
}

TEST(EnvelopeTest, OnlySomePoliciesFlushSubnormals) {
  const char* entry =
      "a = f32[] constant(1e-40) b = f32[] constant(1e10) r = multiply(a, b)";
  EXPECT_TRUE(Admits("xla-cpu", entry, 0));
  EXPECT_FALSE(Admits("cpu", entry, 0));
}

TEST(EnvelopeTest, AFunctionMayBeAFewUlpsOff) {
  const char* entry = "x = f32[] constant(1) r = exponential(x)";
  EXPECT_TRUE(Admits("cpu", entry, 2.7182817 + 2 * 0x1p-22));
  EXPECT_FALSE(Admits("cpu", entry, 2.7182817 + 20 * 0x1p-22));
}

TEST(EnvelopeTest, DivisionByZeroIsOpen) {
  const char* entry =
      "a = s32[] constant(7) z = s32[] constant(0) r = divide(a, z)";
  EXPECT_TRUE(Admits("hlo", entry, 12345));
  EXPECT_FALSE(Admits("cpu", entry, 12345));
}

TEST(EnvelopeTest, EitherOfTwoUpdatesMayWin) {
  const char* entry = R"(x = f32[1] constant({0}) i = s32[2] constant({0, 0})
    u = f32[2] constant({4, 5})
    r = f32[1] scatter(x, i, u), update_window_dims={}, inserted_window_dims={0},
        scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=newer)";
  EXPECT_TRUE(Admits("hlo", entry, 4));
  EXPECT_TRUE(Admits("hlo", entry, 5));
  EXPECT_FALSE(Admits("hlo", entry, 9));
}

TEST(EnvelopeTest, PaddingMayBeMultiplied) {
  const char* entry =
      R"(x = f32[1,1,1] constant({{{1}}}) k = f32[1,1,1] constant({{{inf}}})
    r = f32[1,1,1] convolution(x, k), window={size=1 pad=1_-1}, dim_labels=b0f_0io->b0f)";
  EXPECT_TRUE(Admits("hlo", entry, NAN));
  EXPECT_FALSE(Admits("hlo", entry, 1));
}

TEST(EnvelopeTest, MultiplyingPaddingIsNoMatterForStatistics) {
  auto is_open = [](std::string_view weight) {
    const Module module = Parse(absl::StrCat(
        "x = f32[1,1,1] constant({{{1}}}) k = f32[1,1,1] constant({{{", weight,
        R"(}}}) r = f32[1,1,1] convolution(x, k), window={size=1 pad=1_-1},
            dim_labels=b0f_0io->b0f)"));
    return Assess({module}, Literal(module.entry->root().shape), HloPolicy())
        .value()
        .met_open_choice;
  };
  EXPECT_TRUE(is_open("inf"));
  EXPECT_FALSE(is_open("2"));
}

TEST(EnvelopeTest, AValueInAWideRangeIsUnchecked) {
  const Module module = Parse(Sum("1e8, 1, -1e8"));
  const Literal zero(ElementType::kF32, {});
  EXPECT_EQ(
      Assess({module}, zero, HloPolicy()).value().counts.unchecked_share(), 1);
}

TEST(EnvelopeTest, WhatIsFedOutIsJudgedLikeAResult) {
  const Module module = Parse(R"(x = f32[] constant(1) y = exponential(x)
    t = token[] after-all() o = token[] outfeed(y, t), outfeed_shape=f32[]
    r = negate(x))");
  auto admits = [&](const std::vector<double>& values) {
    std::vector<Literal> outfeed;
    outfeed.reserve(values.size());
    for (const double value : values)
      outfeed.push_back(Literal::FromDoubles(ElementType::kF32, {}, {value}));
    return !Assess({module}, Evaluate({module}).value(), HloPolicy(), nullptr,
                   {}, {.outfeed = &outfeed})
                .value()
                .deviation;
  };
  EXPECT_TRUE(admits({2.7182817 + 0x1p-22}));
  EXPECT_FALSE(admits({2.7183}));
  EXPECT_FALSE(admits({}));
  EXPECT_FALSE(admits({2.7182817, 2.7182817}));
}

TEST(EnvelopeTest, OnlyItsOwnInfiniteWeightMakesAFeatureNan) {
  const char* entry = R"(x = f32[1,1,1] constant({{{1}}})
    k = f32[1,1,2] constant({{{inf, 2}}})
    c = f32[1,1,2] convolution(x, k), window={size=1 pad=1_-1}, dim_labels=b0f_0io->b0f
    r = f32[1,1,1] slice(c), slice={[0:1], [0:1], [1:2]})";
  EXPECT_TRUE(Admits("hlo", entry, 0));
  EXPECT_FALSE(Admits("hlo", entry, NAN));
}

TEST(EnvelopeTest, AZeroInAFormatWithoutOneIsNanOrTiny) {
  const char* entry = "x = f8e8m0fnu[] constant(2) r = subtract(x, x)";
  EXPECT_TRUE(Admits("ieee", entry, NAN));
  EXPECT_FALSE(Admits("ieee", entry, 2));
}

TEST(EnvelopeTest, AFlushLeavesTheInfinitePartOfAComplexNumber) {
  auto admits = [](std::string_view policy, std::string_view value,
                   std::string_view observed) {
    auto constant = [](std::string_view text) {
      return Parse(absl::StrCat("r = c64[] constant(", text, ")"));
    };
    return !Assess({constant(value)}, Evaluate({constant(observed)}).value(),
                   *FindPolicy(policy).value())
                .value()
                .deviation;
  };
  EXPECT_TRUE(admits("xla-cpu", "(-inf, 1e-45)", "(-inf, 0)"));
  EXPECT_TRUE(admits("xla-cpu", "(-1e-45, nan)", "(-0, nan)"));
  EXPECT_FALSE(admits("hlo", "(-inf, 1e-45)", "(-inf, 0)"));
  EXPECT_FALSE(admits("xla-cpu", "(-inf, 1)", "(-inf, 0)"));
  EXPECT_FALSE(admits("xla-cpu", "(-inf, 1e-45)", "(0.5, 0)"));
  EXPECT_FALSE(admits("xla-cpu", "(-inf, 1e-45)", "(-inf, 1)"));
  EXPECT_FALSE(admits("xla-cpu", "(-1e-45, nan)", "(0, 0)"));
}

TEST(EnvelopeTest, AComplexInfinityOrSubnormalOpensNothing) {
  EXPECT_FALSE(
      Admits("xla-cpu", "x = f32[] constant(inf) r = c64[] convert(x)", 30));
  EXPECT_FALSE(Admits("xla-cpu", R"(x = c64[] constant((1e-45, 1))
    y = c64[] constant((2, 1)) r = compare(x, y), direction=EQ)",
                      1));
}

TEST(EnvelopeTest, LargeIntegersThatAreEqualAsDoublesDiffer) {
  const Module module = Parse(R"(x = s64[] constant(7) z = s64[] constant(0)
    q = divide(x, z) c = s64[] constant(9000000000000000000) r = xor(q, c))");
  Literal observed = Evaluate({module}).value();
  observed.SetBits(0, observed.GetBits(0) ^ 2);
  EXPECT_EQ(Assess({module}, observed, HloPolicy()).value().counts.undecided,
            1);
}

TEST(EnvelopeTest, ALargeComplexSumDoesNotOverflow) {
  const char* entry = R"(x = c64[2] constant({(2e38, 0), (1, 0)})
    z = c64[] constant((0, 0))
    r = c64[] reduce(x, z), dimensions={0}, to_apply=complex_sum)";
  EXPECT_TRUE(Admits("xla-cpu", entry, 2e38));
  EXPECT_FALSE(Admits("xla-cpu", entry, INFINITY));
}

TEST(EnvelopeTest, ATraceNamesTheFirstWrongInstruction) {
  auto chain = [](std::string_view op) {
    return Parse(absl::StrCat("x = f32[] constant(3) a = sine(x) b = ", op,
                              "(a, x) c = tanh(b)"));
  };
  TraceRecorder recorder;
  const Literal observed = Evaluate({chain("subtract")}, {}, &recorder).value();
  const Module module = chain("add");
  const Assessment assessment =
      Assess({module}, observed, HloPolicy(), &recorder.trace()).value();
  ASSERT_TRUE(assessment.deviation);
  EXPECT_EQ(assessment.deviation->instruction->name, "b");
}

}  // namespace
}  // namespace hlocheck

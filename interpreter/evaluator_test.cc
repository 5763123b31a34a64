// What the reference refuses, and the builder's library run on it. The meaning
// of each op is tested in tests/semantics.

#include "interpreter/evaluator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"
#include "hlo/io/parser.h"
#include "hlo/io/text/value_text.h"

namespace hlocheck {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using enum ElementType;

std::string Refusal(std::string_view text,
                    const EvaluationLimits& limits = {}) {
  return Evaluate({ParseModule(text).value()}, limits).status().ToString();
}

std::string Loop(std::string_view step) {
  return std::string(R"(
    always { s = s64[] parameter(0) c = pred[] constant(true) }
    next { s = s64[] parameter(0) one = s64[] constant(1) n = )") +
         std::string(step) + R"( }
    ENTRY e { z = s64[] constant(0)
              w = s64[] while(z), condition=always, body=next })";
}

TEST(EvaluatorTest, RefusesAnElidedConstant) {
  EXPECT_THAT(Refusal("ENTRY e { c = f32[20] constant({...}) }"),
              AllOf(HasSubstr("INVALID_ARGUMENT"),
                    HasSubstr("--xla_dump_large_constants")));
}

TEST(EvaluatorTest, NamesEveryUnknownTargetAtOnce) {
  EXPECT_THAT(Refusal(R"(ENTRY e {
                a = f32[] custom-call(), custom_call_target="first"
                b = f32[] custom-call(a), custom_call_target="second" })"),
              AllOf(HasSubstr("UNIMPLEMENTED"), HasSubstr("first"),
                    HasSubstr("second")));
}

TEST(EvaluatorTest, RefusesAHugeArrayBeforeMakingIt) {
  EXPECT_THAT(Refusal(R"(ENTRY e { z = f32[] constant(0)
                b = f32[1000000,1000000] broadcast(z), dimensions={} })"),
              HasSubstr("--max-memory"));
}

TEST(EvaluatorTest, StopsALoop) {
  EXPECT_THAT(Refusal(Loop("xor(s, one)")), HasSubstr("never ends"));
  EXPECT_THAT(Refusal(Loop("add(s, one)"), {.max_loop_steps = 5000}),
              HasSubstr("--max-loop-steps"));
}

TEST(EvaluatorTest, LeavesItsArgumentsAsTheyWere) {
  const Module module = ParseModule(R"(ENTRY e {
    x = s32[2] parameter(0) u = s32[1] constant({9}) i = s32[] constant(0)
    r = s32[2] dynamic-update-slice(x, u, i) })")
                            .value();
  const Literal x = Literal::FromIntegers(kS32, {2}, {1, 2});
  EXPECT_EQ(PrintLiteral(Evaluate({module, {x}}).value()), "{9, 2}");
  EXPECT_EQ(PrintLiteral(x), "{1, 2}");
}

std::string Segments(Op (*reduce)(Op, Op, int64_t), ElementType type) {
  Builder b("segments");
  const Op data = b.Constant(Literal::FromDoubles(type, {5}, {2, 3, 5, 7, 4}));
  const Op ids = b.Constant(Literal::FromIntegers(kS32, {5}, {0, -1, 0, 3, 2}));
  return PrintLiteral(
      Evaluate({b.BuildModule(reduce(data, ids, 3)).value()}).value());
}

TEST(SegmentReductionTest, DropsBadIdsAndLeavesEmptySegmentsAsTheyStart) {
  EXPECT_EQ(Segments(UnsortedSegmentSum, kF32), "{7, 0, 4}");
  EXPECT_EQ(Segments(UnsortedSegmentProduct, kBF16), "{10, 1, 4}");
  EXPECT_EQ(Segments(UnsortedSegmentMin, kU8), "{2, 255, 4}");
  EXPECT_EQ(Segments(UnsortedSegmentMax, kS8), "{5, -128, 4}");
  EXPECT_EQ(Segments(UnsortedSegmentMin, kF4E2M1FN), "{2, 6, 4}");
}

TEST(SegmentReductionTest, FoldsWholeRows) {
  Builder b("rows");
  const Op data =
      b.Constant(Literal::FromIntegers(kS32, {3, 2}, {1, 2, 3, 4, 5, 6}));
  const Op ids = b.Constant(Literal::FromIntegers(kU8, {3}, {1, 0, 1}));
  const Module module = b.BuildModule(UnsortedSegmentSum(data, ids, 2)).value();
  EXPECT_EQ(Evaluate({module}).value(),
            Literal::FromIntegers(kS32, {2, 2}, {3, 4, 6, 8}));
}

}  // namespace
}  // namespace hlocheck

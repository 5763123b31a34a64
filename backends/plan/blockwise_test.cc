#include "backends/plan/blockwise.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "backends/plan/block_access.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "hlo/io/parser.h"
#include "rapidcheck.h"
#include "rapidcheck/gtest.h"

namespace hlocheck {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr char kSum[] =
    "sum { a = f32[] parameter(0) b = f32[] parameter(1) c = add(a, b) }";

Plan PlanOf(std::string_view body,
            const PlanOptions& options = {.blockwise_threads = 1}) {
  return *MakePlan(*ParseModule(absl::StrCat(kSum, " ENTRY e { ", body, " }")),
                   options);
}

// For each BlockwiseStep, the names of its launches and products.
std::vector<std::string> GroupsOf(const Plan& plan) {
  std::vector<std::string> groups;
  for (const Step& step : plan.steps) {
    const auto* group = std::get_if<BlockwiseStep>(&step);
    if (group == nullptr) continue;
    std::string& names = groups.emplace_back();
    for (const Step& inner : group->steps) {
      if (const auto* launch = std::get_if<LaunchStep>(&inner))
        names += launch->name;
      if (const auto* product = std::get_if<GemmStep>(&inner))
        names += product->name;
    }
  }
  return groups;
}

std::string Normalized(std::string_view summed, std::string_view kept) {
  return absl::StrReplaceAll(
      R"(x = f32[1024,1024] parameter(0) z = f32[] constant(0)
         s = reduce(x, z), dimensions={SUMMED}, to_apply=sum
         f = f32[1024,1024] fusion(x, s), kind=kLoop, calls={
           x = f32[1024,1024] parameter(0) s = f32[1024] parameter(1)
           b = f32[1024,1024] broadcast(s), dimensions={KEPT} r = divide(x, b) })",
      {{"SUMMED", summed}, {"KEPT", kept}});
}

TEST(BlockwiseTest, JoinsOnlyWhatStaysInItsRows) {
  EXPECT_THAT(GroupsOf(PlanOf(Normalized("1", "0"))), ElementsAre("sf"));
  EXPECT_THAT(GroupsOf(PlanOf(Normalized("1", "1"))), IsEmpty());
  EXPECT_THAT(GroupsOf(PlanOf(Normalized("0", "0"))), IsEmpty());
  EXPECT_THAT(GroupsOf(PlanOf(Normalized("1", "0"), {})), IsEmpty());
}

TEST(BlockwiseTest, AProductTakesItsProducerAndItsEpilogue) {
  const Plan plan = PlanOf(R"(
      x = f32[65536,64] parameter(0) w = f32[64,256] parameter(1)
      z = f32[] constant(0) p = tanh(x) v = negate(w)
      d = dot(p, v), lhs_contracting_dims={1}, rhs_contracting_dims={0}
      e = exponential(d) s = reduce(e, z), dimensions={1}, to_apply=sum)");
  EXPECT_THAT(GroupsOf(plan), ElementsAre("pdes"));
  // Neither the lhs nor the product ever exists whole.
  EXPECT_LT(plan.arena_bytes, 1 << 20);
}

TEST(BlockwiseTest, SmallArraysAreCutOnlyForTesting) {
  constexpr char kBody[] =
      "x = f32[6,5] parameter(0) a = tanh(x) b = negate(a)";
  EXPECT_THAT(GroupsOf(PlanOf(kBody)), IsEmpty());
  EXPECT_THAT(
      GroupsOf(PlanOf(kBody, {.guard_bytes = 64, .blockwise_threads = 1})),
      ElementsAre("ab"));
}

// The model: each run of so many neighbours is a box of those sizes.
RC_GTEST_PROP(BlockwiseTest, BlocksAreBoxesOfNeighbours, ()) {
  const Dims dims =
      *rc::gen::container<Dims>(3, rc::gen::inRange<int64_t>(1, 7));
  const int64_t count = *rc::gen::inRange<int64_t>(1, 13);
  std::optional<Dims> expected;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    for (int64_t size = 1; size <= dims[axis]; ++size) {
      Dims box = dims;
      std::fill_n(box.begin(), axis, 1);
      box[axis] = size;
      if (dims[axis] % size == 0 && Product(box) * count == Product(dims))
        expected = box;
    }
  }
  RC_ASSERT(BlockDims(dims, count) == expected);
}

}  // namespace
}  // namespace hlocheck

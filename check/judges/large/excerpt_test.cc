#include "check/judges/large/excerpt.h"

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "check/testing.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

// Its elements all differ, and their sums are exact.
std::string Counting(std::string_view name, int count, std::string_view dims) {
  return absl::StrCat(" ", name, "0 = f32[", count,
                      "] iota(), iota_dimension=0 ", name, " = f32[", dims,
                      "] reshape(", name, "0) ");
}

class ExcerptTest : public testing::TestWithParam<const char*> {};

TEST_P(ExcerptTest, GivesTheElementsThatTheReferenceGives) {
  const std::string entry = absl::StrCat(
      Counting("x", 60, "3,4,5"), Counting("y", 20, "5,4"),
      Counting("k", 30, "2,5,3"), Counting("u", 24, "2,4,3"),
      "z = f32[] constant(0) p = f32[] constant(-7) one = s32[] constant(1) "
      "far = s32[] constant(9) at = s32[2,1] constant({{2},{7}}) ",
      GetParam());
  const Obligation whole = PairOf(entry, entry);
  const Literal all = Evaluate(whole.before, {}).value();
  const Dims positions = DimsExcept(all.element_count());
  const Dims backwards(positions.rbegin(), positions.rend());
  const absl::StatusOr<Obligation> excerpt =
      ExcerptOf(whole, backwards, 1 << 20);
  ASSERT_TRUE(excerpt.ok()) << excerpt.status();
  const Literal chosen = Evaluate(excerpt->after, {}).value();
  ASSERT_EQ(chosen.element_count(), all.element_count());
  for (const int64_t i : positions)
    EXPECT_EQ(chosen.GetDouble(i), all.GetDouble(backwards[i])) << i;
}

constexpr const char* kOps[] = {
    "r = f32[5,3,4] transpose(x), dimensions={2,0,1}",
    "r = f32[3,4,5] reverse(x), dimensions={0,2}",
    "r = f32[2,2,2] slice(x), slice={[1:3], [0:4:2], [1:5:3]}",
    "r = f32[5,2,4] broadcast(y), dimensions={0,2}",
    "r = f32[9,6] pad(y, p), padding=-1_1_1x2_0",
    R"(t = f32[3,4,5] negate(x)
       r = f32[3,8,5] concatenate(x, t), dimensions={1})",
    "r = f32[2,3] dynamic-slice(y, one, far), dynamic_slice_sizes={2,3}",
    R"(t = f32[2,4,3] negate(u)
       r = f32[3,4,5] dynamic-update-slice(x, t, far, one, one))",
    R"(r = f32[2,4,3] gather(x, at), offset_dims={1,2},
       collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1,
       slice_sizes={1,4,3})",
    R"(r = f32[3,4,5] scatter(x, at, u), update_window_dims={1,2},
       inserted_window_dims={0}, scatter_dims_to_operand_dims={0},
       index_vector_dim=1, to_apply=sum)",
    "r = f32[4] reduce(x, z), dimensions={0,2}, to_apply=sum",
    R"(r = f32[5,2] reduce-window(y, z), to_apply=sum,
       window={size=2x2 stride=2x1 pad=1_0x0_0 lhs_dilate=2x1 rhs_dilate=1x2})",
    R"(r = f32[4,3] dot(y, x), lhs_batch_dims={1}, rhs_batch_dims={1},
       lhs_contracting_dims={0}, rhs_contracting_dims={2})",
    R"(r = f32[3,2,3] convolution(x, k), dim_labels=b0f_0io->b0f,
       window={size=2 stride=2 pad=1_0 rhs_reversal=1})",
};

INSTANTIATE_TEST_SUITE_P(Ops, ExcerptTest, testing::ValuesIn(kOps));

TEST(ExcerptOfAHugeDotTest, HoldsOnlyARowAndAColumn) {
  const char* entry = R"(
    a = f32[1000000,500] parameter(0) b = f32[500,1000000] parameter(1)
    r = f32[1000000,1000000] dot(a, b), lhs_contracting_dims={1},
        rhs_contracting_dims={0})";
  const Module module =
      ParseModule(absl::StrCat("ENTRY e {", entry, "}")).value();
  const Obligation whole{{module}, {module}};
  const Dims position = {123456789};
  const Obligation excerpt = ExcerptOf(whole, position, 1 << 14).value();
  const Computation& small = *excerpt.before.module.entry;
  ASSERT_EQ(small.parameters().size(), 2);
  for (const auto id : small.parameters())
    EXPECT_EQ(small.instructions()[id].shape.element_count(), 500);
  EXPECT_TRUE(
      absl::IsResourceExhausted(ExcerptOf(whole, position, 100).status()));
}

}  // namespace
}  // namespace hlocheck

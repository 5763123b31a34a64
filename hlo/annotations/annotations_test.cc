#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "hlo/annotations/meaning.h"
#include "hlo/annotations/result_accuracy.h"
#include "hlo/io/parser.h"

namespace hlocheck {
namespace {

Instruction With(std::string name, std::string text) {
  return {.annotations = {{std::move(name), std::move(text)}}};
}

bool BitcastIsHonoured(std::string_view from, std::string_view to) {
  const Module module =
      ParseModule(absl::StrCat("ENTRY e { x = ", from, " parameter(0) r = ", to,
                               " bitcast(x) }"))
          .value();
  return UnhonouredForm(*module.entry, module.entry->root()).empty();
}

TEST(AnnotationsTest, AToleranceIsTheLargerOfItsRelativeBounds) {
  const ResultAccuracy accuracy =
      ResultAccuracy::Of(
          With("result_accuracy", "{tolerance={atol=0.5,rtol=1e-3,ulps=2}}"))
          .value();
  EXPECT_EQ(accuracy.atol, 0.5);
  EXPECT_EQ(accuracy.RelativeTolerance(ElementType::kF32), 1e-3);
  EXPECT_EQ(accuracy.RelativeTolerance(ElementType::kBF16), 0x1p-6);
}

TEST(AnnotationsTest, AToleranceOfNothingIsTheDefault) {
  EXPECT_FALSE(ResultAccuracy::Of(With("result_accuracy",
                                       "{tolerance={atol=0,rtol=0,ulps=0}}"))
                   .value()
                   .is_tolerance());
}

TEST(AnnotationsTest, AnAccuracyThatWeCannotReadIsNotTheDefault) {
  for (const char* text : {"{mode=fastest}", "{tolerance={bits=3}}",
                           "{tolerance={atol=-1}}", "{speed=1}"}) {
    EXPECT_FALSE(ResultAccuracy::Of(With("result_accuracy", text))) << text;
  }
}

TEST(AnnotationsTest, ATripCountIsReadInEachOfItsSpellings) {
  auto count = [](const char* text) {
    return KnownTripCount(With("backend_config", text));
  };
  EXPECT_EQ(count(R"({"known_trip_count":{"n":"7"},"x":{"n":"1"}})"), 7);
  EXPECT_EQ(count(R"("{\"known_trip_count\": {\"n\": 12}}")"), 12);
  EXPECT_EQ(count(R"({"known_trip_count":{}})"), 0);
  EXPECT_EQ(count(R"({"known_init_step":{"init":"0"}})"), std::nullopt);
}

TEST(AnnotationsTest, TilesThatMoveElementsAlikeCancel) {
  for (const auto& [from, to] : {
           std::pair("f32[4,8,256]{2,1,0:T(8,128)}",
                     "f32[32,256]{1,0:T(8,128)}"),
           {"f32[256]{0:T(256)}", "f32[1,256]{1,0:T(1,128)}"},
           {"f32[16,128]{1,0:T(8,128)}", "f32[2048]{0:T(1024)}"},
           {"bf16[5,300]{1,0:T(8,128)(2,1)}", "bf16[300,5]{0,1:T(8,128)(2,1)}"},
           {"f32[]{:T(128)}", "s32[1]{0:T(128)S(1)}"},
       }) {
    EXPECT_TRUE(BitcastIsHonoured(from, to)) << from;
  }
}

TEST(AnnotationsTest, OtherTilesAreNotIgnored) {
  for (const auto& [from, to] : {
           std::pair("f32[8,256]{1,0:T(8,128)}",
                     "f32[2,8,128]{2,1,0:T(8,128)}"),
           {"f32[8,256]{1,0:T(8,128)}", "f32[2048]{0}"},
           {"f32[4,4,256]{2,1,0:T(8,128)}", "f32[16,256]{1,0:T(8,128)}"},
           {"bf16[16,128]{1,0:T(8,128)(2,1)}", "bf16[2048]{0:T(1024)}"},
           {"f32[2,4]{1,0:T(*,4)}", "f32[8]{0}"},
       }) {
    EXPECT_FALSE(BitcastIsHonoured(from, to)) << from;
  }
}

}  // namespace
}  // namespace hlocheck

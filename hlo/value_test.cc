// Float formats, shapes and literals.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>
#include <limits>

#include "absl/strings/str_replace.h"
#include "hlo/literal.h"
#include "hlo/opcode.h"

namespace hlocheck {
namespace {

using enum ElementType;
using ::testing::ElementsAre;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// A format as its specification gives it, in other terms than FloatFormat's.
struct Published {
  ElementType type;
  int precision;
  double smallest;
  double largest;
  double overflow;  // What a value past the largest becomes.
  bool has_negative_zero;
};

constexpr Published kPublished[] = {
    {kF4E2M1FN, 2, 0.5, 6, 6, true},
    {kF6E2M3FN, 4, 0.125, 7.5, 7.5, true},
    {kF6E3M2FN, 3, 0.0625, 28, 28, true},
    {kF8E3M4, 5, 0x1p-6, 15.5, kInf, true},
    {kF8E4M3, 4, 0x1p-9, 240, kInf, true},
    {kF8E4M3FN, 4, 0x1p-9, 448, kNan, true},
    {kF8E4M3FNUZ, 4, 0x1p-10, 240, kNan, false},
    {kF8E4M3B11FNUZ, 4, 0x1p-13, 30, kNan, false},
    {kF8E5M2, 3, 0x1p-16, 57344, kInf, true},
    {kF8E5M2FNUZ, 3, 0x1p-17, 57344, kNan, false},
    {kBF16, 8, 0x1p-133, 0x1.fep127, kInf, true},
    {kF16, 11, 0x1p-24, 65504, kInf, true},
};

// Counts up from zero, to one step past the largest value. A value's position
// is its bit pattern.
std::vector<double> Ladder(const Published& p) {
  std::vector<double> values = {0};
  for (double step = p.smallest; values.back() <= p.largest;) {
    if (values.back() == std::ldexp(step, p.precision)) step *= 2;
    values.push_back(values.back() + step);
  }
  return values;
}

bool Same(double a, double b) {
  return std::isnan(a) ? std::isnan(b)
                       : a == b && std::signbit(a) == std::signbit(b);
}

TEST(FloatFormatTest, DecodesEveryPattern) {
  for (const Published& p : kPublished) {
    const FloatFormat& format = FormatOf(p.type);
    const std::vector<double> ladder = Ladder(p);
    const uint64_t sign = uint64_t{1} << (BitWidth(p.type) - 1);
    for (uint64_t bits = 0; bits < sign; ++bits) {
      const double value = bits + 1 < ladder.size()    ? ladder[bits]
                           : bits + 1 == ladder.size() ? p.overflow
                                                       : kNan;
      const double negated = bits == 0 && !p.has_negative_zero ? kNan : -value;
      ASSERT_PRED2(Same, format.Decode(bits), value) << NameOf(p.type);
      ASSERT_PRED2(Same, format.Decode(sign | bits), negated) << NameOf(p.type);
    }
    EXPECT_EQ(format.MaxFinite(), p.largest);
    EXPECT_EQ(format.MinPositive(), p.smallest);
    EXPECT_EQ(format.precision(), p.precision);
  }
}

TEST(FloatFormatTest, EncodeInvertsDecode) {
  for (const ElementTypeInfo& info : ArrayElementTypes()) {
    if (!IsFloat(info.type) || info.bits > 16) continue;
    for (uint64_t bits = 0; bits >> info.bits == 0; ++bits) {
      ASSERT_EQ(info.format.Encode(info.format.Decode(bits)), bits)
          << info.name;
    }
  }
}

TEST(FloatFormatTest, RoundsAroundEveryMidpoint) {
  for (const Published& p : kPublished) {
    const FloatFormat& format = FormatOf(p.type);
    const std::vector<double> ladder = Ladder(p);
    auto rounds_to = [&](double value, size_t i) {
      const double wanted = i + 1 < ladder.size() ? ladder[i] : p.overflow;
      return Same(format.Round(value), wanted) &&
             Same(format.Round(-value),
                  i == 0 && !p.has_negative_zero ? 0 : -wanted);
    };
    for (size_t i = 0; i + 1 < ladder.size(); ++i) {
      const double middle = (ladder[i] + ladder[i + 1]) / 2;
      ASSERT_TRUE(rounds_to(std::nextafter(middle, 0), i) &&
                  rounds_to(middle, i + i % 2) &&
                  rounds_to(std::nextafter(middle, kInf), i + 1))
          << NameOf(p.type) << " near " << middle;
    }
    EXPECT_TRUE(rounds_to(0x1p-1074, 0)) << NameOf(p.type);
    EXPECT_TRUE(rounds_to(1e300, ladder.size())) << NameOf(p.type);
    EXPECT_TRUE(rounds_to(kInf, ladder.size())) << NameOf(p.type);
    EXPECT_PRED2(Same, format.Round(kNan), format.has_nan() ? kNan : -0.0);
  }
}

TEST(FloatFormatTest, PowersOfTwo) {
  const FloatFormat& format = FormatOf(kF8E8M0FNU);
  for (int bits = 0; bits < 255; ++bits) {
    const double value = std::ldexp(1, bits - 127);
    ASSERT_EQ(format.Decode(bits), value);
    ASSERT_EQ(format.Encode(std::nextafter(1.5 * value, 0)), bits);
    ASSERT_EQ(format.Encode(1.5 * value), bits + 1);
  }
  EXPECT_TRUE(std::isnan(format.Decode(255)));
  EXPECT_EQ(format.Encode(1e-300), 0);
  for (double value : {0.0, -1.0, kInf, kNan}) {
    EXPECT_EQ(format.Encode(value), 255) << value;
  }
}

TEST(FloatFormatTest, F32AgreesWithTheHardware) {
  EXPECT_TRUE(rc::check([] {
    const auto bits = *rc::gen::resize(100, rc::gen::arbitrary<uint32_t>());
    const auto tail = *rc::gen::element<uint64_t>(0, 1, (1 << 28) - 1, 1 << 28,
                                                  (1 << 28) + 1);
    const double exact = std::bit_cast<float>(bits);
    RC_ASSERT(Same(FormatOf(kF32).Decode(bits), exact));
    const auto near =
        std::bit_cast<double>(std::bit_cast<uint64_t>(exact) | tail);
    for (double value : {near, near * 0x1p-140, near * 0x1p100}) {
      RC_ASSERT(Same(FormatOf(kF32).Round(value), static_cast<float>(value)));
    }
  }));
}

TEST(TablesTest, NamesFindTheirRows) {
  for (const ElementTypeInfo& info : ArrayElementTypes()) {
    EXPECT_EQ(&InfoOf(info.type), &info);
    EXPECT_EQ(ElementTypeFromName(info.name), info.type);
  }
  for (const OpInfo& info : AllOps()) {
    EXPECT_EQ(OpcodeFromName(info.name), info.opcode) << info.name;
  }
  EXPECT_EQ(OpcodeFromName("plus"), std::nullopt);
}

TEST(TablesTest, EachStartHasItsDone) {
  for (const OpInfo& op : AllOps()) {
    SCOPED_TRACE(op.name);
    if (op.name.ends_with("-start")) {
      ASSERT_TRUE(op.done);
      EXPECT_EQ(NameOf(*op.done),
                absl::StrReplaceAll(op.name, {{"-start", "-done"}}));
    }
    EXPECT_EQ(IsLaterStep(op.opcode),
              op.name.ends_with("-done") || op.name == "async-update");
  }
}

TEST(ShapeTest, PrintsAndCompares) {
  Shape array(kF32, {2, 3});
  array.set_dynamic_dim(1, true);
  array.set_layout(Layout{{0, 1}, "S(1)"});
  const Shape tuple = Shape::Tuple({array, Shape::Token(), Shape()});
  EXPECT_EQ(tuple.ToString(), "(f32[2,<=3], token[], ())");
  EXPECT_EQ(array.ToStringWithLayout(), "f32[2,<=3]{0,1:S(1)}");
  EXPECT_THAT(tuple.Leaves(), ElementsAre(array));
  EXPECT_TRUE(Compatible(array, Shape(kF32, {2, 3})));
  EXPECT_FALSE(Compatible(array, Shape(kBF16, {2, 3})));
  EXPECT_THAT(Shape(kF32, {2, 3, 4}).MinorToMajor(), ElementsAre(2, 1, 0));
  EXPECT_THAT(RowMajorStrides({{2, 3, 4}}), ElementsAre(12, 4, 1));
}

TEST(LiteralTest, NarrowIntegersWrapIntoTheLowBits) {
  const Literal s4 = Literal::FromIntegers(kS4, {3}, {-1, 7, 8});
  EXPECT_EQ(s4.GetBits(0), 0x0f);
  EXPECT_EQ(s4.GetInteger(0), -1);
  EXPECT_EQ(s4.GetInteger(1), 7);
  EXPECT_EQ(s4.GetInteger(2), -8);
  const Literal u64 = Literal::FromIntegers(kU64, {}, {-1});
  EXPECT_EQ(u64.ElementToString(0), "18446744073709551615");
  EXPECT_EQ(u64.GetDouble(0), 0x1p64);
}

TEST(LiteralTest, CopiesShareStorageUntilWritten) {
  const Literal original = Literal::FromDoubles(kF32, {2}, {1, 2});
  Literal copy = original;
  EXPECT_EQ(copy.data(), original.data());
  copy.SetDouble(0, 5);
  EXPECT_EQ(original.GetDouble(0), 1);
  EXPECT_EQ(copy, Literal::FromDoubles(kF32, {2}, {5, 2}));
}

TEST(LiteralTest, EqualityIsOfBits) {
  auto f32 = [](double x) { return Literal::FromDoubles(kF32, {}, {x}); };
  EXPECT_EQ(f32(kNan), f32(kNan));
  EXPECT_NE(f32(0.0), f32(-0.0));
  EXPECT_NE(f32(0), Literal(kS32, {}));
  EXPECT_NE(f32(0), Literal(kF32, {1}));
}

TEST(LiteralTest, FromLeavesInvertsLeaves) {
  Literal complex(kC64, {});
  complex.SetComplex(0, {0.1, -2});
  EXPECT_EQ(complex.ElementToString(0), "(0.1, -2)");
  const Literal nested = Literal::Tuple(
      {Literal::Tuple({complex, Literal(Shape::Token())}), Literal(kS8, {0})});
  const std::vector<Literal> leaves = nested.Leaves();
  ASSERT_EQ(leaves.size(), 2);
  std::span<const Literal> rest = leaves;
  EXPECT_EQ(Literal::FromLeaves(nested.shape(), rest), nested);
  EXPECT_TRUE(rest.empty());
}

}  // namespace
}  // namespace hlocheck

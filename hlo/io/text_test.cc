// The parser and the printer.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "hlo/io/parser.h"
#include "hlo/io/printer.h"
#include "hlo/io/text/value_text.h"

namespace hlocheck {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

// The module as it prints, or the error.
std::string Reprint(std::string_view text) {
  const absl::StatusOr<Module> module = ParseModule(text, "m.hlo");
  return module.ok() ? PrintModule(*module)
                     : std::string(module.status().message());
}

std::string ReprintBody(std::string_view instructions) {
  return Reprint(absl::StrCat("e {\n", instructions, "\n}"));
}

Literal ReadBack(const Literal& literal) {
  const std::string text = PrintLiteral(literal);
  Scanner in("", text);
  const std::optional<Literal> read = ReadLiteral(in, literal.shape());
  EXPECT_EQ(in.status(), absl::OkStatus());
  return read.value_or(Literal());
}

constexpr std::string_view kNegate = R"(HloModule m

ENTRY %m (x: f32[2]) -> f32[2] {
  %x = f32[2]{0} parameter(0)
  ROOT %y = f32[2]{0} negate(%x)
}
)";

TEST(TextTest, TakesTextAsPeoplePasteIt) {
  const std::string variants[] = {
      std::string(kNegate),
      absl::StrReplaceAll(kNegate, {{"\n", "\r\n"}}),
      absl::StrReplaceAll(kNegate, {{"  ", "\t"}}),
      absl::StrCat("\xEF\xBB\xBF", kNegate),
      absl::StrReplaceAll(kNegate, {{"HloModule m", ""}}),
      absl::StrReplaceAll(kNegate, {{"(%x)", "(f32[2]{0} %x)"}}),
      absl::StrReplaceAll(kNegate, {{"(%x)", "(/*index=0*/%x) // why"}}),
      "m { x = f32[2]{0} parameter(0) y = negate(x) }",
  };
  for (const std::string& text : variants) EXPECT_EQ(Reprint(text), kNegate);
}

TEST(TextTest, AnErrorShowsItsPlace) {
  EXPECT_EQ(ReprintBody("  x = f32[] parameter(0)\n  y = f32[] negate(z)"),
            "m.hlo:3:20: %z is not defined before this use\n"
            "  y = f32[] negate(z)\n"
            "                   ^");
  EXPECT_EQ(ReprintBody("x = f32[] parameter(0)\r\n ROOT y = s8[] abs(x)\r"),
            "m.hlo:3:7: abs %y: gives f32[], but is declared as s8[]\n"
            " ROOT y = s8[] abs(x)\n"
            "      ^");
}

TEST(TextTest, AnErrorNamesItsCause) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"x = f33[] parameter(0)",
       "2:5: hlocheck does not know the element type 'f33'"},
      {"x = f32[] plus()", "2:11: hlocheck does not know the opcode 'plus'"},
      {"x = f32[-1] parameter(0)", "2:5: a size cannot be negative"},
      {"x = f32[2]{1} parameter(0)", "2:5: layout {1} is out of range"},
      {"x = f32[] parameter(0), k=1",
       "2:25: hlocheck does not know the attribute 'k' of parameter"},
      {"x = s8[] constant(128)", "2:19: '128' is no s8 value"},
      {"x = f16[] constant(1e9)", "2:20: 1e9 is out of range for f16"},
      {"x = s8[2] constant({1})", "2:20: dimension 0 of s8[2] has 2 elements"},
      {"x = () tuple() x = () tuple()", "2:16: %x is already defined"},
      {"x = () call(), to_apply=f", "2:25: computation %f is not defined"},
      {"x = () tuple() /* y", "2:16: the comment never ends"},
      {"x = () tuple() y = copy(s8[] x)", "2:25: %x is (), not s8[]"},
  };
  for (const auto& [text, error] : cases) {
    EXPECT_THAT(ReprintBody(text), StartsWith(absl::StrCat("m.hlo:", error)));
  }
  EXPECT_THAT(Reprint("module @jit_f {}"), HasSubstr("this is StableHLO"));
  EXPECT_THAT(Reprint("#loc = loc(unknown)"), HasSubstr("this is StableHLO"));
  EXPECT_THAT(Reprint("\xFF\xFEH"), HasSubstr("the text is UTF-16"));
}

TEST(TextTest, EveryTruncationIsRefusedWithAPlace) {
  for (size_t size = 0; size <= kNegate.rfind('}'); ++size) {
    EXPECT_THAT(Reprint(kNegate.substr(0, size)),
                testing::ContainsRegex("^m.hlo:[0-9]+:[0-9]+: "));
  }
}

TEST(TextTest, EveryNarrowValueReadsBack) {
  for (const ElementTypeInfo& info : ArrayElementTypes()) {
    if (info.bits > 16) continue;
    Literal all(info.type, {int64_t{1} << info.bits});
    for (int64_t i = 0; i < all.element_count(); ++i) all.SetBits(i, i);
    EXPECT_TRUE(ReadBack(all) == all) << info.name;
  }
}

TEST(TextTest, WideValuesReadBack) {
  EXPECT_TRUE(rc::check([] {
    using enum ElementType;
    Literal array(
        *rc::gen::element(kS32, kS64, kU32, kU64, kF32, kF64, kC64, kC128),
        *rc::gen::element(Dims{}, Dims{7}, Dims{2, 0}, Dims{2, 1, 3}));
    for (int64_t i = 0; i < array.byte_size(); ++i) {
      array.mutable_data()[i] = std::byte{
          *rc::gen::oneOf(rc::gen::element<uint8_t>(0, 0x7f, 0x80, 0xff),
                          rc::gen::resize(100, rc::gen::arbitrary<uint8_t>()))};
    }
    const Literal tuple = Literal::Tuple({Literal(), array});
    RC_ASSERT(ReadBack(tuple) == tuple);
  }));
}

TEST(TextTest, AnElidedConstantHasNoValue) {
  const absl::StatusOr<Module> module =
      ParseModule("e { x = f32[99] constant({...}) }");
  ASSERT_TRUE(module.ok());
  EXPECT_FALSE(module->entry->root().literal.has_value());
  EXPECT_THAT(PrintModule(*module), HasSubstr("f32[99] constant({...})"));
}

TEST(TextTest, APartlyElidedTupleGainsNoValues) {
  for (const std::string_view value :
       {"(1.5, {...})", "({...}, {1, 2})", "{...}"}) {
    const std::string line =
        absl::StrCat("x = (f32[], s8[2]) constant(", value, ")");
    EXPECT_FALSE(ParseModule(line).value().entry->root().literal.has_value());
    EXPECT_THAT(ReprintBody(line), HasSubstr(line + "\n"));
  }
}

TEST(TextTest, ALayoutHasOneSpelling) {
  EXPECT_THAT(
      ReprintBody("x = s4[2]{0:D(D) T(08, *)(2) L(1) E(04) S(0)} parameter(0)"),
      HasSubstr("s4[2]{0:T(8,*)(2)E(4)}"));
  for (const char* details : {"S(1)E(4)", "E(4)(4)", "T(x)", "#(f33)"}) {
    EXPECT_THAT(
        ReprintBody(absl::StrCat("x = s4[2]{0:", details, "} parameter(0)")),
        HasSubstr("expected"));
  }
}

TEST(TextTest, ASolveAlwaysSaysWhetherItTransposes) {
  EXPECT_THAT(
      ReprintBody("x = f32[1,1] parameter(0) y = triangular-solve(x, x)"),
      HasSubstr("transpose_a=NO_TRANSPOSE"));
}

TEST(TextTest, AShortAsyncOpGetsAComputation) {
  const std::string text = ReprintBody(R"(x = f32[] parameter(0)
      y = ((f32[]), f32[]) abs-start(x), output_to_operand_aliasing={{1}: (0, {})}
      z = f32[] abs-done(y))");
  EXPECT_THAT(text, HasSubstr("ROOT %y = f32[] abs(%y.operand.0)\n"));
  EXPECT_THAT(
      text,
      HasSubstr("async-start(%x), calls=%async_wrapped, output_to_operand"));
  EXPECT_EQ(Reprint(text), text);
}

// `line` for each number below `count`, with @ as that number and # as the
// next.
std::string Repeat(std::string_view line, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    text += absl::StrReplaceAll(
        line, {{"@", absl::StrCat(i)}, {"#", absl::StrCat(i + 1)}});
  }
  return text;
}

TEST(TextTest, ARefusalPastALimitNamesItsFlag) {
  const std::pair<std::string, std::string_view> cases[] = {
      {"e { x = " + Repeat("(", 100000), "--max-nesting"},
      {"e { x = f32[] " + Repeat("negate(", 100000), "--max-nesting"},
      {"e { " + Repeat("x = () call(), to_apply={ ", 1000), "--max-nesting"},
      {"c0 { x = () tuple() }" + Repeat("c# { x = call(), to_apply=c@ }", 1000),
       "--max-nesting"},
      {"e { t0 = () tuple()" + Repeat("t# = tuple(t@)", 1000) + "}",
       "--max-nesting"},
      {"e { x = f32[" + Repeat("1,", 64) + "1] parameter(0) }", "--max-rank"},
      {"e { x = f32[1000000000000] constant(1) }", "--max-memory"},
      {"e { t0 = () tuple()" + Repeat("t# = tuple(t@, t@)", 60) + "}",
       "--max-memory"},
  };
  for (const auto& [text, flag] : cases) {
    EXPECT_THAT(
        ParseModule(text, "m.hlo", {.max_memory = 1 << 28}).status().message(),
        HasSubstr(flag))
        << text.substr(0, 60);
  }
}

// Recursion along the chain would overflow the stack, and a copy of the tuple
// for each use would take minutes.
TEST(TextTest, LongAndWideModulesRead) {
  constexpr int kCount = 50000;
  const std::string text = absl::StrCat(
      "e { x0 = f32[] parameter(0)", Repeat("x# = negate(x@)", kCount),
      "t = tuple(", Repeat("x#,", kCount), "x0)",
      Repeat(" y@ = get-tuple-element(t), index=@", kCount), "}");
  EXPECT_EQ(ParseModule(text).value().InstructionCount(), 2 * kCount + 2);
}

TEST(TextTest, AttributesPrintAsTheyWereWritten) {
  for (const std::string_view line : {
           "f32[2,2] slice(%x), slice={[0:4:2],[1:3]}",
           "f32[10,3] pad(%x, %s), padding=1_2_1x-1_0_0",
           "pred[] compare(%s, %s), direction=LT, type=TOTALORDER",
           "f32[4,4] convolution(%x, %x), dim_labels=fb_oi->bf",
           "f32[4,4,4,4] dot(%x, %x), algorithm=dot_f32_f32_f32",
           "f32[] copy(%s), control-predecessors={%x}, sharding={replicated}",
           R"(f32[] copy(%s), backend_config={"a":[1,"}"]})",
           R"(() custom-call(), custom_call_target="a\"b")",
       }) {
    EXPECT_THAT(
        ReprintBody(absl::StrCat(
            "x = f32[4,4] parameter(0) s = f32[] parameter(1) r = ", line)),
        HasSubstr(absl::StrCat("ROOT %r = ", line, "\n")));
  }
}

TEST(TextTest, ReplicaGroupsAreExpanded) {
  for (const std::string_view groups :
       {"{{0,2},{1,3}}", "[2,2]<=[2,2]T(1,0)", "mesh['x'=2,'y'=2] {'x'}"}) {
    EXPECT_THAT(ReprintBody(absl::StrCat("x = f32[1] parameter(0) y = f32[2] "
                                         "all-gather(x), dimensions={0}, "
                                         "replica_groups=",
                                         groups)),
                HasSubstr("replica_groups={{0,2},{1,3}}\n"));
  }
}

TEST(TextTest, MetadataLeadsToTheSourceLine) {
  constexpr std::string_view kText = R"(HloModule m

FileNames
1 "model.py"

FunctionNames
1 "f"

FileLocations
1 {file_name_id=1 function_name_id=1 line=21 end_line=21 column=4 end_column=9}

StackFrames
1 {file_location_id=1 parent_frame_id=1}

ENTRY %e () -> () {
  %a = () tuple(), metadata={op_name="jit(f)/a" stack_frame_id=1}
  %b = () tuple(), metadata={source_file="old.py" source_line=3 op_type="T"}
  ROOT %c = () tuple(), metadata={stack_frame_id=2}
}
)";
  EXPECT_EQ(Reprint(kText), kText);
  const Module module = *ParseModule(kText);
  EXPECT_EQ(module.entry->at(0).metadata.op_name, "jit(f)/a");
  EXPECT_EQ(module.SourceOf(module.entry->at(0)), "model.py:21");
  EXPECT_EQ(module.SourceOf(module.entry->at(1)), "old.py:3");
  EXPECT_EQ(module.SourceOf(module.entry->at(2)), "");
}

}  // namespace
}  // namespace hlocheck

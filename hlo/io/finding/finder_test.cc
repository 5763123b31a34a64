// Modules as people paste them.

#include "hlo/io/finding/finder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "hlo/io/decoding.h"
#include "hlo/io/printer.h"

namespace hlocheck {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr std::string_view kLong =
    R"hlo(HloModule demo, entry_computation_layout={(f32[2,3]{1,0}, f32[]) -> f32[2]{0}}, frontend_attributes={m="[\"x\"=2]\n"}

FileNames
1 "model.py"

FunctionNames
1 "f"

FileLocations
1 {file_name_id=1 function_name_id=1 line=3 end_line=3 column=6 end_column=9}

StackFrames
1 {file_location_id=1 parent_frame_id=1}

%sum (a: f32[], b: f32[]) -> f32[] {
  %a = f32[] parameter(0)
  %b = f32[] parameter(1)
  ROOT %r = f32[] add(%a, %b)
}

ENTRY %main (x: f32[2,3], s: f32[]) -> f32[2] {
  %x = f32[2,3]{1,0} parameter(0), metadata={op_name="w[\'}\']"}
  %s = f32[] parameter(1) // It's one: }
  %c = f32[2,3]{1,0} constant({ {1, -2.5, 3}, /*1=*/{4, 5e-1, -6} })
  %m = f32[2,3]{1,0} multiply(%x, %c), metadata={op_name="HloModule m" stack_frame_id=1}
  ROOT %out = f32[2]{0} reduce(%m, %s), dimensions={1}, to_apply=%sum
}, execution_thread="main")hlo";

constexpr std::string_view kShort = R"(sum {
  a = f32[] parameter(0)
  ROOT r = f32[] negate(a)
}

ENTRY e {
  x = f32[] parameter(0)
  y = f32[] call(x), to_apply=sum
  ROOT z = f32[] abs(y)
})";

constexpr std::string_view kMlir = R"(#loc1 = loc("x")
module @jit_f attributes {mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<f32> loc("x")) -> (tensor<f32> {a = "}"}) {
    return %arg0 : tensor<f32> loc(#loc)
  } loc(#loc)
} loc(#loc)
#loc = loc(unknown))";

std::string Read(std::string_view text) {
  const absl::StatusOr<SavedModule> saved =
      DecodeModuleFile(text, "f", {.searches = true});
  return saved.ok() ? PrintModule(saved->module)
                    : std::string(saved.status().message());
}

// `margin` may hold a number, which goes from one digit to two.
std::string Lines(std::string_view text, std::string_view margin,
                  std::string_view end = "") {
  std::string lines;
  int number = 7;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    absl::StrAppend(
        &lines, absl::StrReplaceAll(margin, {{"$", absl::StrCat(number++)}}),
        line, end, "\n");
  }
  return lines;
}

std::string Json(std::string_view text) {
  return absl::StrReplaceAll(text, {{"\\", "\\\\"},
                                    {"\"", "\\\""},
                                    {"\n", "\\n"},
                                    {">", "\\u003e"},
                                    {"/", "\\/"}});
}

// In each, the text starts on line 3 and keeps its lines.
std::vector<std::string> OnItsOwnLines(std::string_view text) {
  using absl::StrCat;
  return {
      StrCat("The HloModule below\n```hlo\n", text, "\n```\nis wrong {sic}.\n"),
      StrCat(
          "// CHECK-LABEL: func.func @f(\n// CHECK: ENTRY e { x = f32[] y(\n",
          text, "\n// CHECK: }"),
      absl::StrReplaceAll(Lines(StrCat("a\nb\n", text), "12:$ "),
                          {{"\n", "\r"}}),
      StrCat("# Bug\n~~~\n", text, "\n~~~"),
      StrCat("TEST_F(A, B) {\n  const char* const k = R\"(\n", text,
             "\n)\";\n}\n"),
      StrCat("namespace xla {\n\nauto k = R\"hlo(", text, ")hlo\";\n}\n"),
      StrCat("import textwrap\nx = textwrap.dedent(r\"\"\"\\\n", text,
             "\"\"\")\ny = f(x[0])\n"),
      StrCat("def f():\n  pass\nx = r'''", text, "'''\n"),
      StrCat("It's this (really):\n\n", text, "\n\nThanks, A. (it's urgent)\n"),
      StrCat("name: a bug\nhlo: |\n", Lines(text, "  "), "other: 1\n"),
      StrCat("<html>\n<body>\n<pre>", text, "</pre>\n"),
      StrCat("[ScheduleSyncTensorsGraph]\n## BEGIN_GRAPH\n", text,
             "\n\n#OUTPUT_SHARDING_BEGIN\n\nf32[2] {replicated}\n\n## "
             "END_GRAPH\n"),
      StrCat("On Monday, A wrote:\n>\n",
             absl::StrReplaceAll(Lines(text, "> "), {{"> \n", ">\n"}}),
             "\nNo.\n"),
      Lines(StrCat("Look:\n```\n", text, "\n```"), "> > ", "\r"),
      Lines(
          StrCat("HloModule dump enabled\nBefore the pass:\n", text, "\nDone."),
          "I0521 12:04:45.88$ $ service.cc:186] "),
      Lines(StrCat("a\nb\nModule after cse: ", text),
            "[rank0]: 2025-05-21 12:04:$: I a.cc:1] "),
      StrCat("a\nb\nE0521 12:04:45.8 7 a.cc:1] Failed: ", text,
             "\nI0521 a.cc:2] next\n"),
      Lines(StrCat("a\nb\n", text), "2025-05-21T12:04:45.$Z "),
      Lines(StrCat("a\nb\n", text), "\x1B[36m(C:\\new\\w.py pid=$)\x1B[0m ",
            "\x1B[0m"),
      Lines(StrCat("a\nb\n", text), "    $\t"),
      Lines(StrCat("a\nb\n", text), "#$ $.5 "),
      Lines(StrCat("a\nb\n", text), "E       "),
      Lines(StrCat("a\nb\n", text), "// "),
      Lines(StrCat("a\nb\n", text), "# "),
      Lines(StrCat("a\nb\n", text), "+"),
      StrCat("\xEF\xBB\xBF\n\n",
             absl::StrReplaceAll(text, {{"\n  ", "\n\xC2\xA0 "}})),
      StrCat("{\n\"source\": [\n",
             Lines(absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}),
                   "  \"", "\\n\","),
             "]}"),
      StrCat("\n\n",
             Lines(absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}),
                   "{\"at\":$,\"log\":\"", "\\n\",\"stream\":\"out\"}")),
  };
}

// In each, it is on line 2.
std::vector<std::string> OnOneLine(std::string_view text) {
  using absl::StrCat;
  return {
      StrCat(">>> text\n'", absl::CEscape(text), "\\n'\n"),
      StrCat("It's:\nx = b'", absl::CEscape(text), "'"),
      StrCat("{\n\"a\": \"b\", \"hlo\": \"", Json(text), "\",\n\"c\": 1}"),
      StrCat("{\n\"body\": \"", Json(StrCat("It's bad:\n```\n", text, "\n```")),
             "\"}"),
      StrCat("\n\"", Json(StrCat("x = \"", Json(text), "\"\n")), "\""),
  };
}

std::vector<std::string> Everywhere(std::string_view text) {
  std::vector<std::string> all = OnItsOwnLines(text);
  for (std::string& it : OnOneLine(text)) all.push_back(std::move(it));
  return all;
}

TEST(FinderTest, AModuleIsTheSameWhateverIsAroundIt) {
  for (const std::string_view module : {kLong, kShort}) {
    const std::string plain = Read(module);
    ASSERT_THAT(plain, StartsWith("HloModule"));
    for (const std::string& text : Everywhere(module))
      EXPECT_EQ(Read(text), plain) << text;
  }
}

TEST(FinderTest, SoIsStableHlo) {
  auto words = [](std::string_view text) -> std::vector<std::string> {
    return absl::StrSplit(text, absl::ByAsciiWhitespace(), absl::SkipEmpty());
  };
  for (const std::string_view module : {
           kMlir,
           std::string_view(
               "func.func @f(%x: tensor<f32>)\n -> tensor<f32> {\n"
               "  return %x : tensor<f32>\n}\nfunc.func private @g() {\n}"),
           std::string_view("\"builtin.module\"() <{s = 1}> ({\n  "
                            "\"func.func\"() <{a = \"b\"}> ({\n"
                            "  }) : () -> ()\n}) {c = 1} : () -> ()"),
       }) {
    for (const std::string& text : Everywhere(module)) {
      const absl::StatusOr<std::optional<FoundModule>> found =
          FindModule(text, "f");
      ASSERT_TRUE(found.ok() && *found && (*found)->is_mlir)
          << found.status() << text;
      EXPECT_EQ(words((*found)->text), words(module)) << text;
    }
  }
}

TEST(FinderTest, AnErrorHasTheLineOfTheUsersFile) {
  const std::string wrong = absl::StrReplaceAll(kShort, {{"abs(y)", "abs(w)"}});
  for (const std::string& text : OnItsOwnLines(wrong))
    EXPECT_THAT(Read(text),
                AllOf(StartsWith("f:11:"), HasSubstr("%w is not defined")))
        << text;
  for (const std::string& text : OnOneLine(wrong))
    EXPECT_THAT(Read(text), AllOf(StartsWith("f:2: in the string:"),
                                  HasSubstr("%w is not")))
        << text;
  EXPECT_THAT(Read(Lines(wrong, "12:00 ")), StartsWith("f:9:28: "));
}

TEST(FinderTest, AModuleThatIsCutOffIsNeverReadAsASmallerOne) {
  for (size_t size = kLong.find(','); size < kLong.rfind('}'); ++size) {
    for (const std::string& text : Everywhere(kLong.substr(0, size)))
      ASSERT_THAT(Read(text), StartsWith("f:")) << text;
  }
}

TEST(FinderTest, NorIsOneThatHasLostItsTop) {
  const size_t entry = kLong.find("\n}\n\nENTRY");
  for (size_t start = kLong.find(','); start < kLong.size(); ++start) {
    const std::string_view rest = kLong.substr(start);
    // Nothing shows that a module that starts with a computation had a header.
    if (start > kLong.find("1}\n\n%sum") && start < kLong.find("sum (a") + 3)
      continue;
    const std::string read = Read(Lines(rest, "12:$ "));
    if (start < entry || absl::StrContains(rest, "ROOT %out"))
      ASSERT_THAT(read, StartsWith("f:")) << rest;
  }
}

TEST(FinderTest, NorIsOneThatIsDamaged) {
  const std::pair<std::string_view, std::string_view> edits[] = {
      {"  ROOT z", "}\n  ROOT z"},
      {"  ROOT z", "}\nanother thread's line\n  ROOT z"},
      {"  ROOT z", "another thread's line\n  ROOT z"},
      {"  ROOT z", "...\n  ROOT z"},
      {"\nENTRY e {", "[12 lines left out]"},
      {"\nENTRY e {", "\nENTRY e ("},
      {"  ROOT r = f32[] negate(a)\n}", ""},
  };
  for (const auto& [from, to] : edits) {
    for (const std::string_view header : {"", "HloModule m\n"}) {
      const std::string damaged =
          absl::StrCat(header, absl::StrReplaceAll(kShort, {{from, to}}));
      for (const std::string& text : Everywhere(damaged))
        EXPECT_THAT(Read(text), StartsWith("f:")) << text;
    }
  }
}

TEST(FinderTest, TwoModulesAreAmbiguous) {
  for (const std::string_view first : {kLong, kShort, kMlir}) {
    for (const std::string_view second : {kLong, kShort, kMlir}) {
      for (const std::string& text :
           {absl::StrCat(first, "\n\n", second),
            absl::StrCat("```\n", first, "\n```\nAfter:\n```\n", second,
                         "\n```"),
            absl::StrCat("[\"", Json(first), "\", \"", Json(second), "\"]"),
            Lines(absl::StrCat(first, "\nAfter:\n", second), "12:$ ")}) {
        EXPECT_THAT(Read(text), HasSubstr("two modules")) << text;
      }
    }
  }
  EXPECT_THAT(
      Read(absl::StrCat("a\n", kShort, "\nb\n", kShort)),
      StartsWith(
          "f:2: there are two modules or more, one here and one on line 13"));
}

TEST(FinderTest, WhatOnlySpeaksOfAModuleIsNone) {
  constexpr const char* kChecks =
      "// CHECK: HloModule m, a=1\n// CHECK: ENTRY e {\n"
      "// CHECK: x = f32[] parameter(0) }\n";
  for (const std::string_view text : {
           "Dumping HloModule jit_f\nfor you.\n",
           "The line `y = f32[] abs(f32[] x)` is wrong:\n",
           "```\nfused {\n  a = f32[] parameter(0)\n}\n```\n",
           kChecks,
           "the module {sic} and #this = that\n",
       }) {
    EXPECT_EQ(Read(absl::StrCat(text, "```\n", kShort, "\n```\n", text)),
              Read(kShort))
        << text;
  }
}

TEST(FinderTest, TheShortestFormsAreFoundWhereTheirEndIsSure) {
  for (const std::string_view module :
       {"HloModule m\ne {\n x = f32[] parameter(0)\n y = abs(x)\n}",
        "e {\n x = f32[] parameter(0)\n}", "ENTRY e { x = f32[] parameter(0) }",
        "f32[2] add(f32[2] a, f32[2] b)",
        "%r = f32[2]{0} broadcast(f32[] %a),\n dimensions={}"}) {
    for (const std::string& text :
         {absl::StrCat("```\n", module, "\n```\nSee?"),
          absl::StrCat("k = R\"(", module, ")\";"),
          Lines(module, "I0521 12:04:45.8 $ dump.cc:186] ")}) {
      EXPECT_EQ(Read(text), Read(module)) << text;
    }
  }
  EXPECT_THAT(
      Read("HloModule m\nsum {\n x = f32[] parameter(0)\n}\n[cut]\n"),
      StartsWith(
          "f:5: this is no HLO, but the module on line 1 has had no ENTRY"));
}

TEST(FinderTest, WhatAProgramWritesIsNotSearched) {
  EXPECT_FALSE(DecodeSavedModule(absl::StrCat("running\n", kShort), "f").ok());
}

TEST(FinderTest, TextThatKeepsLookingLikeAModuleIsRefused) {
  std::string text;
  for (int i = 0; i < 100'000; ++i) text += "HloModule a\nb(c:\n";
  EXPECT_THAT(Read(text), HasSubstr("too much of this text"));
}

}  // namespace
}  // namespace hlocheck

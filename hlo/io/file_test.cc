// Protos, snapshots, gzip and NumPy's arrays.

#include "hlo/io/file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "hlo/io/arrays/npy.h"
#include "hlo/io/arrays/npz.h"
#include "hlo/io/parser.h"
#include "hlo/io/printer.h"

namespace hlocheck {
namespace {

using enum ElementType;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string Scratch() { return testing::TempDir() + "arrays.npz"; }
std::string Sample(std::string_view name) {
  return absl::StrCat("hlo/io/testdata/", name);
}

ComputationPtr Entry(std::string_view instructions) {
  return ParseModule(absl::StrCat("e {", instructions, "}"))->entry;
}

// Without the header, of which a proto holds only a part.
std::string Body(const Module& module) {
  const std::string text = PrintModule(module);
  return text.substr(text.find('\n'));
}

std::string Error(std::string_view bytes, const ReadLimits& limits = {}) {
  return DecodeSavedModule(bytes, "f", limits).status().ToString();
}

std::string Gzip(std::string_view contents) {
  gzFile file = gzopen(Scratch().c_str(), "wb");
  gzwrite(file, contents.data(), contents.size());
  gzclose(file);
  return ReadFile(Scratch()).value();
}

TEST(SavedTest, EveryFormHoldsTheSameModule) {
  const std::string text = Body(LoadModule(Sample("loop.hlo")).value());
  for (const char* name :
       {"loop.hlo.pb.gz", "loop.module.pb", "loop.unoptimized.pb",
        "loop.unoptimized_raw.pb", "loop.unoptimized.txt.gz"}) {
    EXPECT_EQ(Body(LoadModule(Sample(name)).value()), text) << name;
  }
}

TEST(SavedTest, ASnapshotBringsItsArgumentsAndResult) {
  for (const std::string_view name :
       {"loop.snapshot.pb", "loop.unoptimized.pb", "loop.unoptimized_raw.pb",
        "loop.unoptimized.txt.gz"}) {
    const SavedModule saved = LoadSavedModule(Sample(name)).value();
    const Computation& entry = *saved.module.entry;
    EXPECT_TRUE(saved.arguments ==
                LoadArguments(Sample("loop.inputs.npz"), entry).value())
        << name;
    std::optional<Literal> result;
    if (name == "loop.snapshot.pb") {
      result =
          LoadResult(Sample("loop.expected.npz"), entry.root().shape).value();
    }
    EXPECT_TRUE(saved.result == result) << name;
  }
  EXPECT_FALSE(LoadSavedModule(Sample("loop.hlo.pb.gz"))->arguments);
}

TEST(SavedTest, AttributesReadAsXlaPrintsThem) {
  EXPECT_EQ(Body(LoadModule(Sample("attributes.pb")).value()),
            Body(LoadModule(Sample("attributes.hlo")).value()));
}

TEST(SavedTest, AttributesAreWrittenToXlasFields) {
  const Module module = LoadModule(Sample("attributes.pb")).value();
  const std::string proto = SerializeModuleProto(module).value();
  // What those fields would not give back is kept as text.
  EXPECT_THAT(proto, testing::Not(testing::ContainsRegex("[a-z]=[{A-Z]")));
  EXPECT_EQ(PrintModule(DecodeSavedModule(proto, "f").value().module),
            PrintModule(module));
}

TEST(SavedTest, TextSurvivesAProto) {
  for (const std::string_view instructions : {
           "x = f32[2] parameter(0), origin={{\"y\"}}, sharding={ replicated }",
           "x = f32[99] constant({...})",
           "x = (f32[], s8[99]) constant((1.5, {...}))",
           "x = (pred[2], (u4[], c128[0])) constant(({1, 0}, (15, {})))",
           "x = s4[2,2]{0,1:E(4)} constant({{1, 2}, {3, -4}})",
           "x = f32[4,4]{1,0:T(8,028)(*,2)L(0)#(u8)S(00)SC(0:1,2)} "
           "parameter(0)",
           "x = f32[1,1] parameter(0) y = convolution(x, x), "
           "dim_labels=bf_io->bf",
           "x = () custom-call(), custom_call_target=\"f\", "
           "dim_labels=b?f_io?->bf?",
           "x = f32[] parameter(0) y = ((f32[]), f32[]) abs-start(x) z = f32[] "
           "abs-done(y)",
       }) {
    const Module module =
        ParseModule(absl::StrCat("e {", instructions, "}")).value();
    const std::string proto = SerializeModuleProto(module).value();
    EXPECT_EQ(PrintModule(DecodeSavedModule(proto, "f").value().module),
              PrintModule(module));
  }
}

TEST(SavedTest, AMalformedAnnotationIsNotSerialized) {
  const Module module =
      *ParseModule("e { x = () tuple(), sharding={sideways} }");
  EXPECT_THAT(SerializeModuleProto(module).status().message(),
              HasSubstr("%x: sharding:1:2"));
}

constexpr std::string_view kTextSnapshot = R"(hlo { hlo_module {
  name: "m" entry_computation_id: 1
  host_program_shape { result { element_type: S32 } }
  computations { name: "e" id: 1 root_id: 2
    instructions { name: "x" id: 2 opcode: "parameter" shape { element_type: S32 } }
  } } }
  arguments { shape { element_type: S32 dimensions: [] } s32s: 7 })";

TEST(SavedTest, ADamagedSnapshotIsRefusedWithTheCause) {
  EXPECT_EQ(DecodeSavedModule(kTextSnapshot, "f")
                .value()
                .arguments->at(0)
                .GetInteger(0),
            7);
  const std::array<std::string_view, 3> edits[] = {
      {"[]", "[1]",
       "parameter 0 (%x) must be s32[], but the snapshot has s32[1]"},
      {"s32s: 7", "s32s: [7, 8]", "do not make up s32[]"},
      {"[]", "[1000000000000]", "--max-memory"},
      {"root_id: 2", "root_id: 3", "no earlier instruction has the id 3"},
      {"\"parameter\"", "\"plus\"",
       "instruction %x: hlocheck does not know the opcode 'plus'"},
      {"\"parameter\"", "\"add\"", "takes 2 operands"},
      {"[]", "[] layout { index_primitive_type: BUFFER }", "in a layout"},
  };
  for (const auto& [from, to, cause] : edits) {
    EXPECT_THAT(Error(absl::StrReplaceAll(kTextSnapshot, {{from, to}})),
                HasSubstr(cause));
  }
}

TEST(SavedTest, EveryTruncationIsRefused) {
  for (const char* name : {"loop.hlo.pb.gz", "loop.unoptimized_raw.pb"}) {
    const std::string bytes = ReadFile(Sample(name)).value();
    for (size_t size = 0; size < bytes.size(); size += 7) {
      EXPECT_NE(Error(bytes.substr(0, size)), "OK") << name << " " << size;
    }
  }
  EXPECT_THAT(Error(ReadFile(Sample("loop.module.pb"))->substr(0, 1000)),
              HasSubstr("truncated"));
}

TEST(SavedTest, AFileIsHeldToItsSize) {
  constexpr ReadLimits kSmall = {.max_file_size = 4000};
  for (const char* name : {"loop.hlo", "loop.hlo.pb.gz"}) {
    EXPECT_THAT(
        LoadModule(Sample(name), kSmall).status().message(),
        HasSubstr("limit of 4000 bytes; raise it with --max-file-size"));
  }
  EXPECT_THAT(Error(Gzip(std::string(1 << 20, '\0'))),
              HasSubstr("one byte over and over"));
  EXPECT_EQ(Error(Gzip("e { x = ") + Gzip("() tuple() }")), "OK");
}

TEST(SavedTest, ADamagedRiegeliFileIsNeverASmallerModule) {
  const std::string bytes = ReadFile(Sample("sum.riegeli")).value();
  const Module module = DecodeSavedModule(bytes, "f").value().module;
  EXPECT_EQ(module.entry->root().opcode, Opcode::kReduce);
  EXPECT_EQ(module.Computations().size(), 2);
  for (size_t size = 8; size < bytes.size(); ++size)
    EXPECT_THAT(Error(bytes.substr(0, size)), HasSubstr("truncated")) << size;
  constexpr size_t kCountOfRecords = 89;
  std::string one_lost = bytes;
  --one_lost[kCountOfRecords];
  EXPECT_THAT(Error(one_lost), HasSubstr("truncated"));
  EXPECT_THAT(Error(bytes, {.max_file_size = 100}),
              HasSubstr("--max-file-size"));
}

TEST(SavedTest, ADecimalIsRoundedOnce) {
  // All but the exact ties are a tie once they are rounded to f64.
  const std::pair<std::string_view, uint64_t> cases[] = {
      {"f32[] constant(7.038531e-26)", 0x15AE43FD},
      {"f32[] constant(1.00000005960464477539062500001)", 0x3F800001},
      {"f32[] constant(1.000000059604644775390625)", 0x3F800000},
      {"f32[] constant(-1.00000017881393432617187499999)", 0xBF800001},
      {"f32[] constant(340282356779733661637539395458142568447)", 0x7F7FFFFF},
      {"f16[] constant(1.00048828125000000000001)", 0x3C01},
      {"f16[] constant(2.98023223876953125000001e-8)", 0x0001},
      {"f16[] constant(65519.99999999999999999)", 0x7BFF},
      {"bf16[] constant(1.01171874999999999999)", 0x3F81},
      {"f8e4m3fn[] constant(1.06250000000000000001)", 0x39},
      {"f4e2m1fn[] constant(2.50000000000000000001)", 0x5},
      {"f8e8m0fnu[] constant(1.49999999999999999999)", 127},
  };
  for (const auto& [text, bits] : cases)
    EXPECT_EQ(Entry(absl::StrCat("x = ", text))->root().literal->GetBits(0),
              bits)
        << text;
}

TEST(NpzTest, ArraysAreHeldToTheMemoryLimit) {
  const Shape shape(kF32, {1000});
  EXPECT_THAT(
      DecodeResult(EncodeNpy(Literal(shape)), "f", shape, {.max_memory = 3999})
          .status()
          .message(),
      HasSubstr("--max-memory"));
}

TEST(NpzTest, AMemberLongerThanItsArrayIsRefused) {
  ASSERT_EQ(SaveNpz(Scratch(), {{Literal(kF32, {1000000})}}), absl::OkStatus());
  const std::string bytes =
      absl::StrReplaceAll(*ReadFile(Scratch()), {{"(1000000,)", "(1,)      "}});
  // The checksum at the member's end would fail, but is never reached.
  EXPECT_THAT(DecodeResult(bytes, "f", Shape(kF32, {1})).status().message(),
              HasSubstr("got a truncated or damaged array"));
}

TEST(NpzTest, EveryTypeReadsBack) {
  std::vector<Literal> arrays;
  for (const ElementTypeInfo& info : ArrayElementTypes()) {
    arrays.push_back(Literal::FromIntegers(info.type, {2, 2}, {1, 0, -1, 3}));
  }
  const Literal value =
      Literal::Tuple({Literal(kF32, {}), Literal::Tuple(arrays),
                      Literal(Shape::Token()), Literal(kS8, {0, 3})});
  ASSERT_EQ(SaveNpz(Scratch(), {{value}}), absl::OkStatus());
  EXPECT_EQ(LoadResult(Scratch(), value.shape()).value(), value);
}

TEST(NpzTest, NoArraysReadBack) {
  ASSERT_EQ(SaveNpz(Scratch(), {}), absl::OkStatus());
  EXPECT_THAT(LoadArguments(Scratch(), *Entry("x = () tuple()")).value(),
              ElementsAre());
}

TEST(NpzTest, ReadsWhatNumPyWrites) {
  const std::vector<int64_t> values = {1, 2, 3, 4, -5, 6};
  const Literal expected = Literal::Tuple({
      Literal::FromIntegers(kF32, {2, 3}, values),  // Fortran order.
      Literal::FromIntegers(kS16, {2, 3}, values),  // Big-endian.
      Literal::FromIntegers(kC64, {2, 3}, values),  // Both.
      Literal::FromIntegers(kBF16, {2, 3}, values),
      Literal::FromIntegers(kF8E4M3FN, {2, 3}, values),
      Literal::FromIntegers(kF8E5M2, {2, 3}, values),
      Literal::FromIntegers(kS4, {2, 3}, values),
      Literal::FromIntegers(kPred, {}, {1}),
  });
  for (const char* name : {"savez.npz", "savez_compressed.npz"}) {
    EXPECT_EQ(LoadResult(Sample(name), expected.shape()).value(), expected);
  }
  EXPECT_EQ(LoadResult(Sample("save.npy"), Shape(kF32, {2, 3})).value(),
            expected.elements()[0]);
}

TEST(NpzTest, AMismatchNamesTheParameter) {
  const ComputationPtr entry =
      Entry("x = s8[] parameter(0) w = (bf16[2]) parameter(1)");
  auto error = [&](std::vector<Literal> arrays) {
    arrays.insert(arrays.begin(), Literal(kS8, {}));
    EXPECT_EQ(SaveNpz(Scratch(), arrays), absl::OkStatus());
    return LoadArguments(Scratch(), *entry).status().ToString();
  };
  EXPECT_EQ(error({Literal(kBF16, {2})}), "OK");
  EXPECT_THAT(error({Literal(kF64, {2})}),
              HasSubstr("arr_1, for parameter 1 (%w), must be bf16[2], but "
                        "got f64[2]"));
  EXPECT_THAT(error({Literal(kBF16, {1, 2})}), HasSubstr("got void2[1,2]"));
  EXPECT_THAT(error({}), HasSubstr("needs 2; parameter 1 (%w), bf16[2]"));
  EXPECT_THAT(error({Literal(kBF16, {2}), Literal(kS8, {})}),
              HasSubstr("has 3 arrays, but the module needs 2"));
}

TEST(NpzTest, EveryTruncationIsRefused) {
  const Literal array(kF32, {3});
  ASSERT_EQ(SaveNpz(Scratch(), {{array}}), absl::OkStatus());
  for (const std::string& bytes : {*ReadFile(Scratch()), EncodeNpy(array)}) {
    for (size_t size = 0; size < bytes.size(); ++size) {
      ASSERT_EQ(WriteFile(Scratch(), bytes.substr(0, size)), absl::OkStatus());
      EXPECT_FALSE(LoadResult(Scratch(), array.shape()).ok()) << size;
    }
  }
}

TEST(NpzTest, AMissingFileIsNamed) {
  EXPECT_THAT(LoadResult("absent.npz", Shape()).status().message(),
              HasSubstr("cannot read absent.npz: No such file"));
}

TEST(NpzTest, StreamsALargeFile) {
  Literal large(ElementType::kS32, {5'000'000});
  large.SetBits(4'999'999, 7);
  const Literal both = Literal::Tuple({large, Literal(ElementType::kF32, {0})});
  ASSERT_TRUE(SaveNpz(Scratch(), {&both, 1}).ok());
  EXPECT_TRUE(LoadResult(Scratch(), both.shape()).value() == both);
  EXPECT_THAT(LoadResult(Scratch(), both.shape(), {.max_file_size = 1 << 20})
                  .status()
                  .message(),
              HasSubstr("--max-file-size"));
  EXPECT_THAT(SaveNpz(Scratch() + "/no/folder", {&both, 1}).message(),
              HasSubstr("cannot write"));
}

}  // namespace
}  // namespace hlocheck

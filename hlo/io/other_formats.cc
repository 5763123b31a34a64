#include "hlo/io/other_formats.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/match.h"

namespace hlocheck {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUnpack = "unpack it first";
constexpr std::string_view kForInputs = "arrays go to --inputs, in an npz file";
constexpr std::string_view kLower =
    "save the HLO or StableHLO that it is lowered to";
constexpr std::string_view kDumpText = "dump with --xla_dump_hlo_as_text";
constexpr std::string_view kSaveText = "save the module as plain text";

// The first row that fits decides.
struct Sign {
  size_t offset;
  std::string_view start;
  std::string_view anywhere;
  OtherFormat format;
};

constexpr Sign kBinarySigns[] = {
    {0, "PK\3\4", "data.pkl", {"a PyTorch checkpoint", kLower}},
    {0, "PK\3\4", ".npy", {"NumPy's npz archive of arrays", kForInputs}},
    {0, "PK\3\4", "", {"a zip archive", kUnpack}},
    {0, "PK\5\6", "", {"an empty zip archive", ""}},
    {0, "\x93NUMPY", "", {"NumPy's npy array", kForInputs}},
    {257, "ustar", "", {"a tar archive", kUnpack}},
    {0, "\x1F\x8B", "", {"gzip data", kUnpack}},
    {0, "\x28\xB5\x2F\xFD", "", {"zstd data", kUnpack}},
    {0,
     "\xFD"
     "7zXZ",
     "",
     {"xz data", kUnpack}},
    {4, "1AY&SY", "", {"bzip2 data", kUnpack}},
    {0, "\x04\x22\x4D\x18", "", {"LZ4 data", kUnpack}},
    {0, "7z\xBC\xAF", "", {"a 7z archive", kUnpack}},
    {0, "Rar!\x1A", "", {"a RAR archive", kUnpack}},
    {6, "\0\0{"sv, "data_offsets", {"a safetensors file", kForInputs}},
    {0, "\x89HDF", "", {"an HDF5 file", kLower}},
    {0, "GGUF", "", {"a GGUF model", kLower}},
    {4, "TFL3", "", {"a TensorFlow Lite model", kLower}},
    {0,
     "\x80\2",
     "",
     {"a Python pickle", "unpickle it, and save what it holds"}},
    {0,
     "\x80\3",
     "",
     {"a Python pickle", "unpickle it, and save what it holds"}},
    {0,
     "\x80\4",
     "",
     {"a Python pickle", "unpickle it, and save what it holds"}},
    {0,
     "\x80\5",
     "",
     {"a Python pickle", "unpickle it, and save what it holds"}},
    // Both protos start with a version, which is 1 only in a SavedModel.
    {0, "\x08\1\x12", "", {"a TensorFlow SavedModel", kLower}},
    {0, "\x08", "\x12", {"an ONNX model", kLower}},
    {0, "\n", "\x12\x0BPlaceholder*", {"a TensorFlow GraphDef", kLower}},
    {0, "BC\xC0\xDE", "", {"LLVM bitcode", ""}},
    {0,
     "\x7F"
     "ELF",
     "",
     {"machine code, in ELF", ""}},
    {0, "%PDF", "", {"a PDF document", kSaveText}},
    {0, "{\\rtf", "", {"an RTF document", kSaveText}},
    {0, "\x89PNG", "", {"a PNG image", kSaveText}},
    {0, "\xFF\xD8\xFF", "", {"a JPEG image", kSaveText}},
    {0, "\xFF\xFE\0\0"sv, "", {"UTF-32 text", "save it as UTF-8"}},
    {0, "\xFF\xFE", "", {"UTF-16 text", "save it as UTF-8"}},
    {0, "\xFE\xFF", "", {"UTF-16 text", "save it as UTF-8"}},
    {0, "", "H\0l\0o\0M\0o\0d\0"sv, {"UTF-16 text", "save it as UTF-8"}},
};

constexpr Sign kTextSigns[] = {
    {0,
     "",
     "## BEGIN_GRAPH",
     {"a graph of torch-xla's in a form other than HLO",
      "save it with XLA_SAVE_TENSORS_FMT=hlo"}},
    {0,
     "version https://git-lfs",
     "",
     {"a Git LFS pointer", "run git lfs pull"}},
    {0, "", "digraph G {", {"a drawing of a graph", kDumpText}},
    {0, "", "{ lambda ", {"a jaxpr", kLower}},
    {0, "; ModuleID", "", {"LLVM IR", ""}},
    {0,
     "{",
     "\"computations\"",
     {"a proto in JSON", "save it as binary or text"}},
    {0, "BufferAssignment:", "", {"XLA's report on buffers", ""}},
};

template <size_t N>
std::optional<OtherFormat> Match(std::string_view bytes,
                                 const Sign (&signs)[N]) {
  for (const Sign& sign : signs) {
    if (bytes.substr(std::min(sign.offset, bytes.size()))
            .starts_with(sign.start) &&
        absl::StrContains(bytes, sign.anywhere)) {
      return sign.format;
    }
  }
  return std::nullopt;
}

}  // namespace

// 0x12 is the tag of a proto's second field.
bool IsBinaryData(std::string_view bytes) {
  return bytes.substr(0, 1 << 16).find_first_of("\0\x12"sv) != bytes.npos;
}

std::optional<OtherFormat> OtherBinaryFormat(std::string_view bytes) {
  return Match(bytes, kBinarySigns);
}

std::optional<OtherFormat> OtherTextFormat(std::string_view text) {
  return Match(text, kTextSigns);
}

}  // namespace hlocheck

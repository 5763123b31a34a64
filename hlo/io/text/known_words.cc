#include "hlo/io/text/known_words.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/proto/hlo.pb.h"
#include "hlo/io/proto/plain_fields.h"

namespace hlocheck {
namespace {

using Words = std::map<std::string_view, std::vector<std::string>>;

Words MakeWords() {
  // XLA's protos hold these as strings, or not at all.
  Words words = {{"direction", {"EQ", "NE", "LT", "LE", "GT", "GE"}},
                 {"kind", {"kLoop", "kInput", "kOutput", "kCustom"}},
                 {"mode",
                  {"rotate", "cross_replica", "cross_partition",
                   "cross_replica_and_partition", "flattened_id"}},
                 {"order", {"PARTIAL", "WEAK", "TOTAL"}},
                 {"type", {"FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"}}};
  using Op = pb::Instruction;
  for (const auto& [name, type] :
       {std::pair("algorithm", pb::Precision::Algorithm_descriptor()),
        {"algorithm", Op::RngAlgorithm_descriptor()},
        {"api_version", Op::ApiVersion_descriptor()},
        {"convolution_kind", Op::ConvolutionKind_descriptor()},
        {"distribution", Op::Distribution_descriptor()},
        {"fft_type", Op::FftType_descriptor()},
        {"operand_precision", pb::Precision::Level_descriptor()},
        {"padding_type", Op::PaddingType_descriptor()},
        {"schedule", Op::Schedule_descriptor()},
        {"transpose_a", Op::TriangularSolve::Transpose_descriptor()}}) {
    for (int i = 0; i < type->value_count(); ++i)
      words[name].push_back(EnumWord(*type->value(i)));
  }
  return words;
}

}  // namespace

void RequireKnownWord(Scanner& in, std::string_view name) {
  static const auto* const kWords = new auto(MakeWords());
  const auto known = kWords->find(name);
  const std::string_view word = in.PeekWord();
  if (known == kWords->end() || word.empty() ||
      std::ranges::any_of(known->second, [&](std::string_view other) {
        return absl::EqualsIgnoreCase(word, other);
      })) {
    return;
  }
  const size_t start = in.offset();
  in.Word();
  // Text that was cut off ends in a part of a word.
  const bool is_cut =
      in.AtEnd() &&
      std::ranges::any_of(known->second, [&](std::string_view other) {
        return other.starts_with(word);
      });
  if (is_cut) in.FailExpecting(absl::StrCat("the rest of '", word, "'"));
  in.LackAt(start, absl::StrCat(name, "=", word));
}

}  // namespace hlocheck

#include "hlo/annotations/meaning.h"

#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "hlo/annotations/result_accuracy.h"
#include "hlo/annotations/tiles.h"
#include "hlo/io/annotation_text.h"

namespace hlocheck {
namespace {

// In lower case, and without blanks, quotes and their escapes.
std::string Plain(const Instruction& op, std::string_view name) {
  const std::string* text = FindAnnotation(op.annotations, name);
  if (text == nullptr) return "";
  return absl::AsciiStrToLower(
      absl::StrReplaceAll(*text, {{" ", ""}, {"\"", ""}, {"\\", ""}}));
}

std::optional<int64_t> IntegerIn(std::string_view text) {
  int64_t value = 0;
  return absl::SimpleAtoi(text, &value) ? std::optional(value) : std::nullopt;
}

std::string UnhonouredAnnotation(const Instruction& op) {
  for (const char* name :
       {"slice_sizes", "sparsity_config", "block_scaling_config"}) {
    if (FindAnnotation(op.annotations, name) != nullptr) return name;
  }
  // XLA:GPU drops the reverse of the kernel when it marks a convolution so.
  if (absl::EndsWith(Plain(op, "convolution_kind"), "dgrad"))
    return "convolution_kind=dgrad";
  if (!ResultAccuracy::Of(op))
    return "result_accuracy=" + Plain(op, "result_accuracy");
  return "";
}

}  // namespace

std::string UnhonouredForm(const Computation& parent, const Instruction& op) {
  if (op.opcode == Opcode::kBitcast &&
      !TilesCancel(parent.operand(op, 0).shape, op.shape)) {
    return "bitcast between layouts whose tiles differ";
  }
  if (op.annotations.empty()) return "";
  const std::string annotation = UnhonouredAnnotation(op);
  if (annotation.empty()) return "";
  return absl::StrCat(NameOf(op.opcode), " with ", annotation);
}

bool IsStableTopK(const Instruction& op) {
  return Plain(op, "is_stable") != "false" &&
         !absl::StrContains(Plain(op, "backend_config"), "is_stable=false");
}

std::optional<int64_t> KnownTripCount(const Instruction& op) {
  constexpr std::string_view kKey = "known_trip_count:{";
  const std::string config = Plain(op, "backend_config");
  const size_t at = config.find(kKey);
  if (at == std::string::npos) return std::nullopt;
  std::string_view fields = std::string_view(config).substr(at + kKey.size());
  fields = fields.substr(0, fields.find('}'));
  // The JSON of a proto may leave out a zero.
  return fields.empty() ? 0 : IntegerIn(absl::StripPrefix(fields, "n:"));
}

std::optional<int64_t> InferredDimension(const Instruction& op) {
  return IntegerIn(Plain(op, "inferred_dimension"));
}

}  // namespace hlocheck

#include "hlo/annotations/meaning.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "hlo/annotations/result_accuracy.h"
#include "hlo/annotations/tiles.h"
#include "hlo/io/text/annotation_text.h"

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

// Nothing if it is one that we do not know.
std::optional<Order> StatedOrder(const Instruction& op) {
  const std::string config = Plain(op, "backend_config");
  if (!absl::StrContains(config, "order=") ||
      absl::StrContains(config, "order=total"))
    return Order::kTotal;
  if (absl::StrContains(config, "order=weak")) return Order::kWeak;
  if (absl::StrContains(config, "order=partial")) return Order::kPartial;
  return std::nullopt;
}

// The first of a custom-call's options that is not `KEY=VALUE` with a known
// key.
std::string UnknownOption(const Instruction& op,
                          std::initializer_list<std::string_view> known) {
  const std::string config = Plain(op, "backend_config");
  for (const std::string_view option :
       absl::StrSplit(config, absl::ByAnyChar("{,}"), absl::SkipEmpty())) {
    if (std::ranges::count(known, option.substr(0, option.find('='))) == 0)
      return absl::StrCat("the option ", option);
  }
  return "";
}

// LAPACK reads memory, so with another layout it sees another matrix.
bool HasColumnMajorMatrices(const Instruction& op) {
  const std::string constraints = Plain(op, "operand_layout_constraints");
  if (constraints.empty()) return true;
  const std::string arrays = constraints + op.shape.ToStringWithLayout();
  std::vector<std::vector<std::string_view>> layouts;
  size_t rank = 2;
  for (size_t at = 0; (at = arrays.find("]{", at)) != std::string::npos;) {
    at += 2;
    layouts.push_back(
        absl::StrSplit(std::string_view(arrays).substr(
                           at, arrays.find_first_of(":}", at) - at),
                       ','));
    rank = std::max(rank, layouts.back().size());
  }
  return std::ranges::all_of(layouts, [&](const auto& minor_to_major) {
    return minor_to_major.size() < rank ||
           (IntegerIn(minor_to_major[0]) == rank - 2 &&
            IntegerIn(minor_to_major[1]) == rank - 1);
  });
}

std::string UnhonouredCall(const Instruction& op) {
  const std::string& target = op.Get(attr::kCustomCallTarget);
  if (target == "TopK") {
    return StatedOrder(op) ? UnknownOption(op, {"is_stable", "order"})
                           : "an unknown order";
  }
  if (!target.starts_with("lapack_")) return "";
  if (!HasColumnMajorMatrices(op)) return "a matrix that is not column-major";
  return UnknownOption(
      op, {"compute_left", "compute_right", "diag", "high", "left", "low",
           "mode", "side", "sort", "trans_x", "transpose", "uplo"});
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
  return UnhonouredCall(op);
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

Order OrderOfTopK(const Instruction& op) {
  return StatedOrder(op).value_or(Order::kTotal);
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

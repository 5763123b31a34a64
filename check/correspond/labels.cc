#include "check/correspond/labels.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "hlo/annotations/meaning.h"
#include "hlo/io/text/attribute_text.h"

namespace hlocheck {
namespace {

// The others are hints; docs/semantics.md says why.
bool DecidesAValue(const Instruction& op, std::string_view annotation) {
  constexpr std::string_view kAlways[] = {"result_accuracy", "is_stable",
                                          "inferred_dimension"};
  return std::ranges::count(kAlways, annotation) > 0 ||
         (annotation == "backend_config" && op.opcode == Opcode::kCustomCall) ||
         (annotation == "frontend_attributes" &&
          (op.opcode == Opcode::kSend || op.opcode == Opcode::kRecv));
}

std::string AttributesOf(const Instruction& op) {
  std::vector<std::string> words;
  for (const auto& [id, value] : op.attributes.entries()) {
    if (value == DefaultValue(id) || id == AttributeId::kFusionKind) continue;
    // Passes number the channels anew. A collective only asks if it has one.
    const bool is_any = id == AttributeId::kChannelId &&
                        FamilyOf(op.opcode) == OpFamily::kCollective;
    const double* number = std::get_if<double>(&value);
    words.push_back(absl::StrCat(NameOf(id), "=",
                                 is_any   ? ""
                                 : number ? absl::StrFormat("%a", *number)
                                          : PrintAttribute(value)));
  }
  for (const auto& [name, text] : op.annotations) {
    if (DecidesAValue(op, name)) words.push_back(absl::StrCat(name, "=", text));
  }
  std::ranges::sort(words);
  return absl::StrJoin(words, "\n");
}

}  // namespace

bool TalksToOthers(const Instruction& op) {
  return FamilyOf(op.opcode) == OpFamily::kTransfer ||
         op.Get(attr::kHasSideEffect) ||
         std::ranges::any_of(op.called, [](const ComputationPtr& callee) {
           return callee->has_side_effect() &&
                  std::ranges::any_of(callee->instructions(), TalksToOthers);
         });
}

void Labels::AddBorders(const ManualBorders& borders) {
  for (const auto& [op, tilings] : borders.tilings) {
    std::string text;
    for (const Tiling& it : tilings) absl::StrAppend(&text, Of(it), "|");
    tilings_[op] = std::move(text);
  }
}

Label Labels::Of(const Tiling& tiling) {
  Dims numbers = Joined({tiling.counts, {-1}, tiling.teams});
  for (const Dims& tile : tiling.tiles)
    numbers.insert(numbers.end(), tile.begin(), tile.end());
  return Of(std::string_view(reinterpret_cast<const char*>(numbers.data()),
                             numbers.size() * sizeof(int64_t)));
}

Label Labels::Of(std::string_view key) {
  return std::hash<std::string_view>()(key);
}

Label Labels::OuterOf(const Computation& parent, const Instruction& op) {
  auto text = [&](const Shape& shape) {
    return op.opcode == Opcode::kBitcast ? shape.ToStringWithLayout()
                                         : shape.ToString();
  };
  std::string key = absl::StrCat(NameOf(op.opcode), " ", text(op.shape), " ",
                                 op.parameter_number);
  for (const InstructionId id : op.operands) {
    // Each of a wide tuple's readers would print it.
    if (op.opcode != Opcode::kGetTupleElement)
      absl::StrAppend(&key, ",", text(parent.at(id).shape));
  }
  absl::StrAppend(&key, "\n", AttributesOf(op), "\n");
  if (op.opcode == Opcode::kWhile)
    absl::StrAppend(&key, KnownTripCount(op).value_or(-1));
  if (const auto found = tilings_.find(&op); found != tilings_.end())
    key += found->second;
  for (const Literal& array : op.literal.value_or(Literal()).Leaves())
    key.append(reinterpret_cast<const char*>(array.data()), array.byte_size());
  return Of(key);
}

Label Labels::Of(const Computation& parent, const Instruction& op) {
  if (const auto found = known_.find(&op); found != known_.end())
    return found->second;
  Label label = OuterOf(parent, op);
  for (const ComputationPtr& callee : op.called)
    label = Of(absl::StrCat(label, " calls ", Of(*callee)));
  return known_[&op] = label;
}

Label Labels::Of(const Computation& computation) {
  if (const auto found = known_.find(&computation); found != known_.end())
    return found->second;
  const std::vector<bool> live = FindLive(computation);
  std::vector<Label> values(computation.size());
  std::string effects;
  for (InstructionId id = 0; id < computation.size(); ++id) {
    if (!live[id]) continue;
    const Instruction& op = computation.at(id);
    std::string key = absl::StrCat(Of(computation, op), " of");
    for (const InstructionId operand : op.operands)
      absl::StrAppend(&key, " ", values[operand]);
    // Two draws of random numbers are not one.
    if (HasSideEffect(op)) absl::StrAppend(&key, " after ", Of(effects));
    values[id] = Of(key);
    if (HasSideEffect(op)) effects = absl::StrCat(values[id]);
  }
  return known_[&computation] = Of(absl::StrCat(
             Shape::Tuple(computation.ParameterShapes()).ToString(), " gives ",
             values[computation.root_id()], " and ", effects));
}

}  // namespace hlocheck

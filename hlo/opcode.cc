#include "hlo/opcode.h"

#include <algorithm>

namespace hlocheck {

std::span<const OpInfo> AllOps() {
  using enum AttributeId;

  using enum OpResult;
  using namespace trait;  // NOLINT(google-build-using-namespace)
#define HLOCHECK_BRACED(...) {__VA_ARGS__}
// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own.
#define HLOCHECK_ROW(enumerator, spelling, operands, kind, required, optional, \
                     ...)                                                      \
  {.opcode = Opcode::enumerator,                                               \
   .name = spelling,                                                           \
   .arity = operands,                                                          \
   .family = OpFamily::kind,                                                   \
   .required_attributes = HLOCHECK_BRACED required,                            \
   .optional_attributes = HLOCHECK_BRACED optional,                            \
   __VA_ARGS__},
  // NOLINTEND(bugprone-macro-parentheses)
  static const auto* const kOps =
      new std::vector<OpInfo>{HLOCHECK_OPCODES(HLOCHECK_ROW)};
#undef HLOCHECK_ROW
#undef HLOCHECK_BRACED
  return *kOps;
}

const OpInfo& InfoOf(Opcode opcode) {
  return AllOps()[static_cast<int>(opcode)];
}

std::optional<Opcode> OpcodeFromName(std::string_view name) {
  const std::span<const OpInfo> ops = AllOps();
  const auto found = std::ranges::lower_bound(ops, name, {}, &OpInfo::name);
  if (found == ops.end() || found->name != name) return std::nullopt;
  return found->opcode;
}

bool TakesAttribute(Opcode opcode, AttributeId id) {
  const OpInfo& info = InfoOf(opcode);
  return std::ranges::count(info.required_attributes, id) > 0 ||
         std::ranges::count(info.optional_attributes, id) > 0;
}

bool IsLaterStep(Opcode opcode) {
  static const auto* const kIsDone = [] {
    auto* is_done = new std::vector<bool>(AllOps().size());
    for (const OpInfo& op : AllOps()) {
      if (op.done) (*is_done)[static_cast<int>(*op.done)] = true;
    }
    return is_done;
  }();
  return opcode == Opcode::kAsyncUpdate || (*kIsDone)[static_cast<int>(opcode)];
}

std::string_view NameOf(OpFamily family) {
  switch (family) {
    case OpFamily::kSource:
      return "source";
    case OpFamily::kElementwise:
      return "elementwise";
    case OpFamily::kMovement:
      return "movement";
    case OpFamily::kStructure:
      return "structure";
    case OpFamily::kControl:
      return "control";
    case OpFamily::kReduction:
      return "reduction";
    case OpFamily::kOrdering:
      return "ordering";
    case OpFamily::kContraction:
      return "contraction";
    case OpFamily::kNumeric:
      return "numeric";
    case OpFamily::kRandom:
      return "random";
    case OpFamily::kDynamicShape:
      return "dynamic-shape";
    case OpFamily::kCollective:
      return "collective";
    case OpFamily::kTransfer:
      return "transfer";
    case OpFamily::kAsync:
      return "async";
    case OpFamily::kCustom:
      return "custom";
  }
  return {};
}

}  // namespace hlocheck

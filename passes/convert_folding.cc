// Removes converts that change no value: to the same type, on the way to
// another convert, and before a dot or convolution, which widens for itself.

#include <optional>
#include <vector>

#include "hlo/builder/ops.h"
#include "passes/builtin.h"
#include "passes/rewriter.h"
#include "passes/type_facts.h"

namespace hlocheck {
namespace {

using enum Opcode;

// Whether converting from `first` to `last` is the same without the stop.
bool CanSkip(ElementType first, ElementType stop, ElementType last) {
  const bool only_wraps =
      IsInteger(first) && IsInteger(stop) && IsInteger(last);
  if (only_wraps && BitWidth(last) <= BitWidth(stop)) return true;
  // A float saturates where the integer that it came from would wrap.
  const bool saturates = IsIntegerOrPred(first) && !IsIntegerOrPred(stop) &&
                         IsInteger(last) && !HoldsEveryValue(last, first);
  return HoldsEveryValue(stop, first) && !saturates;
}

class ConvertFolder {
 public:
  ConvertFolder(const ComputationPtr& computation, bool reads_nan_bits)
      : computation_(*computation),
        rewriter_(computation),
        reads_nan_bits_(reads_nan_bits),
        sources_(computation->size()) {}

  absl::StatusOr<ComputationPtr> Run() {
    for (InstructionId id = 0; id < computation_.size(); ++id) {
      const Instruction& op = computation_.at(id);
      const bool is_candidate = (op.opcode == kConvert || op.opcode == kDot ||
                                 op.opcode == kConvolution) &&
                                !rewriter_.IsOrdered(id) &&
                                IsStatic(op, computation_);
      rewriter_.Begin(id);
      std::optional<Op> folded;
      if (is_candidate)
        folded = op.opcode == kConvert ? FoldConvert(id) : FoldOperands(id);
      folded ? rewriter_.Replace(id, *folded) : rewriter_.Keep(id);
    }
    return rewriter_.Finish();
  }

 private:
  ElementType TypeOf(InstructionId id) const {
    return computation_.at(id).shape.type();
  }

  std::optional<Op> FoldConvert(InstructionId id) {
    const InstructionId operand = computation_.at(id).operands[0];
    sources_[id] = operand;
    // Any convert may make a signaling NaN quiet.
    if (reads_nan_bits_ &&
        !IsIntegerOrPred(TypeOf(sources_[operand].value_or(operand))))
      return std::nullopt;
    if (sources_[operand] &&
        CanSkip(TypeOf(*sources_[operand]), TypeOf(operand), TypeOf(id))) {
      sources_[id] = sources_[operand];
    } else if (TypeOf(operand) != TypeOf(id)) {
      return std::nullopt;
    }
    return Convert(rewriter_.NewValue(*sources_[id]), TypeOf(id));
  }

  std::optional<Op> FoldOperands(InstructionId id) {
    const Instruction& op = computation_.at(id);
    const ElementType result = op.shape.type();
    if (!op.Get(attr::kAlgorithm).word.empty() ||
        (reads_nan_bits_ && !IsInteger(result)))
      return std::nullopt;
    Ops narrow;
    for (InstructionId operand : op.operands) {
      if (!sources_[operand]) return std::nullopt;
      const ElementType type = TypeOf(*sources_[operand]);
      if (TypeOf(operand) != result || type == result ||
          KindOf(type) != KindOf(result) || !HoldsEveryValue(result, type)) {
        return std::nullopt;
      }
      narrow.push_back(rewriter_.NewValue(*sources_[operand]));
    }
    if (narrow[0].type() != narrow[1].type()) return std::nullopt;
    return rewriter_.builder().Copy(rewriter_.Draft(id), narrow);
  }

  const Computation& computation_;
  Rewriter rewriter_;
  bool reads_nan_bits_;
  // For a convert, the earliest instruction that gives it in one step.
  std::vector<std::optional<InstructionId>> sources_;
};

}  // namespace

absl::StatusOr<Module> FoldConverts(const Module& module,
                                    const Target& /*target*/) {
  const bool reads_nan_bits = ReadsNanBits(module);
  return RewriteComputations(
      module, /*ordinary_only=*/true, [&](const ComputationPtr& computation) {
        return ConvertFolder(computation, reads_nan_bits).Run();
      });
}

}  // namespace hlocheck

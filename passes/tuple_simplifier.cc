// Reads an element straight from the tuple that was made of it, and undoes
// taking a tuple apart only to put it together again.

#include <vector>

#include "passes/builtin.h"
#include "passes/rewriter.h"

namespace hlocheck {
namespace {

using enum Opcode;

bool IsFree(const Instruction& op, Opcode opcode) {
  return op.opcode == opcode && op.control_predecessors.empty();
}

class TupleSimplifier {
 public:
  explicit TupleSimplifier(const ComputationPtr& computation)
      : computation_(*computation),
        rewriter_(computation),
        origins_(computation->size()) {}

  absl::StatusOr<ComputationPtr> Run() {
    for (InstructionId id = 0; id < computation_.size(); ++id) {
      const InstructionId same = FindSame(id);
      origins_[id] = same == id ? id : origins_[same];
      if (same == id) {
        rewriter_.Keep(id);
      } else {
        rewriter_.Begin(id);
        rewriter_.Replace(id, rewriter_.NewValue(same));
      }
    }
    return rewriter_.Finish();
  }

 private:
  // The operand once it is simplified.
  const Instruction& Operand(const Instruction& op, size_t i) const {
    return computation_.at(origins_[op.operands[i]]);
  }

  // An earlier instruction with the same value, or else `id`.
  InstructionId FindSame(InstructionId id) const {
    const Instruction& op = computation_.at(id);
    if (IsFree(op, kGetTupleElement) && IsFree(Operand(op, 0), kTuple)) {
      const InstructionId element =
          Operand(op, 0).operands[op.Get(attr::kIndex)];
      return op.shape.is_dynamic() ? id : element;
    }
    if (!IsFree(op, kTuple) || op.operands.empty() || op.shape.is_dynamic())
      return id;
    InstructionId whole = id;
    for (int64_t i = 0; i < std::ssize(op.operands); ++i) {
      const Instruction& part = Operand(op, i);
      if (!IsFree(part, kGetTupleElement) || part.Get(attr::kIndex) != i)
        return id;
      if (i > 0 && origins_[part.operands[0]] != whole) return id;
      whole = origins_[part.operands[0]];
    }
    const Shape& shape = computation_.at(whole).shape;
    return shape.elements().size() == op.operands.size() && !shape.is_dynamic()
               ? whole
               : id;
  }

  const Computation& computation_;
  Rewriter rewriter_;
  // What each instruction became, itself if it was kept.
  std::vector<InstructionId> origins_;
};

}  // namespace

bool IsElementOfKnownTuple(const Instruction& op, const Computation& parent) {
  return IsFree(op, kGetTupleElement) &&
         IsFree(parent.operand(op, 0), kTuple) && !op.shape.is_dynamic();
}

absl::StatusOr<Module> SimplifyTuples(const Module& module,
                                      const Target& /*target*/) {
  return RewriteComputations(module, /*ordinary_only=*/false,
                             [](const ComputationPtr& computation) {
                               return TupleSimplifier(computation).Run();
                             });
}

}  // namespace hlocheck

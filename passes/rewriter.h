// What passes are written with: rebuilding a computation instruction by
// instruction, and a module computation by computation. A pass that replaces
// one op by several needs only this:
//
//   return ExpandOps(module, IsSubtraction,
//                    [](Builder&, const Instruction&, const Ops& x) {
//                      return x[0] + -x[1];
//                    });

#ifndef PASSES_REWRITER_H_
#define PASSES_REWRITER_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "hlo/builder/builder.h"
#include "hlo/module.h"

namespace hlocheck {

// Go through the instructions in order, and Keep, Replace or Drop each.
// Most passes change nothing in most computations, so nothing is copied until
// the new computation is first asked for.
class Rewriter {
 public:
  explicit Rewriter(ComputationPtr old);

  Builder& builder();
  Op NewValue(InstructionId id);
  Ops NewOperands(InstructionId id);
  // A copy to change and add. Its control predecessors are the new ones.
  Instruction Draft(InstructionId id);

  // What is built from now on has this instruction's metadata.
  void Begin(InstructionId id);

  void Keep(InstructionId id);
  void KeepWithCallees(InstructionId id, std::vector<ComputationPtr> called);
  // If `value` was built since Begin, it takes the old name. It gets the old
  // layout and control predecessors, by a copy where need be.
  void Replace(InstructionId id, Op value);
  void Drop() { changed_ = true; }

  // Whether a control dependency starts or ends there.
  bool IsOrdered(InstructionId id) const { return ordered_[id]; }

  // The old pointer if everything was kept.
  absl::StatusOr<ComputationPtr> Finish();
  absl::StatusOr<ComputationPtr> FinishWithRoot(Op root);

 private:
  void StartCopying();

  ComputationPtr old_;
  Builder builder_;
  Ops values_;
  std::vector<bool> ordered_;
  bool is_copying_ = false;
  std::vector<InstructionId> kept_before_copying_;
  InstructionId current_ = 0;
  InstructionId first_new_ = 0;
  bool changed_ = false;
};

// An absent layout is row-major.
bool SameLayout(const Shape& a, const Shape& b);

// `value`, copied if its layout is not that of `shape`, since a bitcast reads
// the layout of its operand.
Op WithLayoutOf(const Shape& shape, Op value);

// Whether no dimension of the result or of an operand is dynamic.
bool IsStatic(const Instruction& op, const Computation& parent);

// Whether the op runs its callees on whole arrays, as ordinary code. The others
// are fusions, and ops with scalar computations.
bool CallsOrdinaryCode(const Instruction& op);

// Rewrites the entry and what it calls, callees first. With `ordinary_only`,
// stops at ops that do not call ordinary code.
absl::StatusOr<Module> RewriteComputations(
    const Module& module, bool ordinary_only,
    absl::FunctionRef<absl::StatusOr<ComputationPtr>(const ComputationPtr&)>
        rewrite);

// Replaces each op that `matches`, in every computation, by what `expand`
// builds from its operands.
absl::StatusOr<Module> ExpandOps(
    const Module& module,
    absl::FunctionRef<bool(const Instruction& op, const Computation& parent)>
        matches,
    absl::FunctionRef<Op(Builder& b, const Instruction& op,
                         const Ops& operands)>
        expand);

}  // namespace hlocheck

#endif  // PASSES_REWRITER_H_

// A dot reads its operands in any order of dimensions, and swapping them
// transposes its result. So a transpose beside one is mostly needless.

#include <algorithm>
#include <utility>

#include "hlo/builder/ops.h"
#include "passes/arrays.h"
#include "passes/builtin.h"
#include "passes/rewriter.h"

namespace hlocheck {
namespace {

using enum Opcode;

constexpr AttributeKey<Dims> kBatch[] = {attr::kLhsBatchDims,
                                         attr::kRhsBatchDims};
constexpr AttributeKey<Dims> kDepth[] = {attr::kLhsContractingDims,
                                         attr::kRhsContractingDims};

Dims FreeDims(const Instruction& dot, int side, int64_t rank) {
  return DimsExcept(rank, Joined(dot.Get(kBatch[side]), dot.Get(kDepth[side])));
}

class TransposeFolder {
 public:
  explicit TransposeFolder(const ComputationPtr& computation)
      : old_(*computation), rewriter_(computation), uses_(old_.size()) {
    ++uses_[old_.root_id()];
    for (const Instruction& op : old_.instructions()) {
      for (InstructionId operand : op.operands) ++uses_[operand];
    }
  }

  absl::StatusOr<ComputationPtr> Run() {
    std::vector<bool> is_absorbed(old_.size());
    for (InstructionId id = 0; id < old_.size(); ++id) {
      const Instruction& op = old_.at(id);
      if (SwapsDot(id)) is_absorbed[op.operands[0]] = true;
      for (int side = 0; side < 2; ++side) {
        if (ReadsThrough(id, side)) is_absorbed[op.operands[side]] = true;
      }
    }
    for (InstructionId id = 0; id < old_.size(); ++id) {
      if (is_absorbed[id]) continue;
      rewriter_.Begin(id);
      if (SwapsDot(id)) {
        rewriter_.Replace(id, Swapped(old_.at(id)));
      } else if (ReadsThrough(id, 0) || ReadsThrough(id, 1)) {
        auto [dot, operands] = Folded(id);
        rewriter_.Replace(id,
                          rewriter_.builder().Copy(std::move(dot), operands));
      } else {
        rewriter_.Keep(id);
      }
    }
    return rewriter_.Finish();
  }

 private:
  bool Is(InstructionId id, Opcode opcode) const {
    const Instruction& op = old_.at(id);
    return op.opcode == opcode && !rewriter_.IsOrdered(id) &&
           std::ranges::none_of(old_.OperandShapes(op), &Shape::is_dynamic);
  }

  // Whether it is a transpose that puts a dot's rows last.
  bool SwapsDot(InstructionId id) const {
    if (!Is(id, kTranspose)) return false;
    const Instruction& transpose = old_.at(id);
    const InstructionId source = transpose.operands[0];
    if (!Is(source, kDot) || uses_[source] > 1) return false;
    const Instruction& dot = old_.at(source);
    const int64_t rows =
        FreeDims(dot, 0, old_.operand(dot, 0).shape.rank()).size();
    const int64_t last_row = std::ssize(dot.Get(kBatch[0])) + rows - 1;
    return rows > 0 && last_row + 1 < dot.shape.rank() &&
           dot.shape.type() == transpose.shape.type() &&
           transpose.Get(attr::kDimensions).back() == last_row;
  }

  // Whether it is a dot that can do without a transpose on this side.
  bool ReadsThrough(InstructionId id, int side) const {
    if (!Is(id, kDot)) return false;
    const InstructionId source = old_.at(id).operands[side];
    if (!Is(source, kTranspose) || uses_[source] > 1 || SwapsDot(source))
      return false;
    const Instruction& transpose = old_.at(source);
    return transpose.shape.type() == old_.operand(transpose, 0).shape.type() &&
           std::ranges::is_sorted(
               Pick(transpose.Get(attr::kDimensions),
                    FreeDims(old_.at(id), side, transpose.shape.rank())));
  }

  std::pair<Instruction, Ops> Folded(InstructionId id) {
    Instruction dot = old_.at(id);
    Ops operands;
    for (int side = 0; side < 2; ++side) {
      InstructionId source = dot.operands[side];
      if (ReadsThrough(id, side)) {
        const Dims& order = old_.at(source).Get(attr::kDimensions);
        for (const auto key : {kBatch[side], kDepth[side]})
          dot.attributes.Set(key, Pick(order, dot.Get(key)));
        source = old_.at(source).operands[0];
      }
      operands.push_back(rewriter_.NewValue(source));
    }
    return {std::move(dot), operands};
  }

  Op Swapped(const Instruction& transpose) {
    const auto [dot, operands] = Folded(transpose.operands[0]);
    Instruction swapped{.opcode = kDot,
                        .shape = Shape(dot.shape.type()),
                        .attributes = dot.attributes};
    for (int side = 0; side < 2; ++side) {
      swapped.attributes.Set(kBatch[side], dot.Get(kBatch[1 - side]))
          .Set(kDepth[side], dot.Get(kDepth[1 - side]));
    }
    if (const Keywords& given = dot.Get(attr::kOperandPrecision);
        !given.empty())
      swapped.attributes.Set(attr::kOperandPrecision,
                             {given.rbegin(), given.rend()});
    const Op product =
        rewriter_.builder().Add(std::move(swapped), {operands[1], operands[0]});

    const int64_t batch = std::ssize(dot.Get(kBatch[0]));
    const int64_t rows = std::ssize(FreeDims(dot, 0, operands[0].rank()));
    const int64_t columns = dot.shape.rank() - batch - rows;
    Dims order = transpose.Get(attr::kDimensions);
    for (int64_t& d : order) {
      if (d >= batch) d += d < batch + rows ? columns : -rows;
    }
    return Reordered(product, order);
  }

  const Computation& old_;
  Rewriter rewriter_;
  std::vector<int> uses_;
};

}  // namespace

absl::StatusOr<Module> FoldTransposes(const Module& module,
                                      const Target& /*target*/) {
  return RewriteComputations(module, /*ordinary_only=*/true,
                             [](const ComputationPtr& computation) {
                               return TransposeFolder(computation).Run();
                             });
}

}  // namespace hlocheck

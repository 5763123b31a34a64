// Turns each dot into [m,k] x [k,n], or [b,m,k] x [b,k,n] if it has batch
// dimensions, between transposes and reshapes.

#include "hlo/builder/ops.h"
#include "passes/arrays.h"
#include "passes/builtin.h"
#include "passes/rewriter.h"

namespace hlocheck {
namespace {

// Flattens each group of dimensions into one.
Op AsMatrix(Op x, const Dims& batch, const Dims& rows, const Dims& columns) {
  Dims sizes = {Product(Pick(x.dims(), rows)),
                Product(Pick(x.dims(), columns))};
  if (!batch.empty())
    sizes.insert(sizes.begin(), Product(Pick(x.dims(), batch)));
  return Reshape(Reordered(x, Joined(Joined(batch, rows), columns)), sizes);
}

// Any other attribute, such as the algorithm, stays.
Attributes CanonicalAttributes(const Instruction& dot) {
  const Dims batch = dot.Get(attr::kLhsBatchDims).empty() ? Dims{} : Dims{0};
  Attributes attributes = dot.attributes;
  attributes.Set(attr::kLhsBatchDims, batch)
      .Set(attr::kRhsBatchDims, batch)
      .Set(attr::kLhsContractingDims, {std::ssize(batch) + 1})
      .Set(attr::kRhsContractingDims, {std::ssize(batch)});
  return attributes;
}

Op Canonicalize(Builder& b, const Instruction& dot, const Ops& operands) {
  const Dims& lhs_batch = dot.Get(attr::kLhsBatchDims);
  const Dims& rhs_batch = dot.Get(attr::kRhsBatchDims);
  const Dims& lhs_depth = dot.Get(attr::kLhsContractingDims);
  const Dims& rhs_depth = dot.Get(attr::kRhsContractingDims);
  const Dims rows =
      DimsExcept(operands[0].rank(), Joined(lhs_batch, lhs_depth));
  const Dims columns =
      DimsExcept(operands[1].rank(), Joined(rhs_batch, rhs_depth));
  const Op lhs = AsMatrix(operands[0], lhs_batch, rows, lhs_depth);
  const Op rhs = AsMatrix(operands[1], rhs_batch, rhs_depth, columns);
  const Op product = b.Add({.opcode = Opcode::kDot,
                            .shape = Shape(dot.shape.type()),
                            .attributes = CanonicalAttributes(dot)},
                           {lhs, rhs});
  return Reshape(product, dot.shape.dims());
}

}  // namespace

bool IsNonCanonicalDot(const Instruction& op, const Computation& parent) {
  if (op.opcode != Opcode::kDot || !IsStatic(op, parent)) return false;
  const int64_t rank = op.Get(attr::kLhsBatchDims).empty() ? 2 : 3;
  return parent.operand(op, 0).shape.rank() != rank ||
         parent.operand(op, 1).shape.rank() != rank ||
         op.attributes != CanonicalAttributes(op);
}

absl::StatusOr<Module> CanonicalizeDots(const Module& module,
                                        const Target& /*target*/) {
  return ExpandOps(module, IsNonCanonicalDot, Canonicalize);
}

}  // namespace hlocheck

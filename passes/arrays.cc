#include "passes/arrays.h"

#include <algorithm>
#include <utility>

#include "hlo/builder/ops.h"

namespace hlocheck {

Op Reordered(Op x, const Dims& order) {
  return std::ranges::is_sorted(order) ? x : Transpose(x, order);
}

Op Regroup(Op x, const Dims& first, const Dims& rest) {
  return Reshape(Reordered(x, Joined(first, DimsExcept(x.rank(), first))),
                 Joined({Product(Pick(x.dims(), first))}, rest));
}

Op ZeroBits(Builder& b, ElementType type, const Dims& dims) {
  return Broadcast(b.Constant(Literal(type, {})), dims);
}

Op ElementOf(Op tuple, int64_t index) {
  if (!tuple.valid()) return tuple;
  Instruction op{.opcode = Opcode::kGetTupleElement,
                 .shape = tuple.shape().element(index)};
  op.attributes.Set(attr::kIndex, index);
  return tuple.builder().Copy(std::move(op), {tuple});
}

}  // namespace hlocheck

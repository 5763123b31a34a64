#include "interpreter/packed_factors.h"

#include <vector>

#include "interpreter/elementwise.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

using enum ElementType;

// The block that position `k` of dimension `d` is in.
int64_t BlockOf(const OperandScaling& scaling, size_t d, int64_t block,
                int64_t k) {
  if (!scaling.block_sizes.empty() && scaling.block_sizes[d] != 0)
    block = scaling.block_sizes[d];
  if (scaling.strides.empty() || scaling.strides[d] == 0) return k / block;
  const int64_t stride = scaling.strides[d];
  const int64_t step = scaling.steps[d];
  return k / stride / (block / step) * (stride / step) + k % stride / step;
}

// For each element of an array of `dims`, the position of its scale.
Dims ScalePositions(const OperandScaling& scaling, const Dims& dims,
                    const Literal& scales) {
  if (scales.element_count() == 1) return Dims(Product(dims));
  Dims positions(Product(dims) == 0 ? 0 : 1);
  for (size_t d = 0; d < dims.size() && !positions.empty(); ++d) {
    const int64_t blocks = scales.dims()[d];
    Dims line(dims[d]);
    for (int64_t k = 0; k < dims[d]; ++k)
      line[k] = BlockOf(scaling, d, dims[d] / blocks, k);
    Dims longer;
    longer.reserve(positions.size() * line.size());
    for (int64_t outer : positions) {
      for (int64_t block : line) longer.push_back(outer * blocks + block);
    }
    positions = std::move(longer);
  }
  return positions;
}

Literal Scaled(const Literal& x, const OperandScaling& scaling,
               std::span<const Literal> operands) {
  const Dims positions =
      ScalePositions(scaling, x.dims(), operands[scaling.scales]);
  Literal wide = ConvertTo(kF64, x);
  auto apply = [&](Opcode opcode, int64_t operand) {
    Literal pair[] = {
        std::move(wide),
        TakeElements(ConvertTo(kF64, operands[operand]), positions, x.dims())};
    wide = ApplyKernel(*Kernel::For(opcode, kF64), pair, x.dims());
  };
  if (scaling.zero_points != 0) apply(Opcode::kSubtract, scaling.zero_points);
  apply(Opcode::kMultiply, scaling.scales);
  // Products of f32 values take a third of the time.
  Literal narrow = ConvertTo(kF32, wide);
  return ConvertTo(kF64, narrow) == wide ? narrow : wide;
}

bool IsInGroup(const OperandSparsity& sparsity, int64_t slot) {
  return slot >= 0 && slot < sparsity.group;
}

Literal Spread(const Literal& x, const OperandSparsity& sparsity,
               const Literal& slots) {
  Dims dims = x.dims();
  dims[sparsity.dimension] *= sparsity.group;
  Literal dense(x.type(), dims);
  // From one slot of a group to the next.
  const int64_t pitch =
      sparsity.stride * RowMajorStrides(dims)[sparsity.dimension];
  for (int64_t i = 0; i < x.element_count(); ++i) {
    const int64_t slot = slots.GetInteger(i);
    if (!IsInGroup(sparsity, slot)) continue;
    CopyElements(x, {&i, 1}, dense,
                 (i / pitch * sparsity.group + slot) * pitch + i % pitch);
  }
  return dense;
}

}  // namespace

Literal PlainFactor(const Instruction& op, std::span<const Literal> operands,
                    int side) {
  const OperandScaling scaling = op.opcode == Opcode::kScaledDot
                                     ? OperandScaling{.scales = side + 2}
                                     : op.Get(attr::kBlockScaling)[side];
  const OperandSparsity& sparsity = op.Get(attr::kSparsity)[side];
  Literal x = operands[side];
  if (scaling.scales != 0) x = Scaled(x, scaling, operands);
  if (sparsity.kept == 0) return x;
  // That type has no zero.
  if (x.type() == kF8E8M0FNU) x = ConvertTo(kF32, x);
  return Spread(x, sparsity, operands[sparsity.slots]);
}

bool HasStraySlot(const Instruction& op, std::span<const Literal> operands) {
  for (const OperandSparsity& sparsity : op.Get(attr::kSparsity)) {
    const Literal& slots = operands[sparsity.slots];
    for (int64_t i = 0; sparsity.kept != 0 && i < slots.element_count(); ++i) {
      if (!IsInGroup(sparsity, slots.GetInteger(i))) return true;
    }
  }
  return false;
}

}  // namespace hlocheck

#include "fuzz/generate/steps.h"

namespace hlocheck {
namespace {

using enum ElementType;

// One factor of a matrix product, and the operands that go with it.
struct Factor {
  Dims Sized(int64_t along_depth) const {
    Dims dims = {lines, lines};
    dims[depth_axis] = along_depth;
    return dims;
  }

  int64_t depth_axis;
  int64_t lines;
  int64_t stored;  // Along the depth.
};

OperandSparsity DrawSparsity(Scope& s, Factor& x, Ops& operands) {
  const int64_t group = s.choose().OneOf({2, 4});
  x.stored /= group;
  const Dims dims = x.Sized(x.stored);
  Dims slots(Product(dims));
  for (int64_t& slot : slots) slot = s.choose().Below(group);
  operands.push_back(s.Fixed(Literal::FromIntegers(kS32, dims, slots)));
  return {1, group, x.depth_axis, s.choose().OneOf({1, 2}),
          std::ssize(operands) - 1};
}

OperandScaling DrawScaling(Scope& s, const Factor& x, Ops& operands) {
  auto along_depth = [&](int64_t value, int64_t otherwise) {
    Dims list = {otherwise, otherwise};
    list[x.depth_axis] = value;
    return list;
  };
  OperandScaling scaling;
  const int64_t block = s.choose().OneOf({2, 1, 4});
  int64_t blocks = x.stored / block;
  if (x.stored % (2 * block) == 0 && s.choose().OneIn(3)) {
    scaling.steps = along_depth(1, 0);
    scaling.strides = along_depth(2, 0);
  }
  if (s.choose().OneIn(3)) {
    scaling.block_sizes = along_depth(block, 1);
    ++blocks;
  }
  scaling.scales = std::ssize(operands);
  operands.push_back(
      s.Fresh(s.choose().OneOf({kF32, kF8E8M0FNU}), x.Sized(blocks)));
  if (s.choose().OneIn(3)) {
    scaling.zero_points = std::ssize(operands);
    operands.push_back(s.Fresh(kF32, x.Sized(blocks)));
  }
  return scaling;
}

}  // namespace

Op DrawDotGeneral(Scope& s) {
  const int64_t depth = 16 * s.choose().Between(1, 3);
  const ElementType type = s.choose().OneOf({kF32, kBF16, kF8E4M3FN, kS8});
  Ops operands(2);
  Sparsity sparsity;
  BlockScaling scaling;
  for (int side = 0; side < 2; ++side) {
    Factor x{1 - side, s.choose().Between(1, 4), depth};
    if (s.choose().OneIn(3)) sparsity[side] = DrawSparsity(s, x, operands);
    if (s.choose().OneIn(2) || (side == 1 && operands.size() == 2))
      scaling[side] = DrawScaling(s, x, operands);
    operands[side] = s.Of(type, x.Sized(x.stored));
  }
  Instruction op{.opcode = Opcode::kDotGeneral, .shape = Shape(kF32)};
  op.attributes.Set(attr::kLhsContractingDims, {1})
      .Set(attr::kRhsContractingDims, {0})
      .Set(attr::kSparsity, sparsity)
      .Set(attr::kBlockScaling, scaling);
  return s.builder().Add(std::move(op), operands);
}

}  // namespace hlocheck

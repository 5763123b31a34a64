#include "backends/plan/unpacking.h"

#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"

namespace hlocheck {
namespace {

using enum ElementType;

// Dimension `d` of `x`, seen as runs of `run` elements, with each run there
// `times` times over. The new dimensions are d to d + 2.
Op Repeated(Op x, int64_t d, int64_t run, int64_t times) {
  Dims dims = x.dims();
  dims[d] /= run;
  dims.insert(dims.begin() + d + 1, run);
  const Op runs = Reshape(x, dims);
  dims.insert(dims.begin() + d + 1, times);
  return Broadcast(runs, dims, DimsExcept(std::ssize(dims), {{d + 1}}));
}

Op Stretched(Op x, int64_t d, int64_t run, int64_t times) {
  Dims dims = x.dims();
  dims[d] *= times;
  return Reshape(Repeated(x, d, run, times), dims);
}

Op Leading(Op x, int64_t d, int64_t count) {
  SliceBounds bounds;
  for (int64_t size : x.dims()) bounds.push_back({0, size});
  bounds[d].limit = count;
  return Slice(x, bounds);
}

// An entry of `table` for each element of an array of `dims`.
Op PerElement(Op table, const OperandScaling& scaling, const Dims& dims) {
  table = Convert(table, kF64);
  if (table.shape().element_count() == 1)
    return Broadcast(Reshape(table, {}), dims);
  auto entry = [](const Dims& list, int64_t d) {
    return list.empty() ? 0 : list[d];
  };
  for (int64_t d = 0; d < table.rank(); ++d) {
    const int64_t given = entry(scaling.block_sizes, d);
    const int64_t block =
        given == 0 ? dims[d] / table.dims()[d] : std::min(given, dims[d]);
    const int64_t stride = entry(scaling.strides, d);
    const int64_t step = stride == 0 ? block : scaling.steps[d];
    table =
        Stretched(Leading(table, d, (dims[d] + block - 1) / block), d, 1, step);
    if (stride != 0) table = Stretched(table, d, stride, block / step);
    table = Leading(table, d, dims[d]);
  }
  return table;
}

Op Dense(Op x, const OperandSparsity& sparsity, Op slots) {
  const int64_t d = sparsity.dimension;
  const Op wanted =
      Repeated(Convert(slots, kS64), d, sparsity.stride, sparsity.group);
  const Op values = Repeated(x, d, sparsity.stride, sparsity.group);
  const Op is_here =
      Compare(wanted, Iota(x.builder(), wanted.shape(), d + 1), Direction::kEq);
  Dims dims = x.dims();
  dims[d] *= sparsity.group;
  return Reshape(Select(is_here, values, Zero(x.builder(), x.type())), dims);
}

}  // namespace

Op UnpackedFactor(const Instruction& op, const Ops& in, int side) {
  OperandScaling scaling = op.Get(attr::kBlockScaling)[side];
  if (op.opcode == Opcode::kScaledDot) scaling.scales = side + 2;
  const OperandSparsity& sparsity = op.Get(attr::kSparsity)[side];
  Op x = in[side];
  // In f64, where the product of narrower floats is exact.
  if (IsFloat(op.shape.type())) x = Convert(x, kF64);
  if (sparsity.kept > 1 || (scaling.scales != 0 && x.type() != kF64)) {
    x.builder().Fail(absl::UnimplementedError("this form of dot-general"));
    return x;
  }
  if (scaling.scales != 0 && x.shape().element_count() > 0) {
    if (scaling.zero_points != 0)
      x = x - PerElement(in[scaling.zero_points], scaling, x.dims());
    x = x * PerElement(in[scaling.scales], scaling, x.dims());
  }
  return sparsity.kept == 0 ? x : Dense(x, sparsity, in[sparsity.slots]);
}

}  // namespace hlocheck

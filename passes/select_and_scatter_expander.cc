// Turns a select-and-scatter into a loop that finds what each window selects,
// and a scatter. Each step offers every window its next element, so the
// selection sees them in order and need not be associative.

#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"
#include "passes/arrays.h"
#include "passes/builtin.h"
#include "passes/index_loop.h"
#include "passes/rewriter.h"

namespace hlocheck {
namespace {

// The position of padding and of holes. A scatter drops it.
constexpr int64_t kNowhere = -1;

// The element of each window at one tap, counted in row-major order.
Op AtTap(Op padded, Op tap, const Window& window, const Dims& windows) {
  if (window.empty()) return padded;
  auto index = [&](int64_t value) {
    return IntegerScalar(tap.builder(), kIndex, value);
  };
  Ops starts(window.size());
  Dims extents(window.size());
  SliceBounds bounds(window.size());
  for (size_t d = window.size(); d-- > 0;) {
    const WindowDim& w = window[d];
    starts[d] = tap % index(w.size) * index(w.window_dilation);
    tap = tap / index(w.size);
    extents[d] = (windows[d] - 1) * w.stride + 1;
    bounds[d] = {0, extents[d], w.stride};
  }
  return Slice(DynamicSlice(padded, starts, extents), bounds);
}

// For each window, the row-major position in `x` of what it selects.
Op SelectedPositions(const Instruction& op, Op x, const Dims& windows) {
  Builder& b = x.builder();
  const Window& window = op.Get(attr::kWindow);
  Padding padding;
  int64_t taps = 1;
  for (const WindowDim& w : window) {
    padding.push_back({w.pad_low, w.pad_high, w.base_dilation - 1});
    taps *= w.size;
  }
  const Op nowhere = IntegerScalar(b, kIndex, kNowhere);
  const Op positions =
      Reshape(Iota(b, Shape(kIndex, {Product(x.dims())}), 0), x.dims());

  // The elements and their positions, then those selected so far.
  const Ops start = {
      Pad(x, ZeroBits(b, x.type()), padding), Pad(positions, nowhere, padding),
      ZeroBits(b, x.type(), windows), Broadcast(nowhere, windows)};
  auto offer = [&](Op tap, const Ops& state) -> Ops {
    const Op element = AtTap(state[0], tap, window, windows);
    const Op position = AtTap(state[1], tap, window, windows);
    const Op zero = Zero(tap.builder(), kIndex);
    const Op keeps = Compare(state[3], zero, Direction::kGe) &
                     Map({state[2], element}, op.called[0]);
    const Op takes = Compare(position, zero, Direction::kGe) & ~keeps;
    return {state[0], state[1], Select(takes, element, state[2]),
            Select(takes, position, state[3])};
  };
  return CountedLoop(b, kIndex, taps, start, offer)[3];
}

Op Expand(Builder& /*b*/, const Instruction& op, const Ops& operands) {
  const Op x = operands[0];
  const Op source = operands[1];
  const ComputationPtr& combiner = op.called[1];
  const ElementType total = combiner->ParameterShapes()[0].type();
  Op result = Broadcast(Convert(operands[2], total), {Product(x.dims())});
  if (Product(x.dims()) > 0 && Product(source.dims()) > 0) {
    result = Scatter({result}, SelectedPositions(op, x, source.dims()),
                     {source}, combiner,
                     {.collapsed_dims = {0},
                      .index_to_operand = {0},
                      .index_vector_dim = source.rank()});
  }
  return Convert(Reshape(result, x.dims()), op.shape.type());
}

}  // namespace

bool IsExpandableSelectAndScatter(const Instruction& op,
                                  const Computation& parent) {
  return op.opcode == Opcode::kSelectAndScatter && IsStatic(op, parent) &&
         !HasSideEffect(op);
}

absl::StatusOr<Module> ExpandSelectAndScatters(const Module& module,
                                               const Target& /*target*/) {
  return ExpandOps(module, IsExpandableSelectAndScatter, Expand);
}

}  // namespace hlocheck

#include "hlo/builder/ops.h"

#include <algorithm>

#include "absl/log/check.h"

namespace hlocheck {
namespace {

Op Add(Instruction instruction, const Ops& operands) {
  CHECK(!operands.empty());
  return operands[0].builder().Add(std::move(instruction), operands);
}

template <typename T>
Instruction With(Opcode opcode, AttributeKey<T> key,
                 const std::type_identity_t<T>& value) {
  Instruction instruction{.opcode = opcode};
  instruction.attributes.Set(key, value);
  return instruction;
}

Ops Join(Ops a, const Ops& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Ops BroadcastScalars(Ops operands) {
  const auto array =
      std::ranges::find_if(operands, [](Op op) { return op.rank() > 0; });
  if (array == operands.end()) return operands;
  for (Op& operand : operands) {
    if (operand.shape().is_scalar()) {
      operand = Broadcast(operand, array->dims());
    }
  }
  return operands;
}

}  // namespace

Op Elementwise(Opcode opcode, Ops operands) {
  return Add({.opcode = opcode}, BroadcastScalars(std::move(operands)));
}

Op Compare(Op a, Op b, Direction direction, Order order) {
  Instruction op = With(Opcode::kCompare, attr::kDirection, direction);
  SetOrder(order, op.attributes);
  return Add(std::move(op), BroadcastScalars({a, b}));
}

Op Convert(Op x, ElementType type) {
  return x.type() == type
             ? x
             : Add({.opcode = Opcode::kConvert, .shape = Shape(type)}, {x});
}

Op Reshape(Op x, const Dims& dims) {
  if (x.shape().is_array() && x.dims() == dims) return x;
  return Add({.opcode = Opcode::kReshape, .shape = Shape(x.type(), dims)}, {x});
}

Op BitcastConvert(Op x, ElementType type) {
  return Add({.opcode = Opcode::kBitcastConvert, .shape = Shape(type)}, {x});
}

Op ReducePrecision(Op x, int exponent_bits, int mantissa_bits) {
  Instruction op =
      With(Opcode::kReducePrecision, attr::kExponentBits, exponent_bits);
  op.attributes.Set(attr::kMantissaBits, mantissa_bits);
  return Add(std::move(op), {x});
}

Op Iota(Builder& b, const Shape& shape, int64_t dimension) {
  Instruction op = With(Opcode::kIota, attr::kIotaDimension, dimension);
  op.shape = shape;
  return b.Add(std::move(op), {});
}

Op Broadcast(Op x, const Dims& dims, const Dims& positions) {
  if (x.shape().is_scalar() && dims.empty()) return x;
  Instruction op = With(Opcode::kBroadcast, attr::kDimensions, positions);
  op.shape = Shape(x.type(), dims);
  return Add(std::move(op), {x});
}

Op Transpose(Op x, const Dims& order) {
  return Add(With(Opcode::kTranspose, attr::kDimensions, order), {x});
}

Op Reverse(Op x, const Dims& dimensions) {
  return Add(With(Opcode::kReverse, attr::kDimensions, dimensions), {x});
}

Op Slice(Op x, const SliceBounds& bounds) {
  return Add(With(Opcode::kSlice, attr::kSlice, bounds), {x});
}

Op Pad(Op x, Op value, const Padding& padding) {
  // HLO text has no way to write the padding of a scalar.
  if (x.shape().is_scalar() && padding.empty()) return x;
  return Add(With(Opcode::kPad, attr::kPadding, padding), {x, value});
}

Op Concatenate(const Ops& parts, int64_t dimension) {
  return Add(With(Opcode::kConcatenate, attr::kDimensions, {dimension}), parts);
}

Op DynamicSlice(Op x, const Ops& starts, const Dims& sizes) {
  return Add(With(Opcode::kDynamicSlice, attr::kDynamicSliceSizes, sizes),
             Join({x}, starts));
}

Op DynamicUpdateSlice(Op x, Op update, const Ops& starts) {
  return Add({.opcode = Opcode::kDynamicUpdateSlice},
             Join({x, update}, starts));
}

Op Gather(Op x, Op indices, const IndexingDims& dims, const Dims& slice_sizes) {
  Instruction op = With(Opcode::kGather, attr::kSliceSizes, slice_sizes);
  dims.WriteTo(op);
  return Add(std::move(op), {x, indices});
}

Op Reduce(const Ops& inputs, const Ops& inits, const ComputationPtr& combiner,
          const Dims& dimensions) {
  Instruction op = With(Opcode::kReduce, attr::kDimensions, dimensions);
  op.called = {combiner};
  return Add(std::move(op), Join(inputs, inits));
}

Op ReduceWindow(const Ops& inputs, const Ops& inits,
                const ComputationPtr& combiner, const Window& window) {
  Instruction op = With(Opcode::kReduceWindow, attr::kWindow, window);
  op.called = {combiner};
  return Add(std::move(op), Join(inputs, inits));
}

Op SelectAndScatter(Op x, Op source, Op init, const ComputationPtr& select,
                    const ComputationPtr& scatter, const Window& window) {
  Instruction op = With(Opcode::kSelectAndScatter, attr::kWindow, window);
  op.called = {select, scatter};
  return Add(std::move(op), {x, source, init});
}

Op Scatter(const Ops& inputs, Op indices, const Ops& updates,
           const ComputationPtr& combiner, const IndexingDims& dims) {
  Instruction op{.opcode = Opcode::kScatter, .called = {combiner}};
  dims.WriteTo(op);
  return Add(std::move(op), Join(Join(inputs, {indices}), updates));
}

Op Sort(const Ops& inputs, const ComputationPtr& less, int64_t dimension,
        bool is_stable) {
  Instruction op = With(Opcode::kSort, attr::kDimensions, {dimension});
  op.attributes.Set(attr::kIsStable, is_stable);
  op.called = {less};
  return Add(std::move(op), inputs);
}

Op TopK(Op x, int64_t k, bool largest) {
  Instruction op = With(Opcode::kTopK, attr::kK, k);
  op.attributes.Set(attr::kLargest, largest);
  return Add(std::move(op), {x});
}

Op Dot(Op lhs, Op rhs, const DotDims& dims, ElementType result_type) {
  Instruction op{.opcode = Opcode::kDot, .shape = Shape(result_type)};
  op.attributes.Set(attr::kLhsContractingDims, dims.lhs_contracting)
      .Set(attr::kRhsContractingDims, dims.rhs_contracting)
      .Set(attr::kLhsBatchDims, dims.lhs_batch)
      .Set(attr::kRhsBatchDims, dims.rhs_batch);
  return Add(std::move(op), {lhs, rhs});
}

Op Convolution(Op input, Op kernel, const ConvolutionDims& dims,
               const Window& window, int64_t feature_groups,
               int64_t batch_groups) {
  Instruction op = With(Opcode::kConvolution, attr::kDimLabels, dims);
  op.attributes.Set(attr::kWindow, window)
      .Set(attr::kFeatureGroupCount, feature_groups)
      .Set(attr::kBatchGroupCount, batch_groups);
  return Add(std::move(op), {input, kernel});
}

Op Tuple(Builder& b, const Ops& elements) {
  return b.Add({.opcode = Opcode::kTuple}, elements);
}

Op GetTupleElement(Op tuple, int64_t index) {
  return Add(With(Opcode::kGetTupleElement, attr::kIndex, index), {tuple});
}

Ops Untuple(Op x) {
  if (!x.valid() || !x.shape().is_tuple()) return {x};
  Ops elements;
  for (size_t i = 0; i < x.shape().elements().size(); ++i) {
    elements.push_back(GetTupleElement(x, i));
  }
  return elements;
}

Op Call(Builder& b, const ComputationPtr& callee, const Ops& arguments) {
  return b.Add({.opcode = Opcode::kCall, .called = {callee}}, arguments);
}

Op Map(const Ops& inputs, const ComputationPtr& function) {
  CHECK(!inputs.empty());
  Instruction op =
      With(Opcode::kMap, attr::kDimensions, DimsExcept(inputs[0].rank()));
  op.called = {function};
  return Add(std::move(op), inputs);
}

Op While(const ComputationPtr& condition, const ComputationPtr& body,
         Op state) {
  return Add({.opcode = Opcode::kWhile, .called = {condition, body}}, {state});
}

Op Conditional(Op selector, const std::vector<ComputationPtr>& branches,
               const Ops& arguments) {
  return Add({.opcode = Opcode::kConditional, .called = branches},
             Join({selector}, arguments));
}

}  // namespace hlocheck

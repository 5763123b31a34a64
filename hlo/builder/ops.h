// A function for each common op. Builder::Add makes any other.
//
// An op with several inputs gives a tuple, and with one, an array. A list of
// operands must not be empty unless the function takes the builder too.

#ifndef HLO_BUILDER_OPS_H_
#define HLO_BUILDER_OPS_H_

#include <cstdint>

#include "hlo/builder/builder.h"
#include "hlo/indexing.h"

namespace hlocheck {

// Elementwise. A scalar operand is broadcast to the others' size.
Op Elementwise(Opcode opcode, Ops operands);
Op Compare(Op a, Op b, Direction direction, Order order = Order::kPartial);
inline Op Select(Op predicate, Op on_true, Op on_false) {
  return Elementwise(Opcode::kSelect, {predicate, on_true, on_false});
}
inline Op Clamp(Op min, Op x, Op max) {
  return Elementwise(Opcode::kClamp, {min, x, max});
}
inline Op Max(Op a, Op b) { return Elementwise(Opcode::kMaximum, {a, b}); }
inline Op Min(Op a, Op b) { return Elementwise(Opcode::kMinimum, {a, b}); }
inline Op operator+(Op a, Op b) { return Elementwise(Opcode::kAdd, {a, b}); }
inline Op operator-(Op a, Op b) {
  return Elementwise(Opcode::kSubtract, {a, b});
}
inline Op operator*(Op a, Op b) {
  return Elementwise(Opcode::kMultiply, {a, b});
}
inline Op operator/(Op a, Op b) { return Elementwise(Opcode::kDivide, {a, b}); }
inline Op operator%(Op a, Op b) {
  return Elementwise(Opcode::kRemainder, {a, b});
}
inline Op operator&(Op a, Op b) { return Elementwise(Opcode::kAnd, {a, b}); }
inline Op operator|(Op a, Op b) { return Elementwise(Opcode::kOr, {a, b}); }
inline Op operator^(Op a, Op b) { return Elementwise(Opcode::kXor, {a, b}); }
inline Op operator-(Op x) { return Elementwise(Opcode::kNegate, {x}); }
inline Op operator~(Op x) { return Elementwise(Opcode::kNot, {x}); }

// Convert and Reshape give `x` itself if it already fits.
Op Convert(Op x, ElementType type);
Op Reshape(Op x, const Dims& dims);
Op BitcastConvert(Op x, ElementType type);
Op ReducePrecision(Op x, int exponent_bits, int mantissa_bits);

Op Iota(Builder& b, const Shape& shape, int64_t dimension);
// Dimension i of `x` becomes dimension positions[i] of the result.
Op Broadcast(Op x, const Dims& dims, const Dims& positions = {});
Op Transpose(Op x, const Dims& order);
Op Reverse(Op x, const Dims& dimensions);
Op Slice(Op x, const SliceBounds& bounds);
Op Pad(Op x, Op value, const Padding& padding);
Op Concatenate(const Ops& parts, int64_t dimension);
Op DynamicSlice(Op x, const Ops& starts, const Dims& sizes);
Op DynamicUpdateSlice(Op x, Op update, const Ops& starts);
Op Gather(Op x, Op indices, const IndexingDims& dims, const Dims& slice_sizes);

Op Reduce(const Ops& inputs, const Ops& inits, const ComputationPtr& combiner,
          const Dims& dimensions);
Op ReduceWindow(const Ops& inputs, const Ops& inits,
                const ComputationPtr& combiner, const Window& window);
Op SelectAndScatter(Op x, Op source, Op init, const ComputationPtr& select,
                    const ComputationPtr& scatter, const Window& window);
Op Scatter(const Ops& inputs, Op indices, const Ops& updates,
           const ComputationPtr& combiner, const IndexingDims& dims);
Op Sort(const Ops& inputs, const ComputationPtr& less, int64_t dimension,
        bool is_stable);
Op TopK(Op x, int64_t k, bool largest = true);

struct DotDims {
  Dims lhs_contracting{};
  Dims rhs_contracting{};
  Dims lhs_batch{};
  Dims rhs_batch{};
};
Op Dot(Op lhs, Op rhs, const DotDims& dims, ElementType result_type);
Op Convolution(Op input, Op kernel, const ConvolutionDims& dims,
               const Window& window, int64_t feature_groups = 1,
               int64_t batch_groups = 1);

Op Tuple(Builder& b, const Ops& elements);
Op GetTupleElement(Op tuple, int64_t index);
// The elements of a tuple, or an array alone.
Ops Untuple(Op x);
Op Call(Builder& b, const ComputationPtr& callee, const Ops& arguments);
Op Map(const Ops& inputs, const ComputationPtr& function);
Op While(const ComputationPtr& condition, const ComputationPtr& body, Op state);
Op Conditional(Op selector, const std::vector<ComputationPtr>& branches,
               const Ops& arguments);

}  // namespace hlocheck

#endif  // HLO_BUILDER_OPS_H_

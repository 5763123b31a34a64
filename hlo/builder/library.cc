#include "hlo/builder/library.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "hlo/builder/ops.h"

namespace hlocheck {
namespace {

Op NoSuchConstant(Builder& b, ElementType type, std::string_view what) {
  return b.Fail(
      absl::InvalidArgumentError(absl::StrCat(NameOf(type), " has no ", what)));
}

bool IsArrayType(ElementType type) {
  return KindOf(type) != TypeKind::kNotArray;
}

}  // namespace

Op Scalar(Builder& b, ElementType type, double value) {
  if (!IsArrayType(type)) return NoSuchConstant(b, type, "constants");
  return b.Constant(Literal::FromDoubles(type, {}, {value}));
}

Op IntegerScalar(Builder& b, ElementType type, int64_t value) {
  if (!IsArrayType(type)) return NoSuchConstant(b, type, "constants");
  return b.Constant(Literal::FromIntegers(type, {}, {value}));
}

Op Zero(Builder& b, ElementType type) {
  return type == ElementType::kF8E8M0FNU ? NoSuchConstant(b, type, "zero")
                                         : Scalar(b, type, 0);
}

Op One(Builder& b, ElementType type) {
  return type == ElementType::kS1 ? NoSuchConstant(b, type, "one")
                                  : Scalar(b, type, 1);
}

Op MinFinite(Builder& b, ElementType type) {
  if (IsComplex(type)) return NoSuchConstant(b, type, "smallest value");
  if (!IsFloat(type)) return IntegerScalar(b, type, MinInteger(type));
  const FloatFormat& format = FormatOf(type);
  return Scalar(b, type,
                format.has_sign() ? -format.MaxFinite() : format.Decode(0));
}

Op MaxFinite(Builder& b, ElementType type) {
  if (IsComplex(type) || !IsArrayType(type)) {
    return NoSuchConstant(b, type, "largest value");
  }
  if (!IsFloat(type)) {
    return IntegerScalar(b, type, static_cast<int64_t>(MaxInteger(type)));
  }
  return Scalar(b, type, FormatOf(type).MaxFinite());
}

Op FullLike(Op like, double value) {
  return Broadcast(Scalar(like.builder(), like.type(), value), like.dims());
}

ComputationPtr ScalarBinary(Builder& parent, Opcode opcode, ElementType type) {
  Builder b(parent, absl::StrCat(NameOf(opcode), "_", NameOf(type)));
  return b.BuildForParent(Elementwise(
      opcode, {b.Parameter(Shape(type)), b.Parameter(Shape(type))}));
}

ComputationPtr ScalarGreaterOrEqual(Builder& parent, ElementType type) {
  Builder b(parent, absl::StrCat("ge_", NameOf(type)));
  const Op lhs = b.Parameter(Shape(type));
  const Op rhs = b.Parameter(Shape(type));
  return b.BuildForParent(Compare(lhs, rhs, Direction::kGe));
}

Ops CountedLoop(Builder& b, ElementType counter_type, int64_t trips,
                const Ops& state,
                absl::FunctionRef<Ops(Op counter, const Ops& state)> body) {
  Ops initial = state;
  initial.insert(initial.begin(), Zero(b, counter_type));
  const Op start = Tuple(b, initial);
  if (!start.valid()) return Ops(state.size(), start);

  Builder condition(b, "loop_condition");
  const Op count = GetTupleElement(condition.Parameter(start.shape()), 0);
  const Op goes_on = Compare(
      count, IntegerScalar(condition, counter_type, trips), Direction::kLt);

  Builder step(b, "loop_body");
  const Ops current = Untuple(step.Parameter(start.shape()));
  Ops next = body(current[0], Ops(current.begin() + 1, current.end()));
  next.insert(next.begin(), current[0] + One(step, counter_type));

  const ComputationPtr built_condition = condition.BuildForParent(goes_on);
  const Op loop =
      While(built_condition, step.BuildForParent(Tuple(step, next)), start);
  Ops results;
  for (size_t i = 1; i <= state.size(); ++i) {
    results.push_back(GetTupleElement(loop, i));
  }
  return results;
}

Op UnsortedSegmentReduce(Op data, Op ids, int64_t segment_count, Op init,
                         const ComputationPtr& combiner) {
  if (ids.rank() > data.rank() ||
      !std::equal(ids.dims().begin(), ids.dims().end(), data.dims().begin())) {
    return data.builder().Fail(absl::InvalidArgumentError(
        absl::StrCat("the shape of the segment ids, ", ids.shape().ToString(),
                     ", must be a prefix of the shape of the data, ",
                     data.shape().ToString())));
  }
  const Dims row_dims = DimsExcept(data.rank(), DimsExcept(ids.rank()));
  Dims result = Pick(data.dims(), row_dims);
  result.insert(result.begin(), segment_count);
  // Scatter itself drops the ids that are out of bounds.
  return Scatter({Broadcast(init, result)}, ids, {data}, combiner,
                 {.window_dims = row_dims,
                  .collapsed_dims = {0},
                  .index_to_operand = {0},
                  .index_vector_dim = ids.rank()});
}

Op UnsortedSegmentSum(Op data, Op ids, int64_t segment_count) {
  const Op init = Zero(data.builder(), data.type());
  return UnsortedSegmentReduce(data, ids, segment_count, init,
                               ScalarAdd(data.builder(), data.type()));
}

Op UnsortedSegmentProduct(Op data, Op ids, int64_t segment_count) {
  const Op init = One(data.builder(), data.type());
  return UnsortedSegmentReduce(data, ids, segment_count, init,
                               ScalarMultiply(data.builder(), data.type()));
}

Op UnsortedSegmentMin(Op data, Op ids, int64_t segment_count) {
  const Op init = MaxFinite(data.builder(), data.type());
  return UnsortedSegmentReduce(data, ids, segment_count, init,
                               ScalarMin(data.builder(), data.type()));
}

Op UnsortedSegmentMax(Op data, Op ids, int64_t segment_count) {
  const Op init = MinFinite(data.builder(), data.type());
  return UnsortedSegmentReduce(data, ids, segment_count, init,
                               ScalarMax(data.builder(), data.type()));
}

}  // namespace hlocheck

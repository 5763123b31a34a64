// Data movement: for an index of the result, which element of an operand.

#include "interpreter/movement.h"

#include <algorithm>

#include "check/judges/solver/encoding/ops.h"
#include "hlo/indexing.h"

namespace hlocheck::solver {
namespace {

using ElementType::kS64;
using ElementType::kU64;
using enum Opcode;
using Arrays = std::span<const Array>;

// A u64 that is too large for an s64 stays past the end.
Term ClampedStart(Term start, int64_t last) {
  if (start.type() == kU64)
    start = Apply(kMinimum, {start, start.terms().Int(kU64, INT64_MAX)});
  return Clamped(Convert(start, kS64), last);
}

Term StartAlong(Arrays starts, size_t d, int64_t last) {
  Terms& terms = starts[0].terms();
  return ClampedStart(starts.size() == 1 ? starts[0].At(terms.Index(d))
                                         : starts[d].At(terms.Index(0)),
                      last);
}

// A run of dimensions at a time, so that those which it leaves alone keep their
// terms.
Term Reshape(const Array& x, const Dims& dims, const Index& index) {
  const Dims& from = x.dims();
  Index source;
  for (size_t i = 0, j = 0; j < from.size();) {
    Dims run;
    Dims from_run = {from[j++]};
    while (Product(run) != Product(from_run)) {
      Product(run) < Product(from_run) ? run.push_back(dims[i++])
                                       : from_run.push_back(from[j++]);
    }
    const Index part(index.begin() + (i - run.size()), index.begin() + i);
    std::ranges::copy(IndexOf(PositionOf(x.terms(), part, run), from_run),
                      std::back_inserter(source));
  }
  return x.At(source);
}

Term Concatenate(Arrays parts, int64_t d, int64_t size, Index index) {
  const Term position = index[d];
  Term element;
  for (size_t i = parts.size(); i-- > 0;) {
    const int64_t end = size;
    size -= parts[i].dims()[d];
    if (size == end || position->lo >= end || position->hi < size) continue;
    index[d] = position + -size;
    const Term own = parts[i].At(index);
    element = element
                  ? Select(Less(position, own.terms().Index(end)), own, element)
                  : own;
  }
  return element ? element : Zero(position.terms(), parts[0].type());
}

Term Pad(const Array& x, const Array& fill, const Padding& padding,
         Index index) {
  Term is_inside = x.terms().Bool(true);
  for (size_t d = 0; d < index.size(); ++d) {
    const Place place = PlaceInSpread(index[d] + -padding[d].low, x.dims()[d],
                                      padding[d].interior + 1);
    is_inside = And(is_inside, place.exists);
    index[d] = place.index;
  }
  const Term outside = fill.At(Index());
  return IsFalse(is_inside) ? outside : Select(is_inside, x.At(index), outside);
}

Term UpdateSlice(const Array& x, const Array& update, Arrays starts,
                 const Index& index) {
  Term is_inside = x.terms().Bool(true);
  Index within = index;
  for (size_t d = 0; d < index.size(); ++d) {
    const int64_t size = update.dims()[d];
    within[d] = index[d] - StartAlong(starts, d, x.dims()[d] - size);
    if (size != x.dims()[d])
      is_inside = And(is_inside, InRange(within[d], size));
  }
  if (IsFalse(is_inside)) return x.At(index);
  if (IsTrue(is_inside)) return update.At(within);
  const Term old = x.At(index);
  return Select(is_inside, update.At(within), old);
}

Term Gather(const OpToEncode& in, const Index& index) {
  const Array& x = in.operands[0];
  const Array& indices = in.operands[1];
  if (x.shape().element_count() == 0) {
    return FromParts(x.type(), [&](int) {
      const ElementType part = ComponentType(x.type());
      return in.terms.Constant(part, LaneOfBits(part, 0));
    });
  }
  const IndexingDims dims = IndexingDims::Of(in.op);
  const int64_t rank = x.shape().rank();
  const Dims window = dims.WindowSizes(rank, in.op.shape.dims());
  Index position;
  for (const int64_t d : DimsExcept(std::ssize(index), dims.window_dims))
    position.push_back(index[d]);

  Index source(rank, in.terms.Index(0));
  const Dims window_dims = dims.OperandWindowDims(rank);
  for (size_t i = 0; i < window_dims.size(); ++i)
    source[window_dims[i]] = index[dims.window_dims[i]];
  for (size_t i = 0; i < dims.operand_batching_dims.size(); ++i) {
    const int64_t d = dims.indices_batching_dims[i];
    source[dims.operand_batching_dims[i]] =
        position[d - (d > dims.index_vector_dim ? 1 : 0)];
  }
  for (int64_t i = 0; i < std::ssize(dims.index_to_operand); ++i) {
    const int64_t d = dims.index_to_operand[i];
    source[d] =
        source[d] +
        ClampedStart(IndexEntry(indices, dims.index_vector_dim, position, i),
                     x.dims()[d] - window[d]);
  }
  const Term element = x.At(source);
  if (in.policy.exact || !in.op.Get(attr::kIndicesAreSorted)) return element;
  return Choice(Legal::kSome, "a gather whose indices may not be sorted",
                in.terms.Bool(indices.shape().element_count() > 1), element,
                {element});
}

Term Moved(const OpToEncode& in, const Index& index) {
  const Instruction& op = in.op;
  const Dims& dims = op.shape.dims();
  if (op.opcode == kIota)
    return Convert(index[op.Get(attr::kIotaDimension)], op.shape.type());
  const Arrays operands = in.operands;
  const Array& x = operands[0];
  const Dims& along = op.Get(attr::kDimensions);
  Index source = index;
  switch (op.opcode) {
    case kConcatenate:
      return Concatenate(operands, along[0], dims[along[0]], index);
    case kDynamicUpdateSlice:
      return UpdateSlice(x, operands[1], operands.subspan(2), index);
    case kGather:
      return Gather(in, index);
    case kPad:
      return Pad(x, operands[1], op.Get(attr::kPadding), index);
    case kReshape:
      return Reshape(x, dims, index);
    case kBroadcast:
      source.clear();
      for (const int64_t d : along) source.push_back(index[d]);
      break;
    case kDynamicSlice:
      for (size_t d = 0; d < dims.size(); ++d) {
        source[d] = index[d] +
                    StartAlong(operands.subspan(1), d, x.dims()[d] - dims[d]);
      }
      break;
    case kReverse:
      for (const int64_t d : along) source[d] = index[d] * -1 + (dims[d] - 1);
      break;
    case kShuffle:
      for (size_t k = 0; k < op.Get(attr::kShifts).size(); ++k) {
        const int64_t size = dims[along[k]];
        source[along[k]] =
            Residue(source[along[k]] + op.Get(attr::kShifts)[k] % size, size);
      }
      break;
    case kSlice:
      for (size_t d = 0; d < dims.size(); ++d) {
        const SliceDim& bounds = op.Get(attr::kSlice)[d];
        source[d] = index[d] * (dims[d] > 1 ? bounds.stride : 1) + bounds.start;
      }
      break;
    default:
      for (size_t d = 0; d < dims.size(); ++d) source[along[d]] = index[d];
  }
  return x.At(source);
}

}  // namespace

Term IndexEntry(const Array& indices, int64_t index_vector_dim, Index position,
                int64_t entry) {
  if (index_vector_dim < indices.shape().rank()) {
    position.insert(position.begin() + index_vector_dim,
                    indices.terms().Index(entry));
  }
  return indices.At(position);
}

std::optional<Value> EncodeMovement(const OpToEncode& in) {
  OpToEncode typed = in;
  for (int64_t i = 0; i < DataOperandCount(in.op); ++i)
    typed.operands[i] = in.operands[i].As(in.op.shape.type());
  return Value{
      Array(in.terms, in.op.shape, typed.operands,
            [typed](const Index& index) { return Moved(typed, index); })};
}

}  // namespace hlocheck::solver

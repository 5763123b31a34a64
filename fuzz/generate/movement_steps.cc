#include <algorithm>

#include "fuzz/generate/steps.h"
#include "hlo/builder/ops.h"

namespace hlocheck {
namespace {

// Shares the prime factors of the count out among new dimensions.
Dims Refactored(Scope& s, int64_t count) {
  Dims dims(s.choose().Between(1, 3), 1);
  if (count == 0) dims[0] = 0;
  for (int64_t factor = 2; count > 1; ++factor) {
    for (; count % factor == 0; count /= factor) {
      dims[s.choose().Below(std::ssize(dims))] *= factor;
    }
  }
  return dims;
}

Op InLayout(Op x, const Dims& minor_to_major) {
  Shape shape = x.shape();
  shape.set_layout(Layout{minor_to_major});
  return x.builder().Copy({.opcode = Opcode::kCopy, .shape = shape}, {x});
}

}  // namespace

Op DrawReshape(Scope& s) {
  const Op x = s.Operand();
  Dims dims = x.dims();
  const auto place = dims.begin() + s.choose().Below(x.rank());
  const int64_t form = s.choose().Below(5);
  if (form == 2) {
    dims.insert(place, 1);
  } else if (form == 3 && dims.end() - place > 1) {
    place[1] *= place[0];
    dims.erase(place);
  } else if (form != 4 || std::erase(dims, 1) == 0) {
    dims = Refactored(s, x.shape().element_count());
  }
  return Reshape(x, dims);
}

Op DrawTranspose(Scope& s) {
  const Op x = s.Operand(s.choose().OneOf({2, 2, 3, 3, 0}));
  return Transpose(x, s.choose().Permutation(x.rank()));
}

Op DrawReverse(Scope& s) {
  const Op x = s.Operand(1);
  const int64_t count =
      s.choose().OneIn(10) ? 0 : s.choose().Between(1, x.rank());
  return Reverse(x, s.choose().SubsetOfSize(x.rank(), count));
}

Op DrawShuffle(Scope& s) {
  const Op x = s.Operand(1);
  const Dims dimensions =
      s.choose().SubsetOfSize(x.rank(), s.choose().Between(1, x.rank()));
  Dims shifts;
  for (int64_t d : dimensions)
    shifts.push_back(s.choose().Between(-x.dims()[d] - 1, x.dims()[d] + 1));
  Instruction op{.opcode = Opcode::kShuffle};
  op.attributes.Set(attr::kDimensions, dimensions)
      .Set(attr::kShuffleMode, {"rotate"})
      .Set(attr::kShifts, shifts);
  return s.builder().Add(std::move(op), {x});
}

Op DrawBroadcast(Scope& s) {
  const Op x = s.Operand();
  const int64_t rank = x.rank() + s.choose().OneOf({1, 1, 1, 1, 2, 0});
  const Dims positions = s.choose().SubsetOfSize(rank, x.rank());
  Dims dims(rank);
  const int64_t most = x.shape().element_count() > kFewElements ? 2 : 8;
  for (int64_t& size : dims) size = std::min(s.Size(), most);
  for (int64_t d = 0; d < x.rank(); ++d) dims[positions[d]] = x.dims()[d];
  return Broadcast(x, dims, positions);
}

Op DrawSlice(Scope& s) {
  const Op x = s.Operand(1);
  Choices& choose = s.choose();
  SliceBounds bounds;
  for (const int64_t size : x.dims()) {
    // Most take off little, so that there is something left to slice again.
    const int64_t most = choose.OneOf<int64_t>({1, 2, 3, size, size});
    const int64_t start = choose.Below(std::min(most, size));
    const int64_t limit = size - choose.Below(std::min(most, size - start));
    const bool is_empty = choose.OneIn(10) && s.draft().has_empty_arrays;
    bounds.push_back(
        {start, is_empty ? start : limit, choose.OneOf({1, 1, 1, 2, 2, 3})});
  }
  return Slice(x, bounds);
}

Op Padded(Scope& s, Op x, Op value, const Dims& dims) {
  Choices& choose = s.choose();
  const bool crops = choose.OneIn(2);
  const bool dilates = choose.OneIn(2);
  Padding padding(x.rank());
  for (const int64_t d : dims) {
    if (choose.OneIn(4)) continue;
    PadDim& pad = padding[d];
    pad.low = choose.OneOf({0, 1, 2, crops ? -1 : 1, crops ? -2 : 0});
    pad.high = choose.OneOf({0, 1, 3, crops ? -1 : 2});
    pad.interior = dilates ? choose.Below(3) : 0;
    pad.high = std::max(pad.high, -x.dims()[d] - pad.low);
  }
  return Pad(x, value, padding);
}

Op DrawPad(Scope& s) {
  const Op x = s.Operand(1);
  const Op value =
      s.choose().OneIn(2) ? s.Notable(x.type()) : s.Of(x.type(), {});
  const Op padded = Padded(s, x, value, DimsExcept(x.rank()));
  const bool pads_again =
      s.choose().OneIn(5) && padded.shape().element_count() < kFewElements;
  return pads_again ? Padded(s, padded, value, DimsExcept(x.rank())) : padded;
}

Op DrawConcatenate(Scope& s) {
  const Op x = s.Operand(1);
  Choices& choose = s.choose();
  const int64_t axis = choose.Below(x.rank());
  Ops parts = {x};
  // Pieces of one array, which may or may not make it whole again.
  if (choose.OneIn(5) && x.dims()[axis] > 1) {
    SliceBounds bounds;
    for (const int64_t size : x.dims()) bounds.push_back({0, size});
    const SliceDim whole = bounds[axis];
    bounds[axis].limit = choose.Between(1, whole.limit - 1);
    parts[0] = Slice(x, bounds);
    bounds[axis] = {bounds[axis].limit + choose.OneOf({0, 0, 1, -1}),
                    whole.limit, choose.OneOf({1, 1, 1, 2})};
    parts.push_back(Slice(x, bounds));
  } else {
    Dims dims = x.dims();
    for (int64_t more = choose.OneOf({1, 1, 1, 2, 2, 3, 0}); more > 0; --more) {
      if (choose.OneIn(2)) dims[axis] = std::min<int64_t>(s.Size(), 4);
      parts.push_back(dims == x.dims() ? s.Like(x) : s.Of(x.type(), dims));
    }
  }
  std::swap(parts[0], parts[choose.Below(std::ssize(parts))]);
  return Concatenate(parts, axis);
}

Op DrawDynamicSlice(Scope& s) {
  const Op x = s.Operand(1);
  const ElementType index_type = s.IndexType();
  const bool is_constant = s.choose().OneIn(3);
  Dims sizes;
  Ops starts;
  for (const int64_t size : x.dims()) {
    const int64_t most = s.choose().OneIn(2) ? size : 3;
    sizes.push_back(s.choose().OneIn(4)
                        ? size
                        : std::min(size, s.choose().Between(1, most)));
    const int64_t last = size - sizes.back();
    starts.push_back(is_constant
                         ? s.builder().Constant(RandomIndices(
                               Shape(index_type), last, s.choose().Seed()))
                         : s.Indices(index_type, {}, last));
  }
  if (s.opcode() == Opcode::kDynamicSlice)
    return DynamicSlice(x, starts, sizes);
  Op update;
  // An update in place must not read what it has already written.
  if (s.choose().OneIn(4)) {
    SliceBounds bounds;
    for (int64_t d = 0; d < x.rank(); ++d) {
      const int64_t start = s.choose().Between(0, x.dims()[d] - sizes[d]);
      bounds.push_back({start, start + sizes[d]});
    }
    update = Slice(x, bounds);
  } else {
    update = s.Of(x.type(), sizes);
  }
  const Op updated = DynamicUpdateSlice(x, update, starts);
  return s.choose().OneIn(8) ? DynamicSlice(updated, starts, sizes) : updated;
}

Op DrawCopy(Scope& s) {
  const Op x = s.Operand();
  return InLayout(x, s.choose().Permutation(x.rank()));
}

// The same bytes, as other dimensions in another layout.
Op DrawBitcast(Scope& s) {
  const Op x = s.choose().OneIn(2) ? s.Operand() : DrawCopy(s);
  Shape shape(x.type(), s.choose().OneIn(2)
                            ? Refactored(s, x.shape().element_count())
                            : Pick(x.dims(), s.choose().Permutation(x.rank())));
  shape.set_layout(Layout{s.choose().Permutation(shape.rank())});
  return s.builder().Copy({.opcode = Opcode::kBitcast, .shape = shape}, {x});
}

Op DrawIota(Scope& s) {
  const ElementType type = s.Type();
  const Shape shape(type, s.Sizes(1));
  return Iota(s.builder(), shape, s.choose().Below(shape.rank()));
}

}  // namespace hlocheck

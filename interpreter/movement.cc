#include "interpreter/movement.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "interpreter/index_space.h"
#include "interpreter/indexing/windows.h"

namespace hlocheck {
namespace {

// Where each index of a box lies in an array.
struct View {
  explicit View(const Dims& dims) : strides(RowMajorStrides(dims)) {}
  View(const Dims& dims, const Dims& starts) : View(dims) {
    for (size_t d = 0; d < starts.size(); ++d) offset += starts[d] * strides[d];
  }

  int64_t offset = 0;
  Dims strides;
};

template <int kSize>
void CopyRun(const std::byte* from, int64_t from_stride, std::byte* to,
             int64_t to_stride, int64_t count) {
  if (from_stride == 1 && to_stride == 1) {
    std::memcpy(to, from, count * kSize);
    return;
  }
  if (from_stride == 0 && to_stride == 1) {
    std::byte element[kSize];
    std::memcpy(element, from, kSize);
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(to + i * kSize, element, kSize);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride * kSize, from + i * from_stride * kSize,
                kSize);
  }
}

template <int kSize>
void Collect(const std::byte* from, std::span<const int64_t> positions,
             std::byte* to) {
  for (size_t i = 0; i < positions.size(); ++i) {
    std::memcpy(to + i * kSize, from + positions[i] * kSize, kSize);
  }
}

auto RunCopier(int size) {
  return size == 1   ? CopyRun<1>
         : size == 2 ? CopyRun<2>
         : size == 4 ? CopyRun<4>
         : size == 8 ? CopyRun<8>
                     : CopyRun<16>;
}

void CopyBox(const Dims& box, const Literal& from, const View& source,
             Literal& to, const View& target) {
  if (Product(box) == 0) return;
  // Trailing dimensions that both sides walk evenly make one run.
  int64_t outer = std::ssize(box);
  int64_t run = 1;
  int64_t from_stride = 1;
  int64_t to_stride = 1;
  for (; outer > 0; run *= box[--outer]) {
    const int64_t d = outer - 1;
    if (run == 1) {
      from_stride = source.strides[d];
      to_stride = target.strides[d];
    } else if (box[d] != 1 && (source.strides[d] != run * from_stride ||
                               target.strides[d] != run * to_stride)) {
      break;
    }
  }
  const int size = ByteSize(from.type());
  const auto copy = RunCopier(size);
  std::byte* out = to.mutable_data();
  Dims index(outer);
  do {
    int64_t read = source.offset;
    int64_t write = target.offset;
    for (int64_t d = 0; d < outer; ++d) {
      read += index[d] * source.strides[d];
      write += index[d] * target.strides[d];
    }
    copy(from.data() + read * size, from_stride, out + write * size, to_stride,
         run);
  } while (NextIndex(std::span(box).first(outer), index));
}

Literal Materialize(const Dims& dims, const Literal& x, const View& view) {
  Literal result(x.type(), dims);
  CopyBox(dims, x, view, result, View(dims));
  return result;
}

Literal Slice(const Literal& x, const SliceBounds& bounds, const Dims& dims) {
  View view(x.dims());
  for (size_t d = 0; d < bounds.size(); ++d) {
    view.offset += bounds[d].start * view.strides[d];
    if (dims[d] > 1) view.strides[d] *= bounds[d].stride;
  }
  return Materialize(dims, x, view);
}

Literal Reverse(const Literal& x, const Dims& reversed) {
  View view(x.dims());
  for (int64_t d : reversed) {
    view.offset += (x.dims()[d] - 1) * view.strides[d];
    view.strides[d] *= -1;
  }
  return Materialize(x.dims(), x, view);
}

// Element i comes from i + shift, around the end.
Literal Rotate(Literal x, const Dims& dimensions, const Dims& shifts) {
  for (size_t k = 0; k < shifts.size() && x.element_count() > 0; ++k) {
    const int64_t d = dimensions[k];
    const int64_t size = x.dims()[d];
    Dims starts(x.dims().size());
    starts[d] = (shifts[k] % size + size) % size;
    x = SliceAt(Concatenated({{x, x}}, d), starts, x.dims());
  }
  return x;
}

Literal Pad(const Literal& x, const Literal& value, const Padding& padding,
            const Dims& dims) {
  Literal result = BroadcastTo(dims, value);
  View source(x.dims());
  View target(dims);
  Dims kept(dims.size());
  for (size_t d = 0; d < dims.size(); ++d) {
    // Element i lands at low + i * step, unless negative padding cuts it off.
    const int64_t low = padding[d].low;
    const int64_t step = padding[d].interior + 1;
    const int64_t first = low < 0 ? (-low + step - 1) / step : 0;
    const int64_t end =
        std::min(x.dims()[d], (dims[d] - low + step - 1) / step);
    kept[d] = end - first;
    if (kept[d] <= 0) return result;
    source.offset += first * source.strides[d];
    target.offset += (low + first * step) * target.strides[d];
    if (kept[d] > 1) target.strides[d] *= step;
  }
  CopyBox(kept, x, source, result, target);
  return result;
}

Literal Gather(const Instruction& op, const Literal& x,
               const Literal& indices) {
  Literal result(x.type(), op.shape.dims());
  // Only a collapsed dimension of size 0 makes something of nothing.
  if (x.element_count() == 0) return result;
  const int size = ByteSize(x.type());
  const auto copy = RunCopier(size);
  std::byte* out = result.mutable_data();
  ForEachIndexedElement(op, x.dims(), indices, result.dims(),
                        [&](int64_t in_operand, int64_t in_slices) {
                          copy(x.data() + in_operand * size, 0,
                               out + in_slices * size, 0, 1);
                        });
  return result;
}

// Reads the elements as a little-endian stream of bits.
Literal Repack(const Literal& x, int from_bits, ElementType type, int to_bits,
               const Dims& dims) {
  const bool whole_bytes = from_bits % 8 == 0 && to_bits % 8 == 0;
  if (whole_bytes && BitWidth(type) >= 8 &&
      Product(dims) * ByteSize(type) == x.byte_size()) {
    return x.Reinterpret(type, dims);
  }
  Literal result(type, dims);
  std::byte* out = result.mutable_data();
  const int from_size = ByteSize(x.type());
  for (int64_t i = 0; i < result.element_count(); ++i) {
    for (int bit = 0; bit < BitWidth(type); ++bit) {
      const int64_t element = (i * to_bits + bit) / from_bits;
      const int within = (i * to_bits + bit) % from_bits;
      const std::byte byte = x.data()[element * from_size + within / 8];
      out[i * ByteSize(type) + bit / 8] |=
          ((byte >> (within % 8)) & std::byte{1}) << (bit % 8);
    }
  }
  return result;
}

Dims MajorToMinor(const Shape& shape) {
  Dims order = shape.MinorToMajor();
  std::ranges::reverse(order);
  return order;
}

}  // namespace

int64_t DataOperandCount(const Instruction& op) {
  switch (op.opcode) {
    case Opcode::kDynamicSlice:
    case Opcode::kGather:
      return 1;
    case Opcode::kDynamicUpdateSlice:
      return 2;
    default:
      return std::ssize(op.operands);
  }
}

Literal Move(const Instruction& op, std::span<Literal> operands) {
  Literal& x = operands[0];
  const Dims& dims = op.shape.dims();
  switch (op.opcode) {
    case Opcode::kBroadcast:
      return BroadcastTo(dims, x, op.Get(attr::kDimensions));
    case Opcode::kConcatenate:
      return Concatenated(operands, op.Get(attr::kDimensions)[0]);
    case Opcode::kDynamicSlice:
      return SliceAt(x, ClampedStarts(operands.subspan(1), x.dims(), dims),
                     dims);
    case Opcode::kDynamicUpdateSlice:
      UpdateSliceAt(
          x, operands[1],
          ClampedStarts(operands.subspan(2), dims, operands[1].dims()));
      return std::move(x);
    case Opcode::kGather:
      return Gather(op, x, operands[1]);
    case Opcode::kPad:
      return Pad(x, operands[1], op.Get(attr::kPadding), dims);
    case Opcode::kReverse:
      return Reverse(x, op.Get(attr::kDimensions));
    case Opcode::kShuffle:
      return Rotate(x, op.Get(attr::kDimensions), op.Get(attr::kShifts));
    case Opcode::kSlice:
      return Slice(x, op.Get(attr::kSlice), dims);
    case Opcode::kTranspose:
      return Transposed(x, op.Get(attr::kDimensions));
    default:
      return x.Reinterpret(x.type(), dims);
  }
}

Literal EndToEnd(std::span<const Literal> arrays) {
  if (arrays.size() == 1) return arrays[0];
  std::vector<Literal> lines;
  for (const Literal& x : arrays)
    lines.push_back(x.Reinterpret(x.type(), {x.element_count()}));
  return Concatenated(lines, 0);
}

int MemoryBits(const Shape& shape) {
  const bool packed = shape.layout() && BitWidth(shape.type()) < 8 &&
                      shape.layout()->details.find(
                          "E(" + std::to_string(BitWidth(shape.type())) +
                          ")") != std::string::npos;
  return packed ? BitWidth(shape.type()) : 8 * ByteSize(shape.type());
}

Literal Bitcast(const Literal& x, const Shape& from, const Shape& to) {
  const Dims order = MajorToMinor(to);
  Literal memory = Transposed(x, MajorToMinor(from));
  memory =
      from.type() == to.type() && from.element_count() == to.element_count()
          ? memory.Reinterpret(to.type(), Pick(to.dims(), order))
          : Repack(memory, MemoryBits(from), to.type(), MemoryBits(to),
                   Pick(to.dims(), order));
  Dims inverse(order.size());
  for (size_t d = 0; d < order.size(); ++d) inverse[order[d]] = d;
  return Transposed(memory, inverse);
}

Literal BitcastConvert(const Literal& x, const Shape& to) {
  auto bits = [](ElementType type) {
    return type == ElementType::kPred ? 8 : BitWidth(type);
  };
  if (to.type() != ElementType::kPred)
    return Repack(x, bits(x.type()), to.type(), bits(to.type()), to.dims());
  Literal truths = Repack(x, bits(x.type()), ElementType::kU8, 8, to.dims());
  for (int64_t i = 0; i < truths.element_count(); ++i)
    truths.SetBits(i, truths.GetBits(i) != 0 ? 1 : 0);
  return truths.Reinterpret(to.type(), to.dims());
}

Literal BroadcastTo(const Dims& dims, const Literal& x, const Dims& positions) {
  const Dims strides = RowMajorStrides(x.dims());
  View view(dims);
  std::ranges::fill(view.strides, 0);
  for (size_t d = 0; d < positions.size(); ++d) {
    view.strides[positions[d]] = strides[d];
  }
  return Materialize(dims, x, view);
}

Literal Transposed(const Literal& x, const Dims& order) {
  if (std::ranges::is_sorted(order)) return x;
  View view(x.dims());
  view.strides = Pick(view.strides, order);
  return Materialize(Pick(x.dims(), order), x, view);
}

Dims ClampedStarts(std::span<const Literal> starts, const Dims& dims,
                   const Dims& sizes) {
  Dims clamped(dims.size());
  for (size_t d = 0; d < dims.size(); ++d) {
    const int64_t start =
        starts.size() == 1 ? IndexAt(starts[0], d) : IndexAt(starts[d], 0);
    clamped[d] = std::clamp<int64_t>(start, 0, dims[d] - sizes[d]);
  }
  return clamped;
}

Literal SliceAt(const Literal& x, const Dims& starts, const Dims& sizes) {
  return Materialize(sizes, x, View(x.dims(), starts));
}

void UpdateSliceAt(Literal& x, const Literal& update, const Dims& starts) {
  CopyBox(update.dims(), update, View(update.dims()), x,
          View(x.dims(), starts));
}

Literal Concatenated(std::span<const Literal> parts, int64_t dimension) {
  Dims dims = parts[0].dims();
  dims[dimension] = 0;
  for (const Literal& part : parts) dims[dimension] += part.dims()[dimension];
  Literal result(parts[0].type(), dims);
  Dims starts(dims.size());
  for (const Literal& part : parts) {
    UpdateSliceAt(result, part, starts);
    starts[dimension] += part.dims()[dimension];
  }
  return result;
}

Literal TakeElements(const Literal& x, std::span<const int64_t> positions,
                     const Dims& dims) {
  Literal result(x.type(), dims);
  CopyElements(x, positions, result, 0);
  return result;
}

void CopyElements(const Literal& x, std::span<const int64_t> positions,
                  Literal& to, int64_t first) {
  const int size = ByteSize(x.type());
  const auto collect = size == 1   ? Collect<1>
                       : size == 2 ? Collect<2>
                       : size == 4 ? Collect<4>
                       : size == 8 ? Collect<8>
                                   : Collect<16>;
  collect(x.data(), positions, to.mutable_data() + first * size);
}

}  // namespace hlocheck

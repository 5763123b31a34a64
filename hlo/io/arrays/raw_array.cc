#include "hlo/io/arrays/raw_array.h"

#include <algorithm>
#include <cstring>

#include "absl/log/check.h"

namespace hlocheck {
namespace {

// Calls copy(row-major offset, offset in that order, size), all in bytes.
template <typename Copy>
void ForEachRun(const Literal& array, const Dims& minor_to_major, Copy copy) {
  if (array.element_count() == 0) return;
  if (std::ranges::is_sorted(minor_to_major, std::greater())) {
    copy(0, 0, array.byte_size());
    return;
  }
  const int64_t size = ByteSize(array.type());
  const Dims strides = RowMajorStrides(array.dims());
  Dims index(strides.size());
  int64_t position = 0;
  for (int64_t i = 0; i < array.element_count(); ++i) {
    copy(position * size, i * size, size);
    for (int64_t dim : minor_to_major) {
      position += strides[dim];
      if (++index[dim] < array.dims()[dim]) break;
      position -= index[dim] * strides[dim];
      index[dim] = 0;
    }
  }
}

}  // namespace

Literal ArrayFromBytes(std::string_view bytes, const Shape& shape,
                       const Dims& minor_to_major) {
  Literal array(shape);
  CHECK(std::ssize(bytes) == array.byte_size());
  std::byte* const data = array.mutable_data();
  ForEachRun(array, minor_to_major,
             [&](int64_t to, int64_t from, int64_t size) {
               std::memcpy(data + to, bytes.data() + from, size);
             });
  if (BitWidth(shape.type()) < 8) {
    const std::byte mask{
        static_cast<uint8_t>((1 << BitWidth(shape.type())) - 1)};
    const bool is_pred = shape.type() == ElementType::kPred;
    for (std::byte& byte : std::span(data, bytes.size())) {
      byte = is_pred ? std::byte{byte != std::byte{0}} : byte & mask;
    }
  }
  return array;
}

std::string ArrayToBytes(const Literal& array, const Dims& minor_to_major) {
  std::string bytes(array.byte_size(), '\0');
  ForEachRun(array, minor_to_major,
             [&](int64_t from, int64_t to, int64_t size) {
               std::memcpy(bytes.data() + to, array.data() + from, size);
             });
  return bytes;
}

}  // namespace hlocheck

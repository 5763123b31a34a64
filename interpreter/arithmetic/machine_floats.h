// The float types that a loop can read straight from an array, without lanes.
// Widening one may quiet a NaN, so that is for loops in which payloads are
// moot.

#ifndef INTERPRETER_ARITHMETIC_MACHINE_FLOATS_H_
#define INTERPRETER_ARITHMETIC_MACHINE_FLOATS_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "hlo/element_type.h"

namespace hlocheck {

// The upper half of a float.
enum class Bf16 : uint16_t {};

inline bool IsMachineFloat(ElementType type) {
  return type == ElementType::kBF16 || type == ElementType::kF32 ||
         type == ElementType::kF64;
}

// Gives use(T{}), where T is how a machine float of this type is stored.
auto WithStorageOf(ElementType type, auto use) {
  if (type == ElementType::kBF16) return use(Bf16{});
  return type == ElementType::kF32 ? use(float{}) : use(double{});
}

// Element i, as a float or a double.
template <typename T>
[[gnu::always_inline]] inline auto ReadFloat(const std::byte* data, int64_t i) {
  T value;
  std::memcpy(&value, data + i * sizeof(T), sizeof(T));
  if constexpr (std::is_same_v<T, Bf16>) {
    return std::bit_cast<float>(static_cast<uint32_t>(value) << 16);
  } else {
    return value;
  }
}

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_MACHINE_FLOATS_H_

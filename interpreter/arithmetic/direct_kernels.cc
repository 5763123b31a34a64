#include "interpreter/arithmetic/direct_kernels.h"

#include <cmath>
#include <functional>

#include "interpreter/arithmetic/estimates.h"
#include "interpreter/arithmetic/machine_floats.h"
#include "interpreter/arithmetic/vectorized.h"

namespace hlocheck {
namespace {

// To nearest even, for anything but NaN.
template <typename T>
T Rounded(auto value) {
  if constexpr (std::is_same_v<T, Bf16>) {
    const auto bits = std::bit_cast<uint32_t>(value);
    return static_cast<Bf16>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
  } else {
    return static_cast<T>(value);
  }
}

template <typename From, typename To, typename Op>
bool Loop(const std::byte* a, const std::byte* b, std::byte* out,
          int64_t count) {
  return Vectorized([=] {
    int nans = 0;
    for (int64_t i = 0; i < count; ++i) {
      const auto value = Op{}(ReadFloat<From>(a, i), ReadFloat<From>(b, i));
      const To rounded = Rounded<To>(value);
      nans |= static_cast<int>(std::isnan(value));
      std::memcpy(out + i * sizeof(To), &rounded, sizeof(To));
    }
    return nans == 0;
  });
}

struct First {
  auto operator()(auto a, auto /*b*/) const { return a; }
};

template <typename From, typename To>
DirectLoop ConversionLoop() {
  // By way of float, that would round twice.
  if constexpr (std::is_same_v<From, double> && std::is_same_v<To, Bf16>) {
    return nullptr;
  } else {
    return Loop<From, To, First>;
  }
}

// bf16 is computed in float. That has 16 more bits at every size, and a result
// that is no tie in bf16 is too far from one to be rounded to it.
template <typename T>
DirectLoop ArithmeticLoop(Opcode opcode) {
  switch (opcode) {
    case Opcode::kAdd:
      return Loop<T, T, std::plus<>>;
    case Opcode::kSubtract:
      return Loop<T, T, std::minus<>>;
    case Opcode::kMultiply:
      return Loop<T, T, std::multiplies<>>;
    case Opcode::kDivide:
      return Loop<T, T, std::divides<>>;
    default:
      return std::is_same_v<T, float> ? EstimatingLoop(opcode) : nullptr;
  }
}

}  // namespace

DirectLoop FindDirectLoop(Opcode opcode, ElementType from, ElementType to) {
  if (!IsMachineFloat(from) || !IsMachineFloat(to)) return nullptr;
  return WithStorageOf(from, [&]<typename From>(From) -> DirectLoop {
    if (opcode != Opcode::kConvert)
      return from == to ? ArithmeticLoop<From>(opcode) : nullptr;
    return WithStorageOf(
        to, []<typename To>(To) { return ConversionLoop<From, To>(); });
  });
}

}  // namespace hlocheck

#include <cmath>

#include "interpreter/arithmetic/complex_functions.h"
#include "interpreter/arithmetic/kernel_families.h"

namespace hlocheck {
namespace {

using enum Opcode;

Complex At(const Lane* lanes, int64_t i) {
  return {lanes[2 * i].real(), lanes[2 * i + 1].real()};
}

// kOp(kernel, z, w) gives a complex number, or one lane.
template <auto kOp>
void Loop(const Kernel& kernel, const Lane* const* in, Lane* out,
          int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const auto value = kOp(kernel, At(in[0], i), At(in[kernel.arity - 1], i));
    if constexpr (std::is_same_v<decltype(value), const Complex>) {
      out[2 * i] = Lane::Of(value.real());
      out[2 * i + 1] = Lane::Of(value.imag());
    } else {
      out[i] = value;
    }
  }
}

void OnEachPart(const Kernel& kernel, const Lane* const* in, Lane* out,
                int64_t count) {
  Kernel real = kernel;
  real.type = real.result_type = ComponentType(kernel.type);
  FloatLoop(real)(real, in, out, 2 * count);
}

// By the real part, then by the imaginary one.
bool Ordered(Direction direction, Complex z, Complex w) {
  return z.real() == w.real() ? Holds(direction, z.imag(), w.imag())
                              : Holds(direction, z.real(), w.real());
}

Complex Maximum(const Kernel& /*kernel*/, Complex z, Complex w) {
  return Ordered(Direction::kGt, z, w) ? z : w;
}

Complex Minimum(const Kernel& /*kernel*/, Complex z, Complex w) {
  return Ordered(Direction::kLt, z, w) ? z : w;
}

void Clamp(const Kernel& kernel, const Lane* const* in, Lane* out,
           int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const Complex value = Minimum(
        kernel, Maximum(kernel, At(in[0], i), At(in[1], i)), At(in[2], i));
    out[2 * i] = Lane::Of(value.real());
    out[2 * i + 1] = Lane::Of(value.imag());
  }
}

}  // namespace

Kernel::Loop ComplexLoop(const Kernel& kernel) {
  switch (kernel.opcode) {
    case kAdd:
    case kNegate:
    case kSubtract:
      return OnEachPart;
    case kMaximum:
      return Loop<Maximum>;
    case kMinimum:
      return Loop<Minimum>;
    case kClamp:
      return Clamp;
    case kCompare:
      return Loop<[](const Kernel& k, Complex z, Complex w) {
        return Lane{Ordered(k.direction, z, w) ? 1U : 0U};
      }>;
    case kReal:
      return Loop<[](const Kernel&, Complex z, Complex) {
        return Lane::Of(z.real());
      }>;
    case kImag:
      return Loop<[](const Kernel&, Complex z, Complex) {
        return Lane::Of(z.imag());
      }>;
    case kAbs:
      return Loop<[](const Kernel& k, Complex z, Complex) {
        return Lane::Of(ComplexAbs(FormatOf(k.type), z));
      }>;
    default:
      if (!IsComplexFunction(kernel.opcode)) return nullptr;
      return Loop<[](const Kernel& k, Complex z, Complex w) {
        return EvaluateComplexFunction(k.opcode, FormatOf(k.type), z, w);
      }>;
  }
}

}  // namespace hlocheck

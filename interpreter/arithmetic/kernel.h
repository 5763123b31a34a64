// One elementwise op, resolved for its types once and then run over lanes.

#ifndef INTERPRETER_ARITHMETIC_KERNEL_H_
#define INTERPRETER_ARITHMETIC_KERNEL_H_

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>

#include "hlo/annotations/result_accuracy.h"
#include "hlo/module.h"
#include "interpreter/arithmetic/gamma.h"
#include "interpreter/arithmetic/lanes.h"

namespace hlocheck {

struct Kernel {
  using Loop = void (*)(const Kernel& kernel, const Lane* const* operands,
                        Lane* out, int64_t count);

  // Nothing if the op has no meaning for these types, as with a float shift.
  static std::optional<Kernel> For(const Instruction& op,
                                   std::span<const ElementType> operand_types);
  // An op without attributes, from `type` to `type`.
  static std::optional<Kernel> For(Opcode opcode, ElementType type);
  static Kernel Convert(ElementType from, ElementType to);
  // bitcast-convert, between real types of one width.
  static std::optional<Kernel> Reinterpret(ElementType from, ElementType to);

  // `out` may be an operand that has the result's type.
  void Run(const Lane* const* operands, Lane* out, int64_t count) const {
    loop(*this, operands, out, count);
    if (narrows) NarrowLanes(result_type, out, count);
  }

  Opcode opcode = Opcode::kConvert;
  int arity = 1;
  // What the op computes in. Floats of mixed precision meet in f32 or f64, and
  // the result is then rounded to its own type.
  ElementType type = ElementType::kF32;
  ElementType result_type = ElementType::kF32;
  bool narrows = false;

  Direction direction = Direction::kEq;
  Order order = Order::kPartial;
  std::optional<GammaFunction> gamma{};  // For a custom-call.
  int exponent_bits = 0;
  int mantissa_bits = 0;
  // Only the envelopes read it: a correctly rounded result meets any.
  ResultAccuracy accuracy{};
  Loop loop = nullptr;
};

// An integer that sorts as the float does in the total order.
inline int64_t TotalOrderKey(Lane value) {
  return value.integer() < 0 ? value.integer() ^ INT64_MAX : value.integer();
}

// The same for the weak order.
inline int64_t WeakOrderKey(Lane value) {
  return std::isnan(value.real()) ? INT64_MAX
                                  : TotalOrderKey(Lane::Of(value.real() + 0.0));
}

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_KERNEL_H_

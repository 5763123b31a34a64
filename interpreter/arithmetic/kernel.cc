#include "interpreter/arithmetic/kernel.h"

#include <algorithm>
#include <vector>

#include "interpreter/arithmetic/kernel_families.h"

namespace hlocheck {
namespace {

template <int kLanes>
void Select(const Kernel& /*kernel*/, const Lane* const* in, Lane* out,
            int64_t count) {
  const Lane* predicate = in[0];
  const Lane* on_true = in[1];
  const Lane* on_false = in[2];
  for (int64_t i = 0; i < kLanes * count; ++i) {
    const uint64_t mask = -predicate[i / kLanes].bits;
    out[i].bits = (on_true[i].bits & mask) | (on_false[i].bits & ~mask);
  }
}

void SameBits(const Kernel& kernel, const Lane* const* in, Lane* out,
              int64_t count) {
  const uint64_t mask = ~uint64_t{0} >> (64 - BitWidth(kernel.type));
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t bits = IsFloat(kernel.type)
                              ? FormatOf(kernel.type).Encode(in[0][i].real())
                              : in[0][i].bits & mask;
    out[i] = IsFloat(kernel.result_type)
                 ? Lane::Of(FormatOf(kernel.result_type).Decode(bits))
                 : Lane{bits};
  }
}

ElementType Meet(ElementType a, ElementType b) {
  if (a == b || !IsFloat(a) || !IsFloat(b)) return a;
  return std::max(BitWidth(a), BitWidth(b)) > 32 ? ElementType::kF64
                                                 : ElementType::kF32;
}

}  // namespace

std::optional<Kernel> Kernel::For(const Instruction& op,
                                  std::span<const ElementType> operand_types) {
  Kernel kernel{.opcode = op.opcode,
                .arity = static_cast<int>(operand_types.size()),
                .result_type = op.shape.type()};
  if (op.opcode == Opcode::kSelect) operand_types = operand_types.subspan(1);
  kernel.type = operand_types[0];
  if (op.opcode == Opcode::kConvert ||
      op.opcode == Opcode::kStochasticConvert) {
    kernel.loop = ConvertLoop(kernel);
    return kernel.loop == nullptr ? std::nullopt : std::optional(kernel);
  }
  for (ElementType type : operand_types) kernel.type = Meet(kernel.type, type);
  kernel.type = Meet(kernel.type, kernel.result_type);
  kernel.narrows = IsFloat(kernel.result_type) &&
                   kernel.result_type != ComponentType(kernel.type);
  kernel.accuracy = ResultAccuracy::Of(op).value_or(ResultAccuracy{});
  if (op.opcode == Opcode::kCompare) {
    kernel.direction = op.Get(attr::kDirection);
    kernel.order = OrderOf(op.attributes);
  } else if (op.opcode == Opcode::kCustomCall) {
    kernel.gamma = GammaFunctionOf(op.Get(attr::kCustomCallTarget));
    if (!kernel.gamma || !IsFloat(kernel.type)) return std::nullopt;
  } else if (op.opcode == Opcode::kReducePrecision) {
    kernel.exponent_bits = std::min<int64_t>(op.Get(attr::kExponentBits), 64);
    kernel.mantissa_bits = std::min<int64_t>(op.Get(attr::kMantissaBits), 64);
  }

  if (op.opcode == Opcode::kSelect) {
    kernel.loop = IsComplex(kernel.type) ? Select<2> : Select<1>;
  } else if (IsComplex(kernel.type)) {
    kernel.loop = ComplexLoop(kernel);
  } else {
    kernel.loop = (IsFloat(kernel.type) ? FloatLoop : IntegerLoop)(kernel);
  }
  return kernel.loop == nullptr ? std::nullopt : std::optional(kernel);
}

std::optional<Kernel> Kernel::For(Opcode opcode, ElementType type) {
  return For({.opcode = opcode, .shape = Shape(type)},
             std::vector(InfoOf(opcode).arity, type));
}

std::optional<Kernel> Kernel::Reinterpret(ElementType from, ElementType to) {
  if (IsComplex(from) || IsComplex(to) || BitWidth(from) != BitWidth(to)) {
    return std::nullopt;
  }
  return Kernel{.opcode = Opcode::kBitcastConvert,
                .type = from,
                .result_type = to,
                .narrows = IsSigned(to),
                .loop = SameBits};
}

Kernel Kernel::Convert(ElementType from, ElementType to) {
  Kernel kernel{.type = from, .result_type = to};
  kernel.loop = ConvertLoop(kernel);
  return kernel;
}

}  // namespace hlocheck

#include "passes/type_facts.h"

#include <algorithm>

namespace hlocheck {
namespace {

using enum FloatSpecials;

bool HoldsFloats(const FloatFormat& wide, const FloatFormat& narrow) {
  return wide.mantissa_bits >= narrow.mantissa_bits &&
         wide.MaxFinite() >= narrow.MaxFinite() &&
         wide.MinPositive() <= narrow.MinPositive() &&
         (wide.has_infinity() || !narrow.has_infinity()) &&
         (wide.has_nan() || !narrow.has_nan()) &&
         (wide.has_sign() || !narrow.has_sign()) &&
         (wide.has_negative_zero() || !narrow.has_negative_zero());
}

bool TellsNansApart(const Instruction& op, const Computation& parent) {
  switch (op.opcode) {
    case Opcode::kBitcast:
    case Opcode::kBitcastConvert:
    case Opcode::kTopK: {
      const ElementType type = parent.operand(op, 0).shape.type();
      return IsFloat(ComponentType(type)) && op.shape.type() != type;
    }
    case Opcode::kCompare:
      return OrderOf(op.attributes) == Order::kTotal;
    default:
      return op.opcode == Opcode::kCustomCall;
  }
}

}  // namespace

Integer Wrapped(ElementType type, Integer value) {
  const Integer modulus = Integer{1} << BitWidth(type);
  const Integer low = value & (modulus - 1);
  return IsSigned(type) && low >= modulus / 2 ? low - modulus : low;
}

bool HoldsEveryValue(ElementType wide, ElementType narrow) {
  if (wide == narrow) return true;
  if (IsIntegerOrPred(wide)) {
    return IsIntegerOrPred(narrow) && MinInteger(wide) <= MinInteger(narrow) &&
           MaxInteger(wide) >= MaxInteger(narrow);
  }
  const FloatFormat& format = FormatOf(wide);
  if (format.specials == kPowersOfTwo ||
      (IsComplex(narrow) && !IsComplex(wide)))
    return false;
  if (!IsIntegerOrPred(narrow)) return HoldsFloats(format, FormatOf(narrow));
  if (IsSigned(narrow) && !format.has_sign()) return false;
  const Integer largest =
      std::max<Integer>(MaxInteger(narrow), -Integer{MinInteger(narrow)});
  return largest <= Integer{1} << format.precision() &&
         static_cast<double>(largest) <= format.MaxFinite();
}

bool ReadsNanBits(const Module& module) {
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (TellsNansApart(op, *computation)) return true;
    }
  }
  return false;
}

}  // namespace hlocheck

// The value of a term from those of its operands, by the reference's kernels.

#include <cmath>

#include "check/judges/solver/terms/ranges.h"
#include "check/judges/solver/terms/term.h"

namespace hlocheck::solver {
namespace {

Lane Truth(bool holds) { return {holds ? 1U : 0U}; }

Lane RunKernel(const Node& node, std::span<const Lane> operands) {
  const Kernel& kernel = *node.kernel;
  if (kernel.opcode == Opcode::kCopy) return operands[0];
  if (kernel.opcode == Opcode::kBitcastConvert)
    return LaneOfBits(node.type, BitsOfLane(kernel.type, operands[0]));
  const int width = LanesPer(kernel.type);
  const Lane* in[3] = {};
  for (int i = 0; i < kernel.arity; ++i) in[i] = &operands[i * width];
  Lane out[2];
  kernel.Run(in, out, 1);
  // An op that is associative may have more operands than its kernel.
  for (size_t i = kernel.arity * width; i < operands.size(); ++i) {
    in[0] = out;
    in[1] = &operands[i];
    kernel.Run(in, out, 1);
  }
  return out[node.numbers.empty() ? 0 : node.numbers[0]];
}

// A position out of range is only read by a branch that is not taken.
Lane LookUp(const Node& node, int64_t position) {
  const Literal& table = node.terms->table(node.numbers[0]);
  if (position < 0 || position >= table.element_count())
    return LaneOfBits(node.type, 0);
  const Literal parts =
      IsComplex(table.type())
          ? table.Reinterpret(node.type, {2 * table.element_count()})
          : Literal();
  return LaneOfBits(node.type,
                    IsComplex(table.type())
                        ? parts.GetBits(2 * position + node.numbers[1])
                        : table.GetBits(position));
}

}  // namespace

bool IsComputable(Kind kind) {
  return (kind >= Kind::kTable && kind <= Kind::kSelect) ||
         kind == Kind::kRounded;
}

Lane Compute(const Node& node, std::span<const Lane> operands) {
  const Lane a = operands.front();
  const Lane b = operands.back();
  const ElementType type = node.operands[0].type();
  switch (node.kind) {
    case Kind::kTable:
      return LookUp(node, a.integer());
    case Kind::kLinear: {
      uint64_t sum = node.numbers[0];
      for (size_t i = 0; i < operands.size(); ++i)
        sum += node.numbers[i + 1] * operands[i].bits;
      return LaneOfBits(node.type, sum);
    }
    case Kind::kQuotient:
      return {static_cast<uint64_t>(Floor(a.integer(), node.numbers[0]))};
    case Kind::kResidue:
      return {static_cast<uint64_t>(Modulo(a.integer(), node.numbers[0]))};
    case Kind::kLess:
      return Truth(IsFloat(type) ? a.real() < b.real()
                                 : ValueOf(type, a) < ValueOf(type, b));
    case Kind::kEqual:
      return Truth(IsFloat(type) ? a.real() == b.real() : a.bits == b.bits);
    case Kind::kSame:
      return Truth(a.bits == b.bits ||
                   (std::isnan(a.real()) && std::isnan(b.real())));
    case Kind::kSelect:
      return operands[a.bits != 0 ? 1 : 2];
    case Kind::kRounded: {
      const int exponent_bits = static_cast<int>(node.numbers[0]);
      const FloatFormat format{exponent_bits, static_cast<int>(node.numbers[1]),
                               (1 << (exponent_bits - 1)) - 1};
      return Lane::Of(format.Round(a.real()));
    }
    default:
      return RunKernel(node, operands);
  }
}

Integer ValueOf(ElementType type, Lane lane) {
  return IsSigned(type) ? Integer{lane.integer()} : Integer{lane.bits};
}

Lane LaneOfBits(ElementType type, uint64_t bits) {
  const int unused = 64 - BitWidth(type);
  bits <<= unused;
  if (IsFloat(type)) return Lane::Of(FormatOf(type).Decode(bits >> unused));
  return {IsSigned(type)
              ? static_cast<uint64_t>(static_cast<int64_t>(bits) >> unused)
              : bits >> unused};
}

uint64_t BitsOfLane(ElementType type, Lane lane) {
  const int unused = 64 - BitWidth(type);
  return IsFloat(type) ? FormatOf(type).Encode(lane.real())
                       : lane.bits << unused >> unused;
}

}  // namespace hlocheck::solver

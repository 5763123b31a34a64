#include "check/judges/solver/smt/integer_bits.h"

#include <algorithm>
#include <bit>

#include "check/judges/solver/terms/ranges.h"

namespace hlocheck::solver {
namespace {

using enum Opcode;
using z3::expr;

unsigned WidthOf(const expr& x) { return x.get_sort().bv_size(); }

expr Number(const expr& like, Integer value) {
  return Resized(like.ctx().bv_val(static_cast<uint64_t>(value), 64),
                 WidthOf(like), value < 0)
      .simplify();
}

unsigned BitsFor(Integer magnitude) {
  const auto high = static_cast<uint64_t>(magnitude >> 64);
  return high != 0 ? 64 + std::bit_width(high)
                   : std::max<int>(
                         1, std::bit_width(static_cast<uint64_t>(magnitude)));
}

std::optional<expr> Unary(Opcode opcode, bool is_signed, const expr& x) {
  const unsigned width = WidthOf(x);
  // As the kernels have it, which see 64 bits.
  const expr is_negative = is_signed || width == 64 ? z3::slt(x, Number(x, 0))
                                                    : x.ctx().bool_val(false);
  expr count = Number(x, opcode == kClz ? width : 0);
  switch (opcode) {
    case kNot:
      return ~x;
    case kNegate:
      return -x;
    case kAbs:
      return z3::ite(is_negative, -x, x);
    case kSign:
      return z3::ite(is_negative, Number(x, -1),
                     z3::ite(x == Number(x, 0), x, Number(x, 1)));
    case kClz:
      for (unsigned i = 0; i < width; ++i)
        count = z3::ite(x.extract(i, i) == 1, Number(x, width - 1 - i), count);
      return count;
    case kPopcnt: {
      // By halves and in few bits, which is far easier than a running count.
      std::vector<expr> counts;
      for (unsigned i = 0; i < width; ++i) counts.push_back(x.extract(i, i));
      for (size_t i = 0; i + 1 < counts.size(); i += 2)
        counts.push_back(z3::zext(counts[i], 1) + z3::zext(counts[i + 1], 1));
      return Resized(counts.back(), width, /*is_signed=*/false);
    }
    default:
      return std::nullopt;
  }
}

std::optional<expr> Binary(Opcode opcode, bool is_signed, const expr& a,
                           const expr& b) {
  const unsigned width = WidthOf(a);
  switch (opcode) {
    case kAnd:
      return a & b;
    case kOr:
      return a | b;
    case kXor:
      return a ^ b;
    case kSubtract:
      return a - b;
    case kMultiply:
      return a * b;
    case kMulhi:
      return (Resized(a, 2 * width, is_signed) *
              Resized(b, 2 * width, is_signed))
          .extract(2 * width - 1, width);
    case kDivide:
      return z3::ite(b == Number(b, 0), Number(b, -1),
                     is_signed ? a / b : z3::udiv(a, b));
    case kRemainder:
      return z3::ite(b == Number(b, 0), a,
                     is_signed ? z3::srem(a, b) : z3::urem(a, b));
    case kMaximum:
      return z3::ite(is_signed ? z3::slt(a, b) : z3::ult(a, b), b, a);
    case kMinimum:
      return z3::ite(is_signed ? z3::slt(a, b) : z3::ult(a, b), a, b);
    case kShiftLeft:
      return z3::shl(a, b);
    case kShiftRightArithmetic:
      return z3::ashr(a, b);
    case kShiftRightLogical:
      return z3::lshr(a, b);
    default:
      return std::nullopt;
  }
}

}  // namespace

expr Resized(const expr& x, unsigned width, bool is_signed) {
  if (width == WidthOf(x)) return x;
  if (width < WidthOf(x)) return x.extract(width - 1, 0);
  return is_signed ? z3::sext(x, width - WidthOf(x))
                   : z3::zext(x, width - WidthOf(x));
}

std::optional<expr> IntegerKernel(const Kernel& kernel,
                                  std::span<const expr> operands) {
  const bool is_signed = IsSigned(kernel.type);
  if (kernel.opcode == kConvert)
    return Resized(operands[0], BitWidth(kernel.result_type), is_signed);
  if (operands.size() == 1) return Unary(kernel.opcode, is_signed, operands[0]);
  std::optional<expr> result = operands[0];
  for (size_t i = 1; i < operands.size() && result; ++i)
    result = Binary(kernel.opcode, is_signed, *result, operands[i]);
  return result;
}

expr IndexArithmetic(Term x, std::span<const expr> operands) {
  const unsigned width = BitWidth(x.type());
  if (x.Is(Kind::kLinear)) {
    const bool is_signed = x->lo < 0;
    const unsigned needed =
        std::min(width, BitsFor(std::max(x->hi, -x->lo)) + (is_signed ? 1 : 0));
    expr sum = Number(Resized(operands[0], needed, false), x->numbers[0]);
    for (size_t i = 0; i < operands.size(); ++i) {
      const expr term = Resized(operands[i], needed, false);
      const Integer factor = x->numbers[i + 1];
      sum = factor < 0 ? sum - Number(sum, -factor) * term
                       : sum + Number(sum, factor) * term;
    }
    return Resized(sum, width, is_signed);
  }
  // Moved up by whole multiples of the divisor, so that it is never negative.
  const Integer divisor = x->numbers[0];
  const Integer first = Floor(x[0]->lo, divisor);
  const unsigned needed =
      BitsFor(std::max(x[0]->hi - first * divisor, divisor));
  const expr narrow = Resized(operands[0], needed, /*is_signed=*/true);
  const expr moved = narrow - Number(narrow, first) * Number(narrow, divisor);
  if (x.Is(Kind::kResidue))
    return Resized(z3::urem(moved, Number(moved, divisor)), width, false);
  const expr quotient =
      Resized(z3::udiv(moved, Number(moved, divisor)), width, false);
  return quotient + Number(quotient, first);
}

}  // namespace hlocheck::solver

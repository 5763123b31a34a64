// Z3 computes in bf16, f16, f32 and f64. The formats of 8 bits or fewer go in
// and out of those by tables, which are made by the reference's own rounding.

#include "check/judges/solver/smt/float_bits.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "check/judges/solver/terms/term.h"

namespace hlocheck::solver {
namespace {

using ElementType::kF32;
using ElementType::kF64;
using ElementType::kF8E8M0FNU;
using enum Opcode;
using z3::expr;

bool IsSmall(ElementType type) { return BitWidth(type) <= 8; }

expr Number(const expr& like, uint64_t value) {
  return like.ctx().bv_val(value, like.get_sort().bv_size());
}

uint64_t SignBit(ElementType type) {
  return uint64_t{1} << (BitWidth(type) - 1);
}

expr Magnitude(const FloatBits& x) {
  if (!FormatOf(x.type).has_sign()) return x.bits;
  return x.bits & Number(x.bits, SignBit(x.type) - 1);
}

expr IsNegative(const FloatBits& x) {
  if (!FormatOf(x.type).has_sign()) return x.bits.ctx().bool_val(false);
  return z3::uge(x.bits, Number(x.bits, SignBit(x.type)));
}

// With -0 below +0. Not for NaNs.
expr Precedes(const FloatBits& a, const FloatBits& b) {
  return z3::ite(IsNegative(a), z3::ugt(a.bits, b.bits) || !IsNegative(b),
                 !IsNegative(b) && z3::ult(a.bits, b.bits));
}

expr BothZero(const FloatBits& a, const FloatBits& b) {
  if (!FormatOf(a.type).has_negative_zero())
    return a.bits.ctx().bool_val(false);
  return (Magnitude(a) | Magnitude(b)) == Number(a.bits, 0);
}

z3::sort SortOf(z3::context& context, ElementType type) {
  return context.fpa_sort(FormatOf(type).exponent_bits,
                          FormatOf(type).precision());
}

// Where a small format's arithmetic is done. Rounding twice then does no harm.
ElementType WorkingType(ElementType type) {
  return type == kF8E8M0FNU ? kF64 : IsSmall(type) ? kF32 : type;
}

expr ToFp(const FloatBits& x) {
  const ElementType type = WorkingType(x.type);
  const expr bits = type == x.type
                        ? x.bits
                        : LookUp(x.bits, uint64_t{1} << BitWidth(x.type),
                                 BitWidth(type), [&](uint64_t code) {
                                   return FormatOf(type).Encode(
                                       FormatOf(x.type).Decode(code));
                                 });
  return bits.mk_from_ieee_bv(SortOf(bits.ctx(), type));
}

// Rounding is constant over runs of magnitudes, whose ends a bisection finds.
expr ToSmall(const FloatBits& x, ElementType type, uint64_t sign) {
  auto code = [&](uint64_t magnitude) {
    return FormatOf(type).Encode(FormatOf(x.type).Decode(sign | magnitude));
  };
  z3::context& context = x.bits.ctx();
  const uint64_t infinity = FormatOf(x.type).Encode(INFINITY);
  const expr magnitude = Magnitude(x);
  expr result = context.bv_val(code(0), BitWidth(type));
  for (uint64_t first = 1; first <= infinity;) {
    result = z3::ite(z3::uge(magnitude, Number(magnitude, first)),
                     Number(result, code(first)), result);
    uint64_t last = first;
    for (uint64_t step = std::bit_floor(infinity); step > 0; step /= 2) {
      if (last + step <= infinity && code(last + step) == code(first))
        last += step;
    }
    first = last + 1;
  }
  return result;
}

// From a value of the type `from`, which is not small.
expr FromFp(const expr& value, ElementType from, ElementType type) {
  z3::context& context = value.ctx();
  const expr nan = FloatBits::Of(context, type, NAN).bits;
  if (!IsSmall(type)) {
    const expr rounded =
        from == type ? value : z3::fpa_to_fpa(value, SortOf(context, type));
    return z3::ite(value.mk_is_nan(), nan, rounded.mk_to_ieee_bv());
  }
  const FloatBits x{from, FromFp(value, from, from)};
  return z3::ite(x.IsNan(), nan,
                 z3::ite(IsNegative(x), ToSmall(x, type, SignBit(from)),
                         ToSmall(x, type, 0)));
}

expr FromInteger(const expr& x, ElementType from, ElementType type) {
  z3::context& context = x.ctx();
  // Truncation keeps a value on its side of every midpoint of a small format.
  const ElementType via = IsSmall(type) ? kF64 : type;
  const expr mode(
      context, IsSmall(type) ? Z3_mk_fpa_rtz(context) : Z3_mk_fpa_rne(context));
  const z3::sort sort = SortOf(context, via);
  const expr wide = IsSigned(from) ? z3::sext(x, 2) : z3::zext(x, 2);
  return FromFp(
      expr(context, Z3_mk_fpa_to_fp_signed(context, mode, wide, sort)), via,
      type);
}

expr ToInteger(const FloatBits& x, ElementType type) {
  z3::context& context = x.bits.ctx();
  const int width = BitWidth(type);
  const expr mode(context, Z3_mk_fpa_rtz(context));
  const expr value = ToFp(x);
  const expr whole =
      expr(context, Z3_mk_fpa_to_sbv(context, mode, value, width + 2))
          .extract(width - 1, 0);
  const double limit = std::ldexp(1, width - (IsSigned(type) ? 1 : 0));
  const expr saturates =
      z3::uge(Magnitude(x), FloatBits::Of(context, x.type, limit).bits);
  const expr lowest = Number(whole, static_cast<uint64_t>(MinInteger(type)));
  return z3::ite(
      x.IsNan(), Number(whole, 0),
      z3::ite(IsNegative(x) && (saturates || context.bool_val(!IsSigned(type))),
              lowest,
              z3::ite(saturates, Number(whole, MaxInteger(type)), whole)));
}

expr ReducePrecision(const Kernel& kernel, const FloatBits& x) {
  const FloatFormat& format = FormatOf(x.type);
  z3::context& context = x.bits.ctx();
  const expr infinity = FloatBits::Of(context, x.type, INFINITY).bits;
  expr size = Magnitude(x);
  if (const int dropped = format.mantissa_bits - kernel.mantissa_bits;
      dropped > 0) {
    const uint64_t unit = uint64_t{1} << dropped;
    size = (size + Number(size, unit / 2 - 1) +
            (z3::lshr(size, dropped) & Number(size, 1))) &
           Number(size, -unit);
  }
  if (kernel.exponent_bits < format.exponent_bits) {
    const int bias = (1 << (kernel.exponent_bits - 1)) - 1;
    auto reaches = [&](int exponent) {
      return z3::uge(
          size, FloatBits::Of(context, x.type, std::ldexp(2, exponent)).bits);
    };
    size = z3::ite(reaches(bias), infinity,
                   z3::ite(reaches(-bias), size, Number(size, 0)));
  }
  return z3::ite(x.IsNan(), kernel.mantissa_bits > 0 ? x.bits : infinity,
                 size | (x.bits & Number(size, SignBit(x.type))));
}

expr Extreme(Opcode opcode, ElementType type, std::span<const expr> operands) {
  FloatBits best{type, operands[0]};
  for (const expr& bits : operands.subspan(1)) {
    const FloatBits x{type, bits};
    const expr wins =
        opcode == kMaximum ? Precedes(best, x) : Precedes(x, best);
    best.bits = z3::ite(x.IsNan() || (!best.IsNan() && wins), bits, best.bits);
  }
  return best.bits;
}

std::optional<expr> Arithmetic(Opcode opcode, ElementType type,
                               std::span<const expr> operands) {
  z3::context& context = operands[0].ctx();
  const expr a = ToFp({type, operands.front()});
  const expr b = ToFp({type, operands.back()});
  auto whole = [&](Z3_ast (*make_mode)(Z3_context)) {
    const expr mode(context, make_mode(context));
    return expr(context, Z3_mk_fpa_round_to_integral(context, mode, a));
  };
  switch (opcode) {
    case kAdd:
      return a + b;
    case kSubtract:
      return a - b;
    case kMultiply:
      return a * b;
    case kDivide:
      return a / b;
    case kSqrt:
      return z3::sqrt(a, context.fpa_rounding_mode());
    case kFma:
      if (IsSmall(type)) return std::nullopt;
      return z3::fma(a, ToFp({type, operands[1]}), b,
                     context.fpa_rounding_mode());
    case kCeil:
      return whole(Z3_mk_fpa_rtp);
    case kFloor:
      return whole(Z3_mk_fpa_rtn);
    case kRoundNearestAfz:
      return whole(Z3_mk_fpa_rna);
    case kRoundNearestEven:
      return whole(Z3_mk_fpa_rne);
    default:
      return std::nullopt;
  }
}

}  // namespace

FloatBits FloatBits::Of(z3::context& context, ElementType type, double value) {
  return {type, context.bv_val(FormatOf(type).Encode(value), BitWidth(type))};
}

expr FloatBits::IsNan() const {
  const FloatFormat& format = FormatOf(type);
  if (format.specials == FloatSpecials::kNanNegativeZero)
    return bits == Number(bits, SignBit(type));
  return z3::ugt(
      Magnitude(*this),
      Number(bits, format.Encode(format.has_infinity() ? INFINITY
                                                       : format.MaxFinite())));
}

expr FloatBits::IsSubnormal() const {
  return Magnitude(*this) != Number(bits, 0) &&
         z3::ult(Magnitude(*this),
                 Of(bits.ctx(), type, FormatOf(type).MinNormal()).bits);
}

expr FloatBits::Canonical() const {
  return z3::ite(IsNan(), Of(bits.ctx(), type, NAN).bits, bits);
}

expr Less(const FloatBits& a, const FloatBits& b) {
  return !a.IsNan() && !b.IsNan() && !BothZero(a, b) && Precedes(a, b);
}

expr Equal(const FloatBits& a, const FloatBits& b) {
  return !a.IsNan() && (a.bits == b.bits || BothZero(a, b));
}

bool IsCostly(const Kernel& kernel) {
  constexpr Opcode kCostly[] = {kAdd,    kSubtract, kMultiply,
                                kDivide, kSqrt,     kFma};
  return IsFloat(kernel.type) && std::ranges::count(kCostly, kernel.opcode) > 0;
}

std::optional<expr> FloatKernel(const Kernel& kernel,
                                std::span<const expr> operands) {
  const ElementType type = kernel.type;
  const ElementType result = kernel.result_type;
  const FloatBits x{type, operands[0]};
  if (kernel.accuracy.mode != ResultAccuracy::Mode::kDefault)
    return std::nullopt;
  if (kernel.opcode == kCopy) return x.bits;
  if (kernel.opcode == kBitcastConvert) {
    return BitWidth(result) > BitWidth(type)
               ? z3::zext(x.bits, BitWidth(result) - BitWidth(type))
               : x.bits.extract(BitWidth(result) - 1, 0);
  }
  if (operands.size() == 1 && IsSmall(type)) {
    return LookUp(x.bits, uint64_t{1} << BitWidth(type), BitWidth(result),
                  [&](uint64_t code) {
                    Lane lane = LaneOfBits(type, code);
                    const Lane* in = &lane;
                    kernel.Run(&in, &lane, 1);
                    return BitsOfLane(result, lane);
                  });
  }
  switch (kernel.opcode) {
    case kConvert:
      if (!IsFloat(type)) return FromInteger(x.bits, type, result);
      if (!IsFloat(result)) return ToInteger(x, result);
      return FromFp(ToFp(x), type, result);
    case kAbs:
      return Magnitude(x);
    case kNegate:
      return x.bits ^ Number(x.bits, SignBit(type));
    case kSign:
      return z3::ite(x.IsNan() || Magnitude(x) == Number(x.bits, 0), x.bits,
                     (x.bits & Number(x.bits, SignBit(type))) |
                         FloatBits::Of(x.bits.ctx(), type, 1).bits);
    case kMaximum:
    case kMinimum:
      return Extreme(kernel.opcode, type, operands);
    case kReducePrecision:
      return ReducePrecision(kernel, x);
    case kStochasticConvert:
      return std::nullopt;
    default:
      const std::optional<expr> value =
          Arithmetic(kernel.opcode, type, operands);
      if (!value) return std::nullopt;
      return FromFp(*value, WorkingType(type), type);
  }
}

expr LookUp(const expr& index, uint64_t count, unsigned width,
            absl::FunctionRef<uint64_t(uint64_t)> entry) {
  z3::context& context = index.ctx();
  std::vector<expr> level;
  for (uint64_t i = 0; i < count; ++i)
    level.push_back(context.bv_val(entry(i), width));
  for (unsigned bit = 0; level.size() > 1; ++bit) {
    const expr is_set = index.extract(bit, bit) == context.bv_val(1, 1);
    std::vector<expr> next;
    for (size_t i = 0; i < level.size(); i += 2) {
      const bool is_one =
          i + 1 == level.size() || z3::eq(level[i], level[i + 1]);
      next.push_back(is_one ? level[i]
                            : z3::ite(is_set, level[i + 1], level[i]));
    }
    level = std::move(next);
  }
  return level[0];
}

}  // namespace hlocheck::solver

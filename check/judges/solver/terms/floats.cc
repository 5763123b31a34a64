// The rules for floats, and for converts. They keep each op in the narrowest
// type that gives its result, so that widening an op leaves its term the same.

#include <algorithm>
#include <array>
#include <cmath>

#include "check/judges/solver/terms/ranges.h"
#include "check/judges/solver/terms/rules.h"

namespace hlocheck::solver {
namespace {

using ElementType::kC64;
using ElementType::kF32;
using ElementType::kF64;
using ElementType::kF8E8M0FNU;
using ElementType::kPred;
using ElementType::kU1;
using ElementType::kU16;
using ElementType::kU32;
using ElementType::kU64;
using ElementType::kU8;
using enum Opcode;

bool Keeps(ElementType type, double x) {
  const double rounded = FormatOf(type).Round(x);
  return std::isnan(x) ? std::isnan(rounded)
                       : Lane::Of(rounded).bits == Lane::Of(x).bits;
}

bool FindHolds(ElementType wide, ElementType narrow) {
  if (wide == narrow || wide == kF64) return true;
  if (BitWidth(wide) <= BitWidth(narrow)) return false;
  if (wide == kF32) return true;
  for (uint64_t bits = 0; bits >> BitWidth(narrow) == 0; ++bits) {
    if (!Keeps(wide, FormatOf(narrow).Decode(bits))) return false;
  }
  return true;
}

bool IsValue(Term x, double value) {
  return x.is_constant() && x.lane().bits == Lane::Of(value).bits;
}

// It has no type of its own to speak of.
bool IsOfConstants(Term x) {
  return x.is_constant() ||
         (x.Is(Kind::kSelect) && x[1].is_constant() && x[2].is_constant());
}

// Whether rounding its result to `wide` and then to `narrow` is rounding it
// once. The basic ops need twice the digits and two more (Figueroa, 1995). The
// others are exact in the wide type.
bool RoundsAlike(Term op, ElementType narrow) {
  constexpr Opcode kOps[] = {
      kAbs,     kAdd,       kCeil, kDivide,          kFloor, kMultiply,
      kNegate,  kRemainder, kSign, kRoundNearestAfz, kSqrt,  kRoundNearestEven,
      kSubtract};
  const ElementType wide = op.type();
  return op.Is(Kind::kOp) && op->kernel->type == wide &&
         std::ranges::count(kOps, op->kernel->opcode) > 0 &&
         op->kernel->accuracy.mode == ResultAccuracy::Mode::kDefault &&
         (wide == kF64 || (wide == kF32 && narrow != kF8E8M0FNU)) &&
         BitWidth(narrow) < BitWidth(wide);
}

Term BetweenFloats(Term x, ElementType type) {
  if (Narrowest(x) != x) return Convert(Narrowest(x), type);
  if (IsOfConstants(x) && !x.is_constant())
    return Select(x[0], Convert(x[1], type), Convert(x[2], type));
  if (RoundsAlike(x, type)) {
    TermList narrow;
    for (const Term operand : x->operands) {
      if (const std::optional<Term> exact = Exactly(operand, type))
        narrow.push_back(*exact);
    }
    if (narrow.size() == x->operands.size())
      return Apply(x->kernel->opcode, std::move(narrow));
  }
  // An integer that the first float held exactly.
  if (x.Is(kConvert) && !IsFloat(x[0].type()) && BitWidth(x.type()) >= 16 &&
      std::max(-x[0]->lo, x[0]->hi) <= Integer{1}
                                           << FormatOf(x.type()).precision()) {
    return Convert(x[0], type);
  }
  return PlainOp(x.terms().Conversion(x.type(), type), {x});
}

Term FromInteger(Term x, ElementType type) {
  const bool wraps = IsInteger(type);
  const bool narrows = wraps && BitWidth(type) <= BitWidth(x.type());
  if (x.Is(kConvert) && !IsFloat(x[0].type()) &&
      (narrows || Fits(x[0], x.type()))) {
    return Convert(x[0], type);
  }
  if (x.Is(Kind::kLinear) && wraps && (narrows || x->never_wraps)) {
    TermList converted;
    for (const Term operand : x->operands)
      converted.push_back(Convert(operand, type));
    return Linear(x.terms(), type, x->numbers[0],
                  std::span(x->numbers).subspan(1), converted);
  }
  return PlainOp(x.terms().Conversion(x.type(), type), {x});
}

Term Arithmetic(const Kernel* kernel, TermList xs) {
  const ElementType type = kernel->type;
  const FloatFormat& format = FormatOf(type);
  const bool commutes = kernel->opcode == kAdd || kernel->opcode == kMultiply ||
                        kernel->opcode == kFma;
  if (commutes && std::pair(xs[1].is_constant(), xs[1]) <
                      std::pair(xs[0].is_constant(), xs[0])) {
    std::swap(xs[0], xs[1]);
  }
  const Term a = xs.front();
  const Term b = xs.back();
  switch (kernel->opcode) {
    case kAdd:
      if (IsValue(b, format.has_negative_zero() ? -0.0 : 0.0)) return a;
      break;
    case kSubtract:
      if (IsValue(b, 0)) return a;
      if (format.has_negative_zero() || (b.is_constant() && format.has_sign()))
        return Apply(kAdd, {a, Apply(kNegate, {b})});
      break;
    case kMultiply:
      if (IsValue(b, 1)) return a;
      break;
    case kDivide:
      if (int exponent = 0;
          b.is_constant() &&
          kernel->accuracy.mode == ResultAccuracy::Mode::kDefault &&
          std::fabs(std::frexp(b.lane().real(), &exponent)) == 0.5 &&
          std::isfinite(1 / b.lane().real()) &&
          Keeps(type, 1 / b.lane().real())) {
        return Apply(kMultiply,
                     {a, a.terms().Float(type, 1 / b.lane().real())});
      }
      break;
    case kNegate:
      if (a.Is(kNegate) && format.has_sign()) return a[0];
      break;
    case kAbs:
      if (a.Is(kAbs) || (a.Is(kNegate) && format.has_sign()))
        return Apply(kAbs, {a[0]});
      break;
    default:
      break;
  }
  return PlainOp(kernel, std::move(xs));
}

// Whether the op gives the same in any type that holds its operands.
bool IgnoresType(Opcode opcode, ElementType type) {
  return opcode == kMaximum || opcode == kMinimum ||
         ((opcode == kNegate || opcode == kAbs) &&
          FormatOf(type).has_negative_zero());
}

ElementType UnsignedOfSize(int bytes) {
  return bytes == 1 ? kU8 : bytes == 2 ? kU16 : bytes == 4 ? kU32 : kU64;
}

Term Reinterpreted(Term x, ElementType type) {
  return PlainOp(
      x.terms().KernelOf(
          {.opcode = kBitcastConvert, .type = x.type(), .result_type = type}),
      {x});
}

}  // namespace

bool Holds(ElementType wide, ElementType narrow) {
  constexpr int kTypes = static_cast<int>(kC64);
  static const auto kHolds = [] {
    std::array<std::array<bool, kTypes>, kTypes> holds{};
    for (const ElementTypeInfo& a : ArrayElementTypes()) {
      for (const ElementTypeInfo& b : ArrayElementTypes()) {
        if (!IsFloat(a.type) || !IsFloat(b.type)) continue;
        holds[static_cast<int>(a.type)][static_cast<int>(b.type)] =
            FindHolds(a.type, b.type);
      }
    }
    return holds;
  }();
  return kHolds[static_cast<int>(wide)][static_cast<int>(narrow)];
}

Term Narrowest(Term x) {
  x = Unmarked(x);
  return x.Is(kConvert) && Holds(x.type(), x[0].type()) ? x[0] : x;
}

std::optional<Term> Exactly(Term x, ElementType type) {
  x = Narrowest(x);
  auto is_kept = [&](Term y) { return Keeps(type, y.lane().real()); };
  const bool fits = x.is_constant()    ? is_kept(x)
                    : IsOfConstants(x) ? is_kept(x[1]) && is_kept(x[2])
                                       : Holds(type, x.type());
  return fits ? std::optional(Convert(x, type)) : std::nullopt;
}

bool NarrowTogether(std::span<Term> xs) {
  std::optional<ElementType> type;
  for (const Term x : xs) {
    if (IsOfConstants(Unmarked(x))) continue;
    const ElementType own = Narrowest(x).type();
    if (!type || Holds(own, *type)) type = own;
  }
  if (!type ||
      std::ranges::all_of(xs, [&](Term x) { return x.type() == type; }))
    return type.has_value();
  TermList narrow;
  for (const Term x : xs) {
    const std::optional<Term> exact = Exactly(x, *type);
    if (!exact) return false;
    narrow.push_back(*exact);
  }
  std::ranges::copy(narrow, xs.begin());
  return true;
}

Term FloatOp(const Kernel* kernel, TermList operands) {
  for (Term& x : operands) x = Unmarked(x);
  const Opcode opcode = kernel->opcode;
  const ElementType type = kernel->type;
  if (TermList narrow = operands;
      IgnoresType(opcode, type) && NarrowTogether(absl::MakeSpan(narrow)) &&
      narrow[0].type() != type && IgnoresType(opcode, narrow[0].type())) {
    return Convert(Apply(opcode, std::move(narrow)), type);
  }
  return Computed(opcode == kMaximum || opcode == kMinimum
                      ? Associative(kernel, operands)
                      : Arithmetic(kernel, std::move(operands)));
}

Term Convert(Term x, ElementType type) {
  if (x.type() == type) return x;
  Terms& terms = x.terms();
  if (IsComplex(type)) {
    const ElementType part = ComponentType(type);
    return Complex(Convert(PartOf(x, 0), part), IsComplex(x.type())
                                                    ? Convert(x[1], part)
                                                    : Zero(terms, part));
  }
  if (IsComplex(x.type())) return Convert(x[0], type);
  if (type == kPred) return Not(IsZero(x));
  if (!IsFloat(x.type())) return FromInteger(x, type);
  if (IsFloat(type)) return Computed(BetweenFloats(x, type));
  x = Narrowest(x);
  return PlainOp(terms.Conversion(x.type(), type), {x});
}

Term BitsOf(Term x) {
  const ElementType type = UnsignedOfSize(ByteSize(x.type()));
  const bool is_whole = BitWidth(x.type()) >= 8;
  if (!IsFloat(x.type())) {
    const Term bits = Convert(x, type);
    if (is_whole || !IsSigned(x.type())) return bits;
    return Apply(kAnd,
                 {bits, x.terms().Int(type, 2 * MaxInteger(x.type()) + 1)});
  }
  return x.Is(kBitcastConvert) && is_whole ? x[0] : Reinterpreted(x, type);
}

Term FromBits(Term bits, ElementType type) {
  if (type == kPred) return Convert(Convert(bits, kU1), type);
  if (!IsFloat(type)) return Convert(bits, type);
  bits = Convert(bits, UnsignedOfSize(ByteSize(type)));
  if (bits.Is(kBitcastConvert) && bits[0].type() == type) return bits[0];
  return Reinterpreted(bits, type);
}

bool IsComputed(Term x) {
  if (!IsFloat(x.type())) return false;
  return x.Is(Kind::kFold) || (x.Is(Kind::kOp) && !x.Is(kBitcastConvert));
}

Term Computed(Term x) {
  if (!x.terms().reads_nan_bits() || !IsFloat(x.type()) || IsComputed(x) ||
      (x.is_constant() && !std::isnan(x.lane().real()))) {
    return x;
  }
  return PlainOp(x.terms().KernelOf(kCopy, x.type()), {x});
}

Term Unmarked(Term x) { return x.Is(kCopy) ? x[0] : x; }

}  // namespace hlocheck::solver

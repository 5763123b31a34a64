// Elementwise ops that give back an operand, or that a cheaper op equals.

#include <cmath>

#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"
#include "passes/simplifier/rules.h"

namespace hlocheck::simplifier {
namespace {

using enum Opcode;

// Without one, the negative of a number is NaN.
bool HasSign(ElementType type) { return FormatOf(type).has_sign(); }

// -0 + 0 is +0, so the neutral term of a float sum is -0.
Rewrite AddZero(Node n) {
  if (n.NanBitsMatter()) return std::nullopt;
  if (n.Is(kSubtract))
    return n[1].IsAll(0.0) ? Rewrite(n[0].value()) : std::nullopt;
  for (const auto& [x, term] : n.EitherOrder()) {
    if (term.IsAll(-0.0)) return x.value();
  }
  return std::nullopt;
}

Rewrite MultiplyByOne(Node n) {
  if (n.NanBitsMatter()) return std::nullopt;
  if (n[1].IsAll(1)) return n[0].value();
  if (n.Is(kMultiply) && n[0].IsAll(1)) return n[1].value();
  return std::nullopt;
}

// Not for floats, where infinity times zero is NaN.
Rewrite MultiplyByZero(Node n) {
  for (const auto& [x, factor] : n.EitherOrder()) {
    if (factor.integer() == 0) return factor.value();
  }
  return std::nullopt;
}

// Only a power of two has an exact reciprocal.
Rewrite DivideByConstant(Node n) {
  if (!IsFloat(n.type()) || !n[1].filling()) return std::nullopt;
  const double divisor = n[1].filling()->GetDouble(0);
  int exponent = 0;
  if (std::fabs(std::frexp(divisor, &exponent)) != 0.5) return std::nullopt;
  const double reciprocal = 1 / divisor;
  // A backend may flush a subnormal factor.
  const FloatFormat& format = FormatOf(n.type());
  if (std::fabs(reciprocal) < format.MinNormal() ||
      std::fabs(reciprocal) > format.MaxFinite())
    return std::nullopt;
  return n[0].value() * Scalar(n.builder(), n.type(), reciprocal);
}

Rewrite SmallPower(Node n) {
  if (n.NanBitsMatter()) return std::nullopt;
  if (n[1].IsAll(0)) return n.Filled(1);
  if (n[1].IsAll(1)) return n[0].value();
  if (n[1].IsAll(2)) return n[0].value() * n[0].value();
  return std::nullopt;
}

Rewrite DoubleNegation(Node n) {
  if (!n[0].Is(n.op().opcode) || !HasSign(n.type()) || n.NanBitsMatter())
    return std::nullopt;
  return n[0][0].value();
}

Rewrite AbsOfSigned(Node n) {
  const bool drops_sign = n[0].Is(kNegate) || n[0].Is(kAbs);
  if (!drops_sign || n[0][0].type() != n.type() || !HasSign(n.type()) ||
      n.NanBitsMatter())
    return std::nullopt;
  return Elementwise(kAbs, {n[0][0].value()});
}

Rewrite SameOperands(Node n) {
  if (n[0] != n[1] || n.NanBitsMatter()) return std::nullopt;
  if (!n.Is(kSubtract) && !n.Is(kXor)) return n[0].value();
  // Infinity minus itself is NaN.
  return IsIntegerOrPred(n.type()) ? Rewrite(n.Filled(0)) : std::nullopt;
}

Rewrite ExtremeBound(Node n) {
  const ElementType type = n.type();
  const bool is_max = n.Is(kMaximum);
  if (n.NanBitsMatter()) return std::nullopt;
  for (const auto& [x, bound] : n.EitherOrder()) {
    const bool never_wins =
        IsIntegerOrPred(type)
            ? bound.integer() == (is_max ? Integer{MinInteger(type)}
                                         : Integer{MaxInteger(type)})
            : bound.IsAll(is_max ? -INFINITY : INFINITY);
    if (never_wins) return x.value();
  }
  return std::nullopt;
}

// Where the bounds cross, clamp gives the upper one. So does this nesting, and
// not the other.
Rewrite MinOfMax(Node n) {
  if (IsComplex(n.type()) || n.NanBitsMatter()) return std::nullopt;
  for (const auto& [raised, upper] : n.EitherOrder()) {
    if (raised.Is(kMaximum))
      return Clamp(raised[1].value(), raised[0].value(), upper.value());
  }
  return std::nullopt;
}

Rewrite PartOfComplex(Node n) {
  if (!n[0].Is(kComplex) || n[0][0].type() != n.type() || n.NanBitsMatter())
    return std::nullopt;
  return n[0][n.Is(kReal) ? 0 : 1].value();
}

Rewrite NeedlessCopy(Node n) {
  const Shape& from = n[0].op().shape;
  const Shape& to = n.op().shape;
  return to.is_array() && SameLayout(from, to) && !from.is_buffer()
             ? Rewrite(n[0].value())
             : std::nullopt;
}

}  // namespace

std::vector<Rule> IdentityRules() {
  return {
      {"add-zero", "x + -0 and x - 0 are x", {kAdd, kSubtract}, AddZero},
      {"multiply-by-one",
       "x * 1 and x / 1 are x",
       {kMultiply, kDivide},
       MultiplyByOne},
      {"multiply-by-zero",
       "an integer times 0 is 0",
       {kMultiply},
       MultiplyByZero},
      {"divide-by-constant",
       "a float over a power of two is a product",
       {kDivide},
       DivideByConstant},
      {"small-power",
       "powers of 0, 1 and 2 are 1, x and x * x",
       {kPower},
       SmallPower},
      {"double-negation",
       "two negates or two nots cancel",
       {kNegate, kNot},
       DoubleNegation},
      {"abs-of-signed",
       "abs ignores a negate or an abs before it",
       {kAbs},
       AbsOfSigned},
      {"same-operands",
       "max(x, x) and x & x are x; x ^ x and integer x - x are 0",
       {kAnd, kOr, kMaximum, kMinimum, kSubtract, kXor},
       SameOperands},
      {"extreme-bound",
       "the maximum with the lowest value is x, and likewise the minimum",
       {kMaximum, kMinimum},
       ExtremeBound},
      {"min-of-max",
       "the minimum of a maximum is a clamp",
       {kMinimum},
       MinOfMax},
      {"part-of-complex",
       "real and imag undo complex",
       {kReal, kImag},
       PartOfComplex},
      {"needless-copy",
       "a copy that keeps the layout is its operand",
       {kCopy},
       NeedlessCopy},
  };
}

}  // namespace hlocheck::simplifier

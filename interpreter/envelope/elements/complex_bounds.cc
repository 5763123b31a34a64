// Bounds for complex ops, as discs. Implementations are accurate in the norm,
// not in each part, and differ freely on infinities and NaNs.

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "interpreter/envelope/elements/element_bounds.h"
#include "interpreter/envelope/elements/function_error.h"

namespace hlocheck {
namespace {

using enum Opcode;
using Complex = std::complex<double>;

struct Disc {
  Disc(ElementType type, const Bounded& x) {
    if (IsComplex(type)) {
      center = {x.center[0].real(), x.center[1].real()};
      radius = x.range.hi;
    } else {
      const double value =
          IsFloat(type) ? x.center[0].real() : x.range.lo / 2 + x.range.hi / 2;
      center = value;
      radius = std::max(x.range.hi - value, value - x.range.lo);
    }
    size = std::abs(center);
    if (x.range.may_nan || !std::isfinite(size) || std::isnan(radius)) {
      radius = kInfinity;
    }
  }
  Complex center;
  double size;
  double radius;
};

// How far log(z) moves across a disc. Even the sign of a zero may pick the side
// of the cut along the negative axis.
double LogSpread(Complex z, double radius) {
  const double to_cut = z.real() > 0 ? std::abs(z) : std::fabs(z.imag());
  return radius < to_cut ? -std::log1p(-radius / std::abs(z)) : kInfinity;
}

// tanh(z) - tanh(c) is sinh(z - c) / (cosh(z) cosh(c)).
double TanhSpread(Complex c, double radius) {
  const double at_center = std::abs(std::cosh(c));
  const double least =
      at_center - radius * std::cosh(std::fabs(c.real()) + radius);
  return least > 0 ? std::sinh(radius) / (at_center * least) : kInfinity;
}

double FunctionSpread(Opcode opcode, const Disc& z, const Disc& w,
                      double result_size) {
  const Complex c = z.center;
  const double r = z.radius;
  switch (opcode) {
    case kExp:
    case kExpm1:
      return std::exp(c.real()) * std::expm1(r);
    case kExp2:
      return std::exp2(c.real()) * std::expm1(r * std::numbers::ln2);
    case kLog:
      return LogSpread(c, r);
    case kLog2:
      return LogSpread(c, r) / std::numbers::ln2;
    case kLog1p:
      return LogSpread(c + 1.0, r);
    case kSqrt:
    case kRsqrt:
      return result_size * std::expm1(LogSpread(c, r) / 2);
    case kPower:
      return result_size * std::expm1((w.size + w.radius) * LogSpread(c, r) +
                                      w.radius * std::abs(std::log(c)));
    case kSin:
    case kCos:
      return r * std::cosh(std::fabs(c.imag()) + r);
    case kSinh:
    case kCosh:
      return r * std::cosh(std::fabs(c.real()) + r);
    case kTan:
      return TanhSpread({c.imag(), c.real()}, r);
    case kTanh:
      return TanhSpread(c, r);
    case kLogistic:
      return TanhSpread(c / 2.0, r / 2) / 2;
    case kSign:
      return r < z.size ? 2 * r / z.size : kInfinity;
    default:
      return kInfinity;
  }
}

// How far the op's real value moves as the operands cross their discs.
double Spread(const ElementOp& op, const Disc& z, const Disc& w,
              double result_size) {
  switch (op.kernel.opcode) {
    case kAbs:
    case kConvert:
    case kImag:
    case kNegate:
    case kReal:
      return z.radius;
    case kAdd:
    case kComplex:
    case kSubtract:
      return z.radius + w.radius;
    case kMultiply:
      return z.size * w.radius + z.radius * (w.size + w.radius);
    case kDivide:
      if (w.size <= w.radius) return kInfinity;
      return (z.radius + z.size / w.size * w.radius) / (w.size - w.radius);
    default:
      return op.all_pinned() && std::isfinite(z.radius + w.radius)
                 ? 0
                 : FunctionSpread(op.kernel.opcode, z, w, result_size);
  }
}

// The error of a real function of the parts' type, in unit roundoffs.
double RealUnits(const ElementOp& op, Opcode function) {
  const ElementType type = ComponentType(op.kernel.type);
  return static_cast<double>(
             FunctionError::Of(op.policy, NameOf(function), type).relative) /
         FormatOf(type).UnitRoundoff();
}

// A complex function is built from its real namesake, exp, log and quotients.
double FunctionUnits(const ElementOp& op) {
  double units = 2;
  for (const Opcode part : {op.kernel.opcode, kExp, kLog, kDivide})
    units = std::max(units, RealUnits(op, part));
  return 2 * units;
}

// The op's own relative error, in unit roundoffs.
double RoundingUnits(const ElementOp& op, const Disc& z, const Disc& w) {
  if (op.kernel.accuracy.is_tolerance()) {
    // With one for the center.
    return 1 + op.kernel.accuracy.RelativeTolerance(op.kernel.type) /
                   FormatOf(op.kernel.type).UnitRoundoff();
  }
  switch (op.kernel.opcode) {
    case kComplex:
    case kImag:
    case kMaximum:
    case kMinimum:
    case kClamp:
    case kNegate:
    case kReal:
      return 0;
    case kAdd:
    case kConvert:
    case kSubtract:
      // With one value to round, the center is that rounding.
      return z.radius + w.radius == 0 && IsFloat(ComponentType(op.kernel.type))
                 ? 0
                 : 2;
    case kMultiply:
      return 4;  // sqrt(5) for the textbook formula, and 1 for the center.
    case kDivide:
      return std::max(12.0, 4 + 2 * RealUnits(op, kDivide));
    case kExp2:
      // The angle is the imaginary part times a rounded log(2).
      return FunctionUnits(op) + 2 * std::fabs(z.center.imag());
    case kPower:
      // Computed as exp(w log z), which magnifies the error of the product.
      return FunctionUnits(op) *
             (z.size == 0 ? 1 : 1 + w.size * std::abs(std::log(z.center)));
    default:
      return FunctionUnits(op);
  }
}

}  // namespace

Range BoundComplexOp(const ElementOp& op) {
  const Kernel& kernel = op.kernel;
  const ElementType type = kernel.result_type;
  const bool only_moves = kernel.opcode == kComplex || kernel.opcode == kReal ||
                          kernel.opcode == kImag || kernel.opcode == kCompare;
  if (op.all_pinned() && (only_moves || !IsFloat(ComponentType(type)))) {
    const bool open =
        kernel.opcode == kConvert && op.policy.open_integer_results;
    return open ? Range::Everything(type, Basis::kChoice)
                : PinnedRange(type, op.center);
  }
  const Disc z(kernel.type, *op.operands.front());
  const Disc w(kernel.type, *op.operands.back());
  const bool tests_equality =
      kernel.opcode == kCompare && (kernel.direction == Direction::kEq ||
                                    kernel.direction == Direction::kNe);
  if (tests_equality && std::abs(z.center - w.center) > z.radius + w.radius)
    return PinnedRange(type, op.center);
  if (!IsFloat(ComponentType(type)) ||
      (kernel.opcode == kClamp && !op.all_pinned())) {
    return Range::Everything(type);
  }
  const bool is_by_parts =
      kernel.opcode == kAdd || kernel.opcode == kSubtract ||
      kernel.opcode == kNegate || kernel.opcode == kConvert;
  if (op.all_pinned() && is_by_parts && IsComplex(type) &&
      !std::isfinite(op.center[0].real() + op.center[1].real())) {
    return Settle(type, op.center, {0, 0});
  }
  const FloatFormat& format = FormatOf(type);
  const double value = op.center[0].real();
  const double size = IsComplex(type) ? std::hypot(value, op.center[1].real())
                                      : std::fabs(value);
  const double units = RoundingUnits(op, z, w);
  double radius = Spread(op, z, w, size) + op.kernel.accuracy.atol;
  radius += units * (format.UnitRoundoff() * (size + radius) +
                     (op.policy.flushes_subnormals ? format.MinNormal()
                                                   : format.MinPositive()));
  // Near the top of the range, an intermediate may overflow.
  if (!(size + radius <= format.MaxFinite() / (units > 0 ? 4 : 1))) {
    // Nothing says what a quotient or a function makes of an infinity or NaN.
    const bool is_open = op.all_pinned() && units > 0 && !is_by_parts &&
                         kernel.opcode != kMultiply &&
                         !std::isfinite(z.size + w.size + size);
    return Range::Everything(type, is_open ? Basis::kChoice : Basis::kGrown);
  }
  if (IsComplex(type)) return Settle(type, op.center, {0, radius});
  RoundedRange rounded(type, op.policy);
  rounded.Add(Range{value - radius, value + radius});
  return Settle(type, op.center, rounded.range());
}

}  // namespace hlocheck

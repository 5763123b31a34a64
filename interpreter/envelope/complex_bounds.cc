// Bounds for complex ops, as discs. Implementations are accurate in the norm,
// not in each part, and differ freely on infinities and NaNs.

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "interpreter/envelope/element_bounds.h"
#include "interpreter/envelope/function_error.h"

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

// How far the op's real value moves as the operands cross their discs.
double Spread(const ElementOp& op, const Disc& z, const Disc& w) {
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
    case kExp:
      return std::exp(z.center.real()) * std::expm1(z.radius);
    case kExp2:
      return std::exp2(z.center.real()) *
             std::expm1(z.radius * std::numbers::ln2);
    default:
      // Even the sign of a zero may pick the side of a branch cut.
      return op.all_pinned() && std::isfinite(z.radius + w.radius) ? 0
                                                                   : kInfinity;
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
    return open ? Range::Everything(type) : PinnedRange(type, op.center);
  }
  if (!IsFloat(ComponentType(type)) ||
      (kernel.opcode == kClamp && !op.all_pinned())) {
    return Range::Everything(type);
  }
  const Disc z(kernel.type, *op.operands.front());
  const Disc w(kernel.type, *op.operands.back());
  const FloatFormat& format = FormatOf(type);
  const double value = op.center[0].real();
  const double size = IsComplex(type) ? std::hypot(value, op.center[1].real())
                                      : std::fabs(value);
  const double units = RoundingUnits(op, z, w);
  double radius = Spread(op, z, w) + op.kernel.accuracy.atol;
  radius += units * (format.UnitRoundoff() * (size + radius) +
                     (op.policy.flushes_subnormals ? format.MinNormal()
                                                   : format.MinPositive()));
  // Near the top of the range, an intermediate may overflow.
  if (!(size + radius <= format.MaxFinite() / (units > 0 ? 4 : 1))) {
    return Range::Everything(type);
  }
  if (IsComplex(type)) return Settle(type, op.center, {0, radius});
  RoundedRange rounded(type, op.policy);
  rounded.Add(Range{value - radius, value + radius});
  return Settle(type, op.center, rounded.range());
}

}  // namespace hlocheck

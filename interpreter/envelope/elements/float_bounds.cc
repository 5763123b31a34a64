// Bounds for float arithmetic, which is monotone between its special points.

#include <algorithm>
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "interpreter/arithmetic/rounding.h"
#include "interpreter/envelope/elements/element_bounds.h"
#include "interpreter/envelope/elements/function_error.h"

namespace hlocheck {
namespace {

using enum Opcode;
using Points = absl::InlinedVector<double, 4>;

// The ends, and the zeros between them.
Points CornersOf(const Range& range) {
  if (!range.has_numbers()) return {};
  if (range.pinned) return {range.lo};
  if (range.Covers(0)) return {range.lo, range.hi, -0.0, 0.0};
  return {range.lo, range.hi};
}

// `excess` has the sign of the real value minus `nearest`.
Bracket Around(double nearest, double excess) {
  Bracket bracket = Bracket::Exactly(nearest);
  if (excess < 0) bracket.below = std::nextafter(nearest, -kInfinity);
  if (excess > 0) bracket.above = std::nextafter(nearest, kInfinity);
  return bracket;
}

Bracket Compute(Opcode opcode, double a, double b) {
  const bool finite = std::isfinite(a) && std::isfinite(b);
  if (opcode == kAdd || opcode == kSubtract) {
    const TwoSum sum(a, opcode == kAdd ? b : -b);
    return Around(sum.sum, sum.error);
  }
  if (opcode == kSqrt) {
    const double root = std::sqrt(a);
    return Around(root, std::fma(-root, root, a));
  }
  const double nearest = opcode == kMultiply ? a * b : a / b;
  if (!finite || a == 0 || b == 0) return Bracket::Exactly(nearest);
  // Here the residual that would tell the side underflows or overflows.
  if (std::fabs(nearest) < 0x1p-960 || std::isinf(nearest)) {
    return {Around(nearest, -1).below, nearest, Around(nearest, 1).above};
  }
  return Around(nearest, opcode == kMultiply
                             ? std::fma(a, b, -nearest)
                             : std::fma(-nearest, b, a) * std::copysign(1, b));
}

void AddArithmetic(const ElementOp& op, RoundedRange& out) {
  const bool divides = op.kernel.opcode == kDivide || op.kernel.opcode == kSqrt;
  const FunctionError error =
      divides ? FunctionError::Of(op.policy, NameOf(op.kernel.opcode),
                                  op.kernel.type, op.kernel.accuracy)
              : FunctionError{};
  const bool one_value = op.operands.front() == op.operands.back();
  for (double a : CornersOf(op.range(0))) {
    for (double b : one_value ? Points{a} : CornersOf(op.range(1))) {
      const Bracket value = Compute(op.kernel.opcode, a, b);
      out.Add(value);
      if (error.is_zero() || !std::isfinite(value.nearest)) continue;
      for (const double end : {value.below, value.above}) {
        if (std::isfinite(end)) error.AddAround(end, out);
      }
    }
  }
}

// Linear in each operand, so its extremes lie at corners.
void AddFma(const ElementOp& op, RoundedRange& out) {
  for (double a : CornersOf(op.range(0))) {
    for (double b : CornersOf(op.range(1))) {
      for (double c : CornersOf(op.range(2))) {
        const double nearest = std::fma(a, b, c);
        const bool is_double = op.kernel.type == ElementType::kF64;
        if (!std::isfinite(nearest) || (is_double && !op.policy.algebraic)) {
          out.Add(nearest);
        } else if (const double product = a * b;
                   std::fma(a, b, -product) == 0) {
          out.Add(Compute(kAdd, product, c));
        } else {
          out.Add(Bracket{Around(nearest, -1).below, nearest,
                          Around(nearest, 1).above});
        }
        // Taken apart, the product is rounded.
        if (op.policy.algebraic)
          out.Add(Compute(kAdd, RoundTo(FormatOf(op.kernel.type), a * b), c));
      }
    }
  }
}

void AddAtCorners(const ElementOp& op, ElementType type, RoundedRange& out) {
  Kernel unrounded = op.kernel;
  unrounded.type = type;
  for (double corner : CornersOf(op.range(0))) {
    Lane value = Lane::Of(corner);
    const Lane* in = &value;
    unrounded.loop(unrounded, &in, &value, 1);
    out.Add(value.real());
  }
}

Range Extreme(Opcode opcode, const ElementOp& op, const Range& a,
              const Range& b) {
  const Policy& policy = op.policy;
  Range range{.may_nan = a.may_nan || b.may_nan};
  if (a.has_numbers() && b.has_numbers()) {
    range.lo = opcode == kMaximum ? std::max(a.lo, b.lo) : std::min(a.lo, b.lo);
    range.hi = opcode == kMaximum ? std::max(a.hi, b.hi) : std::min(a.hi, b.hi);
  }
  // Compared as a zero, a subnormal ties with one, and may come out as it is.
  const FloatFormat& format = FormatOf(op.kernel.type);
  if (policy.flushes_subnormals && format.exponent_bits >= 8 && a.Covers(0) &&
      b.Covers(0)) {
    for (const double end : {a.lo, a.hi, b.lo, b.hi}) {
      if (std::fabs(end) < format.MinNormal()) range.Include(end);
    }
  }
  if (policy.min_max_drop_nan && a.may_nan) range.Include(b);
  if (policy.min_max_drop_nan && b.may_nan) range.Include(a);
  return range;
}

Range Remainder(const Range& a, const Range& b) {
  Range range{.may_nan = !a.is_finite() || b.may_nan || b.Covers(0)};
  if (!a.has_numbers() || !b.has_numbers()) return range;
  if (a.lo == a.hi && b.lo == b.hi) {
    range.Include(std::fmod(a.lo, b.lo));
  } else {
    range.lo = std::max(std::min(a.lo, 0.0), -b.magnitude());
    range.hi = std::min(std::max(a.hi, 0.0), b.magnitude());
  }
  return range;
}

Range IsFinite(const Range& x) {
  Range range;
  if (!x.is_finite()) range.Include(0);
  if (x.lo < kInfinity && x.hi > -kInfinity) range.Include(1);
  return range;
}

}  // namespace

Range BoundFloatOp(const ElementOp& op) {
  const Kernel& kernel = op.kernel;
  const Range& x = op.range(0);
  const bool only_moves_a_bit = kernel.opcode == kAbs ||
                                kernel.opcode == kNegate ||
                                kernel.opcode == kReal;
  if (only_moves_a_bit && x.pinned && !x.may_nan && !kernel.narrows) {
    return PinnedRange(kernel.type, op.center);
  }
  if (kernel.opcode == kIsFinite) {
    return Settle(kernel.result_type, op.center, IsFinite(x));
  }
  if (HasTrait(kernel.opcode, trait::kApproximate) || kernel.gamma)
    return BoundFunction(op);

  RoundedRange out(kernel.type, op.policy,
                   kernel.opcode == kMultiply && op.policy.contracts);
  for (const Bounded* operand : op.operands) {
    if (operand->range.may_nan) out.AddNan();
  }
  switch (kernel.opcode) {
    case kAdd:
    case kSubtract:
    case kMultiply:
    case kDivide:
    case kSqrt:
      AddArithmetic(op, out);
      break;
    case kFma:
      AddFma(op, out);
      break;
    case kRemainder:
      out.Add(Remainder(x, op.range(1)));
      break;
    case kMaximum:
    case kMinimum:
      out.Add(Extreme(kernel.opcode, op, x, op.range(1)));
      break;
    case kClamp:
      out.Add(Extreme(kMinimum, op, Extreme(kMaximum, op, x, op.range(1)),
                      op.range(2)));
      break;
    case kReducePrecision:
      // Without a mantissa, NaN may become either infinity.
      if (x.may_nan && kernel.mantissa_bits == 0) {
        return Range::Everything(kernel.type);
      }
      // In a wider type, what was subnormal has more bits to keep.
      if (op.policy.excess_precision && BitWidth(kernel.type) < 32)
        AddAtCorners(op, ElementType::kF32, out);
      AddAtCorners(op, kernel.type, out);
      break;
    default:
      // An end need not be a value of the type, nor then the result.
      AddAtCorners(op, ElementType::kF64, out);
  }
  Range range = out.range();
  // An unrounded product flows through these as it is.
  if (op.policy.contracts && (only_moves_a_bit && x.has_numbers())) {
    const double sign = kernel.opcode == kNegate ? -1 : 1;
    for (double end : {x.lo, x.hi}) {
      range.Include(kernel.opcode == kAbs ? std::fabs(end) : sign * end);
    }
  }
  return Settle(kernel.type, op.center, range);
}

}  // namespace hlocheck

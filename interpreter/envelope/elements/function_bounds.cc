// Bounds for exp, sin, pow and the like: the real function over the operands'
// ranges, widened by the policy's error.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>

#include "interpreter/arithmetic/functions.h"
#include "interpreter/envelope/elements/element_bounds.h"
#include "interpreter/envelope/elements/function_error.h"

namespace hlocheck {
namespace {

using enum Opcode;

class FunctionBounds {
 public:
  explicit FunctionBounds(const ElementOp& op)
      : opcode_(op.kernel.opcode),
        gamma_(op.kernel.gamma),
        is_double_(op.kernel.type == ElementType::kF64),
        algebraic_(op.policy.algebraic),
        error_(FunctionError::Of(op.policy, FunctionName(op.kernel),
                                 op.kernel.type, op.kernel.accuracy)),
        out_(op.kernel.type, op.policy) {
    error_.relative +=
        is_double_ ? kLongDoubleEstimateError : kDoubleEstimateError;
  }

  void AddValue(long double value) {
    // Even a double overflows, where a rewrite may still bring the value back.
    if (algebraic_ && std::isinf(value))
      out_.Add(std::copysign(DBL_MAX, static_cast<double>(value)));
    if (!std::isfinite(value)) return out_.Add(static_cast<double>(value));
    error_.AddAround(value, out_);
  }

  long double At(double x, double y = 0) const {
    if (gamma_) {
      return EstimateGamma(
          *gamma_, x,
          is_double_ ? kLongDoubleEstimateError : kDoubleEstimateError);
    }
    return is_double_ ? EstimateFunctionPrecisely(opcode_, x, y)
                      : EstimateFunction(opcode_, x, y);
  }

  void AddUnary(const Range& x) {
    if (x.may_nan) out_.AddNan();
    if (!x.has_numbers()) return;
    AddValue(At(x.lo));
    if (x.pinned) return;
    AddValue(At(x.hi));
    if (gamma_) return AddBetweenPoles(x);
    if (opcode_ == kSin || opcode_ == kCos || opcode_ == kTan) {
      return AddPeriodic(x);
    }
    // Poles, extremes and the edges of domains all lie at these.
    for (double special : {-1.0, -0.0, 0.0, 1.0}) {
      if (x.Covers(special)) AddValue(At(special));
    }
  }

  void AddBinary(const Range& x, const Range& y) {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    if (x.may_nan || y.may_nan) {
      AddValue(At(x.may_nan ? kNan : x.lo, y.may_nan ? kNan : y.lo));
      // IEEE 754 asks for NaN from a signaling one, even in pow(x, 0).
      out_.AddNan();
      // pow(1, NaN) and pow(NaN, 0).
      if (opcode_ == kPower &&
          ((y.may_nan && x.Covers(1)) || (x.may_nan && y.Covers(0)))) {
        AddValue(1);
      }
    }
    if (!x.has_numbers() || !y.has_numbers()) return;
    for (double a : {x.lo, x.hi}) {
      for (double b : {y.lo, y.hi}) AddValue(At(a, b));
    }
    if (x.pinned && y.pinned) return;
    if (opcode_ == kAtan2) {
      // The cut runs along the negative axis, up to the origin.
      if (x.Covers(0) && y.lo <= 0) {
        AddValue(-std::numbers::pi_v<long double>);
        AddValue(std::numbers::pi_v<long double>);
      }
      return;
    }
    if (x.Covers(0)) {
      for (double zero : {-0.0, 0.0}) {
        for (double b : {y.lo, y.hi}) AddValue(At(zero, b));
      }
    }
    // A negative base changes sign and domain from one exponent to the next.
    if (x.lo <= 0 && y.lo != y.hi)
      out_.Add(Range{-kInfinity, kInfinity, x.lo < 0});
  }

  const Range& range() const { return out_.range(); }

 private:
  // Between two poles digamma rises, and so lgamma is convex.
  void AddBetweenPoles(const Range& x) {
    if (x.lo == x.hi) return;
    const bool has_pole = std::ceil(x.lo) <= std::min(x.hi, 0.0);
    if (has_pole) {
      return out_.Add(
          Range{-kInfinity, kInfinity, gamma_ == GammaFunction::kDigamma});
    }
    auto slope = [](double at) {
      return EstimateGamma(GammaFunction::kDigamma, at, kDoubleEstimateError);
    };
    if (gamma_ == GammaFunction::kLgamma && slope(x.lo) < 0 && slope(x.hi) > 0)
      AddValue(At(x.lo) + slope(x.lo) * (x.hi - x.lo));
  }

  void AddPeriodic(const Range& x) {
    if (x.lo == x.hi) return;
    const double width = x.hi - x.lo;
    if (opcode_ == kTan) {
      if (!(width < 1 && At(x.lo) <= At(x.hi))) {
        out_.Add(Range{-kInfinity, kInfinity});
      }
      return;
    }
    // An extreme lies inside only if the slope changes sign.
    const Opcode slope = opcode_ == kSin ? kCos : kSin;
    if (width < 1 &&
        EstimateFunction(slope, x.lo, 0) * EstimateFunction(slope, x.hi, 0) >
            0) {
      return;
    }
    if (!(width < 1) || At(x.lo) > 0) AddValue(1);
    if (!(width < 1) || At(x.lo) < 0) AddValue(-1);
  }

  Opcode opcode_;
  std::optional<GammaFunction> gamma_;
  bool is_double_;
  bool algebraic_;
  FunctionError error_;
  RoundedRange out_;
};

}  // namespace

Range BoundFunction(const ElementOp& op) {
  FunctionBounds bounds(op);
  if (op.kernel.arity == 1) {
    bounds.AddUnary(op.range(0));
  } else {
    bounds.AddBinary(op.range(0), op.range(1));
  }
  return Settle(op.kernel.type, op.center, bounds.range());
}

}  // namespace hlocheck

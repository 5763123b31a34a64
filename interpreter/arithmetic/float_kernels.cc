// A double has more than twice the digits of any narrower format, so rounding
// its sum, product, quotient or square root again gives the correct result.

#include <algorithm>
#include <cmath>
#include <limits>

#include "interpreter/arithmetic/functions.h"
#include "interpreter/arithmetic/kernel_families.h"
#include "interpreter/arithmetic/rounding.h"

namespace hlocheck {
namespace {

using enum Opcode;

template <auto kOp, bool kRounds = true>
void Unary(const Kernel& kernel, const Lane* const* in, Lane* out,
           int64_t count) {
  const Lane* x = in[0];
  ForEachLane(count, [=](int64_t i) { out[i] = Lane::Of(kOp(x[i].real())); });
  if (kRounds) NarrowLanes(kernel.type, out, count);
}

template <auto kOp, bool kRounds = true>
void Binary(const Kernel& kernel, const Lane* const* in, Lane* out,
            int64_t count) {
  const Lane* a = in[0];
  const Lane* b = in[1];
  ForEachLane(count, [=](int64_t i) {
    out[i] = Lane::Of(kOp(a[i].real(), b[i].real()));
  });
  if (kRounds) NarrowLanes(kernel.type, out, count);
}

// The result of arithmetic is never a signaling NaN, so the hardware rounds it
// as NarrowLanes would, in the same pass.
template <auto kOp>
Kernel::Loop Arithmetic(ElementType type) {
  if (type != ElementType::kF32) return Binary<kOp>;
  return Binary<[](double a, double b) -> double {
    return static_cast<float>(kOp(a, b));
  },
                false>;
}

// NaN wins, and -0 is below +0. Written without branches, to vectorize.
double Maximum(double a, double b) {
  const double both = Lane{Lane::Of(a).bits & Lane::Of(b).bits}.real();
  const double larger = a == b ? both : (a > b ? a : b);
  return std::isnan(a) ? a : larger;
}

double Minimum(double a, double b) {
  const double either = Lane{Lane::Of(a).bits | Lane::Of(b).bits}.real();
  const double smaller = a == b ? either : (a < b ? a : b);
  return std::isnan(a) ? a : smaller;
}

void Clamp(const Kernel& /*kernel*/, const Lane* const* in, Lane* out,
           int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    out[i] = Lane::Of(
        Minimum(Maximum(in[0][i].real(), in[1][i].real()), in[2][i].real()));
  }
}

void IsFinite(const Kernel& /*kernel*/, const Lane* const* in, Lane* out,
              int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    out[i].bits = std::isfinite(in[0][i].real()) ? 1 : 0;
  }
}

void MakeComplex(const Kernel& /*kernel*/, const Lane* const* in, Lane* out,
                 int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    out[2 * i] = in[0][i];
    out[2 * i + 1] = in[1][i];
  }
}

void Function(const Kernel& kernel, const Lane* const* in, Lane* out,
              int64_t count) {
  EvaluateFunction(kernel.opcode, kernel.type, in[0], in[kernel.arity - 1], out,
                   count);
}

void Gamma(const Kernel& kernel, const Lane* const* in, Lane* out,
           int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    out[i] = Lane::Of(
        EvaluateGamma(*kernel.gamma, FormatOf(kernel.type), in[0][i].real()));
  }
}

// The product of narrow floats is exact in a double. Their sum is rounded to
// odd, so that only the second rounding shows.
double NarrowFma(double a, double b, double c) {
  const TwoSum sum(a * b, c);
  const bool is_inexact = std::isfinite(sum.sum) && sum.error != 0;
  const bool is_beyond = is_inexact && (sum.error < 0) != (sum.sum < 0);
  return Lane{(Lane::Of(sum.sum).bits - (is_beyond ? 1 : 0)) |
              (is_inexact ? 1 : 0)}
      .real();
}

void Fma(const Kernel& kernel, const Lane* const* in, Lane* out,
         int64_t count) {
  const Lane* a = in[0];
  const Lane* b = in[1];
  const Lane* c = in[2];
  if (kernel.type == ElementType::kF64) {
    return ForEachLane(count, [=](int64_t i) {
      out[i] = Lane::Of(std::fma(a[i].real(), b[i].real(), c[i].real()));
    });
  }
  ForEachLane(count, [=](int64_t i) {
    out[i] = Lane::Of(NarrowFma(a[i].real(), b[i].real(), c[i].real()));
  });
  NarrowLanes(kernel.type, out, count);
}

// Rounds in the operand's own encoding, then flushes what the smaller exponent
// cannot hold as a normal number.
double ReducePrecisionOf(const Kernel& kernel, double x) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (std::isnan(x)) return kernel.mantissa_bits > 0 ? x : kInfinity;
  const FloatFormat& own = FormatOf(kernel.type);
  const FloatFormat& format =
      own.has_infinity() ? own : FormatOf(ElementType::kF32);
  if (const int dropped = format.mantissa_bits - kernel.mantissa_bits;
      dropped > 0) {
    const uint64_t bits = format.Encode(x);
    const uint64_t below_half = (uint64_t{1} << (dropped - 1)) - 1;
    x = format.Decode((bits + below_half + ((bits >> dropped) & 1)) >>
                      dropped << dropped);
  }
  if (kernel.exponent_bits < own.exponent_bits) {
    const int bias = (1 << (kernel.exponent_bits - 1)) - 1;
    if (std::fabs(x) >= std::ldexp(2, bias)) return std::copysign(kInfinity, x);
    if (std::fabs(x) < std::ldexp(2, -bias)) return std::copysign(0, x);
  }
  return x;
}

void ReducePrecision(const Kernel& kernel, const Lane* const* in, Lane* out,
                     int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    out[i] = Lane::Of(ReducePrecisionOf(kernel, in[0][i].real()));
  }
  NarrowLanes(kernel.type, out, count);
}

}  // namespace

Kernel::Loop FloatLoop(const Kernel& kernel) {
  switch (kernel.opcode) {
    case kAdd:
      return Arithmetic<[](double a, double b) { return a + b; }>(kernel.type);
    case kSubtract:
      return Arithmetic<[](double a, double b) { return a - b; }>(kernel.type);
    case kMultiply:
      return Arithmetic<[](double a, double b) { return a * b; }>(kernel.type);
    case kDivide:
      return Arithmetic<[](double a, double b) { return a / b; }>(kernel.type);
    case kRemainder:
      return Binary<[](double a, double b) { return std::fmod(a, b); }>;
    case kMaximum:
      return Binary<Maximum, false>;
    case kMinimum:
      return Binary<Minimum, false>;
    case kClamp:
      return Clamp;
    case kCompare:
      if (kernel.order == Order::kPartial)
        return CompareLoop<[](Lane x) { return x.real(); }>(kernel.direction);
      return kernel.order == Order::kWeak
                 ? CompareLoop<WeakOrderKey>(kernel.direction)
                 : CompareLoop<TotalOrderKey>(kernel.direction);
    case kFma:
      return Fma;
    case kCustomCall:
      return Gamma;
    case kAbs:
      return Unary<[](double x) { return std::fabs(x); }>;
    case kNegate:
      return Unary<[](double x) { return -x; }>;
    case kSign:
      return Unary<[](double x) { return x > 0 ? 1 : (x < 0 ? -1 : x); },
                   false>;
    case kCeil:
      return Unary<[](double x) { return std::ceil(x); }>;
    case kFloor:
      return Unary<[](double x) { return std::floor(x); }>;
    case kRoundNearestAfz:
      return Unary<[](double x) { return std::round(x); }>;
    case kRoundNearestEven:
      return Unary<[](double x) { return std::nearbyint(x); }>;
    case kSqrt:
      return Unary<[](double x) { return std::sqrt(x); }>;
    case kReal:
      return Unary<[](double x) { return x; }, false>;
    case kImag:
      return Unary<[](double) { return 0.0; }>;
    case kComplex:
      return MakeComplex;
    case kIsFinite:
      return IsFinite;
    case kReducePrecision:
      return ReducePrecision;
    default:
      return IsRealFunction(kernel.opcode) ? Function : nullptr;
  }
}

}  // namespace hlocheck

#include "backends/llvm/functions.h"

#include <cmath>
#include <numbers>
#include <optional>

#include "backends/llvm/conversions.h"
#include "backends/llvm/real.h"
#include "llvm/IR/Module.h"

namespace hlocheck {
namespace {

using enum Opcode;

// a * b + c, fused where the target can.
Real MulAdd(Real a, Real b, Real c) {
  return {a.e, a.e->CreateIntrinsic(llvm::Intrinsic::fmuladd, {a.v->getType()},
                                    {a.v, b.v, c.v})};
}

// These keep a NaN.
Real AtMost(Real x, double limit) {
  return Choose(x > limit, x.Number(limit), x);
}
Real AtLeast(Real x, double limit) {
  return Choose(x < limit, x.Number(limit), x);
}

// The constant term comes first.
Real Polynomial(Real x, const std::vector<double>& coefficients) {
  Real sum = x.Number(coefficients.back());
  for (size_t i = coefficients.size() - 1; i-- > 0;)
    sum = MulAdd(sum, x, x.Number(coefficients[i]));
  return sum;
}

// 1/first!, sign/(first + step)!, ... up to 1/last!.
std::vector<double> InverseFactorials(int first, int last, int step, int sign) {
  std::vector<double> terms;
  double factorial = 1;
  double direction = 1;
  for (int n = 1; n <= last; ++n) {
    factorial *= n;
    if (n < first || (n - first) % step != 0) continue;
    terms.push_back(direction / factorial);
    direction *= sign;
  }
  return terms;
}

// A constant in two parts. The first is so short that its multiples are exact.
struct TwoParts {
  double high;
  double low;
};

TwoParts Ln2For(Real x) {
  return x.is_double() ? TwoParts{0x1.62e42feep-1, 0x1.a39ef35793c76p-33}
                       : TwoParts{0x1.62ep-1, std::numbers::ln2 - 0x1.62ep-1};
}

// x = count * period + rest, for the nearest count.
struct Reduced {
  Reduced(Real x, TwoParts period) : whole(x), rest(x) {
    // Adding this leaves a rounded integer in the low bits.
    const Real shifter = x.Number(std::ldexp(1.5, x.mantissa_bits()));
    const Real shifted =
        MulAdd(x, x.Number(1 / (period.high + period.low)), shifter);
    whole = shifted - shifter;
    count = x.e->CreateSub(shifted.bits(), shifter.bits());
    rest = MulAdd(whole, x.Number(-period.low),
                  MulAdd(whole, x.Number(-period.high), x));
  }

  Value* count;
  Real whole;  // The count.
  Real rest;
};

// The result must be a normal number.
Real PowerOfTwo(Real like, Value* exponent) {
  Emitter& e = *like.e;
  return like.WithBits(e.CreateAdd(e.CreateShl(exponent, like.mantissa_bits()),
                                   like.Number(1).bits()));
}

// For |x| up to ln(2) / 2.
Real Expm1NearZero(Real x) {
  const int degree = x.is_double() ? 13 : 7;
  return MulAdd(x * x, Polynomial(x, InverseFactorials(2, degree, 1, 1)), x);
}

double Overflowing(Real x) { return x.is_double() ? 710 : 89; }

// exp(rest) * 2^count.
Real ScaledExp(Real rest, Value* count) {
  Emitter& e = *rest.e;
  const Real near_one = Expm1NearZero(rest) + 1;
  if (e.module().getModuleFlag(kHasLdexpFlag) != nullptr) {
    count = e.CreateTrunc(count, TypeLike(count, e.getInt32Ty()));
    return {&e, e.CreateLdexp(near_one.v, count)};
  }
  // Two factors reach the subnormals and infinity, and round alike.
  Value* half = e.CreateAShr(count, 1);
  return near_one * PowerOfTwo(rest, half) *
         PowerOfTwo(rest, e.CreateSub(count, half));
}

Real Exp(Real x) {
  const Reduced r(
      AtLeast(AtMost(x, Overflowing(x)), x.is_double() ? -746 : -104),
      Ln2For(x));
  return ScaledExp(r.rest, r.count);
}

Real Exp2(Real x) {
  const double limit = x.is_double() ? 1080 : 155;
  const Reduced r(AtLeast(AtMost(x, limit), -limit), {1, 0});
  return ScaledExp(r.rest * std::numbers::ln2, r.count);
}

Real Expm1(Real x) {
  const Reduced r(AtLeast(AtMost(x, Overflowing(x)), -40), Ln2For(x));
  const Real half_scale =
      PowerOfTwo(x, x.e->CreateSub(r.count, IntegerLike(r.count, 1)));
  return Choose(
      Abs(x) < 0x1p-60, x,
      MulAdd(half_scale, Expm1NearZero(r.rest), half_scale - 0.5) * 2);
}

Real Tanh(Real x) {
  const Reduced r(AtMost(Abs(x), 20) * 2, Ln2For(x));
  const Real scale = PowerOfTwo(x, r.count);
  const Real t = MulAdd(scale, Expm1NearZero(r.rest), scale - 1);
  return WithSignOf(t / (t + 2), x);
}

// exp never overflows this way, so tiny results survive.
Real Logistic(Real x) {
  const Real small = Exp(-Abs(x));
  return Choose(x < 0, small, x.Number(1)) / (small + 1);
}

// x = 2^k (1 + f), and log(1 + f) is a series in s = f / (2 + f).
Real Log(Real x, bool base_two = false) {
  Emitter& e = *x.e;
  constexpr int kLift = 64;
  Value* is_tiny = x < (x.is_double() ? 0x1p-1022 : 0x1p-126);
  Value* bits = Choose(is_tiny, x * std::ldexp(1, kLift), x).bits();
  Value* exponent =
      e.CreateAShr(e.CreateSub(bits, x.Number(std::numbers::sqrt2 / 2).bits()),
                   x.mantissa_bits());
  const Real f =
      x.WithBits(e.CreateSub(bits, e.CreateShl(exponent, x.mantissa_bits()))) -
      1;
  Real k{&e,
         e.CreateSIToFP(e.CreateTrunc(exponent, TypeLike(bits, e.getInt32Ty())),
                        x.v->getType())};
  k = Choose(is_tiny, k - kLift, k);
  std::vector<double> series;
  for (int n = 3; n <= (x.is_double() ? 21 : 9); n += 2)
    series.push_back(2.0 / n);
  const Real s = f / (f + 2);
  const Real square = s * s;
  const Real shortfall = s * MulAdd(-square, Polynomial(square, series), f);
  const TwoParts ln2 = Ln2For(x);
  const Real y = base_two
                     ? MulAdd(f - shortfall, x.Number(std::numbers::log2e), k)
                     : MulAdd(k, x.Number(ln2.high),
                              f + MulAdd(k, x.Number(ln2.low), -shortfall));
  return Choose(x > 0, Choose(x < INFINITY, y, x),
                Choose(x.Is(0), x.Number(-INFINITY), x.Number(NAN)));
}

Real Log1p(Real x) {
  const Real sum = x + 1;
  const Real lost = (x - (sum - 1)) / sum;
  return Choose(x.Is(0), x,
                Log(sum) + Choose(Abs(lost) < 1, lost, x.Number(0)));
}

// The coefficients are least-squares fits at Chebyshev nodes: of erf(x) / x - 1
// in x^2 on [0, 1], and of log(erfc(1 + t)) on [0, 3].
Real ErfOfFloat(Real x) {
  const Real near =
      MulAdd(x,
             Polynomial(x * x, {0.1283791659, -0.3761262691, 0.1128359749,
                                -0.02685432954, 0.005189312811,
                                -0.0008018859005, 7.882500417e-05}),
             x);
  const Real complement = Exp(Polynomial(
      AtMost(Abs(x), 4) - 1,
      {-1.849605513, -2.638967255, -0.843110921, -0.04154420411, 0.01000436797,
       -0.001968651176, 0.0002691204828, -1.817330862e-05}));
  return Choose(Abs(x) < 1, near, WithSignOf(x.Number(1) - complement, x));
}

Real Widened(Real x) {
  return {x.e, x.e->CreateFPExt(x.v, TypeLike(x.v, x.e->getDoubleTy()))};
}

Real RoundedLike(Real like, Real x) {
  return {x.e, x.e->CreateFPTrunc(x.v, like.v->getType())};
}

Real Unary(llvm::Intrinsic::ID function, Real x) {
  return {x.e, x.e->CreateUnaryIntrinsic(function, x.v)};
}

Real Sqrt(Real x) { return Unary(llvm::Intrinsic::sqrt, x); }

// The argument is reduced in double, which holds up to 2^20, and for a double
// not next to a multiple of pi / 2. Beyond that the C library takes over.
Real Trigonometric(Opcode opcode, Real x) {
  Emitter& e = *x.e;
  const Reduced r(Widened(x),
                  {0x1.921fb544p+0,
                   x.is_double() ? 0x1.0b4611a6p-34 : 0x1.0b4611a626331p-34});
  Value* is_hard = Abs(x) > 0x1p20;
  Real angle = RoundedLike(x, r.rest);
  if (x.is_double()) {
    angle = MulAdd(r.whole, x.Number(-0x1.3198a2e037073p-69), angle);
    is_hard = e.CreateOr(is_hard, Abs(angle) - Abs(x) * 0x1p-40 < 0);
  }
  Value* quadrant = e.CreateTrunc(r.count, x.bits()->getType());
  if (opcode == kCos)
    quadrant = e.CreateAdd(quadrant, IntegerLike(quadrant, 1));
  const Real square = angle * angle;
  const Real sine = MulAdd(
      -square * angle,
      Polynomial(square, InverseFactorials(3, x.is_double() ? 17 : 9, 2, -1)),
      angle);
  const Real cosine = MulAdd(
      -square,
      Polynomial(square, InverseFactorials(2, x.is_double() ? 16 : 10, 2, -1)),
      x.Number(1));
  Value* is_even = e.CreateIsNull(e.CreateAnd(quadrant, 1));
  Real y = Choose(is_even, sine, cosine);
  y = opcode == kTan ? y / Choose(is_even, cosine, -sine)
                     : Choose(e.CreateIsNull(e.CreateAnd(quadrant, 2)), y, -y);
  if (opcode != kCos) y = Choose(x.Is(0), x, y);

  const char* name = opcode == kSin ? "sin" : (opcode == kCos ? "cos" : "tan");
  return {&e,
          Unless(e, is_hard, y.v, [&] { return CallLibm(e, name, {x.v}); })};
}

// What follows is in f64, for arguments of a size at which nothing overflows on
// the way. Those that were f32 all are.

constexpr double kLargestGrowth = 700;

// This one needs the bits that an f32 leaves spare.
Real Power(Real x, Real y) {
  Emitter& e = *x.e;
  auto is_whole = [&](Real v) {
    return (Unary(llvm::Intrinsic::floor, AtMost(Abs(v), 0x1p60)) -
            AtMost(Abs(v), 0x1p60))
        .Is(0);
  };
  const Real logarithm = Log(Abs(x), /*base_two=*/true);
  // Here the exponent would be 0 times infinity or NaN.
  Value* is_unit = e.CreateOr(e.CreateOr(y.Is(0), x.Is(1)),
                              e.CreateAnd(x.Is(-1), Abs(y).Is(INFINITY)));
  const Real magnitude = Choose(is_unit, x.Number(1), Exp2(y * logarithm));
  return Choose(
      is_whole(y),
      Choose(is_whole(y * 0.5), magnitude, WithSignOf(magnitude, x)),
      Choose(e.CreateAnd((x < 0), (x > -INFINITY)), x.Number(NAN), magnitude));
}

Real Atan2(Real y, Real x, bool is_for_double) {
  constexpr double kPi = std::numbers::pi;
  Emitter& e = *x.e;
  // Two infinities make a diagonal, and two zeros lie along the axis.
  const Real across = AtLeast(AtMost(Abs(x), 0x1p400), 0x1p-400);
  const Real up = AtMost(Abs(y), 0x1p400);
  Value* is_steep = up - across > 0;
  const Real small = Choose(is_steep, across, up);
  const Real large = Choose(is_steep, up, across);
  Value* is_turned = small - large * (std::numbers::sqrt2 - 1) > 0;
  const Real t = Choose(is_turned, small - large, small) /
                 Choose(is_turned, small + large, large);
  std::vector<double> series;
  for (int n = 0; n < (is_for_double ? 21 : 10); ++n)
    series.push_back((n % 2 == 0 ? 1.0 : -1.0) / (2 * n + 1));
  Real angle = MulAdd(t, Polynomial(t * t, series),
                      Choose(is_turned, x.Number(kPi / 4), x.Number(0)));
  angle = Choose(is_steep, x.Number(kPi / 2) - angle, angle);
  angle = Choose(e.CreateIsNeg(x.bits()), x.Number(kPi) - angle, angle);
  return WithSignOf(angle, y);
}

// Nothing for any other op.
std::optional<Real> InDouble(Opcode opcode, Real x, Real y,
                             bool is_for_double) {
  auto other_side = [&] { return Sqrt((x.Number(1) - x) * (x + 1)); };
  switch (opcode) {
    case kAcos:
      return Atan2(other_side(), x, is_for_double);
    case kAcosh: {
      const Real t = x - 1;
      return Choose(x < 1, x.Number(NAN), Log1p(t + Sqrt(t * (x + 1))));
    }
    case kAsin:
      return Atan2(x, other_side(), is_for_double);
    case kAsinh: {
      const Real square = AtMost(x * x, 0x1p800);
      return WithSignOf(Log1p(Abs(x) + square / (Sqrt(square + 1) + 1)), x);
    }
    case kAtan2:
      return Atan2(x, y, is_for_double);
    case kAtanh:
      return WithSignOf(Log1p(Abs(x) * 2 / (x.Number(1) - Abs(x))) * 0.5, x);
    case kCbrt:
      if (is_for_double) return std::nullopt;
      return WithSignOf(Exp(Log(Abs(x)) * (1.0 / 3)), x);
    case kCosh: {
      const Real growth = Exp(Abs(x));
      return (growth + x.Number(1) / growth) * 0.5;
    }
    case kPower:
      if (is_for_double) return std::nullopt;
      return Power(x, y);
    case kSinh: {
      const Real t = Expm1(AtMost(Abs(x), kLargestGrowth));
      return WithSignOf((t + t / (t + 1)) * 0.5, x);
    }
    default:
      return std::nullopt;
  }
}

}  // namespace

Value* CallLibm(Emitter& e, std::string name,
                llvm::ArrayRef<Value*> arguments) {
  llvm::Type* type = arguments[0]->getType()->getScalarType();
  if (type->isFloatTy()) name += 'f';
  const int lanes = LanesOf(arguments[0]);
  if (lanes == 1) return e.CallExternal(name, type, arguments);
  std::vector<llvm::AllocaInst*> spilled;
  for (Value* argument : arguments) spilled.push_back(e.Variable(argument));
  e.ForEach({{lanes}}, [&](const Index& lane) {
    auto address = [&](Value* slot) {
      return e.CreateInBoundsGEP(type, slot, e.ValueOf(lane[0]));
    };
    std::vector<Value*> scalars;
    for (Value* slot : spilled)
      scalars.push_back(e.CreateLoad(type, address(slot)));
    Value* result = e.CallExternal(name, type, scalars);
    e.CreateStore(result, address(spilled[0]));
  });
  return e.Read(spilled[0]);
}

Value* EmitHypot(Emitter& e, Value* x, Value* y) {
  const Real a{&e, x};
  if (a.is_double() || !e.shuns_calls()) return CallLibm(e, "hypot", {x, y});
  const Real b{&e, y};
  const Real length =
      Sqrt(MulAdd(Widened(a), Widened(a), Widened(b) * Widened(b)));
  return Choose(e.CreateOr(Abs(a).Is(INFINITY), Abs(b).Is(INFINITY)),
                a.Number(INFINITY), RoundedLike(a, length))
      .v;
}

namespace {

// Inline only for the functions that every target gains by.
Value* CommonFunction(Emitter& e, Opcode opcode, Value* x, Value* y) {
  const Real a{&e, x};
  auto libm = [&](const char* name) { return CallLibm(e, name, {x}); };
  // clang-format off
  switch (opcode) {
    case kExp: return Exp(a).v;
    case kExp2: return Exp2(a).v;
    case kExpm1: return Expm1(a).v;
    case kLog: return Log(a).v;
    case kLog1p: return Log1p(a).v;
    case kLog2: return Log(a, /*base_two=*/true).v;
    case kLogistic: return Logistic(a).v;
    case kTanh: return Tanh(a).v;
    case kCos: return a.is_double() ? libm("cos") : Trigonometric(kCos, a).v;
    case kSin: return a.is_double() ? libm("sin") : Trigonometric(kSin, a).v;
    case kErf: return a.is_double() ? libm("erf") : ErfOfFloat(a).v;
    case kAcos: return libm("acos");
    case kAcosh: return libm("acosh");
    case kAsin: return libm("asin");
    case kAsinh: return libm("asinh");
    case kAtanh: return libm("atanh");
    case kCbrt: return libm("cbrt");
    case kCosh: return libm("cosh");
    case kSinh: return libm("sinh");
    case kTan: return libm("tan");
    case kAtan2: return CallLibm(e, "atan2", {x, y});
    case kPower: return CallLibm(e, "pow", {x, y});
    case kRemainder: return CallLibm(e, "fmod", {x, y});
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace

Value* EmitFunction(Emitter& e, Opcode opcode, Value* x, Value* y) {
  auto common = [&] { return CommonFunction(e, opcode, x, y); };
  if (!e.shuns_calls()) return common();
  const Real a{&e, x};
  if (opcode == kSin || opcode == kCos || opcode == kTan)
    return Trigonometric(opcode, a).v;
  const Real wide = Widened(a);
  const std::optional<Real> result =
      InDouble(opcode, wide, Widened({&e, y}), a.is_double());
  if (!result) return common();
  if (!a.is_double()) return RoundedLike(a, *result).v;
  Value* is_hard = opcode == kSinh || opcode == kCosh ? Abs(a) > kLargestGrowth
                                                      : IsExtreme(e, x);
  if (y != x) is_hard = e.CreateOr(is_hard, IsExtreme(e, y));
  return Unless(e, is_hard, result->v, common);
}

Value* IsExtreme(Emitter& e, Value* x) {
  const Real size = Abs({&e, x});
  return e.CreateOr((size > 0x1p300),
                    e.CreateAnd((size > 0), (size < 0x1p-300)));
}

Value* Unless(Emitter& e, Value* is_hard, Value* quick,
              absl::FunctionRef<Value*()> careful) {
  llvm::AllocaInst* result = e.Variable(quick);
  e.If(LanesOf(is_hard) == 1 ? is_hard : e.CreateOrReduce(is_hard),
       [&] { e.CreateStore(e.Select(is_hard, careful(), quick), result); });
  return e.Read(result);
}

}  // namespace hlocheck

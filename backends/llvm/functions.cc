#include "backends/llvm/functions.h"

#include <cmath>
#include <numbers>

#include "backends/llvm/conversions.h"
#include "backends/llvm/real.h"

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
  Reduced(Real x, TwoParts period) : rest(x) {
    // Adding this leaves a rounded integer in the low bits.
    const Real shifter = x.Number(std::ldexp(1.5, x.mantissa_bits()));
    const Real shifted =
        MulAdd(x, x.Number(1 / (period.high + period.low)), shifter);
    const Real whole = shifted - shifter;
    count = x.e->CreateSub(shifted.bits(), shifter.bits());
    rest = MulAdd(whole, x.Number(-period.low),
                  MulAdd(whole, x.Number(-period.high), x));
  }

  Value* count;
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

// exp(rest) * 2^count. Two factors reach the subnormals and infinity.
Real ScaledExp(Real rest, Value* count) {
  Value* half = rest.e->CreateAShr(count, 1);
  return (Expm1NearZero(rest) + 1) * PowerOfTwo(rest, half) *
         PowerOfTwo(rest, rest.e->CreateSub(count, half));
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

// The argument is reduced in double, which holds up to 2^20. Beyond that the C
// library takes over.
Real SinOrCosOfFloat(Real x, bool is_cos) {
  Emitter& e = *x.e;
  const Reduced r({&e, e.CreateFPExt(x.v, TypeLike(x.v, e.getDoubleTy()))},
                  {0x1.921fb544p+0, 0x1.0b4611a626331p-34});
  const Real angle{&e, e.CreateFPTrunc(r.rest.v, x.v->getType())};
  Value* quadrant = e.CreateTrunc(r.count, TypeLike(x.v, e.getInt32Ty()));
  if (is_cos) quadrant = e.CreateAdd(quadrant, IntegerLike(quadrant, 1));
  const Real square = angle * angle;
  const Real sine =
      MulAdd(-square * angle,
             Polynomial(square, InverseFactorials(3, 9, 2, -1)), angle);
  const Real cosine =
      MulAdd(-square, Polynomial(square, InverseFactorials(2, 10, 2, -1)),
             x.Number(1));
  Real y = Choose(e.CreateIsNull(e.CreateAnd(quadrant, 1)), sine, cosine);
  y = Choose(e.CreateIsNull(e.CreateAnd(quadrant, 2)), y, -y);
  if (!is_cos) y = Choose(x.Is(0), x, y);

  llvm::AllocaInst* result = e.Variable(y.v);
  Value* is_large = Abs(x) > 0x1p20;
  e.If(LanesOf(x.v) == 1 ? is_large : e.CreateOrReduce(is_large), [&] {
    Value* careful = CallLibm(e, is_cos ? "cos" : "sin", {x.v});
    e.CreateStore(e.CreateSelect(is_large, careful, y.v), result);
  });
  return {&e, e.Read(result)};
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

Value* EmitFunction(Emitter& e, Opcode opcode, Value* x, Value* y) {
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
    case kCos: return a.is_double() ? libm("cos") : SinOrCosOfFloat(a, true).v;
    case kSin: return a.is_double() ? libm("sin") : SinOrCosOfFloat(a, false).v;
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

}  // namespace hlocheck

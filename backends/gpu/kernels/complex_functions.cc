// The formulas avoid cancellation, scale by powers of two against overflow, and
// keep the sign of a zero on a branch cut. The inverse functions and tanh
// follow Kahan's "Branch Cuts for Complex Elementary Functions".

#include "backends/gpu/kernels/complex_functions.h"

#include <cmath>
#include <numbers>

#include "backends/llvm/conversions.h"
#include "backends/llvm/element_ops.h"
#include "backends/llvm/functions.h"
#include "backends/llvm/real.h"
#include "llvm/IR/Module.h"

namespace hlocheck {
namespace {

namespace intrinsic = llvm::Intrinsic;
using std::numbers::pi;

struct Complex {
  Complex Number(double value) const {
    return {re.Number(value), re.Number(0)};
  }
  Complex operator+(Complex w) const { return {re + w.re, im + w.im}; }
  Complex operator+(double x) const { return {re + x, im}; }
  Complex operator-() const { return {-re, -im}; }
  Complex operator*(Complex w) const {
    return {re * w.re - im * w.im, re * w.im + im * w.re};
  }
  Complex operator*(Real x) const { return {re * x, im * x}; }
  Complex operator/(Real x) const { return {re / x, im / x}; }
  Value* Is(double x) const {
    Value* is_real = im.Is(0);
    return re.e->CreateAnd(re.Is(x), is_real);
  }

  Real re;
  Real im;
};

Real Call(const char* name, Real x) {
  return {x.e, CallLibm(*x.e, name, {x.v})};
}
Real Call(const char* name, Real x, Real y) {
  return {x.e, CallLibm(*x.e, name, {x.v, y.v})};
}
Real Apply(intrinsic::ID id, Real x) {
  return {x.e, x.e->CreateUnaryIntrinsic(id, x.v)};
}
Real Apply(intrinsic::ID id, Real x, Real y) {
  return {x.e, x.e->CreateBinaryIntrinsic(id, x.v, y.v)};
}
Real Max(Real x, Real y) { return Apply(intrinsic::maxnum, x, y); }
Real Min(Real x, Real y) { return Apply(intrinsic::minnum, x, y); }
Complex Choose(Value* condition, Complex z, Complex w) {
  return {Choose(condition, z.re, w.re), Choose(condition, z.im, w.im)};
}

Complex TimesI(Complex z) { return {-z.im, z.re}; }
Complex OverI(Complex z) { return {z.im, -z.re}; }
Real Magnitude(Complex z) { return Call("hypot", z.re, z.im); }
Real LargerPart(Complex z) { return Max(Abs(z.re), Abs(z.im)); }

// A normal power of two near the magnitude.
Real ScaleOf(Complex z) {
  constexpr uint64_t kExponentBits = uint64_t{0x7ff} << 52;
  Emitter& e = *z.re.e;
  const Real size =
      Min(Max(LargerPart(z), z.re.Number(0x1p-1022)), z.re.Number(0x1p1023));
  return {&e, EmitFromBits(e, e.CreateAnd(EmitBits(e, size.v), kExponentBits),
                           ElementType::kF64)};
}

Complex Divide(Complex z, Complex w) {
  const Real above = ScaleOf(z);
  const Real below = ScaleOf(w);
  const Complex v = w / below;
  const Complex quotient = z / above * Complex{v.re, -v.im} /
                           (v.re * v.re + v.im * v.im) * (above / below);
  return Choose(w.Is(0), z / w.re, quotient);
}

// factor * sin(angle), which is zero for that angle whatever the factor.
Real TimesSine(Real factor, Real angle) {
  return Choose(angle.Is(0), angle * WithSignOf(angle.Number(1), factor),
                factor * Call("sin", angle));
}

Complex Exp(Complex z) {
  const Real size = Call("exp", z.re);
  // The angle may be no number then, as in a power of zero.
  return Choose(z.re.Is(-INFINITY), z.Number(0),
                {size * Call("cos", z.im), TimesSine(size, z.im)});
}

Complex Expm1(Complex z) {
  const Real half = Call("sin", z.im * 0.5);
  return {Call("expm1", z.re) * Call("cos", z.im) - half * half * 2, Exp(z).im};
}

Complex Logistic(Complex z) {
  Value* is_negative = z.re < 0;
  const Complex w = Choose(is_negative, z, -z);
  const Complex small = Exp(w);
  const Real half = Call("cos", w.im * 0.5);
  const Complex sum{Call("expm1", w.re) * Call("cos", w.im) + half * half * 2,
                    small.im};
  return Divide(Choose(is_negative, small, z.Number(1)), sum);
}

Complex Log(Complex z) {
  const Real large = LargerPart(z);
  const Real small = Min(Abs(z.re), Abs(z.im));
  const Real near =
      Call("log1p", (large + -1) * (large + 1) + small * small) * 0.5;
  const Real scale = ScaleOf(z);
  const Real far = Call("log", Magnitude(z / scale)) + Call("log", scale);
  return {Choose(Abs(far) < 0.5, near, far), Call("atan2", z.im, z.re)};
}

Complex Log1p(Complex z) {
  const Complex far = Log(z + 1);
  const Real near = Call("log1p", z.re * (z.re + 2) + z.im * z.im) * 0.5;
  return {Choose(LargerPart(z) < 0.25, near, far.re), far.im};
}

Complex Sqrt(Complex z) {
  const Real large = LargerPart(z);
  const Real scale = Choose(large > 1, large.Number(2), large.Number(0x1p-54));
  const Complex w = z / (scale * scale);
  const Real root = Apply(intrinsic::sqrt, (Abs(w.re) + Magnitude(w)) * 0.5);
  const Real major = root * scale;
  const Real minor = Choose(root.Is(0), root, Abs(z.im) / (major * 2));
  Value* is_left = z.re < 0;
  const Complex finite{Choose(is_left, minor, major),
                       WithSignOf(Choose(is_left, major, minor), z.im)};
  return Choose(Abs(z.im).Is(INFINITY), {Abs(z.im), z.im}, finite);
}

Complex Power(Complex z, Complex w) {
  Emitter& e = *z.re.e;
  Value* vanishes = e.CreateAnd({z.Is(0), w.im.Is(0), w.re > 0});
  const Complex power = Choose(vanishes, z.Number(0), Exp(w * Log(z)));
  return Choose(e.CreateOr({w.Is(0), z.Is(1)}), z.Number(1), power);
}

Complex Sign(Complex z) {
  const Complex w = z / ScaleOf(z);
  return Choose(z.Is(0), z, w / Magnitude(w));
}

Complex Sinh(Complex z) {
  return {Call("sinh", z.re) * Call("cos", z.im),
          TimesSine(Call("cosh", z.re), z.im)};
}

Complex Cosh(Complex z) {
  return {Call("cosh", z.re) * Call("cos", z.im),
          TimesSine(Call("sinh", z.re), z.im)};
}

Complex Tanh(Complex z) {
  const Real t = Call("tan", z.im);
  const Real secant_squared = t * t + 1;
  const Real s = Call("sinh", z.re);
  const Complex near = Complex{secant_squared * Call("cosh", z.re) * s, t} /
                       (secant_squared * s * s + 1);
  const Complex far{WithSignOf(t.Number(1), z.re),
                    t / secant_squared * 4 * Call("exp", Abs(z.re) * -2)};
  return Choose(Abs(z.re) > 22, far, near);
}

Complex Asin(Complex z) {
  const Complex u = Sqrt(-z + 1);
  const Complex v = Sqrt(z + 1);
  return {Call("atan2", z.re, u.re * v.re - u.im * v.im),
          Call("asinh", u.re * v.im - u.im * v.re)};
}

Complex Acos(Complex z) {
  const Complex u = Sqrt(-z + 1);
  const Complex v = Sqrt(z + 1);
  return {Call("atan2", u.re, v.re) * 2,
          Call("asinh", v.re * u.im - v.im * u.re)};
}

Complex Acosh(Complex z) {
  const Complex u = Sqrt(z + -1);
  const Complex v = Sqrt(z + 1);
  return {Call("asinh", u.re * v.re + u.im * v.im),
          Call("atan2", u.im, v.re) * 2};
}

// Far out the two logarithms would cancel, so it goes by the reciprocal.
Complex Atanh(Complex z) {
  Value* is_far = LargerPart(z) > 2;
  const Complex w = Choose(is_far, Divide(z.Number(1), z), z);
  const Complex value = (Log1p(w) + -Log1p(-w)) * z.re.Number(0.5);
  const Real turn = WithSignOf(z.re.Number(pi / 2), z.im);
  return {value.re, Choose(is_far, value.im + turn, value.im)};
}

// The defining formula cancels where one operand is far the smaller, and then
// only picks the branch of an arctangent.
Complex Atan2(Complex z, Complex w) {
  const Real scale = Max(ScaleOf(z), ScaleOf(w));
  const Complex y = z / scale;
  const Complex x = w / scale;
  const Complex rough = OverI(Log(Divide(x + TimesI(y), Sqrt(y * y + x * x))));
  const Complex ratio = Divide(z, w);
  const Complex angle = OverI(Atanh(TimesI(ratio)));
  const Real turns =
      Apply(intrinsic::roundeven, (rough.re - angle.re) * (1 / pi));
  return Choose(LargerPart(ratio) < 0.5, {angle.re + turns * pi, angle.im},
                rough);
}

// The whole part of the exponent is kept out of the product with log(2).
Complex Exp2(Complex z) {
  const Real whole = Apply(intrinsic::roundeven,
                           Choose(Abs(z.re) < 1000, z.re, z.re.Number(0)));
  const Complex rest =
      Exp({(z.re - whole) * std::numbers::ln2, z.im * std::numbers::ln2});
  const Real scale = Call("pow", whole.Number(2), whole);
  return {rest.re * scale, rest.im * scale};
}

Complex Log2(Complex z) {
  const Complex natural = Log(z);
  return {natural.re * std::numbers::log2e, natural.im * std::numbers::log2e};
}

Complex Evaluate(Opcode opcode, Complex z, Complex w) {
  using enum Opcode;
  // clang-format off
  switch (opcode) {
    case kAcos: return Acos(z);
    case kAcosh: return Acosh(z);
    case kAsin: return Asin(z);
    case kAsinh: return OverI(Asin(TimesI(z)));
    case kAtan2: return Atan2(z, w);
    case kAtanh: return Atanh(z);
    case kCos: return Cosh(TimesI(z));
    case kCosh: return Cosh(z);
    case kDivide: return Divide(z, w);
    case kExp: return Exp(z);
    case kExp2: return Exp2(z);
    case kExpm1: return Expm1(z);
    case kLog: return Log(z);
    case kLog1p: return Log1p(z);
    case kLog2: return Log2(z);
    case kLogistic: return Logistic(z);
    case kPower: return Power(z, w);
    case kRsqrt: return Divide(z.Number(1), Sqrt(z));
    case kSign: return Sign(z);
    case kSin: return OverI(Sinh(TimesI(z)));
    case kSinh: return Sinh(z);
    case kSqrt: return Sqrt(z);
    case kTan: return OverI(Tanh(TimesI(z)));
    case kTanh: return Tanh(z);
    default: break;
  }
  // clang-format on
  z.re.e->Lack("complex " + std::string(NameOf(opcode)), ElementType::kF64);
  return z;
}

llvm::Function* FunctionFor(Emitter& e, Opcode opcode,
                            llvm::FunctionType* type) {
  const std::string name =
      "complex_op_" + std::to_string(static_cast<int>(opcode));
  if (llvm::Function* known = e.module().getFunction(name)) return known;
  llvm::Function* function =
      e.BeginFunction(name, e.getVoidTy(), type->params());
  function->setLinkage(llvm::GlobalValue::InternalLinkage);
  auto part = [&](int i) { return Real{&e, function->getArg(i)}; };
  const Complex value =
      Evaluate(opcode, {part(1), part(2)}, {part(3), part(4)});
  e.CreateStore(EmitComplex(e, value.re.v, value.im.v), function->getArg(5));
  e.CreateRetVoid();
  return function;
}

}  // namespace

void DefineComplexFunctions(Emitter& e) {
  llvm::Function* any = e.module().getFunction(kComplexFunctionSymbol);
  if (any == nullptr) return;
  while (!any->use_empty()) {
    auto* call = llvm::cast<llvm::CallInst>(any->user_back());
    const auto opcode = static_cast<Opcode>(
        llvm::cast<llvm::ConstantInt>(call->getArgOperand(0))->getZExtValue());
    call->setCalledFunction(FunctionFor(e, opcode, any->getFunctionType()));
  }
  any->eraseFromParent();
}

}  // namespace hlocheck

// An f32 or f64 value with operators, so that formulas read as formulas.

#ifndef BACKENDS_LLVM_REAL_H_
#define BACKENDS_LLVM_REAL_H_

#include "backends/llvm/conversions.h"
#include "backends/llvm/emitter.h"

namespace hlocheck {

struct Real {
  Real Number(double value) const { return {e, FloatLike(v, value)}; }
  Real operator+(Real b) const { return {e, e->CreateFAdd(v, b.v)}; }
  Real operator-(Real b) const { return {e, e->CreateFSub(v, b.v)}; }
  Real operator*(Real b) const { return {e, e->CreateFMul(v, b.v)}; }
  Real operator/(Real b) const { return {e, e->CreateFDiv(v, b.v)}; }
  Real operator+(double b) const { return *this + Number(b); }
  Real operator-(double b) const { return *this - Number(b); }
  Real operator*(double b) const { return *this * Number(b); }
  Real operator-() const { return {e, e->CreateFNeg(v)}; }
  // All false for NaN.
  Value* operator<(double b) const { return e->CreateFCmpOLT(v, Number(b).v); }
  Value* operator>(double b) const { return e->CreateFCmpOGT(v, Number(b).v); }
  Value* Is(double b) const { return e->CreateFCmpOEQ(v, Number(b).v); }

  bool is_double() const { return v->getType()->getScalarType()->isDoubleTy(); }
  int mantissa_bits() const { return is_double() ? 52 : 23; }
  Value* bits() const { return EmitBits(*e, v); }
  Real WithBits(Value* b) const {
    return {e, e->CreateBitCast(b, v->getType())};
  }

  Emitter* e;
  Value* v;
};

inline Real Choose(Value* condition, Real a, Real b) {
  return {a.e, a.e->CreateSelect(condition, a.v, b.v)};
}

inline Real Abs(Real x) {
  return {x.e, x.e->CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x.v)};
}

inline Real WithSignOf(Real magnitude, Real x) {
  return {x.e, x.e->CreateCopySign(magnitude.v, x.v)};
}

}  // namespace hlocheck

#endif  // BACKENDS_LLVM_REAL_H_

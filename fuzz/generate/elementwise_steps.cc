#include <algorithm>
#include <utility>
#include <vector>

#include "fuzz/generate/steps.h"
#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"

namespace hlocheck {
namespace {

using enum Opcode;

// Moves `x` to where the function is a number.
Op IntoDomain(Opcode opcode, Op x) {
  if (!IsFloat(x.type())) return x;
  switch (opcode) {
    case kLog:
    case kLog1p:
    case kLog2:
    case kPower:
    case kRsqrt:
    case kSqrt:
      return Elementwise(kAbs, {x});
    case kAcosh:
      return Elementwise(kAbs, {x}) + FullLike(x, 1);
    case kAcos:
    case kAsin:
    case kAtanh:
      return Elementwise(kSin, {x});
    default:
      return x;
  }
}

// Now and then with an accuracy that every backend of ours and XLA's can meet.
Op Unary(Scope& s, Op x) {
  constexpr Opcode kTakeAccuracy[] = {kCos,   kExp, kExpm1, kLog, kLog1p,
                                      kRsqrt, kSin, kSqrt,  kTanh};
  Instruction op{.opcode = s.opcode()};
  if (x.type() == ElementType::kF32 &&
      std::ranges::count(kTakeAccuracy, op.opcode) > 0 && s.choose().OneIn(6)) {
    op.annotations = {
        {"result_accuracy",
         s.choose().OneOf(
             {"{mode=highest}", "{tolerance={atol=0,rtol=0,ulps=16}}"})}};
  }
  return s.builder().Add(std::move(op), {x});
}

Op Compared(Scope& s, Op a, Op b) {
  const auto direction =
      static_cast<Direction>(s.choose().Below(IsComplex(a.type()) ? 2 : 6));
  return Compare(a, b, direction,
                 IsFloat(a.type()) && s.choose().OneIn(5) ? s.FullOrder()
                                                          : Order::kPartial);
}

std::vector<ElementType> TypesOf(Scope& s, Kinds kinds) {
  std::vector<ElementType> types;
  for (const ElementTypeInfo& info : ArrayElementTypes()) {
    if ((KindsOf(info.kind) & kinds) != 0 &&
        !s.draft().focus.Excludes(info.type)) {
      types.push_back(info.type);
    }
  }
  return types;
}

ElementType OtherType(Scope& s, ElementType from) {
  using enum ElementType;
  if (IsComplex(from)) return from == kC64 ? kC128 : kC64;
  const ElementType own = s.Type(kAnyKind);
  const ElementType kin =
      IsFloat(from) ? s.choose().OneOf({kF32, kBF16, kF16, kF64, kS32})
                    : s.choose().OneOf({kS32, kS8, kU8, kS16, kU32, kS64, kF32,
                                        kF32, kPred});
  const ElementType any = s.choose().OneOf(TypesOf(s, kAnyKind));
  const int64_t form = s.choose().Below(8);
  const bool keeps_to_own = form < 3 || !s.draft().focus.types.empty();
  if (own != from && keeps_to_own) return own;
  return form == 7 ? any : kin;
}

}  // namespace

Op DrawElementwise(Scope& s) {
  Op x = s.Operand();
  if (s.choose().OneIn(2)) x = IntoDomain(s.opcode(), x);
  if (InfoOf(s.opcode()).arity == 1) return Unary(s, x);
  const Op y = s.Like(x);
  const Op result =
      Elementwise(s.opcode(), s.choose().OneIn(3) ? Ops{y, x} : Ops{x, y});
  // Constants that may be merged, or moved across a comparison.
  const int64_t sequel = IsComplex(x.type()) ? 0 : s.choose().Below(12);
  if (sequel < 10) return result;
  const Op constant = s.Notable(x.type());
  return sequel == 10 ? Elementwise(s.opcode(), {result, constant})
                      : Compared(s, result, constant);
}

Op DrawFma(Scope& s) {
  // XLA computes it in no other types.
  const Op x =
      s.choose().OneIn(4)
          ? s.Operand()
          : s.Of(s.choose().OneOf({ElementType::kF32, ElementType::kF64}),
                 s.Sizes(0));
  const Op y = s.Like(x);
  // What the rounded product lost, which only one rounding gets right.
  const Op z = s.choose().OneIn(4) ? -(x * y) : s.Like(x);
  return Elementwise(kFma, {x, y, z});
}

Op DrawGamma(Scope& s) {
  const char* target = s.choose().OneOf({"cpu_lgamma_ffi", "cpu_digamma_ffi"});
  if (s.draft().focus.Excludes(target)) return DrawSelect(s);
  const Op x = s.Of(ElementType::kF32, s.Sizes(0));
  Instruction op{.opcode = kCustomCall,
                 .shape = Shape(x.type(), x.dims()),
                 .annotations = {{"api_version", "API_VERSION_TYPED_FFI"}}};
  op.attributes.Set(attr::kCustomCallTarget, target);
  return s.builder().Add(std::move(op), {x});
}

Op DrawCompare(Scope& s) {
  const Op x = s.Any(s.choose().OneIn(8) ? kAnyKind : kNumbers);
  const Op y = s.Like(x);
  const Op result = s.choose().OneIn(3) ? Compared(s, y, x) : Compared(s, x, y);
  return s.choose().OneIn(8) ? ~result : result;
}

Op DrawSelect(Scope& s) {
  const Op x = s.Any(s.choose().OneIn(8) ? kAnyKind : kNumbers);
  const Op y = s.Like(x);
  // On its own operands, as a maximum or an absolute value is written by hand.
  const Op predicate =
      s.choose().OneIn(3)
          ? Compared(s, x, y)
          : s.Of(ElementType::kPred, s.choose().OneIn(5) ? Dims{} : x.dims());
  const Op negated = s.choose().OneIn(8) ? ~predicate : predicate;
  const Op first = s.choose().OneIn(8) ? Select(predicate, x, s.Like(x)) : x;
  return s.choose().OneIn(2) ? Select(negated, y, first)
                             : Select(negated, first, y);
}

Op DrawClamp(Scope& s) {
  const Op x = s.Operand();
  const Op min = s.Like(x);
  const Op max = s.Like(x);
  switch (s.choose().Below(6)) {
    case 4:
      return Min(Max(x, min), max);
    case 5:
      return Max(Min(x, max), min);
    default:
      return Clamp(min, x, max);
  }
}

Op DrawConvert(Scope& s) {
  const Op x = s.Operand();
  const Op converted = Convert(x, OtherType(s, x.type()));
  switch (IsComplex(converted.type()) ? 0 : s.choose().Below(8)) {
    case 4:
    case 5:
      return Convert(converted, x.type());
    case 6:
      return Convert(converted, OtherType(s, converted.type()));
    case 7:
      return Compared(s, converted,
                      s.choose().OneIn(2)
                          ? s.Notable(converted.type())
                          : Convert(s.Like(x), converted.type()));
    default:
      return converted;
  }
}

Op DrawBitcastConvert(Scope& s) {
  const Op x = s.Operand();
  const int bits = BitWidth(x.type());
  const int64_t last = x.rank() > 0 ? x.dims().back() : 0;
  std::vector<ElementType> types = TypesOf(s, kReals);
  std::erase_if(types, [&](ElementType type) {
    const int to = BitWidth(type);
    return to != bits &&
           (bits < 8 || to < 8 || (to > bits && to != bits * last));
  });
  return BitcastConvert(x, s.choose().OneOf(types));
}

Op DrawReducePrecision(Scope& s) {
  const Op x = s.Operand();
  const int exponent_bits = s.choose().OneOf({8, 8, 5, 5, 4, 11, 3, 2, 1, 12});
  return ReducePrecision(
      x, exponent_bits,
      s.choose().OneOf({7, 7, 10, 10, 3, 2, 1, 0, 5, 16, 22, 23, 30, 52}));
}

Op DrawStochasticConvert(Scope& s) {
  using enum ElementType;
  const bool is_half = s.choose().OneIn(3);
  const Op x = s.Of(is_half ? kBF16 : kF32, s.Sizes(0));
  return s.builder().Add({.opcode = kStochasticConvert,
                          .shape = Shape(s.choose().OneOf({kS32, kS8}))},
                         {x, s.Fresh(is_half ? kU16 : kU32, x.dims())});
}

Op DrawComplex(Scope& s) {
  const ElementType type = ComponentType(s.Type());
  const Op real = s.Of(type, s.Sizes(0));
  const Op z = Elementwise(kComplex, {real, s.Like(real)});
  return s.choose().OneIn(3)
             ? Elementwise(s.choose().OneOf({kReal, kImag}), {z})
             : z;
}

Op DrawMap(Scope& s) {
  const Op x = s.Operand();
  const Op y = s.Like(x);
  Builder b(s.builder(), "mapped");
  const Op p = b.Parameter(Shape(x.type()));
  const Op q = b.Parameter(Shape(x.type()));
  const int64_t form = s.choose().Below(3);
  const Op root = form == 0 ? p + q : form == 1 ? q - p : p * q - p;
  return Map({x, y}, b.BuildForParent(root));
}

}  // namespace hlocheck

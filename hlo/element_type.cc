#include "hlo/element_type.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace hlocheck {
namespace internal {

using enum ElementType;
using enum FloatSpecials;

// In the order of the enum.
constexpr ElementTypeInfo kElementTypes[] = {
    {kPred, "pred", TypeKind::kPred, 1},
    {kS1, "s1", TypeKind::kSigned, 1},
    {kS2, "s2", TypeKind::kSigned, 2},
    {kS4, "s4", TypeKind::kSigned, 4},
    {kS8, "s8", TypeKind::kSigned, 8},
    {kS16, "s16", TypeKind::kSigned, 16},
    {kS32, "s32", TypeKind::kSigned, 32},
    {kS64, "s64", TypeKind::kSigned, 64},
    {kU1, "u1", TypeKind::kUnsigned, 1},
    {kU2, "u2", TypeKind::kUnsigned, 2},
    {kU4, "u4", TypeKind::kUnsigned, 4},
    {kU8, "u8", TypeKind::kUnsigned, 8},
    {kU16, "u16", TypeKind::kUnsigned, 16},
    {kU32, "u32", TypeKind::kUnsigned, 32},
    {kU64, "u64", TypeKind::kUnsigned, 64},
    {kF4E2M1FN, "f4e2m1fn", TypeKind::kFloat, 4, {2, 1, 1, kFiniteOnly}},
    {kF6E2M3FN, "f6e2m3fn", TypeKind::kFloat, 6, {2, 3, 1, kFiniteOnly}},
    {kF6E3M2FN, "f6e3m2fn", TypeKind::kFloat, 6, {3, 2, 3, kFiniteOnly}},
    {kF8E3M4, "f8e3m4", TypeKind::kFloat, 8, {3, 4, 3, kIeee}},
    {kF8E4M3, "f8e4m3", TypeKind::kFloat, 8, {4, 3, 7, kIeee}},
    {kF8E4M3FN, "f8e4m3fn", TypeKind::kFloat, 8, {4, 3, 7, kNanAllOnes}},
    {kF8E4M3FNUZ,
     "f8e4m3fnuz",
     TypeKind::kFloat,
     8,
     {4, 3, 8, kNanNegativeZero}},
    {kF8E4M3B11FNUZ,
     "f8e4m3b11fnuz",
     TypeKind::kFloat,
     8,
     {4, 3, 11, kNanNegativeZero}},
    {kF8E5M2, "f8e5m2", TypeKind::kFloat, 8, {5, 2, 15, kIeee}},
    {kF8E5M2FNUZ,
     "f8e5m2fnuz",
     TypeKind::kFloat,
     8,
     {5, 2, 16, kNanNegativeZero}},
    {kF8E5M3FNU, "f8e5m3fnu", TypeKind::kFloat, 8, {5, 3, 15, kUnsigned}},
    {kF8E8M0FNU, "f8e8m0fnu", TypeKind::kFloat, 8, {8, 0, 127, kPowersOfTwo}},
    {kBF16, "bf16", TypeKind::kFloat, 16, {8, 7, 127, kIeee}},
    {kF16, "f16", TypeKind::kFloat, 16, {5, 10, 15, kIeee}},
    {kF32, "f32", TypeKind::kFloat, 32, {8, 23, 127, kIeee}},
    {kF64, "f64", TypeKind::kFloat, 64, {11, 52, 1023, kIeee}},
    {kC64, "c64", TypeKind::kComplex, 64, {8, 23, 127, kIeee}},
    {kC128, "c128", TypeKind::kComplex, 128, {11, 52, 1023, kIeee}},
    {kToken, "token", TypeKind::kNotArray, 0},
    {kOpaque, "opaque", TypeKind::kNotArray, 0},
    {kTuple, "tuple", TypeKind::kNotArray, 0},
};

}  // namespace internal

std::span<const ElementTypeInfo> ArrayElementTypes() {
  return {&InfoOf(ElementType::kPred), &InfoOf(ElementType::kToken)};
}

std::optional<ElementType> ElementTypeFromName(std::string_view name) {
  for (const ElementTypeInfo& info : internal::kElementTypes) {
    if (info.name == name) return info.type;
  }
  return std::nullopt;
}

ElementType ComponentType(ElementType type) {
  if (type == ElementType::kC64) return ElementType::kF32;
  if (type == ElementType::kC128) return ElementType::kF64;
  return type;
}

int64_t MinInteger(ElementType type) {
  return IsSigned(type) ? -static_cast<int64_t>(MaxInteger(type)) - 1 : 0;
}

uint64_t MaxInteger(ElementType type) {
  const uint64_t all_ones = ~uint64_t{0} >> (64 - BitWidth(type));
  return IsSigned(type) ? all_ones >> 1 : all_ones;
}

}  // namespace hlocheck

// XLA's element types, described by one table.

#ifndef HLO_ELEMENT_TYPE_H_
#define HLO_ELEMENT_TYPE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "hlo/float_format.h"

namespace hlocheck {

// clang-format off
enum class ElementType : uint8_t {
  kPred,
  kS1, kS2, kS4, kS8, kS16, kS32, kS64,
  kU1, kU2, kU4, kU8, kU16, kU32, kU64,
  kF4E2M1FN, kF6E2M3FN, kF6E3M2FN,
  kF8E3M4, kF8E4M3, kF8E4M3FN, kF8E4M3FNUZ, kF8E4M3B11FNUZ,
  kF8E5M2, kF8E5M2FNUZ, kF8E5M3FNU, kF8E8M0FNU,
  kBF16, kF16, kF32, kF64,
  kC64, kC128,
  kToken, kOpaque, kTuple,
};
// clang-format on

enum class TypeKind : uint8_t {
  kPred,
  kSigned,
  kUnsigned,
  kFloat,
  kComplex,
  kNotArray
};

// A set of TypeKinds.
using Kinds = unsigned;
constexpr Kinds KindsOf(TypeKind kind) { return 1U << static_cast<int>(kind); }
inline constexpr Kinds kPreds = KindsOf(TypeKind::kPred);
inline constexpr Kinds kSigneds = KindsOf(TypeKind::kSigned);
inline constexpr Kinds kIntegers = kSigneds | KindsOf(TypeKind::kUnsigned);
inline constexpr Kinds kFloats = KindsOf(TypeKind::kFloat);
inline constexpr Kinds kComplexes = KindsOf(TypeKind::kComplex);
inline constexpr Kinds kInexact = kFloats | kComplexes;
inline constexpr Kinds kNumbers = kIntegers | kInexact;
inline constexpr Kinds kAnyKind = kNumbers | kPreds;

struct ElementTypeInfo {
  ElementType type;
  std::string_view name;
  TypeKind kind;
  int bits;              // Of the value: 1 for pred, 4 for s4, 64 for c64.
  FloatFormat format{};  // Of a float, or of each part of a complex number.
};

namespace internal {
extern const ElementTypeInfo kElementTypes[];
}  // namespace internal

inline const ElementTypeInfo& InfoOf(ElementType type) {
  return internal::kElementTypes[static_cast<int>(type)];
}

// Every type that an array can hold.
std::span<const ElementTypeInfo> ArrayElementTypes();
std::optional<ElementType> ElementTypeFromName(std::string_view name);

inline std::string_view NameOf(ElementType t) { return InfoOf(t).name; }
inline TypeKind KindOf(ElementType t) { return InfoOf(t).kind; }
inline int BitWidth(ElementType t) { return InfoOf(t).bits; }
// Bytes per element in a Literal, where a sub-byte element has a byte to
// itself.
inline int ByteSize(ElementType t) { return (BitWidth(t) + 7) / 8; }
inline const FloatFormat& FormatOf(ElementType t) { return InfoOf(t).format; }

inline bool IsSigned(ElementType t) { return KindOf(t) == TypeKind::kSigned; }
inline bool IsUnsigned(ElementType t) {
  return KindOf(t) == TypeKind::kUnsigned;
}
// Not pred.
inline bool IsInteger(ElementType t) { return IsSigned(t) || IsUnsigned(t); }
inline bool IsFloat(ElementType t) { return KindOf(t) == TypeKind::kFloat; }
inline bool IsComplex(ElementType t) { return KindOf(t) == TypeKind::kComplex; }

// The type of each part of a complex type; any other type is its own.
ElementType ComponentType(ElementType type);

// The range of an integer type or pred.
int64_t MinInteger(ElementType type);
uint64_t MaxInteger(ElementType type);

}  // namespace hlocheck

#endif  // HLO_ELEMENT_TYPE_H_

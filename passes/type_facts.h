// What a pass may conclude from element types: whether a convert loses
// anything, and whether an op can see the bits of a NaN.

#ifndef PASSES_TYPE_FACTS_H_
#define PASSES_TYPE_FACTS_H_

#include "hlo/module.h"

namespace hlocheck {

// Holds any value of any integer type, and the sum of two.
using Integer = __int128;

inline bool IsIntegerOrPred(ElementType type) {
  return IsInteger(type) || type == ElementType::kPred;
}

// The value that the low bits of `value` have in an integer type or pred.
Integer Wrapped(ElementType type, Integer value);

// Whether a convert from `narrow` to `wide` changes no value, counting -0, the
// infinities and NaN.
bool HoldsEveryValue(ElementType wide, ElementType narrow);

// Whether some op can tell one NaN from another. Arithmetic makes a signaling
// NaN quiet, so in such a module even x * 1 is not x.
bool ReadsNanBits(const Module& module);

}  // namespace hlocheck

#endif  // PASSES_TYPE_FACTS_H_

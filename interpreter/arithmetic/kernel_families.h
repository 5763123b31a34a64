// The loops behind Kernel, a file for each kind of element.

#ifndef INTERPRETER_ARITHMETIC_KERNEL_FAMILIES_H_
#define INTERPRETER_ARITHMETIC_KERNEL_FAMILIES_H_

#include <cstdint>

#include "interpreter/arithmetic/kernel.h"
#include "interpreter/arithmetic/vectorized.h"

namespace hlocheck {

// Each is null if the op has no meaning for the type.
Kernel::Loop FloatLoop(const Kernel& kernel);
Kernel::Loop IntegerLoop(const Kernel& kernel);
Kernel::Loop ComplexLoop(const Kernel& kernel);
Kernel::Loop ConvertLoop(const Kernel& kernel);

// A combiner is often run on one element, which is not worth the dispatch.
// With one vector a step, a short run is all in vectors too.
template <typename Body>
void ForEachLane(int64_t count, Body body) {
  if (count == 1) return body(0);
  Vectorized([=] {
#pragma clang loop interleave_count(1)
    for (int64_t i = 0; i < count; ++i) body(i);
  });
}

template <typename T>
bool Holds(Direction direction, T a, T b) {
  switch (direction) {
    case Direction::kEq:
      return a == b;
    case Direction::kNe:
      return a != b;
    case Direction::kLt:
      return a < b;
    case Direction::kLe:
      return a <= b;
    case Direction::kGt:
      return a > b;
    case Direction::kGe:
      break;
  }
  return a >= b;
}

template <auto kKey, Direction kDirection>
void CompareKeys(const Kernel& /*kernel*/, const Lane* const* in, Lane* out,
                 int64_t count) {
  const Lane* a = in[0];
  const Lane* b = in[1];
  ForEachLane(count, [=](int64_t i) {
    out[i].bits = Holds(kDirection, kKey(a[i]), kKey(b[i])) ? 1 : 0;
  });
}

// Compares the keys that `kKey` takes from lanes.
template <auto kKey>
Kernel::Loop CompareLoop(Direction direction) {
  using enum Direction;
  const Kernel::Loop loops[] = {CompareKeys<kKey, kEq>, CompareKeys<kKey, kNe>,
                                CompareKeys<kKey, kLt>, CompareKeys<kKey, kLe>,
                                CompareKeys<kKey, kGt>, CompareKeys<kKey, kGe>};
  return loops[static_cast<int>(direction)];
}

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_KERNEL_FAMILIES_H_

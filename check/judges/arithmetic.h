// What kind of float arithmetic a rewrite changes, read from the ops alone.

#ifndef CHECK_JUDGES_ARITHMETIC_H_
#define CHECK_JUDGES_ARITHMETIC_H_

#include <cstdint>
#include <vector>

#include "check/judges/obligation.h"

namespace hlocheck {

// Whether both sides only add, subtract, multiply, divide and move floats.
bool IsRegrouping(const Obligation& obligation);

// Whether `after` rounds a value that it goes on to use, or accumulates, with
// less precision or range than `before` did.
enum class Narrowing : uint8_t {
  kNo,
  kPerhaps,  // Both mix formats, and `after` uses the narrow ones more often.
  kYes,
};
Narrowing NarrowingIn(const Obligation& obligation);

// Those of the module's float and complex values, each once.
std::vector<const FloatFormat*> FormatsIn(const Module& module);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_ARITHMETIC_H_

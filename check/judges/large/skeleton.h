// A module's index arithmetic, without its float arithmetic.
//
// Chosen elements show that the floats are combined rightly, but a fault in an
// index may lie on one diagonal. In a skeleton, each element that is made from
// floats is the bitwise or of all that it reads. So the solver can show that
// two sides read the same at every index, however they round and regroup.

#ifndef CHECK_JUDGES_LARGE_SKELETON_H_
#define CHECK_JUDGES_LARGE_SKELETON_H_

#include "absl/status/statusor.h"
#include "hlo/module.h"

namespace hlocheck {

// For a module as ExcerptOf takes it. Unimplemented if floats decide an index,
// or meet in an op that we cannot take apart.
absl::StatusOr<Module> SkeletonOf(const Module& module);

// Whether all of the array's elements have the same bits.
bool IsUniform(const Literal& array);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_LARGE_SKELETON_H_

// A module in which every float is an f64, so that it nearly computes over the
// reals.

#ifndef CHECK_JUDGES_WIDENING_H_
#define CHECK_JUDGES_WIDENING_H_

#include "absl/status/statusor.h"
#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

// Ops that see the bits of a float, or need its type, still get it. So does a
// convert, with `keeps_converts`.
absl::StatusOr<Module> InDoubles(const Module& module, bool keeps_converts);
Literal InDoubles(const Literal& value);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_WIDENING_H_

// Takes dynamic sizes out of a module, so that a plan can be made of it.
//
// In what goes in and comes out, a dynamic array becomes one of its bounds,
// followed by an s32 for each dynamic dimension.

#ifndef BACKENDS_PLAN_STATIC_SHAPES_H_
#define BACKENDS_PLAN_STATIC_SHAPES_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

bool HasDynamicSizes(const Module& module);
// The module itself if it has none.
absl::StatusOr<Module> WithStaticShapes(const Module& module);

// Between the arrays of a value of this shape, and those of its static form.
std::vector<Literal> ToBounds(const Shape& shape,
                              std::span<const Literal> arrays);
std::vector<Literal> FromBounds(const Shape& shape,
                                std::span<const Literal> arrays);

}  // namespace hlocheck

#endif  // BACKENDS_PLAN_STATIC_SHAPES_H_

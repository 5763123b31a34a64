// One number that stands for an array, at no cost for its size.
//
// It is worked out as the last element would be if data movement moved nothing,
// and if a fold only scaled. So it survives most rewrites, and can propose
// counterparts in a model that is too large to run. It never decides anything.

#ifndef CHECK_CORRESPOND_SKETCH_H_
#define CHECK_CORRESPOND_SKETCH_H_

#include "check/correspond/node.h"
#include "hlo/literal.h"
#include "interpreter/devices/device.h"

namespace hlocheck {

// A scalar. Floats are in double.
Literal SketchOf(const Node& node, const Topology& topology);

// The relative distance, or infinity if a rewrite would hardly bring so much.
double SketchDistance(const Node& a, const Node& b);

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_SKETCH_H_

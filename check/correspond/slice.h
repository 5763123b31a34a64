// Cuts an obligation out of two modules: what a node is computed from and what
// its counterpart is, back to the values that they share.

#ifndef CHECK_CORRESPOND_SLICE_H_
#define CHECK_CORRESPOND_SLICE_H_

#include <optional>
#include <string>
#include <vector>

#include "check/correspond/lockstep.h"
#include "check/correspond/node.h"
#include "check/judges/obligation.h"

namespace hlocheck {

struct Slice {
  // With the values that the run after the rewrite had, if there was one. On
  // several devices, it runs on all of them.
  Obligation obligation;
  std::vector<const Node*> inputs;  // One for each parameter.
  // The same for two slices that differ only in their names and arguments.
  std::string form;
  // Across a partitioner: those of the inputs, and then that of the result.
  std::vector<const Tiling*> tilings{};
  int64_t size = 0;  // In nodes.
};

// The cut lies `depth` ops above the nearest shared values, and higher where
// one side alone reads a value. Nothing if it holds an op that talks to others.
std::optional<Slice> CutOut(const Node& before, const Node& after, int depth,
                            const Lockstep& lockstep, const Obligation& whole);

// The form alone, which costs much less.
std::string FormOf(const Node& before, const Node& after);

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_SLICE_H_

// Numbers that stand for what an instruction does. Two with one label give the
// same results from the same operands, whatever their names, their metadata and
// the layouts that they cannot see.

#ifndef CHECK_CORRESPOND_LABELS_H_
#define CHECK_CORRESPOND_LABELS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "hlo/module.h"
#include "interpreter/devices/tiling.h"

namespace hlocheck {

// A hash, which is the same in every process.
using Label = uint64_t;

// Whether it deals with the host or passes messages, itself or in what it
// calls. Such ops keep their order, and cannot be run out of their module.
bool TalksToOthers(const Instruction& op);

// The instructions that it has labelled must outlive it.
class Labels {
 public:
  // A border of a manual region means what the shardings around it say.
  void AddBorders(const ManualBorders& borders);

  Label Of(const Computation& parent, const Instruction& op);
  // The same, whatever the op calls.
  Label OuterOf(const Computation& parent, const Instruction& op);
  // Of all that the root and the side effects depend on.
  Label Of(const Computation& computation);
  static Label Of(const Shape& shape) { return Of(shape.ToString()); }
  static Label Of(const Tiling& tiling);
  static Label Of(std::string_view key);

 private:
  absl::flat_hash_map<const void*, Label> known_;
  absl::flat_hash_map<const Instruction*, std::string> tilings_;
};

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_LABELS_H_

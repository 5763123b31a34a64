// Bounds for the ops by which devices exchange values. The ranges travel the
// way that the values just did, so every device must call this for the same
// ops.

#ifndef INTERPRETER_ENVELOPE_OPS_DEVICE_BOUNDS_H_
#define INTERPRETER_ENVELOPE_OPS_DEVICE_BOUNDS_H_

#include <map>
#include <utility>

#include "absl/status/statusor.h"
#include "interpreter/envelope/ops/op_bounds.h"

namespace hlocheck {

bool CrossesDevices(const Instruction& op);

class DeviceBounds {
 public:
  explicit DeviceBounds(Device& device) : device_(device) {}

  // For an op that CrossesDevices.
  absl::StatusOr<Enclosure> Bound(const OpToBound& in);

 private:
  absl::StatusOr<Enclosure> Move(const OpToBound& in);
  absl::StatusOr<Enclosure> Reduce(const OpToBound& in);
  Enclosure Fold(const OpToBound& in, std::span<const Enclosure> members);
  // Null if the op's own is neither for this type nor one plain op.
  ComputationPtr CombinerFor(const OpToBound& in, ElementType type);

  Device& device_;
  // The evaluator knows a computation by its address, so these must last.
  std::map<std::pair<Opcode, ElementType>, ComputationPtr> plain_combiners_;
};

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_OPS_DEVICE_BOUNDS_H_

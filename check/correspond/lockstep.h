// Runs a program's ops one at a time, each on all of its devices.

#ifndef CHECK_CORRESPOND_LOCKSTEP_H_
#define CHECK_CORRESPOND_LOCKSTEP_H_

#include <deque>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "check/correspond/node.h"
#include "interpreter/devices/device.h"
#include "interpreter/devices/tiling.h"
#include "interpreter/evaluator.h"
#include "interpreter/other_choices.h"

namespace hlocheck {

class Lockstep {
 public:
  // The program must outlive it.
  static absl::StatusOr<std::unique_ptr<Lockstep>> For(
      const Program& program, Choosing choosing,
      const EvaluationLimits& limits);

  // One that needs no arguments, and gives each node a sketch.
  static absl::StatusOr<std::unique_ptr<Lockstep>> Sketching(
      const Program& program);

  bool sketches() const { return sketches_; }
  const Topology& topology() const { return devices_[0].topology; }
  const ManualBorders& borders() const { return borders_; }
  Evaluator& evaluator() { return evaluators_[0]; }

  // Fills in the node's values. A send and its receive cannot be run apart.
  absl::Status Compute(Node& node);

 private:
  absl::StatusOr<Literal> ComputeOn(size_t device, const Node& node);

  bool sketches_ = false;
  Choosing choosing_;
  ManualBorders borders_;
  std::vector<Device> devices_;
  std::vector<std::vector<Literal>> inputs_;  // The arrays of each device.
  std::deque<Evaluator> evaluators_;
};

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_LOCKSTEP_H_

// The parts of control flow that are the same in every domain of the walk.

#ifndef INTERPRETER_WALK_CONTROL_FLOW_H_
#define INTERPRETER_WALK_CONTROL_FLOW_H_

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "hlo/module.h"

namespace hlocheck {

// Whether the walk does it, and not a domain.
bool IsWalked(Opcode opcode);

// The branch that a conditional takes. An index out of range means the last.
int64_t ChosenBranch(const Instruction& conditional, const Literal& selector);

absl::Status StrayAsyncOp(const Instruction& op);

// Stops a loop that is proven never to end, or that breaks its promise.
class LoopWatch {
 public:
  explicit LoopWatch(const Instruction& loop);

  // After each run of the condition.
  absl::Status Step(bool ends, absl::FunctionRef<Literal()> state);

 private:
  const Instruction& loop_;
  bool can_cycle_;
  std::optional<int64_t> promised_trips_;
  int64_t step_ = 0;
  std::optional<Literal> checkpoint_;
};

// An array as rows along one dimension.
struct ScanSlices {
  ScanSlices(Dims sizes, int64_t axis);

  Dims PositionsOf(int64_t row_number) const;
  // For each element, its position in the rows laid end to end.
  Dims Stacked() const;

  Dims dims;
  Dims row;
  int64_t stride;
  Dims offsets;  // Of the elements of row 0.
};

}  // namespace hlocheck

#endif  // INTERPRETER_WALK_CONTROL_FLOW_H_

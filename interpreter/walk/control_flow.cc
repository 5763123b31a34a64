#include "interpreter/walk/control_flow.h"

#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "hlo/annotations/meaning.h"
#include "interpreter/index_space.h"

namespace hlocheck {

bool IsWalked(Opcode opcode) {
  const OpFamily family = FamilyOf(opcode);
  return opcode == Opcode::kTuple || family == OpFamily::kAsync ||
         (family == OpFamily::kControl && opcode != Opcode::kMap);
}

int64_t ChosenBranch(const Instruction& conditional, const Literal& selector) {
  const int64_t index = selector.GetInteger(0);
  if (selector.type() == ElementType::kPred) return 1 - index;
  const int64_t last = std::ssize(conditional.called) - 1;
  return index < 0 || index > last ? last : index;
}

absl::Status StrayAsyncOp(const Instruction& op) {
  return absl::InvalidArgumentError(absl::StrCat(
      NameOf(op.opcode), " %", op.name, " does not follow its start"));
}

LoopWatch::LoopWatch(const Instruction& loop)
    : loop_(loop),
      can_cycle_(!HasSideEffect(loop)),
      promised_trips_(KnownTripCount(loop)) {}

absl::Status LoopWatch::Step(bool ends, absl::FunctionRef<Literal()> state) {
  // A state that comes back proves that the loop never ends, long before the
  // limit on steps would. Comparing costs as much as the state is large, so it
  // is done only for a few steps after each checkpoint.
  constexpr int64_t kFirstCheckpoint = 1024;
  constexpr int64_t kLongestCycle = 16;
  ++step_;
  if (promised_trips_ && ends != (step_ > *promised_trips_)) {
    return absl::FailedPreconditionError(
        absl::StrCat("while %", loop_.name, " has a known_trip_count of ",
                     *promised_trips_, ", but by its condition it runs ",
                     ends ? absl::StrCat(step_ - 1, " times") : "more often"));
  }
  if (ends || !can_cycle_ || step_ < kFirstCheckpoint) return absl::OkStatus();
  const int64_t since_checkpoint = step_ - std::bit_floor<uint64_t>(step_);
  if (since_checkpoint == 0) {
    checkpoint_ = state();
  } else if (since_checkpoint > kLongestCycle) {
    checkpoint_.reset();
  } else if (checkpoint_ == state()) {
    return absl::FailedPreconditionError(
        absl::StrCat("while %", loop_.name, " never ends: its state repeats"));
  }
  return absl::OkStatus();
}

ScanSlices::ScanSlices(Dims sizes, int64_t axis)
    : dims(std::move(sizes)), stride(RowMajorStrides(dims)[axis]) {
  const Dims others = DimsExcept(std::ssize(dims), {&axis, 1});
  row = Pick(dims, others);
  offsets = OffsetsAlong(dims, others);
}

Dims ScanSlices::PositionsOf(int64_t row_number) const {
  Dims positions = offsets;
  for (int64_t& position : positions) position += row_number * stride;
  return positions;
}

Dims ScanSlices::Stacked() const {
  Dims positions(Product(dims));
  for (size_t i = 0; i < positions.size(); ++i)
    positions[offsets[i % offsets.size()] + i / offsets.size() * stride] = i;
  return positions;
}

}  // namespace hlocheck

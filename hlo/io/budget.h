// Counts what the reading of one file takes, and refuses it once that is past
// its ReadLimits.

#ifndef HLO_IO_BUDGET_H_
#define HLO_IO_BUDGET_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>

#include "absl/status/status.h"
#include "hlo/io/limits.h"
#include "hlo/module.h"

namespace hlocheck {

absl::Status CheckFileSize(uint64_t bytes, const ReadLimits& limits);

// Whether a reader refused for one of the limits, and not for a fault.
bool IsPastALimit(const absl::Status& error);

class ReadBudget {
 public:
  explicit ReadBudget(const ReadLimits& limits) : limits_(limits) {}

  const ReadLimits& limits() const { return limits_; }
  absl::Status CheckNesting(std::string_view what, int64_t depth) const;
  absl::Status CheckRank(int64_t rank) const;

  // Ask before allocating.
  absl::Status Spend(int64_t count, int64_t bytes_each = 1);
  int64_t spent() const { return spent_; }
  void Refund(int64_t bytes) { spent_ -= bytes; }

  // For an array with this shape, which must be valid.
  absl::Status SpendOnArray(const Shape& shape);
  // For the shape itself. Also checks its nesting and ranks.
  absl::Status SpendOnShape(const Shape& shape);
  // For all but the instruction's own shape and literal. Shape inference copies
  // its operands' shapes, so a few bytes of text can cost a great deal.
  absl::Status SpendOnInstruction(const Instruction& instruction,
                                  std::span<const Instruction> earlier);

  // Each callee must have been checked before.
  absl::Status CheckCalls(const ComputationPtr& computation);

 private:
  struct Inlined {
    int64_t depth = 0;
    double instructions = 0;
  };

  absl::Status SpendOnTree(const Shape& shape, int64_t depth);

  ReadLimits limits_;
  int64_t spent_ = 0;
  std::unordered_map<ComputationPtr, Inlined> inlined_;
};

}  // namespace hlocheck

#endif  // HLO_IO_BUDGET_H_

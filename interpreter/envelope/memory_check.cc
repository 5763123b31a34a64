#include "interpreter/envelope/memory_check.h"

#include <malloc.h>

#include "absl/strings/str_cat.h"

namespace hlocheck {

absl::Status CheckFitsInMemory(int64_t bytes, const EvaluationLimits& limits) {
  // Asking takes longer than filling less.
  constexpr int64_t kLeastWorthAsking = 1 << 20;
  if (bytes < kLeastWorthAsking) return absl::OkStatus();
  const struct mallinfo2 heap = mallinfo2();
  const int64_t needed =
      bytes + static_cast<int64_t>(heap.uordblks + heap.hblkhd);
  if (needed <= limits.max_memory) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "judging it needs at least ", needed >> 20, " MiB, past the limit of ",
      limits.max_memory >> 20, " MiB (--max-memory)"));
}

}  // namespace hlocheck

// Which elements a window covers: one placed by an index, as in gather and
// scatter, or one that slides, as in reduce-window and convolution.

#ifndef INTERPRETER_INDEXING_WINDOWS_H_
#define INTERPRETER_INDEXING_WINDOWS_H_

#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

// A u64 too large for int64_t saturates, and so stays out of bounds.
int64_t IndexAt(const Literal& indices, int64_t i);

// Pairs up the elements of a gather's result, or a scatter's updates, with the
// operand's, index by index in row-major order. A gather clamps a window into
// bounds; a scatter skips it whole.
void ForEachIndexedElement(
    const Instruction& op, const Dims& operand, const Literal& indices,
    const Dims& slices,
    absl::FunctionRef<void(int64_t in_operand, int64_t in_slices)> visit);

// The same pairs, up to kBlock at a time.
struct IndexedBlock {
  std::span<const int64_t> in_operand;
  std::span<const int64_t> in_slices;
};
void ForEachIndexedBlock(const Instruction& op, const Dims& operand,
                         const Literal& indices, const Dims& slices,
                         absl::FunctionRef<void(const IndexedBlock&)> visit);

// The taps of a sliding window that meet neither padding nor a hole.
struct Taps {
  Dims in_window;
  Dims in_operand;
};

// Along one dimension of `size` elements, for the window at `position`.
void FindTaps(const WindowDim& window, int64_t size, int64_t position,
              Taps& taps);

}  // namespace hlocheck

#endif  // INTERPRETER_INDEXING_WINDOWS_H_

// The inner loops of dots and convolutions, for each instruction set.
//
// They go through the depth in words: one number, or as many narrow ones as an
// instruction sums into one lane. The lhs is read where it lies. The rhs is
// read in panels of a few vectors' width, which are usually packed first. All
// strides and offsets are in bytes.

#ifndef BACKENDS_CPU_RUNTIME_GEMM_KERNELS_H_
#define BACKENDS_CPU_RUNTIME_GEMM_KERNELS_H_

#include <cstddef>
#include <cstdint>

namespace hlocheck {

enum class GemmWord : uint8_t { kF32, kF64, kS32, kTwoBf16, kTwoS16, kFourS8 };

// An rhs as it lies. One of the strides is the size of a number.
struct GemmSource {
  const std::byte* data;
  int64_t line_stride;
  int64_t depth_stride;
  int64_t lines;
  int64_t words;
};

// Reads go on to the end of the vector that has the last column.
struct GemmPanels {
  const std::byte* data;
  int64_t panel_stride;
  int64_t word_stride;
};

// A stretch of the depth, and where it starts in a row of the lhs and in the
// panels.
struct DepthRun {
  int64_t lhs_offset;
  int64_t first_word;
  int64_t words;
};

struct GemmBlock {
  const std::byte* lhs;
  const int64_t* lhs_rows;
  int64_t lhs_word_stride;
  GemmPanels rhs;
  std::byte* result;
  const int64_t* result_rows;
  int64_t rows;
  int64_t columns;
  const DepthRun* runs;
  int64_t run_count;
  bool adds;  // To what the result holds.
};

struct GemmKernels {
  // All null if the host has no instruction for such words.
  static GemmKernels V1(GemmWord word);
  static GemmKernels V3(GemmWord word);
  static GemmKernels V4(GemmWord word);

  int64_t word_bytes;
  int64_t panel_bytes;  // Of one word of a whole panel.
  // `to` needs room for whole panels.
  GemmPanels (*pack)(const GemmSource& source, std::byte* to);
  // The same from numbers of half the width: bf16 for kF32, and s8 for kTwoS16.
  GemmPanels (*widen_and_pack)(const GemmSource& source, std::byte* to);
  void (*multiply)(const GemmBlock& block);
  // Only for kFourS8, whose instruction takes the rhs with 128 added. Fills the
  // result with what undoes that, for `multiply` to add to.
  void (*prepare)(const GemmBlock& block);
  // Only for kTwoBf16, whose instruction flushes subnormals. Whether a number
  // is so small that a sum of products could be one.
  bool (*has_tiny)(const std::byte* numbers, int64_t bytes);
};

}  // namespace hlocheck

#endif  // BACKENDS_CPU_RUNTIME_GEMM_KERNELS_H_

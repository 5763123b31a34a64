// Dots in blocks that fit the caches. Each sum takes its terms in the order of
// the depth, so the result depends neither on the blocks nor on the threads.

#include <atomic>
#include <vector>

#include "backends/cpu/runtime/gemm_kernels.h"
#include "backends/cpu/runtime/library.h"

namespace hlocheck {
namespace {

using enum ElementType;

// The packed rhs stays in the second cache.
constexpr int64_t kMaxWords = 384;
constexpr int64_t kMaxWidthInBytes = 1024;
constexpr int64_t kRowsAtATime = 96;
// With so few rows, packing the rhs costs more than it saves.
constexpr int64_t kFewRows = 16;
constexpr int64_t kLargestVector = 64;

struct Factor {
  Factor(const GemmStep& step, const GemmStep::Factor& strides,
         const std::byte* data, int64_t lines, int64_t number_bytes)
      : data(data),
        number_bytes(number_bytes),
        line_stride(strides.line_stride * number_bytes),
        depth_stride(strides.depth_stride * number_bytes),
        bytes(Product(step.batch) * lines * step.depth * number_bytes),
        batch(step.batch),
        batch_strides(strides.batch_strides) {}

  const std::byte* At(int64_t matrix, int64_t line, int64_t depth) const {
    int64_t offset = 0;
    for (size_t d = batch.size(); d-- > 0; matrix /= batch[d])
      offset += matrix % batch[d] * batch_strides[d];
    return data + offset * number_bytes + line * line_stride +
           depth * depth_stride;
  }

  const std::byte* data;
  int64_t number_bytes;
  int64_t line_stride;
  int64_t depth_stride;
  int64_t bytes;
  const Dims& batch;
  const Dims& batch_strides;
};

class Gemm {
 public:
  // `number_bytes` is for the lhs, which may have been widened.
  Gemm(const GemmStep& step, const GemmKernels& kernels, int64_t number_bytes,
       const std::byte* lhs, const std::byte* rhs, std::byte* result)
      : step_(step),
        kernels_(kernels),
        lhs_(step, step.lhs, lhs, step.rows, number_bytes),
        rhs_(step, step.rhs, rhs, step.columns, ByteSize(step.factor_type)),
        result_(result),
        group_(kernels.word_bytes / number_bytes),
        panel_lines_(kernels.panel_bytes / kernels.word_bytes),
        packs_lhs_(lhs_.depth_stride != number_bytes &&
                   step.columns > panel_lines_) {}

  // False if the factors are not fit for these kernels.
  bool Run(Workers& workers) {
    if (kernels_.has_tiny != nullptr &&
        kernels_.has_tiny(lhs_.data, lhs_.bytes))
      return false;
    const int64_t matrices = Product(step_.batch);
    const double work = static_cast<double>(matrices * step_.rows) *
                        static_cast<double>(step_.columns * step_.depth) / 16;
    const int threads = workers.ThreadsFor(work);
    int64_t count =
        CeilOfRatio(step_.columns * kernels_.word_bytes, kMaxWidthInBytes);
    if (matrices < threads) count = CeilOfRatio(count, threads) * threads;
    const Blocks columns(step_.columns, count, panel_lines_);
    const int64_t others = matrices * columns.count();
    const Blocks rows(
        step_.rows, others % threads == 0 || others > 8 * threads ? 1 : threads,
        24);
    workers.Run(others * rows.count(), work, [&](int64_t task, Scratch& own) {
      const int64_t column = task % columns.count();
      const int64_t row = task / columns.count() % rows.count();
      Fill({task / columns.count() / rows.count(), rows.start(row),
            rows.size(row), columns.start(column), columns.size(column)},
           own);
    });
    return !met_tiny_;
  }

 private:
  struct Part {
    int64_t matrix;
    int64_t first_row;
    int64_t rows;
    int64_t first_column;
    int64_t columns;
  };

  GemmPanels Pack(const Factor& x, const std::byte* from, int64_t lines,
                  int64_t words, Memory& memory) const {
    const auto pack = x.number_bytes < lhs_.number_bytes
                          ? kernels_.widen_and_pack
                          : kernels_.pack;
    return pack({from, x.line_stride, x.depth_stride, lines, words},
                memory.Reserve(CeilOfRatio(lines, panel_lines_) * words *
                               kernels_.panel_bytes));
  }

  bool ReadsRhsInPlace(const Part& part) const {
    const int64_t bytes = part.columns * kernels_.word_bytes;
    const std::byte* last_vectors_end =
        rhs_.At(part.matrix, part.first_column, step_.depth - 1) +
        CeilOfRatio(bytes, kLargestVector) * kLargestVector;
    return part.rows <= kFewRows && rhs_.number_bytes == kernels_.word_bytes &&
           rhs_.line_stride == rhs_.number_bytes &&
           last_vectors_end <= rhs_.data + rhs_.bytes;
  }

  void Fill(const Part& part, Scratch& own) {
    const int64_t word_bytes = kernels_.word_bytes;
    const bool is_in_place = ReadsRhsInPlace(part);
    // What is read only a few times had better stay in the first cache.
    const int64_t most_words =
        part.rows > kFewRows
            ? kMaxWords
            : std::max<int64_t>((32 << 10) / (part.columns * word_bytes), 16);
    const Blocks depths =
        Blocks::OfAtMost(step_.depth / group_, most_words, 16);
    int64_t lhs_rows[kRowsAtATime];
    int64_t result_rows[kRowsAtATime];
    for (int64_t i = 0; i < std::min(kRowsAtATime, part.rows); ++i) {
      lhs_rows[i] = i * lhs_.line_stride;
      result_rows[i] = i * step_.columns * word_bytes;
    }
    for (int64_t k = 0; k < depths.count(); ++k) {
      const int64_t first = depths.start(k) * group_;
      const DepthRun run{0, 0, depths.size(k)};
      GemmBlock block{.lhs_rows = lhs_rows,
                      .lhs_word_stride = lhs_.depth_stride * group_,
                      .rhs = {rhs_.At(part.matrix, part.first_column, first),
                              kernels_.panel_bytes, rhs_.depth_stride},
                      .result_rows = result_rows,
                      .columns = part.columns,
                      .runs = &run,
                      .run_count = 1,
                      .adds = k > 0 || kernels_.prepare != nullptr};
      if (!is_in_place) {
        block.rhs = Pack(rhs_, block.rhs.data, part.columns, run.words, own[0]);
        if (kernels_.has_tiny != nullptr && HasTiny(block, run.words))
          met_tiny_ = true;
      }
      for (int64_t done = 0; done < part.rows; done += kRowsAtATime) {
        const int64_t row = part.first_row + done;
        block.rows = std::min(kRowsAtATime, part.rows - done);
        block.lhs = lhs_.At(part.matrix, row, first);
        block.result =
            result_ + ((part.matrix * step_.rows + row) * step_.columns +
                       part.first_column) *
                          word_bytes;
        if (packs_lhs_) {
          const GemmPanels panels =
              Pack(lhs_, block.lhs, block.rows, run.words, own[1]);
          block.lhs = panels.data;
          block.lhs_word_stride = panels.word_stride;
          for (int64_t i = 0; i < block.rows; ++i) {
            lhs_rows[i] = i / panel_lines_ * panels.panel_stride +
                          i % panel_lines_ * word_bytes;
          }
        }
        if (k == 0 && kernels_.prepare != nullptr) {
          const DepthRun all{0, 0, step_.depth / group_};
          GemmBlock whole = block;
          whole.runs = &all;
          kernels_.prepare(whole);
        }
        kernels_.multiply(block);
      }
    }
  }

  // In the packed rhs, which is at hand in the cache.
  bool HasTiny(const GemmBlock& block, int64_t words) const {
    const GemmPanels& rhs = block.rhs;
    const int64_t whole = block.columns / panel_lines_ * rhs.panel_stride;
    const int64_t rest = block.columns % panel_lines_ * kernels_.word_bytes;
    bool found = kernels_.has_tiny(rhs.data, whole);
    for (int64_t k = 0; rest > 0 && k < words; ++k)
      found |= kernels_.has_tiny(rhs.data + whole + k * rhs.word_stride, rest);
    return found;
  }

  const GemmStep& step_;
  GemmKernels kernels_;
  Factor lhs_;
  Factor rhs_;
  std::byte* result_;
  int64_t group_;  // The numbers in a word.
  int64_t panel_lines_;
  bool packs_lhs_;
  std::atomic<bool> met_tiny_ = false;
};

// To twice the width: bf16 to f32, or s8 to s16.
const std::byte* Widened(ElementType type, const std::byte* narrow,
                         int64_t count, Memory& memory) {
  std::byte* wide = memory.Reserve(2 * count * ByteSize(type));
  if (type == kS8) {
    std::copy_n(reinterpret_cast<const int8_t*>(narrow), count,
                reinterpret_cast<int16_t*>(wide));
  } else {
    const auto* halves = reinterpret_cast<const uint16_t*>(narrow);
    std::transform(halves, halves + count, reinterpret_cast<uint32_t*>(wide),
                   [](uint32_t bits) { return bits << 16; });
  }
  return wide;
}

}  // namespace

GemmWord GemmWordOf(ElementType factors) {
  switch (factors) {
    case kF64:
      return GemmWord::kF64;
    case kS32:
      return GemmWord::kS32;
    case kBF16:
      return GemmWord::kTwoBf16;
    case kS8:
      return GemmWord::kFourS8;
    default:
      return GemmWord::kF32;
  }
}

void RunGemm(const GemmStep& step, const std::byte* lhs, const std::byte* rhs,
             std::byte* result, Workers& workers) {
  auto run = [&](GemmWord word, int64_t number_bytes) {
    const auto kernels = workers.Choose<GemmKernels>(word);
    return kernels.multiply != nullptr &&
           Gemm(step, kernels, number_bytes, lhs, rhs, result).Run(workers);
  };
  const ElementType type = step.factor_type;
  if (run(GemmWordOf(type), ByteSize(type))) return;
  lhs = Widened(type, lhs, Product(step.batch) * step.rows * step.depth,
                workers.shared()[0]);
  run(type == kS8 ? GemmWord::kTwoS16 : GemmWord::kF32, 2 * ByteSize(type));
}

}  // namespace hlocheck

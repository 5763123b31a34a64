#include "interpreter/indexing/windows.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "interpreter/arithmetic/lanes.h"
#include "interpreter/arithmetic/vectorized.h"
#include "interpreter/index_space.h"
#include "interpreter/indexing/indexed_axes.h"

namespace hlocheck {
namespace {

class BlockWriter {
 public:
  explicit BlockWriter(absl::FunctionRef<void(const IndexedBlock&)> visit)
      : visit_(visit) {}

  void Add(int64_t in_operand, int64_t in_slices) {
    in_operand_[count_] = in_operand;
    in_slices_[count_] = in_slices;
    if (++count_ == kBlock) Flush();
  }
  void Flush() {
    const size_t count = std::exchange(count_, 0);
    if (count > 0) visit_({{in_operand_, count}, {in_slices_, count}});
  }

 private:
  absl::FunctionRef<void(const IndexedBlock&)> visit_;
  int count_ = 0;
  int64_t in_operand_[kBlock];
  int64_t in_slices_[kBlock];
};

}  // namespace

int64_t IndexAt(const Literal& indices, int64_t i) {
  const int64_t index = indices.GetInteger(i);
  return index < 0 && !IsSigned(indices.type()) ? INT64_MAX : index;
}

void ForEachIndexedElement(const Instruction& op, const Dims& operand,
                           const Literal& indices, const Dims& slices,
                           absl::FunctionRef<void(int64_t, int64_t)> visit) {
  ForEachIndexedBlock(op, operand, indices, slices,
                      [&](const IndexedBlock& block) {
                        for (size_t i = 0; i < block.in_operand.size(); ++i)
                          visit(block.in_operand[i], block.in_slices[i]);
                      });
}

void ForEachIndexedBlock(const Instruction& op, const Dims& operand,
                         const Literal& indices, const Dims& slices,
                         absl::FunctionRef<void(const IndexedBlock&)> visit) {
  if (Product(slices) == 0 || Product(operand) == 0) return;
  const IndexedAxes axes(op, std::ssize(operand), std::ssize(indices.dims()));
  const Dims operand_strides = RowMajorStrides(operand);
  const Dims indices_strides = RowMajorStrides(indices.dims());
  const Dims slices_strides = RowMajorStrides(slices);

  struct Start {
    int64_t in_vector;
    int64_t last;
    int64_t stride;
  };
  std::vector<Start> starts;
  Dims window_in_operand = {0};
  Dims window_in_slices = {0};
  Dims batch_steps(indices.dims().size());
  for (size_t d = 0; d < operand.size(); ++d) {
    const auto [in_slices, entry, in_indices] = axes.operand[d];
    const int64_t size = in_slices ? slices[*in_slices] : 1;
    if (in_slices) {
      ExtendOffsets(window_in_operand,
                    Offsets({{size}}, {{operand_strides[d]}}));
      ExtendOffsets(window_in_slices,
                    Offsets({{size}}, {{slices_strides[*in_slices]}}));
    }
    if (entry) {
      starts.push_back(
          {axes.vectors ? *entry * indices_strides[*axes.vectors] : 0,
           operand[d] - size, operand_strides[d]});
    }
    if (in_indices) batch_steps[*in_indices] = operand_strides[d];
  }

  // The windows are placed a block at a time, along the innermost dimension of
  // the indices that has several.
  Dims counts;
  Dims steps_in_indices;
  Dims steps_in_operand;
  Dims steps_in_slices;
  for (const auto [along, along_slices] : axes.positions) {
    if (indices.dims()[along] == 1) continue;
    counts.push_back(indices.dims()[along]);
    steps_in_indices.push_back(indices_strides[along]);
    steps_in_operand.push_back(batch_steps[along]);
    steps_in_slices.push_back(slices_strides[along_slices]);
  }
  const int64_t length = counts.empty() ? 1 : counts.back();
  if (!counts.empty()) counts.back() = (length + kBlock - 1) / kBlock;
  Dims index(counts.size());
  BlockWriter writer(visit);
  do {
    const int64_t done = index.empty() ? 0 : index.back() * kBlock;
    const int64_t n = std::min(kBlock, length - done);
    auto fill = [&](const Dims& steps, int64_t* to) {
      const int64_t step = steps.empty() ? 0 : steps.back();
      int64_t first = done * step;
      for (size_t d = 0; d + 1 < steps.size(); ++d)
        first += index[d] * steps[d];
      Vectorized([=] {
        for (int64_t i = 0; i < n; ++i) to[i] = first + i * step;
      });
    };
    int64_t in_indices[kBlock];
    int64_t in_operand[kBlock];
    int64_t in_slices[kBlock];
    fill(steps_in_indices, in_indices);
    fill(steps_in_operand, in_operand);
    fill(steps_in_slices, in_slices);
    int64_t is_outside[kBlock];
    std::fill_n(is_outside, n, 0);
    bool skips = false;
    for (const Start& start : starts) {
      Lane entries[kBlock];
      in_indices[n - 1] - in_indices[0] == n - 1
          ? LoadLanes(indices, start.in_vector + in_indices[0], n, entries)
          : GatherLanes(indices, start.in_vector, in_indices, n, entries);
      skips |=
          Vectorized([&entries, &in_operand, &is_outside, n, start,
                      if_negative = IsSigned(indices.type()) ? 0 : start.last] {
            int64_t any = 0;
            for (int64_t i = 0; i < n; ++i) {
              const int64_t entry = entries[i].integer();
              const int64_t inside =
                  entry < 0 ? if_negative : std::min(entry, start.last);
              in_operand[i] += inside * start.stride;
              is_outside[i] |= entry ^ inside;
              any |= entry ^ inside;
            }
            return any != 0;
          });
    }
    skips &= op.opcode == Opcode::kScatter;
    if (!skips && window_in_slices.size() == 1) {
      writer.Flush();
      visit({{in_operand, in_operand + n}, {in_slices, in_slices + n}});
      continue;
    }
    for (int64_t i = 0; i < n; ++i) {
      if (skips && is_outside[i] != 0) continue;
      for (size_t k = 0; k < window_in_slices.size(); ++k) {
        writer.Add(in_operand[i] + window_in_operand[k],
                   in_slices[i] + window_in_slices[k]);
      }
    }
  } while (NextIndex(counts, index));
  writer.Flush();
}

void FindTaps(const WindowDim& window, int64_t size, int64_t position,
              Taps& taps) {
  taps.in_window.clear();
  taps.in_operand.clear();
  const int64_t start = position * window.stride - window.pad_low;
  const int64_t step = window.window_dilation;
  const int64_t last = (size - 1) * window.base_dilation;
  for (int64_t k = start < 0 ? (-start + step - 1) / step : 0;
       k < window.size && start + k * step <= last; ++k) {
    const int64_t dilated = start + k * step;
    if (window.base_dilation == 1) {
      taps.in_operand.push_back(dilated);
    } else if (dilated % window.base_dilation == 0) {
      taps.in_operand.push_back(dilated / window.base_dilation);
    } else {
      continue;
    }
    taps.in_window.push_back(k);
  }
}

}  // namespace hlocheck

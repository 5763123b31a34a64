#include "interpreter/products.h"

#include <algorithm>
#include <map>
#include <vector>

#include "interpreter/index_space.h"
#include "interpreter/indexing/windows.h"

namespace hlocheck {
namespace {

using Visit = absl::FunctionRef<void(const MatrixProduct&)>;

void VisitInTiles(const MatrixProduct& whole, Visit visit) {
  if (whole.lhs.terms.empty()) return;
  constexpr size_t kTileElements = size_t{1} << 19;
  const size_t side =
      std::clamp<size_t>(kTileElements / whole.lhs.terms.size(), 16, 512);
  auto part = [&](std::span<const int64_t> all, size_t first) {
    return all.subspan(first, std::min(side, all.size() - first));
  };
  MatrixProduct tile = whole;
  for (size_t i = 0; i < whole.lhs.lines.size(); i += side) {
    tile.lhs.lines = part(whole.lhs.lines, i);
    tile.result.lines = part(whole.result.lines, i);
    for (size_t j = 0; j < whole.rhs.lines.size(); j += side) {
      tile.rhs.lines = part(whole.rhs.lines, j);
      tile.result.terms = part(whole.result.terms, j);
      visit(tile);
    }
  }
}

struct DotSide {
  DotSide(const Dims& dims, const Dims& batch, const Dims& contracting,
          Dims used = {})
      : batches(OffsetsAlong(dims, batch)),
        terms(OffsetsAlong(dims, contracting)) {
    used.insert(used.end(), batch.begin(), batch.end());
    used.insert(used.end(), contracting.begin(), contracting.end());
    lines = OffsetsAlong(dims, DimsExcept(dims.size(), used));
  }
  Dims batches;
  Dims terms;
  Dims lines;
};

void ForEachDotProduct(const Instruction& op, const Dims& lhs, const Dims& rhs,
                       Visit visit) {
  const DotSide a(lhs, op.Get(attr::kLhsBatchDims),
                  op.Get(attr::kLhsContractingDims));
  const DotSide b(rhs, op.Get(attr::kRhsBatchDims),
                  op.Get(attr::kRhsContractingDims));
  const Dims matrix = {std::ssize(a.lines), std::ssize(b.lines)};
  const Dims rows = OffsetsAlong(matrix, {{0}});
  const Dims columns = OffsetsAlong(matrix, {{1}});
  for (int64_t i = 0; i < std::ssize(a.batches); ++i) {
    VisitInTiles({{a.batches[i], a.lines, a.terms},
                  {b.batches[i], b.lines, b.terms},
                  {i * Product(matrix), rows, columns}},
                 visit);
  }
}

// Along one spatial dimension, the output positions that use the same taps of
// the kernel. All are offsets.
struct TapPattern {
  Dims outputs;
  Dims first_inputs;
  Dims input_steps;  // From the first input to each tap's.
  Dims kernel_taps;
};

std::vector<TapPattern> FindPatterns(const WindowDim& window, int64_t inputs,
                                     int64_t outputs, int64_t input_stride,
                                     int64_t kernel_stride,
                                     int64_t output_stride) {
  std::vector<TapPattern> patterns;
  std::map<Dims, size_t> by_taps;
  Taps taps;
  for (int64_t position = 0; position < outputs; ++position) {
    FindTaps(window, inputs, position, taps);
    if (taps.in_window.empty()) continue;
    const auto [entry, is_new] =
        by_taps.try_emplace(taps.in_window, patterns.size());
    if (is_new) {
      TapPattern& added = patterns.emplace_back();
      for (size_t i = 0; i < taps.in_window.size(); ++i) {
        const int64_t k = taps.in_window[i];
        added.kernel_taps.push_back(
            (window.reversed ? window.size - 1 - k : k) * kernel_stride);
        added.input_steps.push_back((taps.in_operand[i] - taps.in_operand[0]) *
                                    input_stride);
      }
    }
    TapPattern& pattern = patterns[entry->second];
    pattern.outputs.push_back(position * output_stride);
    pattern.first_inputs.push_back(taps.in_operand[0] * input_stride);
  }
  return patterns;
}

void ForEachConvolutionProduct(const Instruction& op, const Dims& input,
                               const Dims& kernel, Visit visit) {
  const ConvolutionDims& d = op.Get(attr::kDimLabels);
  const Dims& output = op.shape.dims();
  const Dims in = RowMajorStrides(input);
  const Dims at = RowMajorStrides(kernel);
  const Dims out = RowMajorStrides(output);
  std::vector<std::vector<TapPattern>> patterns;
  Dims pattern_counts;
  for (size_t s = 0; s < d.input_spatial.size(); ++s) {
    patterns.push_back(
        FindPatterns(op.Get(attr::kWindow)[s], input[d.input_spatial[s]],
                     output[d.output_spatial[s]], in[d.input_spatial[s]],
                     at[d.kernel_spatial[s]], out[d.output_spatial[s]]));
    pattern_counts.push_back(patterns.back().size());
  }
  if (Product(pattern_counts) == 0) return;

  // Each group has its own output features, and its own input features or its
  // own part of the batch.
  const int64_t feature_groups = op.Get(attr::kFeatureGroupCount);
  const int64_t groups = feature_groups * op.Get(attr::kBatchGroupCount);
  const int64_t batch = output[d.output_batch];
  const int64_t depth = kernel[d.kernel_input_feature];
  const int64_t width = output[d.output_feature] / groups;
  const int64_t input_per_group = feature_groups > 1
                                      ? depth * in[d.input_feature]
                                      : batch * in[d.input_batch];
  auto line = [](int64_t size, int64_t stride) {
    return Offsets({{size}}, {{stride}});
  };
  const Dims kernel_lines = line(width, at[d.kernel_output_feature]);
  const Dims output_columns = line(width, out[d.output_feature]);

  Dims choice(patterns.size());
  do {
    Dims input_lines = line(batch, in[d.input_batch]);
    Dims output_lines = line(batch, out[d.output_batch]);
    Dims input_terms = {0};
    Dims kernel_terms = {0};
    for (size_t s = 0; s < patterns.size(); ++s) {
      const TapPattern& pattern = patterns[s][choice[s]];
      ExtendOffsets(input_lines, pattern.first_inputs);
      ExtendOffsets(output_lines, pattern.outputs);
      ExtendOffsets(input_terms, pattern.input_steps);
      ExtendOffsets(kernel_terms, pattern.kernel_taps);
    }
    const bool skips_padding =
        std::ssize(kernel_terms) < Product(Pick(kernel, d.kernel_spatial));
    ExtendOffsets(input_terms, line(depth, in[d.input_feature]));
    ExtendOffsets(kernel_terms, line(depth, at[d.kernel_input_feature]));
    for (int64_t g = 0; g < groups; ++g) {
      VisitInTiles(
          {{g * input_per_group, input_lines, input_terms},
           {g * width * at[d.kernel_output_feature], kernel_lines,
            kernel_terms},
           {g * width * out[d.output_feature], output_lines, output_columns},
           skips_padding},
          visit);
    }
  } while (NextIndex(pattern_counts, choice));
}

// The ragged dimension among its kind: batch, contracting or free.
struct RaggedAxis {
  RaggedAxis(const Instruction& op, const Dims& lhs) {
    const int64_t ragged = op.Get(attr::kLhsRaggedDims)[0];
    const Dims& batch = op.Get(attr::kLhsBatchDims);
    const Dims& contracting = op.Get(attr::kLhsContractingDims);
    Dims used = batch;
    used.insert(used.end(), contracting.begin(), contracting.end());
    is_batch = std::ranges::count(batch, ragged) > 0;
    is_contracting = std::ranges::count(contracting, ragged) > 0;
    const Dims kind = is_batch         ? batch
                      : is_contracting ? contracting
                                       : DimsExcept(lhs.size(), used);
    const auto place = std::ranges::find(kind, ragged);
    size = lhs[ragged];
    outer = Product(Pick(lhs, {kind.begin(), place}));
    inner = Product(Pick(lhs, {place + 1, kind.end()}));
    lists = outer * (is_batch ? 1 : Product(Pick(lhs, batch)));
  }

  // For each group, its positions among all those of the kind.
  std::vector<Dims> Members(const Literal& group_sizes, int64_t batch) const {
    const int64_t groups = group_sizes.dims().back();
    std::vector<Dims> members(groups);
    for (int64_t before = 0; before < outer; ++before) {
      const int64_t list =
          group_sizes.element_count() == groups ? 0 : batch * outer + before;
      int64_t start = 0;
      for (int64_t g = 0; g < groups; ++g) {
        const int64_t length = std::clamp<int64_t>(
            IndexAt(group_sizes, list * groups + g), 0, size - start);
        for (int64_t i = 0; i < length * inner; ++i)
          members[g].push_back((before * size + start) * inner + i);
        start += length;
      }
    }
    return members;
  }

  bool is_batch;
  bool is_contracting;
  int64_t outer;
  int64_t size;
  int64_t inner;
  int64_t lists;
};

}  // namespace

bool HasUsualGroups(const Instruction& op, const Dims& lhs, const Dims& rhs,
                    const Dims& group_sizes) {
  const RaggedAxis axis(op, lhs);
  const int64_t groups = group_sizes.back();
  const bool picks_matrices = !axis.is_batch && !axis.is_contracting;
  return (Product(group_sizes) == groups ||
          Product(group_sizes) == axis.lists * groups) &&
         Pick(rhs, op.Get(attr::kRhsGroupDims)) ==
             (picks_matrices ? Dims{groups} : Dims{});
}

void ForEachRaggedProduct(const Instruction& op, const Dims& lhs,
                          const Dims& rhs, const Literal& group_sizes,
                          Visit visit) {
  if (op.shape.element_count() == 0 || Product(lhs) == 0) return;
  const RaggedAxis axis(op, lhs);
  const Dims& rhs_group = op.Get(attr::kRhsGroupDims);
  const DotSide a(lhs, op.Get(attr::kLhsBatchDims),
                  op.Get(attr::kLhsContractingDims));
  const DotSide b(rhs, op.Get(attr::kRhsBatchDims),
                  op.Get(attr::kRhsContractingDims), rhs_group);
  const Dims matrices = OffsetsAlong(rhs, rhs_group);
  const Dims matrix = {std::ssize(a.lines), std::ssize(b.lines)};
  const Dims rows = OffsetsAlong(matrix, {{0}});
  const Dims columns = OffsetsAlong(matrix, {{1}});
  auto whole = [&](int64_t i) -> MatrixProduct {
    return {{a.batches[i], a.lines, a.terms},
            {b.batches[i], b.lines, b.terms},
            {i * Product(matrix), rows, columns}};
  };
  if (axis.is_batch) {
    for (const Dims& members : axis.Members(group_sizes, 0)) {
      for (int64_t i : members) VisitInTiles(whole(i), visit);
    }
    return;
  }
  for (int64_t i = 0; i < std::ssize(a.batches); ++i) {
    const std::vector<Dims> members = axis.Members(group_sizes, i);
    for (int64_t g = 0; g < std::ssize(members); ++g) {
      MatrixProduct product = whole(i);
      const Dims first =
          Pick(axis.is_contracting ? a.terms : a.lines, members[g]);
      const Dims second =
          Pick(axis.is_contracting ? b.terms : rows, members[g]);
      if (axis.is_contracting) {
        product.lhs.terms = first;
        product.rhs.terms = second;
        product.result.base += g * std::ssize(a.batches) * Product(matrix);
      } else {
        product.lhs.lines = first;
        product.result.lines = second;
        product.rhs.base += matrices[g];
      }
      VisitInTiles(product, visit);
    }
  }
}

void ForEachProduct(const Instruction& op, const Dims& lhs, const Dims& rhs,
                    Visit visit) {
  if (op.shape.element_count() == 0 || Product(lhs) == 0) return;
  (op.opcode == Opcode::kConvolution ? ForEachConvolutionProduct
                                     : ForEachDotProduct)(op, lhs, rhs, visit);
}

}  // namespace hlocheck

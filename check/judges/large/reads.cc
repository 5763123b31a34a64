#include "check/judges/large/reads.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "hlo/indexing.h"
#include "interpreter/index_space.h"
#include "interpreter/indexing/windows.h"

namespace hlocheck {
namespace {

using enum Opcode;

void Unravel(int64_t position, const Dims& dims, Dims& index) {
  index.resize(dims.size());
  for (size_t d = dims.size(); d-- > 0; position /= dims[d])
    index[d] = position % dims[d];
}

int64_t Ravel(const Dims& index, const Dims& dims) {
  int64_t position = 0;
  for (size_t d = 0; d < dims.size(); ++d)
    position = position * dims[d] + index[d];
  return position;
}

bool IsPlain(const Shape& shape) {
  return !shape.layout() || shape.layout()->details.empty();
}

class Movement {
 public:
  Movement(const Computation& computation, const Instruction& op,
           std::span<const Literal> indices)
      : computation_(computation),
        op_(op),
        indices_(indices),
        from_(computation.operand(op, 0).shape.dims()),
        along_(op.Get(attr::kDimensions)),
        source_(from_.size()) {
    if (op.opcode == kGather) indexing_ = IndexingDims::Of(op);
    if (op.opcode != kBitcast) return;
    along_ = op.shape.MinorToMajor();
    from_order_ = computation.operand(op, 0).shape.MinorToMajor();
  }

  Source At(int64_t position) {
    if (op_.opcode == kReshape) return {0, position};
    const Dims& dims = op_.shape.dims();
    Unravel(position, dims, index_);
    switch (op_.opcode) {
      case kConcatenate:
        return InParts();
      case kDynamicUpdateSlice:
        return InUpdate(position);
      case kPad:
        return InPadded();
      case kBitcast:
        ThroughMemory();
        break;
      case kGather:
        Gather();
        break;
      default:
        for (size_t d = 0; d < from_.size(); ++d) MoveAlong(d);
    }
    return {0, Ravel(source_, from_)};
  }

 private:
  void MoveAlong(size_t d) {
    switch (op_.opcode) {
      case kBroadcast:
        source_[d] = index_[along_[d]];
        break;
      case kTranspose:
        source_[along_[d]] = index_[d];
        break;
      case kReverse:
        source_[d] = std::ranges::count(along_, d) > 0
                         ? from_[d] - 1 - index_[d]
                         : index_[d];
        break;
      case kSlice: {
        const SliceDim& bounds = op_.Get(attr::kSlice)[d];
        source_[d] = bounds.start + index_[d] * bounds.stride;
        break;
      }
      default:
        source_[d] = Start(d, op_.shape.dim(d)) + index_[d];
    }
  }

  int64_t Start(size_t d, int64_t size) const {
    return std::clamp<int64_t>(indices_.size() == 1 ? IndexAt(indices_[0], d)
                                                    : IndexAt(indices_[d], 0),
                               0, from_[d] - size);
  }

  Source InParts() {
    int64_t& at = index_[along_[0]];
    for (int64_t k = 0;; ++k) {
      const Dims& part = computation_.operand(op_, k).shape.dims();
      if (at < part[along_[0]]) return {k, Ravel(index_, part)};
      at -= part[along_[0]];
    }
  }

  Source InUpdate(int64_t position) {
    const Dims& update = computation_.operand(op_, 1).shape.dims();
    for (size_t d = 0; d < from_.size(); ++d) {
      source_[d] = index_[d] - Start(d, update[d]);
      if (source_[d] < 0 || source_[d] >= update[d]) return {0, position};
    }
    return {1, Ravel(source_, update)};
  }

  Source InPadded() {
    for (size_t d = 0; d < from_.size(); ++d) {
      const auto& padding = op_.Get(attr::kPadding)[d];
      const int64_t at = index_[d] - padding.low;
      source_[d] = at / (padding.interior + 1);
      if (at < 0 || at % (padding.interior + 1) != 0 || source_[d] >= from_[d])
        return {1, 0};
    }
    return {0, Ravel(source_, from_)};
  }

  void ThroughMemory() {
    int64_t offset = 0;
    for (size_t i = along_.size(); i-- > 0;)
      offset = offset * op_.shape.dim(along_[i]) + index_[along_[i]];
    for (const int64_t d : from_order_) {
      source_[d] = offset % from_[d];
      offset /= from_[d];
    }
  }

  void Gather() {
    const Dims& sizes = indices_[0].dims();
    const int64_t vector_dim = indexing_.index_vector_dim;
    Dims place =
        Pick(index_, DimsExcept(std::ssize(index_), indexing_.window_dims));
    if (vector_dim < std::ssize(sizes))
      place.insert(place.begin() + vector_dim, 0);

    std::ranges::fill(source_, 0);
    const Dims window_dims = indexing_.OperandWindowDims(std::ssize(from_));
    for (size_t i = 0; i < window_dims.size(); ++i)
      source_[window_dims[i]] = index_[indexing_.window_dims[i]];
    for (size_t i = 0; i < indexing_.operand_batching_dims.size(); ++i) {
      source_[indexing_.operand_batching_dims[i]] =
          place[indexing_.indices_batching_dims[i]];
    }
    for (int64_t i = 0; i < std::ssize(indexing_.index_to_operand); ++i) {
      const int64_t d = indexing_.index_to_operand[i];
      if (vector_dim < std::ssize(sizes)) place[vector_dim] = i;
      source_[d] +=
          std::clamp<int64_t>(IndexAt(indices_[0], Ravel(place, sizes)), 0,
                              from_[d] - op_.Get(attr::kSliceSizes)[d]);
    }
  }

  const Computation& computation_;
  const Instruction& op_;
  std::span<const Literal> indices_;
  const Dims& from_;
  Dims along_;
  Dims from_order_;
  IndexingDims indexing_;
  Dims index_;
  Dims source_;
};

void Append(int64_t base, const Dims& offsets, Dims& terms) {
  for (const int64_t offset : offsets) terms.push_back(base + offset);
}

// Where the dimensions `along` of an array are at the next entries of `index`.
int64_t OffsetOf(const Dims& sizes, const Dims& along,
                 std::span<const int64_t> index) {
  const Dims strides = Pick(RowMajorStrides(sizes), along);
  return std::inner_product(strides.begin(), strides.end(), index.begin(),
                            int64_t{0});
}

void AppendProducts(const Instruction& op, const Dims& lhs, const Dims& rhs,
                    const Dims& index, FoldedTerms& terms) {
  std::span<const int64_t> free =
      std::span(index).subspan(op.Get(attr::kLhsBatchDims).size());
  auto append = [&](const Dims& sizes, const Dims& batch,
                    const Dims& contracting, Dims& side) {
    const Dims own = DimsExcept(std::ssize(sizes), Joined(batch, contracting));
    Append(OffsetOf(sizes, batch, index) + OffsetOf(sizes, own, free),
           OffsetsAlong(sizes, contracting), side);
    free = free.subspan(own.size());
  };
  append(lhs, op.Get(attr::kLhsBatchDims), op.Get(attr::kLhsContractingDims),
         terms.first);
  append(rhs, op.Get(attr::kRhsBatchDims), op.Get(attr::kRhsContractingDims),
         terms.second);
}

// Extends the offsets by the taps of one dimension of a window.
void ExtendByTaps(const WindowDim& window, int64_t size, int64_t position,
                  std::pair<int64_t, int64_t> strides, FoldedTerms& offsets) {
  Taps taps;
  FindTaps(window, size, position, taps);
  for (int64_t& tap : taps.in_operand) tap *= strides.first;
  for (int64_t& tap : taps.in_window)
    tap = (window.reversed ? window.size - 1 - tap : tap) * strides.second;
  ExtendOffsets(offsets.first, taps.in_operand);
  ExtendOffsets(offsets.second, taps.in_window);
}

void AppendTaps(const Instruction& op, const Dims& input, const Dims& kernel,
                const Dims& index, FoldedTerms& terms) {
  const ConvolutionDims& d = op.Get(attr::kDimLabels);
  const Dims in = RowMajorStrides(input);
  const Dims at = RowMajorStrides(kernel);
  FoldedTerms offsets{
      OffsetsAlong({kernel[d.kernel_input_feature], in[d.input_feature]},
                   {{0}}),
      OffsetsAlong(kernel, {{d.kernel_input_feature}})};
  for (size_t s = 0; s < d.input_spatial.size(); ++s) {
    ExtendByTaps(op.Get(attr::kWindow)[s], input[d.input_spatial[s]],
                 index[d.output_spatial[s]],
                 {in[d.input_spatial[s]], at[d.kernel_spatial[s]]}, offsets);
  }
  // A group has its own input features, or its own part of the batch.
  const int64_t feature_groups = op.Get(attr::kFeatureGroupCount);
  const int64_t feature = index[d.output_feature];
  const int64_t group =
      feature / (op.shape.dim(d.output_feature) /
                 (feature_groups * op.Get(attr::kBatchGroupCount)));
  const int64_t per_group =
      feature_groups > 1 ? kernel[d.kernel_input_feature] * in[d.input_feature]
                         : op.shape.dim(d.output_batch) * in[d.input_batch];
  Append(group * per_group + index[d.output_batch] * in[d.input_batch],
         offsets.first, terms.first);
  Append(feature * at[d.kernel_output_feature], offsets.second, terms.second);
}

}  // namespace

bool OnlyMoves(const Computation& computation, const Instruction& op) {
  constexpr Opcode kFollowed[] = {
      kBitcast,  kBroadcast, kConcatenate, kDynamicSlice, kDynamicUpdateSlice,
      kGather,   kPad,       kReshape,     kReverse,      kSlice,
      kTranspose};
  if (std::ranges::count(kFollowed, op.opcode) == 0 ||
      op.Get(attr::kIndicesAreSorted))
    return false;
  const Shape& from = computation.operand(op, 0).shape;
  if (op.opcode == kGather) return from.element_count() > 0;
  return op.opcode != kBitcast ||
         (IsPlain(from) && IsPlain(op.shape) && from.type() == op.shape.type());
}

std::vector<Source> SourcesOf(const Computation& computation,
                              const Instruction& op,
                              std::span<const int64_t> positions,
                              std::span<const Literal> indices) {
  Movement movement(computation, op, indices);
  std::vector<Source> sources;
  sources.reserve(positions.size());
  for (const int64_t position : positions)
    sources.push_back(movement.At(position));
  return sources;
}

bool Scatters(const Computation& computation, const Instruction& op) {
  // All of its updates are looked at, in about a second.
  constexpr int64_t kMostUpdates = int64_t{1} << 26;
  return op.opcode == kScatter && op.operands.size() == 3 &&
         op.shape.is_array() && !op.Get(attr::kIndicesAreSorted) &&
         computation.operand(op, 2).shape.element_count() <= kMostUpdates;
}

Updates UpdatesOf(const Computation& computation, const Instruction& op,
                  std::span<const int64_t> positions, const Literal& indices) {
  absl::flat_hash_map<int64_t, int64_t> places;
  for (const int64_t position : positions)
    places.emplace(position, places.size());
  Updates updates;
  ForEachIndexedElement(op, op.shape.dims(), indices,
                        computation.operand(op, 2).shape.dims(),
                        [&](int64_t target, int64_t update) {
                          const auto found = places.find(target);
                          if (found == places.end()) return;
                          updates.targets.push_back(found->second);
                          updates.positions.push_back(update);
                        });
  return updates;
}

bool Folds(const Instruction& op) {
  return HasTrait(op.opcode, trait::kFoldsAsTree) || op.opcode == kDot ||
         (op.opcode == kConvolution && op.operands.size() == 2);
}

int64_t TermsInAResult(const Computation& computation, const Instruction& op) {
  if (!Folds(op)) return 1;
  const Dims& first = computation.operand(op, 0).shape.dims();
  if (op.opcode == kReduce)
    return Product(Pick(first, op.Get(attr::kDimensions)));
  if (op.opcode == kDot)
    return Product(Pick(first, op.Get(attr::kLhsContractingDims)));
  Dims sizes;
  for (const WindowDim& it : op.Get(attr::kWindow)) sizes.push_back(it.size);
  if (op.opcode == kConvolution) {
    sizes.push_back(computation.operand(op, 1).shape.dim(
        op.Get(attr::kDimLabels).kernel_input_feature));
  }
  return Product(sizes);
}

FoldedTerms TermsOf(const Computation& computation, const Instruction& op,
                    std::span<const int64_t> positions) {
  const Dims& first = computation.operand(op, 0).shape.dims();
  const Dims& second = computation.operand(op, 1).shape.dims();
  const Dims dims = op.shape.Leaves()[0].dims();
  const int64_t width = TermsInAResult(computation, op);
  FoldedTerms terms;
  Dims index;
  for (const int64_t position : positions) {
    Unravel(position, dims, index);
    const size_t end = terms.first.size() + width;
    if (op.opcode == kDot) {
      AppendProducts(op, first, second, index, terms);
    } else if (op.opcode == kConvolution) {
      AppendTaps(op, first, second, index, terms);
      terms.second.resize(end, kNoElement);
    } else if (op.opcode == kReduce) {
      const Dims kept =
          DimsExcept(std::ssize(first), op.Get(attr::kDimensions));
      Append(OffsetOf(first, kept, index),
             OffsetsAlong(first, DimsExcept(std::ssize(first), kept)),
             terms.first);
    } else {
      const Dims strides = RowMajorStrides(first);
      FoldedTerms offsets{{0}, {0}};
      for (size_t d = 0; d < first.size(); ++d)
        ExtendByTaps(op.Get(attr::kWindow)[d], first[d], index[d],
                     {strides[d], 0}, offsets);
      Append(0, offsets.first, terms.first);
    }
    terms.first.resize(end, kNoElement);
  }
  return terms;
}

}  // namespace hlocheck

// The attributes that give an instruction its meaning, under typed keys:
//
//   const Dims& order = instruction.attributes.Get(attr::kDimensions);
//   instruction.attributes.Set(attr::kDirection, Direction::kLt);
//
// The value's C++ type decides how the text parser and printer treat it. The
// op table says which opcode takes which.

#ifndef HLO_ATTRIBUTES_H_
#define HLO_ATTRIBUTES_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "hlo/shape.h"

namespace hlocheck {

enum class Direction : uint8_t { kEq, kNe, kLt, kLe, kGt, kGe };

// How `compare` orders floats.
enum class Order : uint8_t {
  kPartial,  // IEEE 754's: -0 equals +0, and NaN is ordered with nothing.
  kWeak,     // As NumPy sorts: -0 equals +0, and all NaNs are equal and last.
  kTotal,    // By the bits: -NaN < -inf < -0 < +0 < inf < NaN.
};

struct WindowDim {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t pad_low = 0;
  int64_t pad_high = 0;
  int64_t base_dilation = 1;    // lhs_dilate
  int64_t window_dilation = 1;  // rhs_dilate
  bool reversed = false;

  bool operator==(const WindowDim&) const = default;
};
using Window = std::vector<WindowDim>;

struct PadDim {
  int64_t low = 0;
  int64_t high = 0;
  int64_t interior = 0;

  bool operator==(const PadDim&) const = default;
};
using Padding = std::vector<PadDim>;

struct SliceDim {
  int64_t start = 0;
  int64_t limit = 0;
  int64_t stride = 1;

  bool operator==(const SliceDim&) const = default;
};
using SliceBounds = std::vector<SliceDim>;

struct ConvolutionDims {
  int64_t input_batch = 0;
  int64_t input_feature = 0;
  Dims input_spatial{};
  int64_t kernel_input_feature = 0;
  int64_t kernel_output_feature = 0;
  Dims kernel_spatial{};
  int64_t output_batch = 0;
  int64_t output_feature = 0;
  Dims output_spatial{};

  bool operator==(const ConvolutionDims&) const = default;
};

// One operand of a dot-general is (x - zero point) * scale, with a scale for
// each block of elements. The lists have an entry for each dimension, or none.
struct OperandScaling {
  int64_t scales = 0;       // The operand that holds them; 0 if there is none.
  int64_t zero_points = 0;  // Likewise.
  // Where these are not 0, a block is runs of `step` elements, `stride` apart.
  Dims strides{};
  Dims steps{};
  Dims block_sizes{};  // By default, what the scales' sizes imply.

  bool operator==(const OperandScaling&) const = default;
};
using BlockScaling = std::array<OperandScaling, 2>;

// One operand of a dot-general keeps only `kept` of each `group` elements along
// a dimension. The elements of a group are `stride` apart.
struct OperandSparsity {
  int64_t kept = 0;  // 0 if it is dense.
  int64_t group = 0;
  int64_t dimension = 0;
  int64_t stride = 0;
  int64_t slots = 0;  // The operand that has each element's place in its group.

  bool operator==(const OperandSparsity&) const = default;
};
using Sparsity = std::array<OperandSparsity, 2>;

// A bare word of the text, as XLA spells it: kLoop, TOTALORDER, rng_philox.
struct Keyword {
  std::string word;

  bool operator==(const Keyword&) const = default;
};
using Keywords = std::vector<Keyword>;

// Replica groups, or source-target pairs.
using Groups = std::vector<Dims>;

// A std::string is quoted in the text.
using AttributeValue =
    std::variant<bool, int64_t, double, std::string, Dims, Direction, Window,
                 Padding, SliceBounds, ConvolutionDims, Keyword, Keywords,
                 Groups, BlockScaling, Sparsity>;

// X(key, spelling, type, value when absent)
// clang-format off
#define HLOCHECK_ATTRIBUTES(X) \
  X(kAlgorithm, "algorithm", Keyword, ) \
  X(kBatchGroupCount, "batch_group_count", int64_t, 1) \
  X(kBlockScaling, "block_scaling_config", BlockScaling, ) \
  X(kChannelId, "channel_id", int64_t, ) \
  X(kCollapsedSliceDims, "collapsed_slice_dims", Dims, ) \
  X(kComparisonOrder, "order", Keyword, ) \
  X(kComparisonType, "type", Keyword, ) \
  X(kCustomCallTarget, "custom_call_target", std::string, ) \
  X(kDelta, "delta", int64_t, ) \
  X(kDimLabels, "dim_labels", ConvolutionDims, ) \
  X(kDimensions, "dimensions", Dims, ) \
  X(kDirection, "direction", Direction, ) \
  X(kDistribution, "distribution", Keyword, ) \
  X(kDynamicSliceSizes, "dynamic_slice_sizes", Dims, ) \
  X(kEpsilon, "epsilon", double, ) \
  X(kExponentBits, "exponent_bits", int64_t, ) \
  X(kFeatureGroupCount, "feature_group_count", int64_t, 1) \
  X(kFeatureIndex, "feature_index", int64_t, ) \
  X(kFftLength, "fft_length", Dims, ) \
  X(kFftType, "fft_type", Keyword, ) \
  X(kFusionKind, "kind", Keyword, ) \
  X(kHasDynamicRoot, "has_dynamic_root", bool, ) \
  X(kHasSideEffect, "custom_call_has_side_effect", bool, ) \
  X(kIndex, "index", int64_t, ) \
  X(kIndexVectorDim, "index_vector_dim", int64_t, ) \
  X(kIndicesAreSorted, "indices_are_sorted", bool, ) \
  X(kInputBatchingDims, "input_batching_dims", Dims, ) \
  X(kInsertedWindowDims, "inserted_window_dims", Dims, ) \
  X(kIotaDimension, "iota_dimension", int64_t, ) \
  X(kIsAssociative, "is_associative", bool, ) \
  X(kIsHostTransfer, "is_host_transfer", bool, ) \
  X(kIsReverse, "is_reverse", bool, ) \
  X(kIsStable, "is_stable", bool, ) \
  X(kK, "k", int64_t, ) \
  X(kLargest, "largest", bool, true) \
  X(kLeftSide, "left_side", bool, ) \
  X(kLhsBatchDims, "lhs_batch_dims", Dims, ) \
  X(kLhsContractingDims, "lhs_contracting_dims", Dims, ) \
  X(kLhsRaggedDims, "lhs_ragged_dims", Dims, ) \
  X(kLower, "lower", bool, ) \
  X(kMantissaBits, "mantissa_bits", int64_t, ) \
  X(kNumCarries, "num_carries", int64_t, ) \
  X(kOffsetDims, "offset_dims", Dims, ) \
  X(kOperandBatchingDims, "operand_batching_dims", Dims, ) \
  X(kOperandPrecision, "operand_precision", Keywords, ) \
  X(kPadding, "padding", Padding, ) \
  X(kReplicaGroups, "replica_groups", Groups, ) \
  X(kRhsBatchDims, "rhs_batch_dims", Dims, ) \
  X(kRhsContractingDims, "rhs_contracting_dims", Dims, ) \
  X(kRhsGroupDims, "rhs_group_dims", Dims, ) \
  X(kScatterDimsToOperandDims, "scatter_dims_to_operand_dims", Dims, ) \
  X(kScatterIndicesBatchingDims, "scatter_indices_batching_dims", Dims, ) \
  X(kShifts, "shifts", Dims, ) \
  X(kShuffleMode, "mode", Keyword, ) \
  X(kSlice, "slice", SliceBounds, ) \
  X(kSliceSizes, "slice_sizes", Dims, ) \
  X(kSourceTargetPairs, "source_target_pairs", Groups, ) \
  X(kSparsity, "sparsity_config", Sparsity, ) \
  X(kStartIndexMap, "start_index_map", Dims, ) \
  X(kStartIndicesBatchingDims, "start_indices_batching_dims", Dims, ) \
  X(kTransposeA, "transpose_a", Keyword, ) \
  X(kUniqueIndices, "unique_indices", bool, ) \
  X(kUnitDiagonal, "unit_diagonal", bool, ) \
  X(kUpdateWindowDims, "update_window_dims", Dims, ) \
  X(kUseGlobalDeviceIds, "use_global_device_ids", bool, ) \
  X(kWindow, "window", Window, )
// clang-format on

enum class AttributeId : uint8_t {
#define HLOCHECK_ENUMERATOR(key, spelling, type, absent) key,
  HLOCHECK_ATTRIBUTES(HLOCHECK_ENUMERATOR)
#undef HLOCHECK_ENUMERATOR
};

template <typename T>
struct AttributeKey {
  AttributeId id;
};

namespace attr {
#define HLOCHECK_KEY(key, spelling, type, absent) \
  inline constexpr AttributeKey<type> key{AttributeId::key};
HLOCHECK_ATTRIBUTES(HLOCHECK_KEY)
#undef HLOCHECK_KEY
}  // namespace attr

std::string_view NameOf(AttributeId id);
// What the attribute means when it is absent. This also tells its type.
const AttributeValue& DefaultValue(AttributeId id);

class Attributes {
 public:
  using Entry = std::pair<AttributeId, AttributeValue>;

  // Out of line: the variant is slow to compile.
  Attributes();
  Attributes(const Attributes&);
  Attributes(Attributes&&) noexcept;
  Attributes& operator=(const Attributes&);
  Attributes& operator=(Attributes&&) noexcept;
  ~Attributes();

  // The default if it is absent.
  template <typename T>
  const T& Get(AttributeKey<T> key) const {
    return *std::get_if<T>(&GetValue(key.id));
  }
  template <typename T>
  Attributes& Set(AttributeKey<T> key, std::type_identity_t<T> value) {
    SetValue(key.id, AttributeValue(std::in_place_type<T>, std::move(value)));
    return *this;
  }

  bool Has(AttributeId id) const;
  const AttributeValue& GetValue(AttributeId id) const;
  // `value` must have the attribute's type.
  void SetValue(AttributeId id, AttributeValue&& value);
  void Erase(AttributeId id);
  const std::vector<Entry>& entries() const { return entries_; }

  // An absent attribute equals one that is set to its default.
  bool operator==(const Attributes& other) const;

 private:
  std::vector<Entry> entries_;
};

// For a `compare` of floats. XLA has two spellings of the total order, and this
// sets the one that every version reads.
Order OrderOf(const Attributes& compare);
void SetOrder(Order order, Attributes& compare);

}  // namespace hlocheck

#endif  // HLO_ATTRIBUTES_H_

// The op table: each opcode's spelling, arity, family and attributes, stated
// once for the parser, the printer, the verifier and the evaluators.

#ifndef HLO_OPCODE_H_
#define HLO_OPCODE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "hlo/attributes.h"

namespace hlocheck {

enum class OpFamily : uint8_t {
  kSource,       // Makes a value from no operands.
  kElementwise,  // Element i of the result depends on element i of each
                 // operand.
  kMovement,     // Rearranges elements without computing on them.
  kStructure,    // Carries whole values: tuples, tokens, copies.
  kControl,      // Runs a called computation.
  kReduction,    // Folds groups of elements with a combiner.
  kOrdering,
  kContraction,  // Sums of products.
  kNumeric,      // FFT, factorizations, batch normalization.
  kRandom,
  kDynamicShape,
  kCollective,
  kTransfer,
  kAsync,
  kCustom,
};

inline constexpr int kVariadic = -1;

// X(enumerator, spelling, arity, family, (required), (optional attributes))
// clang-format off
#define HLOCHECK_OPCODES(X) \
  X(kAbs, "abs", 1, kElementwise, (), ()) \
  X(kAcos, "acos", 1, kElementwise, (), ()) \
  X(kAcosh, "acosh", 1, kElementwise, (), ()) \
  X(kAdd, "add", 2, kElementwise, (), ()) \
  X(kAddDependency, "add-dependency", 2, kStructure, (), ()) \
  X(kAfterAll, "after-all", kVariadic, kStructure, (), ()) \
  X(kAllGather, "all-gather", kVariadic, kCollective, (kDimensions), (kChannelId, kReplicaGroups, kUseGlobalDeviceIds)) \
  X(kAllGatherDone, "all-gather-done", 1, kCollective, (), ()) \
  X(kAllGatherStart, "all-gather-start", kVariadic, kCollective, (kDimensions), (kChannelId, kReplicaGroups, kUseGlobalDeviceIds)) \
  X(kAllReduce, "all-reduce", kVariadic, kCollective, (), (kChannelId, kReplicaGroups, kUseGlobalDeviceIds)) \
  X(kAllReduceDone, "all-reduce-done", 1, kCollective, (), ()) \
  X(kAllReduceStart, "all-reduce-start", kVariadic, kCollective, (), (kChannelId, kReplicaGroups, kUseGlobalDeviceIds)) \
  X(kAllToAll, "all-to-all", kVariadic, kCollective, (), (kChannelId, kReplicaGroups, kDimensions)) \
  X(kAnd, "and", 2, kElementwise, (), ()) \
  X(kAsin, "asin", 1, kElementwise, (), ()) \
  X(kAsinh, "asinh", 1, kElementwise, (), ()) \
  X(kAsyncDone, "async-done", 1, kAsync, (), ()) \
  X(kAsyncStart, "async-start", kVariadic, kAsync, (), ()) \
  X(kAsyncUpdate, "async-update", kVariadic, kAsync, (), ()) \
  X(kAtan2, "atan2", 2, kElementwise, (), ()) \
  X(kAtanh, "atanh", 1, kElementwise, (), ()) \
  X(kBatchNormGrad, "batch-norm-grad", 5, kNumeric, (kEpsilon, kFeatureIndex), ()) \
  X(kBatchNormInference, "batch-norm-inference", 5, kNumeric, (kEpsilon, kFeatureIndex), ()) \
  X(kBatchNormTraining, "batch-norm-training", 3, kNumeric, (kEpsilon, kFeatureIndex), ()) \
  X(kBitcast, "bitcast", 1, kMovement, (), ()) \
  X(kBitcastConvert, "bitcast-convert", 1, kMovement, (), ()) \
  X(kBroadcast, "broadcast", 1, kMovement, (), (kDimensions)) \
  X(kCall, "call", kVariadic, kControl, (), ()) \
  X(kCbrt, "cbrt", 1, kElementwise, (), ()) \
  X(kCeil, "ceil", 1, kElementwise, (), ()) \
  X(kCholesky, "cholesky", 1, kNumeric, (), (kLower)) \
  X(kClamp, "clamp", 3, kElementwise, (), ()) \
  X(kCollectiveBroadcast, "collective-broadcast", kVariadic, kCollective, (), (kChannelId, kReplicaGroups, kHasDynamicRoot)) \
  X(kCollectivePermute, "collective-permute", kVariadic, kCollective, (kSourceTargetPairs), (kChannelId)) \
  X(kCollectivePermuteDone, "collective-permute-done", 1, kCollective, (), ()) \
  X(kCollectivePermuteStart, "collective-permute-start", kVariadic, kCollective, (kSourceTargetPairs), (kChannelId)) \
  X(kCollectiveReduce, "collective-reduce", kVariadic, kCollective, (), (kChannelId, kReplicaGroups, kUseGlobalDeviceIds, kHasDynamicRoot)) \
  X(kCompare, "compare", 2, kElementwise, (kDirection), (kComparisonType, kComparisonOrder)) \
  X(kComplex, "complex", 2, kElementwise, (), ()) \
  X(kConcatenate, "concatenate", kVariadic, kMovement, (kDimensions), ()) \
  X(kConditional, "conditional", kVariadic, kControl, (), ()) \
  X(kConstant, "constant", 0, kSource, (), ()) \
  X(kConvert, "convert", 1, kElementwise, (), ()) \
  X(kConvolution, "convolution", kVariadic, kContraction, (kDimLabels), (kWindow, kFeatureGroupCount, kBatchGroupCount, kOperandPrecision, kAlgorithm)) \
  X(kCopy, "copy", 1, kStructure, (), ()) \
  X(kCopyDone, "copy-done", 1, kAsync, (), ()) \
  X(kCopyStart, "copy-start", 1, kAsync, (), ()) \
  X(kCosh, "cosh", 1, kElementwise, (), ()) \
  X(kCos, "cosine", 1, kElementwise, (), ()) \
  X(kClz, "count-leading-zeros", 1, kElementwise, (), ()) \
  X(kCustomCall, "custom-call", kVariadic, kCustom, (kCustomCallTarget), (kHasSideEffect)) \
  X(kDivide, "divide", 2, kElementwise, (), ()) \
  X(kDomain, "domain", 1, kStructure, (), ()) \
  X(kDot, "dot", 2, kContraction, (), (kLhsBatchDims, kLhsContractingDims, kRhsBatchDims, kRhsContractingDims, kOperandPrecision, kAlgorithm)) \
  X(kDotGeneral, "dot-general", kVariadic, kContraction, (), (kLhsBatchDims, kLhsContractingDims, kRhsBatchDims, kRhsContractingDims, kOperandPrecision, kAlgorithm, kSparsity, kBlockScaling)) \
  X(kDynamicReshape, "dynamic-reshape", kVariadic, kDynamicShape, (), ()) \
  X(kDynamicSlice, "dynamic-slice", kVariadic, kMovement, (kDynamicSliceSizes), ()) \
  X(kDynamicUpdateSlice, "dynamic-update-slice", kVariadic, kMovement, (), ()) \
  X(kErf, "erf", 1, kElementwise, (), ()) \
  X(kExp2, "exp2", 1, kElementwise, (), ()) \
  X(kExp, "exponential", 1, kElementwise, (), ()) \
  X(kExpm1, "exponential-minus-one", 1, kElementwise, (), ()) \
  X(kFft, "fft", 1, kNumeric, (kFftType, kFftLength), ()) \
  X(kFloor, "floor", 1, kElementwise, (), ()) \
  X(kFma, "fma", 3, kElementwise, (), ()) \
  X(kFusion, "fusion", kVariadic, kControl, (kFusionKind), ()) \
  X(kGather, "gather", 2, kMovement, (kOffsetDims, kCollapsedSliceDims, kStartIndexMap, kIndexVectorDim, kSliceSizes), (kOperandBatchingDims, kStartIndicesBatchingDims, kIndicesAreSorted)) \
  X(kGetDimensionSize, "get-dimension-size", 1, kDynamicShape, (kDimensions), ()) \
  X(kGetTupleElement, "get-tuple-element", 1, kStructure, (kIndex), ()) \
  X(kImag, "imag", 1, kElementwise, (), ()) \
  X(kInfeed, "infeed", 1, kTransfer, (), ()) \
  X(kIota, "iota", 0, kSource, (kIotaDimension), ()) \
  X(kIsFinite, "is-finite", 1, kElementwise, (), ()) \
  X(kLog, "log", 1, kElementwise, (), ()) \
  X(kLog1p, "log-plus-one", 1, kElementwise, (), ()) \
  X(kLog2, "log2", 1, kElementwise, (), ()) \
  X(kLogistic, "logistic", 1, kElementwise, (), ()) \
  X(kMap, "map", kVariadic, kControl, (), (kDimensions)) \
  X(kMaximum, "maximum", 2, kElementwise, (), ()) \
  X(kMinimum, "minimum", 2, kElementwise, (), ()) \
  X(kMulhi, "mulhi", 2, kElementwise, (), ()) \
  X(kMultiply, "multiply", 2, kElementwise, (), ()) \
  X(kNegate, "negate", 1, kElementwise, (), ()) \
  X(kNot, "not", 1, kElementwise, (), ()) \
  X(kOptBarrier, "opt-barrier", 1, kStructure, (), ()) \
  X(kOr, "or", 2, kElementwise, (), ()) \
  X(kOutfeed, "outfeed", 2, kTransfer, (), ()) \
  X(kPad, "pad", 2, kMovement, (kPadding), ()) \
  X(kParameter, "parameter", 0, kSource, (), ()) \
  X(kPartitionId, "partition-id", 0, kCollective, (), ()) \
  X(kPopcnt, "popcnt", 1, kElementwise, (), ()) \
  X(kPower, "power", 2, kElementwise, (), ()) \
  X(kRaggedAllToAll, "ragged-all-to-all", 6, kCollective, (), (kChannelId, kReplicaGroups)) \
  X(kRaggedDot, "ragged-dot", 3, kContraction, (), (kLhsBatchDims, kLhsContractingDims, kRhsBatchDims, kRhsContractingDims, kOperandPrecision, kLhsRaggedDims, kRhsGroupDims)) \
  X(kReal, "real", 1, kElementwise, (), ()) \
  X(kRecv, "recv", 1, kTransfer, (), (kChannelId, kIsHostTransfer)) \
  X(kRecvDone, "recv-done", 1, kTransfer, (), (kChannelId, kIsHostTransfer)) \
  X(kReduce, "reduce", kVariadic, kReduction, (kDimensions), ()) \
  X(kReducePrecision, "reduce-precision", 1, kElementwise, (kExponentBits, kMantissaBits), ()) \
  X(kReduceScatter, "reduce-scatter", kVariadic, kCollective, (kDimensions), (kChannelId, kReplicaGroups, kUseGlobalDeviceIds)) \
  X(kReduceWindow, "reduce-window", kVariadic, kReduction, (), (kWindow)) \
  X(kRemainder, "remainder", 2, kElementwise, (), ()) \
  X(kReplicaId, "replica-id", 0, kCollective, (), ()) \
  X(kReshape, "reshape", 1, kMovement, (), ()) \
  X(kReverse, "reverse", 1, kMovement, (kDimensions), ()) \
  X(kRng, "rng", kVariadic, kRandom, (kDistribution), ()) \
  X(kRngBitGenerator, "rng-bit-generator", 1, kRandom, (kAlgorithm), ()) \
  X(kRngGetAndUpdateState, "rng-get-and-update-state", 0, kRandom, (kDelta), ()) \
  X(kRoundNearestAfz, "round-nearest-afz", 1, kElementwise, (), ()) \
  X(kRoundNearestEven, "round-nearest-even", 1, kElementwise, (), ()) \
  X(kRsqrt, "rsqrt", 1, kElementwise, (), ()) \
  X(kScaledDot, "scaled-dot", 4, kContraction, (), (kLhsBatchDims, kLhsContractingDims, kRhsBatchDims, kRhsContractingDims, kOperandPrecision, kAlgorithm)) \
  X(kScan, "scan", kVariadic, kControl, (kDimensions, kNumCarries), (kIsReverse, kIsAssociative)) \
  X(kScatter, "scatter", kVariadic, kReduction, (kUpdateWindowDims, kInsertedWindowDims, kScatterDimsToOperandDims, kIndexVectorDim), (kInputBatchingDims, kScatterIndicesBatchingDims, kIndicesAreSorted, kUniqueIndices)) \
  X(kSelect, "select", 3, kElementwise, (), ()) \
  X(kSelectAndScatter, "select-and-scatter", 3, kReduction, (), (kWindow)) \
  X(kSend, "send", 2, kTransfer, (), (kChannelId, kIsHostTransfer)) \
  X(kSendDone, "send-done", 1, kTransfer, (), (kChannelId, kIsHostTransfer)) \
  X(kSetDimensionSize, "set-dimension-size", 2, kDynamicShape, (kDimensions), ()) \
  X(kShiftLeft, "shift-left", 2, kElementwise, (), ()) \
  X(kShiftRightArithmetic, "shift-right-arithmetic", 2, kElementwise, (), ()) \
  X(kShiftRightLogical, "shift-right-logical", 2, kElementwise, (), ()) \
  X(kShuffle, "shuffle", 1, kMovement, (kDimensions, kShuffleMode, kShifts), ()) \
  X(kSign, "sign", 1, kElementwise, (), ()) \
  X(kSin, "sine", 1, kElementwise, (), ()) \
  X(kSinh, "sinh", 1, kElementwise, (), ()) \
  X(kSlice, "slice", 1, kMovement, (kSlice), ()) \
  X(kSort, "sort", kVariadic, kOrdering, (kDimensions), (kIsStable)) \
  X(kSqrt, "sqrt", 1, kElementwise, (), ()) \
  X(kStochasticConvert, "stochastic-convert", 2, kElementwise, (), ()) \
  X(kSubtract, "subtract", 2, kElementwise, (), ()) \
  X(kTan, "tan", 1, kElementwise, (), ()) \
  X(kTanh, "tanh", 1, kElementwise, (), ()) \
  X(kTopK, "topk", 1, kOrdering, (kK), (kLargest)) \
  X(kTranspose, "transpose", 1, kMovement, (kDimensions), ()) \
  X(kTriangularSolve, "triangular-solve", 2, kNumeric, (), (kLeftSide, kLower, kUnitDiagonal, kTransposeA)) \
  X(kTuple, "tuple", kVariadic, kStructure, (), ()) \
  X(kWhile, "while", 1, kControl, (), ()) \
  X(kXor, "xor", 2, kElementwise, (), ())
// clang-format on

enum class Opcode : uint8_t {
#define HLOCHECK_ENUMERATOR(enumerator, ...) enumerator,
  HLOCHECK_OPCODES(HLOCHECK_ENUMERATOR)
#undef HLOCHECK_ENUMERATOR
};

struct OpInfo {
  Opcode opcode;
  std::string_view name;
  int arity;
  OpFamily family;
  std::vector<AttributeId> required_attributes;
  std::vector<AttributeId> optional_attributes;
};

// Sorted by name.
std::span<const OpInfo> AllOps();
const OpInfo& InfoOf(Opcode opcode);
std::optional<Opcode> OpcodeFromName(std::string_view name);

inline std::string_view NameOf(Opcode opcode) { return InfoOf(opcode).name; }
inline OpFamily FamilyOf(Opcode opcode) { return InfoOf(opcode).family; }
std::string_view NameOf(OpFamily family);

}  // namespace hlocheck

#endif  // HLO_OPCODE_H_

// The op table: the plain facts about each opcode, stated once. The parser, the
// printer, the verifier, the generator, the judges and the passes ask it, and
// keep no lists of their own for these facts.
//
//   InfoOf(Opcode::kAtan2).arity                 // 2
//   HasTrait(Opcode::kAdd, trait::kReorderable)  // true
//
// What an op computes is not here: the reference and the backends each say that
// for themselves. docs/contributing.md shows how to add an op.

#ifndef HLO_OPCODE_H_
#define HLO_OPCODE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "hlo/attributes.h"
#include "hlo/element_type.h"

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

// The element type that an elementwise op gives, from that of its operands.
enum class OpResult : uint8_t { kSame, kComponent, kPred };

// A set of the traits below.
using Traits = unsigned;

namespace trait {
// A function such as exp, which IEEE 754 does not round correctly, so that a
// policy says how far off it may be.
inline constexpr Traits kApproximate = 1U << 0;
// On real floats it only picks, compares, or changes a sign.
inline constexpr Traits kNeverRounds = 1U << 1;
// It depends on the very format of its operand, and so cannot be computed in a
// wider float.
inline constexpr Traits kSeesFormat = 1U << 2;
// Associative and commutative, but for rounding and the bits of a NaN.
inline constexpr Traits kReorderable = 1U << 3;
// op(x, x) is x, so folding a value in twice is the same as once.
inline constexpr Traits kIdempotent = 1U << 4;
// It may combine partial results with each other, and use its initial value any
// number of times. A scatter, in contrast, takes in one update at a time.
inline constexpr Traits kFoldsAsTree = 1U << 5;
// It changes a state that no operand holds. See HasSideEffect in module.h.
inline constexpr Traits kStateful = 1U << 6;
}  // namespace trait

// X(enumerator, spelling, arity, family, (required), (optional attributes),
//   any further members of OpInfo), sorted by spelling.
// clang-format off
#define HLOCHECK_OPCODES(X) \
  X(kAbs, "abs", 1, kElementwise, (), (), .takes = kSigneds | kInexact, .gives = kComponent, .traits = kNeverRounds) \
  X(kAcos, "acos", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kAcosh, "acosh", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kAdd, "add", 2, kElementwise, (), (), .traits = kReorderable) \
  X(kAddDependency, "add-dependency", 2, kStructure, (), ()) \
  X(kAfterAll, "after-all", kVariadic, kStructure, (), ()) \
  X(kAllGather, "all-gather", kVariadic, kCollective, (kDimensions), (kChannelId, kReplicaGroups, kUseGlobalDeviceIds)) \
  X(kAllGatherDone, "all-gather-done", 1, kCollective, (), ()) \
  X(kAllGatherStart, "all-gather-start", kVariadic, kCollective, (kDimensions), (kChannelId, kReplicaGroups, kUseGlobalDeviceIds), .done = Opcode::kAllGatherDone) \
  X(kAllReduce, "all-reduce", kVariadic, kCollective, (), (kChannelId, kReplicaGroups, kUseGlobalDeviceIds), .callees = 1) \
  X(kAllReduceDone, "all-reduce-done", 1, kCollective, (), ()) \
  X(kAllReduceStart, "all-reduce-start", kVariadic, kCollective, (), (kChannelId, kReplicaGroups, kUseGlobalDeviceIds), .callees = 1, .done = Opcode::kAllReduceDone) \
  X(kAllToAll, "all-to-all", kVariadic, kCollective, (), (kChannelId, kReplicaGroups, kDimensions)) \
  X(kAnd, "and", 2, kElementwise, (), (), .takes = kPreds | kIntegers, .traits = kReorderable | kIdempotent) \
  X(kAsin, "asin", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kAsinh, "asinh", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kAsyncDone, "async-done", 1, kAsync, (), ()) \
  X(kAsyncStart, "async-start", kVariadic, kAsync, (), (), .callees = 1, .done = Opcode::kAsyncDone) \
  X(kAsyncUpdate, "async-update", kVariadic, kAsync, (), (), .done = Opcode::kAsyncDone) \
  X(kAtan2, "atan2", 2, kElementwise, (), (), .takes = kNumbers, .traits = kApproximate) \
  X(kAtanh, "atanh", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kBatchNormGrad, "batch-norm-grad", 5, kNumeric, (kEpsilon, kFeatureIndex), ()) \
  X(kBatchNormInference, "batch-norm-inference", 5, kNumeric, (kEpsilon, kFeatureIndex), ()) \
  X(kBatchNormTraining, "batch-norm-training", 3, kNumeric, (kEpsilon, kFeatureIndex), ()) \
  X(kBitcast, "bitcast", 1, kMovement, (), ()) \
  X(kBitcastConvert, "bitcast-convert", 1, kMovement, (), (), .traits = kSeesFormat) \
  X(kBroadcast, "broadcast", 1, kMovement, (), (kDimensions)) \
  X(kCall, "call", kVariadic, kControl, (), (), .callees = 1) \
  X(kCbrt, "cbrt", 1, kElementwise, (), (), .takes = kFloats, .traits = kApproximate) \
  X(kCeil, "ceil", 1, kElementwise, (), (), .takes = kFloats) \
  X(kCholesky, "cholesky", 1, kNumeric, (), (kLower)) \
  X(kClamp, "clamp", 3, kElementwise, (), (), .traits = kNeverRounds) \
  X(kCollectiveBroadcast, "collective-broadcast", kVariadic, kCollective, (), (kChannelId, kReplicaGroups, kHasDynamicRoot)) \
  X(kCollectivePermute, "collective-permute", kVariadic, kCollective, (kSourceTargetPairs), (kChannelId)) \
  X(kCollectivePermuteDone, "collective-permute-done", 1, kCollective, (), ()) \
  X(kCollectivePermuteStart, "collective-permute-start", kVariadic, kCollective, (kSourceTargetPairs), (kChannelId), .done = Opcode::kCollectivePermuteDone) \
  X(kCollectiveReduce, "collective-reduce", kVariadic, kCollective, (), (kChannelId, kReplicaGroups, kUseGlobalDeviceIds, kHasDynamicRoot), .callees = 1) \
  X(kCompare, "compare", 2, kElementwise, (kDirection), (kComparisonType, kComparisonOrder), .gives = kPred, .traits = kNeverRounds) \
  X(kComplex, "complex", 2, kElementwise, (), (), .takes = kFloats, .traits = kNeverRounds) \
  X(kConcatenate, "concatenate", kVariadic, kMovement, (kDimensions), ()) \
  X(kConditional, "conditional", kVariadic, kControl, (), (), .callees = kVariadic) \
  X(kConstant, "constant", 0, kSource, (), ()) \
  X(kConvert, "convert", 1, kElementwise, (), ()) \
  X(kConvolution, "convolution", kVariadic, kContraction, (kDimLabels), (kWindow, kFeatureGroupCount, kBatchGroupCount, kOperandPrecision, kAlgorithm)) \
  X(kCopy, "copy", 1, kStructure, (), ()) \
  X(kCopyDone, "copy-done", 1, kAsync, (), ()) \
  X(kCopyStart, "copy-start", 1, kAsync, (), (), .done = Opcode::kCopyDone) \
  X(kCosh, "cosh", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kCos, "cosine", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kClz, "count-leading-zeros", 1, kElementwise, (), (), .takes = kIntegers) \
  X(kCustomCall, "custom-call", kVariadic, kCustom, (kCustomCallTarget), (kHasSideEffect), .callees = kVariadic) \
  X(kDivide, "divide", 2, kElementwise, (), (), .takes = kNumbers) \
  X(kDomain, "domain", 1, kStructure, (), ()) \
  X(kDot, "dot", 2, kContraction, (), (kLhsBatchDims, kLhsContractingDims, kRhsBatchDims, kRhsContractingDims, kOperandPrecision, kAlgorithm)) \
  X(kDotGeneral, "dot-general", kVariadic, kContraction, (), (kLhsBatchDims, kLhsContractingDims, kRhsBatchDims, kRhsContractingDims, kOperandPrecision, kAlgorithm, kSparsity, kBlockScaling)) \
  X(kDynamicReshape, "dynamic-reshape", kVariadic, kDynamicShape, (), ()) \
  X(kDynamicSlice, "dynamic-slice", kVariadic, kMovement, (kDynamicSliceSizes), ()) \
  X(kDynamicUpdateSlice, "dynamic-update-slice", kVariadic, kMovement, (), ()) \
  X(kErf, "erf", 1, kElementwise, (), (), .takes = kFloats, .traits = kApproximate) \
  X(kExp2, "exp2", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kExp, "exponential", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kExpm1, "exponential-minus-one", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kFft, "fft", 1, kNumeric, (kFftType, kFftLength), ()) \
  X(kFloor, "floor", 1, kElementwise, (), (), .takes = kFloats) \
  X(kFma, "fma", 3, kElementwise, (), (), .takes = kFloats) \
  X(kFusion, "fusion", kVariadic, kControl, (kFusionKind), (), .callees = 1) \
  X(kGather, "gather", 2, kMovement, (kOffsetDims, kCollapsedSliceDims, kStartIndexMap, kIndexVectorDim, kSliceSizes), (kOperandBatchingDims, kStartIndicesBatchingDims, kIndicesAreSorted)) \
  X(kGetDimensionSize, "get-dimension-size", 1, kDynamicShape, (kDimensions), ()) \
  X(kGetTupleElement, "get-tuple-element", 1, kStructure, (kIndex), ()) \
  X(kImag, "imag", 1, kElementwise, (), (), .takes = kInexact, .gives = kComponent, .traits = kNeverRounds) \
  X(kInfeed, "infeed", 1, kTransfer, (), ()) \
  X(kIota, "iota", 0, kSource, (kIotaDimension), ()) \
  X(kIsFinite, "is-finite", 1, kElementwise, (), (), .takes = kFloats, .gives = kPred, .traits = kNeverRounds) \
  X(kLog, "log", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kLog1p, "log-plus-one", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kLog2, "log2", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kLogistic, "logistic", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kMap, "map", kVariadic, kControl, (), (kDimensions), .callees = 1) \
  X(kMaximum, "maximum", 2, kElementwise, (), (), .traits = kNeverRounds | kReorderable | kIdempotent) \
  X(kMinimum, "minimum", 2, kElementwise, (), (), .traits = kNeverRounds | kReorderable | kIdempotent) \
  X(kMulhi, "mulhi", 2, kElementwise, (), (), .takes = kIntegers) \
  X(kMultiply, "multiply", 2, kElementwise, (), (), .traits = kReorderable) \
  X(kNegate, "negate", 1, kElementwise, (), (), .takes = kNumbers, .traits = kNeverRounds) \
  X(kNot, "not", 1, kElementwise, (), (), .takes = kPreds | kIntegers) \
  X(kOptBarrier, "opt-barrier", 1, kStructure, (), ()) \
  X(kOr, "or", 2, kElementwise, (), (), .takes = kPreds | kIntegers, .traits = kReorderable | kIdempotent) \
  X(kOutfeed, "outfeed", 2, kTransfer, (), ()) \
  X(kPad, "pad", 2, kMovement, (kPadding), ()) \
  X(kParameter, "parameter", 0, kSource, (), ()) \
  X(kPartitionId, "partition-id", 0, kCollective, (), ()) \
  X(kPopcnt, "popcnt", 1, kElementwise, (), (), .takes = kIntegers) \
  X(kPower, "power", 2, kElementwise, (), (), .takes = kNumbers, .traits = kApproximate) \
  X(kRaggedAllToAll, "ragged-all-to-all", 6, kCollective, (), (kChannelId, kReplicaGroups)) \
  X(kRaggedDot, "ragged-dot", 3, kContraction, (), (kLhsBatchDims, kLhsContractingDims, kRhsBatchDims, kRhsContractingDims, kOperandPrecision, kLhsRaggedDims, kRhsGroupDims)) \
  X(kReal, "real", 1, kElementwise, (), (), .takes = kInexact, .gives = kComponent, .traits = kNeverRounds) \
  X(kRecv, "recv", 1, kTransfer, (), (kChannelId, kIsHostTransfer), .done = Opcode::kRecvDone) \
  X(kRecvDone, "recv-done", 1, kTransfer, (), (kChannelId, kIsHostTransfer)) \
  X(kReduce, "reduce", kVariadic, kReduction, (kDimensions), (), .callees = 1, .traits = kFoldsAsTree) \
  X(kReducePrecision, "reduce-precision", 1, kElementwise, (kExponentBits, kMantissaBits), (), .takes = kFloats, .traits = kSeesFormat) \
  X(kReduceScatter, "reduce-scatter", kVariadic, kCollective, (kDimensions), (kChannelId, kReplicaGroups, kUseGlobalDeviceIds), .callees = 1) \
  X(kReduceWindow, "reduce-window", kVariadic, kReduction, (), (kWindow), .callees = 1, .traits = kFoldsAsTree) \
  X(kRemainder, "remainder", 2, kElementwise, (), (), .takes = kNumbers) \
  X(kReplicaId, "replica-id", 0, kCollective, (), ()) \
  X(kReshape, "reshape", 1, kMovement, (), ()) \
  X(kReverse, "reverse", 1, kMovement, (kDimensions), ()) \
  X(kRng, "rng", kVariadic, kRandom, (kDistribution), (), .traits = kStateful) \
  X(kRngBitGenerator, "rng-bit-generator", 1, kRandom, (kAlgorithm), ()) \
  X(kRngGetAndUpdateState, "rng-get-and-update-state", 0, kRandom, (kDelta), (), .traits = kStateful) \
  X(kRoundNearestAfz, "round-nearest-afz", 1, kElementwise, (), (), .takes = kFloats) \
  X(kRoundNearestEven, "round-nearest-even", 1, kElementwise, (), (), .takes = kFloats) \
  X(kRsqrt, "rsqrt", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kScaledDot, "scaled-dot", 4, kContraction, (), (kLhsBatchDims, kLhsContractingDims, kRhsBatchDims, kRhsContractingDims, kOperandPrecision, kAlgorithm)) \
  X(kScan, "scan", kVariadic, kControl, (kDimensions, kNumCarries), (kIsReverse, kIsAssociative), .callees = 1) \
  X(kScatter, "scatter", kVariadic, kReduction, (kUpdateWindowDims, kInsertedWindowDims, kScatterDimsToOperandDims, kIndexVectorDim), (kInputBatchingDims, kScatterIndicesBatchingDims, kIndicesAreSorted, kUniqueIndices), .callees = 1) \
  X(kSelect, "select", 3, kElementwise, (), (), .traits = kNeverRounds) \
  X(kSelectAndScatter, "select-and-scatter", 3, kReduction, (), (kWindow), .callees = 2) \
  X(kSend, "send", 2, kTransfer, (), (kChannelId, kIsHostTransfer), .done = Opcode::kSendDone) \
  X(kSendDone, "send-done", 1, kTransfer, (), (kChannelId, kIsHostTransfer)) \
  X(kSetDimensionSize, "set-dimension-size", 2, kDynamicShape, (kDimensions), ()) \
  X(kShiftLeft, "shift-left", 2, kElementwise, (), (), .takes = kNumbers) \
  X(kShiftRightArithmetic, "shift-right-arithmetic", 2, kElementwise, (), (), .takes = kNumbers) \
  X(kShiftRightLogical, "shift-right-logical", 2, kElementwise, (), (), .takes = kNumbers) \
  X(kShuffle, "shuffle", 1, kMovement, (kDimensions, kShuffleMode, kShifts), ()) \
  X(kSign, "sign", 1, kElementwise, (), (), .takes = kSigneds | kInexact) \
  X(kSin, "sine", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kSinh, "sinh", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kSlice, "slice", 1, kMovement, (kSlice), ()) \
  X(kSort, "sort", kVariadic, kOrdering, (kDimensions), (kIsStable), .callees = 1) \
  X(kSqrt, "sqrt", 1, kElementwise, (), (), .takes = kInexact) \
  X(kStochasticConvert, "stochastic-convert", 2, kElementwise, (), (), .traits = kSeesFormat) \
  X(kSubtract, "subtract", 2, kElementwise, (), (), .takes = kNumbers) \
  X(kTan, "tan", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kTanh, "tanh", 1, kElementwise, (), (), .takes = kInexact, .traits = kApproximate) \
  X(kTopK, "topk", 1, kOrdering, (kK), (kLargest)) \
  X(kTranspose, "transpose", 1, kMovement, (kDimensions), ()) \
  X(kTriangularSolve, "triangular-solve", 2, kNumeric, (), (kLeftSide, kLower, kUnitDiagonal, kTransposeA)) \
  X(kTuple, "tuple", kVariadic, kStructure, (), ()) \
  X(kWhile, "while", 1, kControl, (), (), .callees = 2) \
  X(kXor, "xor", 2, kElementwise, (), (), .takes = kPreds | kIntegers, .traits = kReorderable)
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

  // Of an elementwise op. Any other has a rule in shape_rules/.
  Kinds takes = kAnyKind;
  OpResult gives = OpResult::kSame;
  // How many computations it calls; kVariadic if its shape rule decides.
  int callees = 0;
  // If it begins or carries on an asynchronous op, the op that ends that.
  std::optional<Opcode> done{};
  Traits traits = 0;
};

// Sorted by name.
std::span<const OpInfo> AllOps();
const OpInfo& InfoOf(Opcode opcode);
std::optional<Opcode> OpcodeFromName(std::string_view name);

inline std::string_view NameOf(Opcode opcode) { return InfoOf(opcode).name; }
inline OpFamily FamilyOf(Opcode opcode) { return InfoOf(opcode).family; }
std::string_view NameOf(OpFamily family);

inline bool HasTrait(Opcode opcode, Traits trait) {
  return (InfoOf(opcode).traits & trait) != 0;
}
bool TakesAttribute(Opcode opcode, AttributeId id);
// Whether it carries on or ends an asynchronous op, which its first operand
// began.
bool IsLaterStep(Opcode opcode);

}  // namespace hlocheck

#endif  // HLO_OPCODE_H_

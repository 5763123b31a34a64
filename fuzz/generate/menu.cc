#include "fuzz/generate/menu.h"

#include <algorithm>
#include <random>
#include <span>
#include <utility>

#include "fuzz/generate/steps.h"

namespace hlocheck {
namespace {

using enum Opcode;
using enum StepKind::Place;

// An elementwise op on all that the op table lets it take, or `only` on some.
StepKind Plain(Opcode opcode, int weight, Kinds only = kAnyKind) {
  return {opcode, weight, InfoOf(opcode).takes & only, DrawElementwise};
}

// Their order and their weights decide which program a seed stands for.
std::span<const StepKind> StepKinds() {
  static const StepKind kStepKinds[] = {
      Plain(kAdd, 12, kNumbers),
      Plain(kSubtract, 8),
      Plain(kMultiply, 12, kNumbers),
      Plain(kDivide, 8),
      Plain(kRemainder, 5, kReals),
      Plain(kMaximum, 5, kOrdered),
      Plain(kMinimum, 5, kOrdered),
      Plain(kNegate, 4),
      Plain(kAbs, 4),
      Plain(kSign, 2),
      Plain(kAnd, 4),
      Plain(kOr, 4),
      Plain(kXor, 3),
      Plain(kNot, 4),
      Plain(kShiftLeft, 3, kIntegers),
      Plain(kShiftRightArithmetic, 3, kIntegers),
      Plain(kShiftRightLogical, 3, kIntegers),
      Plain(kClz, 2),
      Plain(kPopcnt, 2),
      Plain(kMulhi, 1),
      Plain(kFloor, 2),
      Plain(kCeil, 2),
      Plain(kRoundNearestAfz, 2),
      Plain(kRoundNearestEven, 2),
      Plain(kIsFinite, 1),
      Plain(kReal, 1),
      Plain(kImag, 1),
      Plain(kPower, 4),
      Plain(kSqrt, 2),
      Plain(kRsqrt, 2),
      Plain(kCbrt, 1),
      Plain(kExp, 3),
      Plain(kExp2, 1),
      Plain(kExpm1, 1),
      Plain(kLog, 3),
      Plain(kLog1p, 1),
      Plain(kLog2, 1),
      Plain(kLogistic, 1),
      Plain(kTanh, 1),
      Plain(kSin, 1),
      Plain(kCos, 1),
      Plain(kTan, 1),
      Plain(kErf, 1),
      Plain(kSinh, 1, kFloats),
      Plain(kCosh, 1, kFloats),
      Plain(kAsin, 1, kFloats),
      Plain(kAcos, 1, kFloats),
      Plain(kAsinh, 1, kFloats),
      Plain(kAcosh, 1, kFloats),
      Plain(kAtanh, 1, kFloats),
      Plain(kAtan2, 2, kFloats),
      {kFma, 3, kFloats, DrawFma},
      {kCompare, 14, kAnyKind, DrawCompare},
      {kSelect, 9, kAnyKind, DrawSelect},
      {kClamp, 4, kReals, DrawClamp},
      {kConvert, 18, kAnyKind, DrawConvert},
      {kBitcastConvert, 3, kReals, DrawBitcastConvert},
      {kReducePrecision, 3, kFloats, DrawReducePrecision},
      {kStochasticConvert, 1, kFloats, DrawStochasticConvert},
      {kComplex, 2, kComplexes, DrawComplex},
      {kMap, 2, kNumbers, DrawMap},

      {kReshape, 8, kAnyKind, DrawReshape},
      {kTranspose, 9, kAnyKind, DrawTranspose},
      {kReverse, 6, kAnyKind, DrawReverse},
      {kShuffle, 2, kAnyKind, DrawShuffle},
      {kBroadcast, 8, kAnyKind, DrawBroadcast},
      {kSlice, 12, kAnyKind, DrawSlice},
      {kPad, 10, kAnyKind, DrawPad},
      {kConcatenate, 8, kAnyKind, DrawConcatenate},
      {kDynamicSlice, 8, kAnyKind, DrawDynamicSlice},
      {kDynamicUpdateSlice, 8, kAnyKind, DrawDynamicSlice},
      {kCopy, 2, kAnyKind, DrawCopy},
      {kBitcast, 2, kAnyKind, DrawBitcast, kUnsharded},
      {kIota, 3, kNumbers, DrawIota},
      {kGather, 12, kAnyKind, DrawGather},
      {kScatter, 15, kAnyKind, DrawScatter},
      {kScatter, 4, kReals, DrawSegmentReduction},

      {kReduce, 16, kAnyKind, DrawReduce},
      {kReduce, 3, kReals, DrawArgMax},
      {kReduceWindow, 9, kAnyKind, DrawReduceWindow},
      {kSelectAndScatter, 4, kReals, DrawSelectAndScatter},
      {kSort, 8, kOrdered, DrawSort},
      {kTopK, 3, kReals, DrawTopK},
      {kDot, 13, kNumbers, DrawDot},
      {kConvolution, 8, kNumbers, DrawConvolution},
      {kRaggedDot, 1, kReals, DrawRaggedDot},
      {kScaledDot, 1, kFloats, DrawScaledDot},
      {kDotGeneral, 2, kFloats, DrawDotGeneral},

      {kDot, 6, kFloats, DrawDenseLayer},
      {kDot, 1, kFloats, DrawAttention},
      {kConvolution, 4, kFloats, DrawConvolutionLayer},
      {kReduce, 1, kFloats, DrawSoftmax},
      {kReduce, 1, kFloats, DrawNorm},

      {kWhile, 10, kAnyKind, DrawLoop},
      {kConditional, 5, kAnyKind, DrawConditional},
      {kCall, 5, kAnyKind, DrawCall},
      {kFusion, 1, kAnyKind, DrawCall, kUnsharded},
      {kAsyncStart, 1, kAnyKind, DrawCall, kEntry},
      {kScan, 1, kAnyKind, DrawScan},
      {kTuple, 2, kAnyKind, DrawCarrier},
      {kOptBarrier, 1, kAnyKind, DrawCarrier},
      {kDomain, 1, kAnyKind, DrawCarrier, kUnsharded},
      {kAddDependency, 1, kAnyKind, DrawCarrier},
      {kCopyStart, 1, kAnyKind, DrawCarrier, kEntry},

      {kFft, 2, kInexact, DrawFft},
      {kCholesky, 1, kInexact, DrawLinearAlgebra},
      {kTriangularSolve, 1, kInexact, DrawLinearAlgebra},
      {kBatchNormInference, 1, kFloats, DrawBatchNorm},
      {kBatchNormTraining, 1, kFloats, DrawBatchNorm},
      {kBatchNormGrad, 1, kFloats, DrawBatchNorm},
      {kCustomCall, 1, kFloats, DrawTopK},
      {kCustomCall, 1, kFloats, DrawGamma},
      {kRngBitGenerator, 1, kAnyKind, DrawRandomBits},
      {kRng, 1, kReals, DrawRng, kEntry},
      {kRngGetAndUpdateState, 1, kIntegers, DrawRng, kEntry},
      {kSetDimensionSize, 2, kAnyKind, DrawDynamicSize, kUnsharded},
      {kDynamicReshape, 1, kAnyKind, DrawDynamicSize, kUnsharded},
      {kInfeed, 1, kAnyKind, DrawFeed, kEntry},
      {kOutfeed, 1, kAnyKind, DrawFeed, kEntry},

      {kAllReduce, 30, kAnyKind, DrawAllReduce, kPeers},
      {kAllReduceStart, 6, kAnyKind, DrawAllReduce, kDevices},
      {kCollectiveReduce, 6, kAnyKind, DrawAllReduce, kDevices},
      {kReduceScatter, 15, kAnyKind, DrawAllReduce, kPeers},
      {kAllGather, 15, kAnyKind, DrawAllGather, kPeers},
      {kAllGatherStart, 6, kAnyKind, DrawAllGather, kDevices},
      {kAllToAll, 15, kAnyKind, DrawAllToAll, kPeers},
      {kRaggedAllToAll, 6, kAnyKind, DrawRaggedAllToAll, kDevices},
      {kCollectiveBroadcast, 6, kAnyKind, DrawPermute, kDevices},
      {kCollectivePermute, 15, kAnyKind, DrawPermute, kPeers},
      {kCollectivePermuteStart, 6, kAnyKind, DrawPermute, kDevices},
      {kSend, 6, kAnyKind, DrawSend, kDevices},
      {kReplicaId, 10, kAnyKind, DrawDeviceId, kPeers},
      {kPartitionId, 4, kAnyKind, DrawDeviceId, kPeers},
      {kCall, 20, kAnyKind, DrawShardMap, kSharded},
  };
  return kStepKinds;
}

// Beside these, each op that ends an asynchronous one comes with its start.
constexpr std::pair<Opcode, Opcode> kComesWith[] = {
    {kAfterAll, kAddDependency},
    {kAsyncUpdate, kAsyncStart},
    {kGetDimensionSize, kSetDimensionSize},
    {kGetTupleElement, kTuple},
    {kRecv, kSend}};

// Ops that a simplifier merges when one feeds another.
std::vector<Opcode> ChooseTheme(uint64_t theme) {
  const std::vector<Opcode> themes[] = {
      {kSlice, kPad, kConcatenate, kReverse, kDynamicSlice, kDynamicUpdateSlice,
       kBroadcast, kIota},
      {kReshape, kTranspose, kBroadcast, kReverse, kSlice, kCopy, kBitcast,
       kIota, kReduce, kAdd, kCall},
      {kPad, kReduceWindow, kConvolution, kReverse, kSlice, kConvert,
       kSelectAndScatter},
      {kDot, kTranspose, kReshape, kBroadcast, kConcatenate, kReduce, kMultiply,
       kConvert},
      {kConvert, kBitcastConvert, kReducePrecision, kCompare, kMultiply,
       kClamp},
      {kAdd, kSubtract, kMultiply, kDivide, kRemainder, kNegate, kAbs, kCompare,
       kIota},
      {kCompare, kSelect, kMaximum, kMinimum, kClamp, kNot, kAnd, kOr, kAbs,
       kNegate},
      {kAnd, kOr, kXor, kNot, kShiftLeft, kShiftRightArithmetic,
       kShiftRightLogical, kClz, kPopcnt, kCompare, kConvert},
      {kExp, kLog, kExp2, kLog2, kFma, kPower, kSqrt, kRsqrt, kMultiply,
       kDivide, kAbs},
      {kGather, kScatter, kDynamicSlice, kDynamicUpdateSlice, kPad, kReshape,
       kAdd},
      {kWhile, kConditional, kDynamicSlice, kDynamicUpdateSlice, kSlice, kAdd,
       kMultiply, kTuple},
      {kReduce, kSort, kTopK, kConcatenate, kBroadcast, kNegate, kMultiply,
       kSubtract},
      {kDot, kConvolution, kReduce, kConvert, kAdd}};
  return themes[theme % std::size(themes)];
}

int TotalWeight(const std::vector<MenuEntry>& menu) {
  int total = 0;
  for (const MenuEntry& entry : menu) total += entry.weight;
  return total;
}

bool Suits(const StepKind& kind, Scope& s) {
  const bool has_mesh = s.draft().inputs.mesh.has_value();
  switch (kind.place) {
    case kAnywhere:
      return true;
    case kUnsharded:
      return !has_mesh;
    case kEntry:
      return !has_mesh && s.depth() == 0;
    case kDevices:
      return s.peers() > 0 && s.depth() == 0;
    case kPeers:
      return s.peers() > 0;
    case kSharded:
      return s.is_sharded();
  }
  return false;
}

}  // namespace

const StepKind* StepKindFor(Opcode opcode) {
  for (const OpInfo& start : AllOps()) {
    if (start.done == opcode) opcode = start.opcode;
  }
  for (const auto& [part, whole] : kComesWith) {
    if (opcode == part) opcode = whole;
  }
  const std::span<const StepKind> kinds = StepKinds();
  const auto kind = std::ranges::find(kinds, opcode, &StepKind::opcode);
  return kind == kinds.end() ? nullptr : &*kind;
}

void ChooseMenu(Choices choose, ProgramDraft& draft) {
  enum Style : uint8_t { kEverything, kSubset, kTheme };
  const Style style =
      choose.OneOf({kEverything, kEverything, kSubset, kTheme, kTheme, kTheme});
  std::mt19937 random(choose.Seed());
  const std::vector<Opcode> theme = ChooseTheme(random());
  const bool has_whole_theme = random() % 2 == 0;

  Kinds at_hand = 0;
  for (const ElementType type : draft.types) at_hand |= KindsOf(KindOf(type));
  std::vector<MenuEntry> wanted;
  for (const StepKind& kind : StepKinds()) {
    const bool is_picked = random() % (style == kSubset ? 5 : 2) == 0;
    const bool is_on_menu =
        style == kEverything || kind.place >= kDevices ||
        (style == kSubset ? is_picked
                          : std::ranges::count(theme, kind.opcode) > 0 &&
                                (has_whole_theme || is_picked));
    if (draft.focus.Excludes(kind.opcode)) continue;
    // Comparisons bring predicates into any program.
    const Kinds kinds = style == kTheme ? at_hand | kPreds : at_hand;
    if (is_on_menu && (kind.kinds & kinds) != 0)
      draft.menu.push_back({&kind, style == kTheme ? 8 : kind.weight});
    if (std::ranges::any_of(draft.focus.ops, [&](Opcode opcode) {
          return StepKindFor(opcode)->opcode == kind.opcode;
        })) {
      wanted.push_back({&kind, kind.weight});
    }
  }
  // Steps for several devices are on every menu, and few programs can take
  // them.
  int others = 0;
  for (const MenuEntry& entry : draft.menu)
    others += entry.kind->place < kDevices || draft.inputs.devices > 0
                  ? entry.weight
                  : 0;
  int all = others;
  for (MenuEntry entry : wanted) {
    entry.weight = 1 + others * entry.weight / TotalWeight(wanted);
    draft.menu.push_back(entry);
    all += entry.weight;
  }
  static constexpr StepKind kExcerpt{kCall, 0, kAnyKind, DrawExcerpt};
  if (!draft.focus.corpus.empty())
    draft.menu.push_back({&kExcerpt, std::max(all, 1)});
}

void RunSteps(Scope& s, int64_t count) {
  std::vector<MenuEntry> menu = s.draft().menu;
  std::erase_if(menu, [&](const MenuEntry& it) { return !Suits(*it.kind, s); });
  if (menu.empty()) menu.push_back({StepKindFor(kSelect), 1});
  const StepKind* last = nullptr;
  for (; count > 0 && s.builder().status().ok() && s.NextStep(); --count) {
    int64_t mark = s.choose().Below(TotalWeight(menu));
    auto entry = menu.begin();
    for (; mark >= entry->weight; ++entry) mark -= entry->weight;
    // Two of a kind in a row are the commonest thing to merge.
    const bool repeats = s.choose().OneIn(6) && last != nullptr;
    if (!repeats) last = entry->kind;
    s.BeginStep(last->opcode, last->kinds);
    s.Add(last->draw(s));
  }
}

}  // namespace hlocheck

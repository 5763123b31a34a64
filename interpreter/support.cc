#include "interpreter/support.h"

#include <algorithm>
#include <set>
#include <string>
#include <unordered_map>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hlo/annotations/meaning.h"
#include "hlo/io/stand_ins.h"
#include "hlo/status_macros.h"
#include "interpreter/calls/custom_calls.h"
#include "interpreter/dot_algorithm.h"
#include "interpreter/dynamic_shapes.h"
#include "interpreter/elementwise.h"
#include "interpreter/movement.h"
#include "interpreter/products.h"
#include "interpreter/random.h"

namespace hlocheck {
namespace {

// The code of a family takes an op that it does not name for one that it does,
// so an op that is new to the table is refused until it is listed here. An
// elementwise op needs no entry, since it has a kernel or it has not.
bool IsImplemented(Opcode opcode) {
  using enum Opcode;
  // clang-format off
  static constexpr Opcode kByFamily[] = {
      kAddDependency, kAfterAll, kCopy, kDomain, kGetTupleElement, kOptBarrier,
      kTuple,
      kAllGather, kAllGatherDone, kAllGatherStart, kAllReduce, kAllReduceDone,
      kAllReduceStart, kAllToAll, kCollectiveBroadcast, kCollectivePermute,
      kCollectivePermuteDone, kCollectivePermuteStart, kCollectiveReduce,
      kPartitionId, kRaggedAllToAll, kReduceScatter, kReplicaId,
      kAsyncDone, kAsyncStart, kAsyncUpdate, kCopyDone, kCopyStart,
      kBatchNormGrad, kBatchNormInference, kBatchNormTraining, kCholesky, kFft,
      kTriangularSolve,
      kBitcast, kBitcastConvert, kBroadcast, kConcatenate, kDynamicSlice,
      kDynamicUpdateSlice, kGather, kPad, kReshape, kReverse, kShuffle, kSlice,
      kTranspose,
      kCall, kConditional, kFusion, kMap, kScan, kWhile,
      kConstant, kIota, kParameter,
      kConvolution, kDot, kDotGeneral, kRaggedDot, kScaledDot,
      kCustomCall,
      kDynamicReshape, kGetDimensionSize, kSetDimensionSize,
      kInfeed, kOutfeed, kRecv, kRecvDone, kSend, kSendDone,
      kReduce, kReduceWindow, kScatter, kSelectAndScatter,
      kRng, kRngBitGenerator, kRngGetAndUpdateState,
      kSort, kTopK,
  };
  // clang-format on
  return FamilyOf(opcode) == OpFamily::kElementwise ||
         std::ranges::count(kByFamily, opcode) > 0;
}

// What the evaluator lacks for this instruction; empty if nothing.
std::string Lack(const Computation& computation, const Instruction& op) {
  const std::string_view name = NameOf(op.opcode);
  if (!IsImplemented(op.opcode)) return std::string(name);
  if (op.opcode == Opcode::kCustomCall && !IsKnownCustomCall(op)) {
    const absl::Status why = WhyNoStandIn(computation, op);
    return absl::StrCat("custom-call \"",
                        absl::Utf8SafeCEscape(op.Get(attr::kCustomCallTarget)),
                        why.ok() ? "\"" : "\" with ",
                        absl::Utf8SafeCEscape(why.message()));
  }
  for (const Shape& leaf : op.shape.Leaves()) {
    if (std::ranges::count(leaf.dims(), Shape::kUnbounded) > 0)
      return "dynamic sizes without a bound";
  }
  if (std::string form = UnhonouredForm(computation, op); !form.empty())
    return form;
  if (op.operands.empty()) return "";
  const Shape& first = computation.operand(op, 0).shape;
  const bool lacks_type =
      FamilyOf(op.opcode) == OpFamily::kElementwise
          ? !KernelFor(computation, op)
          : op.opcode == Opcode::kTopK && IsComplex(first.type());
  if (lacks_type) return absl::StrCat(name, " of ", NameOf(first.type()));
  if (op.opcode == Opcode::kRngBitGenerator && !CanGenerateBits(op, first)) {
    return absl::StrCat(name, " from ", first.ToString(), " to ",
                        op.shape.ToString());
  }
  if (op.opcode == Opcode::kRaggedDot &&
      !HasUsualGroups(op, first.dims(), computation.operand(op, 1).shape.dims(),
                      computation.operand(op, 2).shape.dims())) {
    return "ragged-dot whose group sizes do not fit its dimensions";
  }
  for (const OperandSparsity& sparsity : op.Get(attr::kSparsity)) {
    if (sparsity.kept > 1) return "sparsity that keeps several of a group";
  }
  if (op.Get(attr::kBlockScaling) != BlockScaling() &&
      !IsFloat(op.shape.type()))
    return absl::StrCat("block scaling with a result of ",
                        NameOf(op.shape.type()));
  if (FamilyOf(op.opcode) == OpFamily::kContraction && !DotAlgorithm::Of(op)) {
    return absl::StrCat("dot algorithm ", op.Get(attr::kAlgorithm).word);
  }
  auto bits = [](const Shape& shape) {
    return static_cast<double>(shape.element_count()) * MemoryBits(shape);
  };
  if (op.opcode == Opcode::kBitcast && bits(op.shape) > bits(first)) {
    return "bitcast to a larger shape";
  }
  return "";
}

double Bytes(const Shape& shape) {
  double bytes = 0;
  for (const Shape& leaf : shape.Leaves()) {
    bytes += static_cast<double>(leaf.element_count()) * ByteSize(leaf.type());
  }
  return bytes;
}

using Peaks = std::unordered_map<const Computation*, double>;

// Of the values that the computation makes itself. Those that only carry
// others count as nothing.
double PeakBytes(const Computation& computation, const Peaks& callees) {
  const std::vector<bool> live = FindLive(computation);
  auto own_bytes = [&](InstructionId id) {
    const Instruction& op = computation.at(id);
    const bool carries = op.opcode == Opcode::kParameter ||
                         FamilyOf(op.opcode) == OpFamily::kStructure;
    return carries ? 0 : Bytes(op.shape);
  };
  std::vector<bool> needed(computation.size());
  needed[computation.root_id()] = true;
  double held = own_bytes(computation.root_id());
  double peak = 0;
  for (InstructionId id = computation.size(); id-- > 0;) {
    if (!live[id]) continue;
    const Instruction& op = computation.at(id);
    const double own = needed[id] ? own_bytes(id) : 0;
    for (InstructionId operand : op.operands) {
      if (!needed[operand]) held += own_bytes(operand);
      needed[operand] = true;
    }
    peak = std::max(peak, held);
    held -= own;
    for (const ComputationPtr& callee : op.called) {
      peak = std::max(peak, held + callees.at(callee.get()));
    }
  }
  return peak;
}

}  // namespace

absl::StatusOr<Topology> CheckEvaluable(const Program& program,
                                        int64_t max_memory) {
  const Module& module = program.module;
  std::set<std::string> lacks;
  Peaks peaks;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (op.opcode == Opcode::kConstant && !op.literal) {
        return absl::InvalidArgumentError(
            absl::StrCat("the value of constant %", op.name,
                         " was left out as {...}; dump the module again with "
                         "--xla_dump_large_constants"));
      }
      if (const absl::Status why = WhyNoStandIn(*computation, op);
          op.opcode == Opcode::kCustomCall && absl::IsInvalidArgument(why)) {
        return absl::InvalidArgumentError(
            absl::StrCat("custom-call %", op.name, " to ",
                         op.Get(attr::kCustomCallTarget), ": ", why.message()));
      }
      if (std::string lack = Lack(*computation, op); !lack.empty()) {
        lacks.insert(std::move(lack));
      }
    }
    if (lacks.empty()) {
      peaks[computation.get()] = PeakBytes(*computation, peaks);
    }
  }
  if (!lacks.empty()) {
    return absl::UnimplementedError(absl::StrCat(
        "the reference does not support ", absl::StrJoin(lacks, ", ")));
  }
  ASSIGN_OR_RETURN(const Topology topology, Topology::Of(program));
  const double needed = static_cast<double>(topology.devices()) *
                        (peaks[module.entry.get()] +
                         Bytes(Shape::Tuple(module.entry->ParameterShapes())));
  if (needed > static_cast<double>(max_memory)) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the module needs ", needed / 0x1p30, " GiB, past the limit of ",
        static_cast<double>(max_memory) / 0x1p30, " GiB (--max-memory)"));
  }
  return topology;
}

absl::Status CheckArguments(const Program& program) {
  const Shape wanted = WithDeviceAxis(
      Shape::Tuple(program.module.entry->ParameterShapes()), program.devices);
  const Shape given = Literal::Tuple(program.arguments).shape();
  if (FitsIn(wanted, given)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the module takes ", wanted.ToString(), ", not ", given.ToString()));
}

}  // namespace hlocheck

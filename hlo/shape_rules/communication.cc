// Collectives, transfers and the async wrappers.

#include <algorithm>
#include <map>

#include "hlo/shape_rules/rules.h"

namespace hlocheck::shape_rules {
namespace {

using enum Opcode;

Result ElementOf(const Shape& tuple, size_t index) {
  REQUIRE(index < tuple.elements().size(), "needs a tuple of at least ",
          index + 1, " elements, not ", tuple.ToString());
  return tuple.element(index);
}

bool AreDistinctDevices(Dims ids) {
  std::ranges::sort(ids);
  return std::ranges::adjacent_find(ids) == ids.end() &&
         (ids.empty() || ids[0] >= 0);
}

absl::Status CheckGroups(const Instruction& op) {
  const Groups& groups = op.Get(attr::kReplicaGroups);
  const bool may_be_uneven =
      op.opcode == kAllReduce || op.opcode == kAllReduceStart ||
      op.opcode == kCollectiveBroadcast || op.opcode == kCollectiveReduce;
  Dims members;
  for (const Dims& group : groups) {
    REQUIRE(!group.empty(), "replica_groups cannot be empty");
    REQUIRE(may_be_uneven || group.size() == groups[0].size(),
            "replica_groups must be of one size");
    members.insert(members.end(), group.begin(), group.end());
  }
  REQUIRE(AreDistinctDevices(members),
          "replica_groups must be disjoint sets of device numbers");
  REQUIRE(!op.Get(attr::kUseGlobalDeviceIds) ||
              (op.attributes.Has(AttributeId::kChannelId) && !groups.empty()),
          "use_global_device_ids needs a channel_id and replica_groups");
  return absl::OkStatus();
}

// With slice sizes, a collective-permute takes the input, the output, and the
// offsets of its slices in each.
bool PermutesInPlace(const Instruction& op) {
  return HasAnnotation(op, "slice_sizes");
}

// An array has a tuple of indices, or a tuple of those.
absl::Status CheckOffsets(const Shape& data, const Shape& offsets) {
  const std::vector<Shape>& entries = offsets.elements();
  auto is_index = [&](const Shape& index) {
    return index.is_tuple() && std::ssize(index.elements()) == data.rank();
  };
  REQUIRE(offsets.is_tuple() &&
              (data.is_tuple() ? entries.size() == data.elements().size()
               : std::ranges::any_of(entries, &Shape::is_tuple)
                   ? std::ranges::all_of(entries, is_index)
                   : is_index(offsets)),
          offsets.ToString(), " holds no offsets into ", data.ToString());
  for (size_t i = 0; i < data.elements().size(); ++i) {
    RETURN_IF_ERROR(CheckOffsets(data.element(i), entries[i]));
  }
  return absl::OkStatus();
}

// How many times a device may send, and receive.
absl::StatusOr<int64_t> SlicesPerDevice(const Instruction& op,
                                        Operands operands) {
  if (!PermutesInPlace(op)) return 1;
  REQUIRE(operands.size() == 4, "with slice_sizes, takes 4 operands");
  REQUIRE(operands[0].is_tuple() == operands[1].is_tuple() &&
              operands[0].elements().size() == operands[1].elements().size(),
          "needs as many outputs as inputs");
  RETURN_IF_ERROR(CheckOffsets(operands[0], operands[2]));
  RETURN_IF_ERROR(CheckOffsets(operands[1], operands[3]));
  const bool several = !operands[0].elements().empty();
  return std::max<int64_t>(
      1,
      std::ssize((several ? operands[2].element(0) : operands[2]).elements()));
}

absl::Status CheckPairs(const Instruction& op, Operands operands) {
  ASSIGN_OR_RETURN(const int64_t most, SlicesPerDevice(op, operands));
  std::map<int64_t, int64_t> counts[2];
  for (const Dims& pair : op.Get(attr::kSourceTargetPairs)) {
    REQUIRE(pair.size() == 2 && pair[0] >= 0 && pair[1] >= 0, ToString(pair),
            " is no source-target pair");
    for (const int end : {0, 1}) {
      REQUIRE(++counts[end][pair[end]] <= most, "device ", pair[end], " is a ",
              end == 0 ? "source" : "target", " too often");
    }
  }
  return absl::OkStatus();
}

// 1 where only the number of devices would tell.
int64_t GroupSize(const Instruction& op) {
  const Groups& groups = op.Get(attr::kReplicaGroups);
  return groups.empty() ? 1 : std::ssize(groups[0]);
}

Result AllToAll(const Instruction& op, Operands operands) {
  if (op.Get(attr::kDimensions).empty()) {
    REQUIRE(op.Get(attr::kReplicaGroups).empty() ||
                std::ssize(operands) == GroupSize(op),
            "takes an operand for each device of a group");
    RETURN_IF_ERROR(CheckSameDims(operands));
    return Shape::Tuple({operands.begin(), operands.end()});
  }
  ASSIGN_OR_RETURN(const int64_t axis, SoleDimension(op, operands[0].rank()));
  REQUIRE(operands.size() == 1 && operands[0].dim(axis) % GroupSize(op) == 0,
          "takes one operand that splits into ", GroupSize(op), " parts");
  return operands[0];
}

Result RaggedAllToAll(Operands operands) {
  for (const Shape& table : operands.subspan(2)) {
    REQUIRE(Compatible(table, operands[2]) &&
                (table.rank() == 1 || table.rank() == 2),
            "offsets and sizes must have one shape, of rank 1 or 2");
  }
  return operands[1];
}

// An async op may state its operands and its result a few at a time.
bool IsPrefix(const Shape& part, const Shape& whole) {
  if (part.is_tuple() && part.elements().empty()) return true;
  if (!part.is_tuple()) return Compatible(part, whole);
  return part.elements().size() <= whole.elements().size() &&
         std::equal(part.elements().begin(), part.elements().end(),
                    whole.elements().begin(), IsPrefix);
}

// The state of an async op is (operands, result, context...).
Result AsyncStart(const Instruction& op, Operands operands) {
  const Computation& callee = *op.called[0];
  const Shape parameters = Shape::Tuple(callee.ParameterShapes());
  ASSIGN_OR_RETURN(const Shape result, ElementOf(op.shape, 1));
  REQUIRE(IsPrefix(op.shape.element(0), parameters) &&
              IsPrefix(Shape::Tuple({operands.begin(), operands.end()}),
                       parameters),
          "the operands must be the parameters of %", callee.name(), ", ",
          parameters.ToString());
  REQUIRE(IsPrefix(result, callee.root().shape), "%", callee.name(),
          " returns ", callee.root().shape.ToString(), ", not ",
          result.ToString());
  return op.shape;
}

// all-gather and reduce-scatter. The number of devices is not known here, so
// the factor comes from the declared shape.
Result Resized(const Instruction& op, Operands operands,
               const Shape& declared) {
  const std::vector<Shape> results = declared.Leaves();
  REQUIRE(!operands.empty() && results.size() == operands.size(),
          "gives one array per operand");
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool gathers = op.opcode != kReduceScatter;
    const Shape& part = gathers ? operands[i] : results[i];
    const Shape& whole = gathers ? results[i] : operands[i];
    ASSIGN_OR_RETURN(const int64_t axis, SoleDimension(op, part.rank()));
    const Dims others = DimsExcept(part.rank(), {{axis}});
    REQUIRE(SameTypeIgnoringPrecision(part.type(), whole.type()) &&
                part.rank() == whole.rank() &&
                Pick(part.dims(), others) == Pick(whole.dims(), others) &&
                (part.dim(axis) == 0 || whole.dim(axis) % part.dim(axis) == 0),
            whole.ToString(), " is not made of parts ", part.ToString(),
            " along dimension ", axis);
    if (part.dim(axis) == 0 || GroupSize(op) == 1) continue;
    // A channel without global ids brings in every partition of each replica.
    const bool spans_partitions = op.attributes.Has(AttributeId::kChannelId) &&
                                  !op.Get(attr::kUseGlobalDeviceIds);
    const int64_t parts = whole.dim(axis) / part.dim(axis);
    REQUIRE(
        spans_partitions ? parts % GroupSize(op) == 0 : parts == GroupSize(op),
        whole.ToString(), " has ", parts, " parts, but a group has ",
        GroupSize(op), " devices");
  }
  return op.shape;
}

}  // namespace

Result Collective(const Instruction& op, Operands operands) {
  RETURN_IF_ERROR(CheckGroups(op));
  RETURN_IF_ERROR(CheckPairs(op, operands));
  if (op.opcode == kPartitionId || op.opcode == kReplicaId) {
    return Shape(ElementType::kU32);
  }
  REQUIRE(!operands.empty(), "needs an operand");
  std::vector<Shape> same(operands.begin(), operands.end());
  if (op.Get(attr::kHasDynamicRoot)) {
    same.pop_back();
    REQUIRE(
        !same.empty() && Compatible(operands.back(), Shape(ElementType::kS32,
                                                           {std::ssize(same)})),
        "with has_dynamic_root, the last operand has an s32 for each other");
  }
  switch (op.opcode) {
    case kAllGather:
    case kReduceScatter:
      return Resized(op, operands, op.shape);
    case kAllGatherStart: {
      ASSIGN_OR_RETURN(const Shape result, ElementOf(op.shape, 1));
      return Resized(op, operands, result);
    }
    case kAllGatherDone:
    case kCollectivePermuteDone:
      return ElementOf(operands[0], 1);
    case kAllReduceDone:
      return operands[0];
    case kAllToAll:
      return AllToAll(op, operands);
    case kRaggedAllToAll:
      return RaggedAllToAll(operands);
    case kCollectivePermuteStart:
      RETURN_IF_ERROR(ElementOf(op.shape, 1).status());
      return op.shape;
    case kCollectivePermute:
      return PermutesInPlace(op) ? operands[1]
                                 : TupleIfSeveral(std::move(same));
    default:
      return TupleIfSeveral(std::move(same));
  }
}

Result Transfer(const Instruction& op, Operands operands) {
  const Shape context(ElementType::kU32);
  // XLA lets a send wait for any value.
  if (op.opcode != kSend && op.opcode != kSendDone && op.opcode != kRecvDone) {
    REQUIRE(operands.back().is_token(),
            "the last operand must be a token, not ",
            operands.back().ToString());
  }
  if (op.opcode == kOutfeed || op.opcode == kSendDone) return Shape::Token();
  if (op.opcode == kSend) {
    return Shape::Tuple({operands[0], context, Shape::Token()});
  }
  ASSIGN_OR_RETURN(
      const Shape data,
      ElementOf(op.opcode == kRecvDone ? operands[0] : op.shape, 0));
  if (op.opcode == kRecv) return Shape::Tuple({data, context, Shape::Token()});
  return Shape::Tuple({data, Shape::Token()});
}

Result Async(const Instruction& op, Operands operands) {
  switch (op.opcode) {
    case kCopyStart:
      return Shape::Tuple({operands[0], operands[0], Shape(ElementType::kU32)});
    case kCopyDone:
      return ElementOf(operands[0], 0);
    case kAsyncStart:
      return AsyncStart(op, operands);
    case kAsyncDone: {
      ASSIGN_OR_RETURN(const Shape stated, ElementOf(operands[0], 1));
      return IsPrefix(stated, op.shape) ? op.shape : stated;
    }
    default:
      REQUIRE(!operands.empty(), "needs an operand");
      RETURN_IF_ERROR(ElementOf(op.shape, 1).status());
      return op.shape;
  }
}

}  // namespace hlocheck::shape_rules

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "hlo/shape_inference.h"
#include "hlo/status_macros.h"
#include "interpreter/devices/communication.h"
#include "interpreter/devices/exchange.h"
#include "interpreter/indexing/windows.h"
#include "interpreter/movement.h"
#include "interpreter/reduction.h"

namespace hlocheck {
namespace {

using enum Opcode;
using Arrays = std::vector<Literal>;

bool HasChannel(const Instruction& op) {
  return op.attributes.Has(AttributeId::kChannelId);
}

// What the ids in replica_groups count.
enum class Ids : uint8_t { kReplicas, kPartitions, kWholeReplicas, kDevices };

Ids IdsOf(const Instruction& op) {
  if (!HasChannel(op)) return Ids::kReplicas;
  if (op.Get(attr::kUseGlobalDeviceIds)) return Ids::kDevices;
  return TakesAttribute(op.opcode, AttributeId::kUseGlobalDeviceIds)
             ? Ids::kWholeReplicas
             : Ids::kPartitions;
}

// Operand k of each member.
Arrays Column(std::span<const Literal> brought, size_t k) {
  Arrays column;
  for (const Literal& operands : brought)
    column.push_back(operands.elements()[k]);
  return column;
}

Literal Piece(const Literal& x, int64_t axis, int64_t piece, int64_t pieces) {
  Dims starts(x.dims().size());
  Dims sizes = x.dims();
  sizes[axis] /= pieces;
  starts[axis] = piece * sizes[axis];
  return SliceAt(x, starts, sizes);
}

// The member that operand k comes from or goes to, where only one does.
absl::StatusOr<int64_t> RootFor(const Instruction& op,
                                std::span<const Literal> brought, size_t k) {
  if (!op.Get(attr::kHasDynamicRoot)) return 0;
  const int64_t root = brought[0].elements().back().GetInteger(k);
  for (const Literal& operands : brought) {
    if (root < 0 || root >= std::ssize(brought) ||
        operands.elements().back().GetInteger(k) != root) {
      return BadOp(op, "needs its devices to name one root in their group");
    }
  }
  return root;
}

// What each member gets for one operand.
absl::StatusOr<Arrays> Share(const Instruction& op, const Arrays& given,
                             int64_t root, ScalarFunction* combiner) {
  const int64_t n = std::ssize(given);
  if (op.opcode == kCollectiveBroadcast) return Arrays(n, given[root]);
  Literal reduced;
  if (combiner != nullptr) {
    if (!given[0].is_array()) return BadOp(op, "reduces only arrays");
    reduced = FoldArrays(given, *combiner);
    RETURN_IF_ERROR(combiner->status());
    if (op.opcode == kCollectiveReduce) {
      Arrays shares(n, Literal(reduced.shape()));
      shares[root] = reduced;
      return shares;
    }
    if (op.opcode != kReduceScatter) return Arrays(n, reduced);
  }
  const int64_t axis = op.Get(attr::kDimensions)[0];
  if (op.opcode == kAllGather || op.opcode == kAllGatherStart) {
    return Arrays(n, Concatenated(given, axis));
  }
  if (given[0].dims()[axis] % n != 0) {
    return BadOp(
        op, absl::StrCat("cannot split its operand among ", n, " devices"));
  }
  Arrays shares;
  for (int64_t to = 0; to < n; ++to) {
    Arrays pieces;
    for (const Literal& x : op.opcode == kAllToAll ? given : Arrays{reduced}) {
      pieces.push_back(Piece(x, axis, to, n));
    }
    shares.push_back(Concatenated(pieces, axis));
  }
  return shares;
}

// The operands are the input, the output, and tables of input offsets, sizes
// and output offsets, with as many entries for each member.
absl::StatusOr<Arrays> ShareRagged(const Instruction& op,
                                   std::span<const Literal> brought) {
  Arrays outputs = Column(brought, 1);
  for (const Literal& sender : brought) {
    const Arrays& own = sender.elements();
    const int64_t entries = own[2].element_count();
    Dims sizes = own[0].dims();
    if (entries % std::ssize(brought) != 0 || !IsInteger(own[2].type()) ||
        sizes.empty() || own[0].type() != own[1].type() ||
        own[1].dims().empty() ||
        !std::ranges::equal(std::span(sizes).subspan(1),
                            std::span(own[1].dims()).subspan(1))) {
      return BadOp(op, "has operands that do not fit its group");
    }
    for (int64_t i = 0; i < entries; ++i) {
      const int64_t from = IndexAt(own[2], i);
      const int64_t to = IndexAt(own[4], i);
      sizes[0] = IndexAt(own[3], i);
      if (sizes[0] == 0) continue;
      if (std::min({from, to, sizes[0]}) < 0 ||
          from > own[0].dims()[0] - sizes[0] ||
          to > own[1].dims()[0] - sizes[0]) {
        return BadOp(op, "sends rows that are out of bounds");
      }
      UpdateSliceAt(outputs[i / (entries / std::ssize(brought))],
                    SliceAt(own[0], {from}, sizes), {to});
    }
  }
  for (Literal& output : outputs) output = Literal::Tuple({output});
  return outputs;
}

// A tuple of results for each member.
absl::StatusOr<Arrays> ShareAll(const Instruction& op,
                                std::span<const Literal> brought,
                                ScalarFunction* combiner) {
  if (op.opcode == kRaggedAllToAll) return ShareRagged(op, brought);
  const size_t operands =
      brought[0].elements().size() - (op.Get(attr::kHasDynamicRoot) ? 1 : 0);
  Arrays results(brought.size());
  if (op.opcode == kAllToAll && op.Get(attr::kDimensions).empty()) {
    if (operands != brought.size())
      return BadOp(op, "needs an operand for each device");
    for (size_t to = 0; to < operands; ++to)
      results[to] = Literal::Tuple(Column(brought, to));
    return results;
  }
  for (size_t k = 0; k < operands; ++k) {
    ASSIGN_OR_RETURN(const int64_t root, RootFor(op, brought, k));
    ASSIGN_OR_RETURN(const Arrays shares,
                     Share(op, Column(brought, k), root, combiner));
    for (size_t to = 0; to < shares.size(); ++to)
      results[to].mutable_elements().push_back(shares[to]);
  }
  return results;
}

absl::StatusOr<Literal> Permute(Device& device, const Instruction& op,
                                const Literal& operands) {
  const bool by_partition = HasChannel(op);
  std::optional<Route> incoming;
  for (const Dims& pair : op.Get(attr::kSourceTargetPairs)) {
    Route route{.from = 0,
                .to = 0,
                .opcode = op.opcode,
                .channel = op.Get(attr::kChannelId)};
    ASSIGN_OR_RETURN(route.from, PeerOf(device, op, by_partition, pair[0]));
    ASSIGN_OR_RETURN(route.to, PeerOf(device, op, by_partition, pair[1]));
    if (route.from == device.id)
      RETURN_IF_ERROR(Post(device, op, route, operands));
    if (route.to == device.id) incoming = route;
  }
  return incoming ? Take(device, op, *incoming) : Literal(operands.shape());
}

// A tuple, whatever the number of results.
absl::StatusOr<Literal> Communicate(Device& device, const Instruction& op,
                                    const Literal& operands,
                                    ScalarFunction* combiner) {
  if (op.opcode == kCollectivePermute || op.opcode == kCollectivePermuteStart) {
    return Permute(device, op, operands);
  }
  ASSIGN_OR_RETURN(const Dims group, GroupOf(device, op));
  if (group.empty()) {
    if (op.opcode == kCollectiveBroadcast || op.opcode == kCollectiveReduce)
      return Literal(op.shape.is_tuple() ? op.shape : Shape::Tuple({op.shape}));
    return BadOp(op, absl::StrCat("has device ", device.id, " in no group"));
  }
  return Meet(device, op, group, operands,
              [&](std::span<const Literal> brought) {
                return ShareAll(op, brought, combiner);
              });
}

}  // namespace

absl::StatusOr<Dims> GroupOf(const Device& device, const Instruction& op) {
  const Ids ids = IdsOf(op);
  const Topology& topology = device.topology;
  const auto [own, count] =
      ids == Ids::kDevices ? std::pair(device.id, topology.devices())
      : ids == Ids::kPartitions
          ? std::pair(device.partition(), topology.partitions)
          : std::pair(device.replica(), topology.replicas);
  const Groups& groups = op.Get(attr::kReplicaGroups);
  Dims listed = groups.empty() ? DimsExcept(count) : Dims();
  int64_t needed = 0;
  for (const Dims& group : groups) {
    needed = std::max(needed, std::ranges::max(group) + 1);
    if (std::ranges::count(group, own) > 0) listed = group;
  }
  if (needed > count) {
    return BadOp(op, absl::StrCat("names ", needed,
                                  ids == Ids::kDevices      ? " devices"
                                  : ids == Ids::kPartitions ? " partitions"
                                                            : " replicas",
                                  " where there are ", count, " (--devices)"));
  }
  if (ids == Ids::kDevices) return listed;
  Dims members;
  for (int64_t id : listed) {
    ASSIGN_OR_RETURN(const int64_t peer,
                     PeerOf(device, op, ids == Ids::kPartitions, id));
    if (ids != Ids::kWholeReplicas) members.push_back(peer);
    for (int64_t p = 0; ids == Ids::kWholeReplicas && p < topology.partitions;
         ++p) {
      members.push_back(id * topology.partitions + p);
    }
  }
  return members;
}

absl::StatusOr<std::optional<Joint>> JoinInGroup(
    Device& device, const Instruction& op, Literal value,
    absl::FunctionRef<Literal(std::span<const Literal>)> join) {
  ASSIGN_OR_RETURN(const Dims group, GroupOf(device, op));
  if (group.empty()) return std::nullopt;
  // The op itself has met already, and a known value brings no ranges.
  ASSIGN_OR_RETURN(Literal joint, Meet(
                                      device, op, group, std::move(value),
                                      [&](std::span<const Literal> brought) {
                                        return Arrays(brought.size(),
                                                      join(brought));
                                      },
                                      /*checks_shapes=*/false));
  return Joint{std::move(joint),
               std::ranges::find(group, device.id) - group.begin()};
}

absl::StatusOr<Literal> ApplyCollective(Device& device, const Instruction& op,
                                        std::span<Literal> operands,
                                        ScalarFunction* combiner) {
  switch (op.opcode) {
    case kReplicaId:
      return Literal::FromIntegers(op.shape.type(), {}, {device.replica()});
    case kPartitionId:
      return Literal::FromIntegers(op.shape.type(), {}, {device.partition()});
    case kAllReduceDone:
      return operands[0];
    case kAllGatherDone:
    case kCollectivePermuteDone:
      return operands[0].elements()[1];
    default:
      break;
  }
  ASSIGN_OR_RETURN(
      const Literal results,
      Communicate(device, op,
                  Literal::Tuple({operands.begin(), operands.end()}),
                  combiner));
  const bool starts =
      op.opcode == kAllGatherStart || op.opcode == kCollectivePermuteStart;
  const Shape& shape = starts ? op.shape.element(1) : op.shape;
  Literal result = CompatibleIgnoringPrecision(shape, results.shape()) ||
                           results.elements().size() != 1
                       ? results
                       : results.elements()[0];
  // The verifier does not know how many devices there are.
  if (!CompatibleIgnoringPrecision(shape, result.shape()) &&
      !shape.is_dynamic()) {
    return BadOp(op, absl::StrCat("gives ", result.shape().ToString(), " on ",
                                  device.topology.devices(), " devices, not ",
                                  shape.ToString(), " (--devices)"));
  }
  if (!starts) return result;
  Literal state(op.shape);
  const Literal given = InFormOf(op.shape.element(0), operands);
  if (Compatible(given.shape(), op.shape.element(0)))
    state.mutable_elements()[0] = given;
  state.mutable_elements()[1] = result;
  return state;
}

}  // namespace hlocheck

#include "backends/plan/device_planner.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "backends/plan/kernel_form.h"
#include "backends/plan/manual_regions.h"
#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/groups_text.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

using ElementType::kS64;
using enum Opcode;

absl::Status Misfit(const Instruction& op, std::string_view problem) {
  return absl::InvalidArgumentError(
      absl::StrCat(NameOf(op.opcode), " %", op.name, " ", problem));
}

// This device's entry of a table.
Op OwnEntry(Op device, const Dims& table) {
  const Op all = device.builder().Constant(
      Literal::FromIntegers(kS64, {std::ssize(table)}, table));
  return Reshape(DynamicSlice(all, {device}, {1}), {});
}

Ops Pieces(Op x, int64_t axis, int64_t count) {
  SliceBounds bounds;
  for (int64_t size : x.dims()) bounds.push_back({0, size});
  const int64_t length = x.dims()[axis] / count;
  Ops pieces;
  for (int64_t i = 0; i < count; ++i) {
    bounds[axis] = {i * length, (i + 1) * length};
    pieces.push_back(Slice(x, bounds));
  }
  return pieces;
}

// Folds arrays with a combiner. A narrow sum runs in f32.
struct Folding {
  explicit Folding(ComputationPtr function)
      : combiner(std::move(function)),
        type(combiner->ParameterShapes()[0].type()),
        is_narrow_sum(ReorderableOpOf(*combiner) == kAdd &&
                      IsNarrowFloat(type)) {}

  Op Start(Op x) const {
    return Convert(Convert(x, type), is_narrow_sum ? ElementType::kF32 : type);
  }
  Op Combine(Op a, Op b) const {
    return is_narrow_sum ? a + b : Convert(Map({a, b}, combiner), type);
  }
  Op All(const Ops& terms) const {
    Op total = Start(terms[0]);
    for (size_t i = 1; i < terms.size(); ++i)
      total = Combine(total, Start(terms[i]));
    return Convert(total, type);
  }

  ComputationPtr combiner;
  ElementType type;
  bool is_narrow_sum;
};

// Copies `count` rows between places that are known only at run time.
Op CopyRows(Op source, Op from, Op target, Op to, Op count) {
  if (source.shape().element_count() == 0) return target;
  Builder& b = source.builder();
  const Op step = Iota(b, Shape(kS64, {target.dims()[0]}), 0) - to;
  Dims sizes = source.dims();
  sizes[0] = 1;
  const Op rows = Gather(source, step + from,
                         {.window_dims = DimsExcept(source.rank(), {{0}}),
                          .collapsed_dims = {0},
                          .index_to_operand = {0},
                          .index_vector_dim = 1},
                         sizes);
  const Op inside = Compare(step, Zero(b, kS64), Direction::kGe) &
                    Compare(step, count, Direction::kLt);
  return Select(Broadcast(inside, target.dims(), {0}), rows, target);
}

}  // namespace

bool DevicePlanner::Handles(const Instruction& op) {
  return FamilyOf(op.opcode) == OpFamily::kCollective ||
         FamilyOf(op.opcode) == OpFamily::kTransfer || OpensManualRegion(op) ||
         ClosesManualRegion(op);
}

absl::StatusOr<int64_t> DevicePlanner::Peer(const Instruction& op,
                                            int64_t device, bool is_partition,
                                            int64_t id) const {
  if (id < 0 || id >= (is_partition ? partitions_ : replicas_))
    return Misfit(op, "names a device that is not there (--devices)");
  const int64_t partition = device % partitions_;
  return is_partition ? device - partition + id : id * partitions_ + partition;
}

absl::StatusOr<std::vector<Dims>> DevicePlanner::GroupsOf(
    const Instruction& op) const {
  const bool has_channel = op.attributes.Has(AttributeId::kChannelId);
  const bool is_global = has_channel && op.Get(attr::kUseGlobalDeviceIds);
  const bool by_partition =
      has_channel && std::ranges::count(InfoOf(op.opcode).optional_attributes,
                                        AttributeId::kUseGlobalDeviceIds) == 0;
  const int64_t count =
      is_global ? devices() : (by_partition ? partitions_ : replicas_);
  Groups listed = op.Get(attr::kReplicaGroups);
  if (listed.empty()) listed = {DimsExcept(count)};
  std::vector<Dims> groups(devices());
  // Each list stands for one group in every replica, or in every partition.
  const int64_t copies = by_partition  ? replicas_
                         : has_channel ? 1
                                       : partitions_;
  for (int64_t copy = 0; copy < copies; ++copy) {
    for (const Dims& ids : listed) {
      Dims members;
      for (int64_t id : ids) {
        if (id < 0 || id >= count)
          return Misfit(op, "names a device that is not there (--devices)");
        if (is_global || by_partition) {
          members.push_back(copy * partitions_ + id);
          continue;
        }
        for (int64_t p = 0; p < partitions_; ++p) {
          if (has_channel || p == copy) members.push_back(id * partitions_ + p);
        }
      }
      for (int64_t member : members) groups[member] = members;
    }
  }
  return groups;
}

absl::StatusOr<std::vector<DevicePlanner::Sources>> DevicePlanner::PairUp(
    const Instruction& op, const Groups& pairs, bool by_partition) const {
  std::vector<Sources> sources(devices(), {{ReceiveStep::kZeros}});
  for (int64_t device = 0; device < devices(); ++device) {
    for (const Dims& pair : pairs) {
      if (pair.size() != 2) return Misfit(op, "has a bad source-target pair");
      ASSIGN_OR_RETURN(const int64_t from,
                       Peer(op, device, by_partition, pair[0]));
      ASSIGN_OR_RETURN(const int64_t to,
                       Peer(op, device, by_partition, pair[1]));
      sources[to] = {{from}};
    }
  }
  return sources;
}

void DevicePlanner::Send(const Channel& channel, const PlannedArrays& offers,
                         const std::vector<Sources>& sources) {
  SendStep send{channel, offers[0].bytes(), {}};
  send.parcels.resize(devices());
  for (int64_t to = 0; to < devices(); ++to) {
    for (const auto [from, offer] : sources[to]) {
      if (from != ReceiveStep::kZeros)
        send.parcels[from].push_back({to, offers[offer].id()});
    }
  }
  steps_.Append(std::move(send));
}

PlannedArrays DevicePlanner::Receive(const Channel& channel, const Shape& shape,
                                     const std::vector<Sources>& sources) {
  PlannedArrays arrays;
  for (size_t i = 0; i < sources[0].size(); ++i)
    arrays.push_back(steps_.Allocate(shape));
  ReceiveStep receive{steps_.source(), channel, IdsOf(arrays), {}};
  for (const Sources& own : sources) {
    Dims& senders = receive.senders.emplace_back();
    for (const Source& source : own) senders.push_back(source.device);
  }
  steps_.Append(std::move(receive));
  return arrays;
}

PlannedArrays DevicePlanner::Exchange(const Instruction& op,
                                      const PlannedArrays& offers,
                                      const std::vector<Sources>& sources) {
  const Channel channel(op.opcode, op.Get(attr::kChannelId));
  Send(channel, offers, sources);
  return Receive(channel, offers[0].shape, sources);
}

PlannedArrays DevicePlanner::Collect(const Instruction& op,
                                     const PlannedArrays& offers,
                                     const std::vector<Dims>& groups,
                                     size_t size) {
  std::vector<Sources> sources(devices(), Sources(size, {ReceiveStep::kZeros}));
  for (int64_t device = 0; device < devices(); ++device) {
    const Dims& group = groups[device];
    if (group.size() != size) continue;
    const size_t rank = std::ranges::find(group, device) - group.begin();
    for (size_t i = 0; i < size; ++i)
      sources[device][i] = {group[i], offers.size() == 1 ? 0 : rank};
  }
  return Exchange(op, offers, sources);
}

absl::StatusOr<PlannedArray> DevicePlanner::Share(
    const Instruction& op, PlannedArray x, const std::vector<Dims>& groups,
    size_t size) {
  // In a larger group, a message from each member to each costs too much.
  constexpr size_t kMaxInOneExchange = 8;
  if (!op.called.empty() && op.opcode != kReduceScatter &&
      size > kMaxInOneExchange)
    return ReduceInATree(op, std::move(x), groups, size);
  const Dims& axes = op.Get(attr::kDimensions);
  PlannedArrays offers = Only(std::move(x));
  if (op.opcode == kAllToAll || op.opcode == kReduceScatter) {
    if (offers[0].dims()[axes[0]] % size != 0)
      return Misfit(op, "cannot split its operand among its group");
    ASSIGN_OR_RETURN(offers,
                     steps_.Expand(offers, [&](Builder&, const Ops& in) {
                       return Pieces(in[0], axes[0], size);
                     }));
  }
  ASSIGN_OR_RETURN(const PlannedArrays shared,
                   steps_.Expand(Collect(op, offers, groups, size),
                                 [&](Builder&, const Ops& in) -> Ops {
                                   return {op.called.empty()
                                               ? Concatenate(in, axes[0])
                                               : Folding(op.called[0]).All(in)};
                                 }));
  return shared[0];
}

absl::StatusOr<PlannedArray> DevicePlanner::ReduceInATree(
    const Instruction& op, PlannedArray x, const std::vector<Dims>& groups,
    size_t size) {
  const Folding folding(op.called[0]);
  ASSIGN_OR_RETURN(
      PlannedArrays total,
      steps_.Expand(Only(std::move(x)), [&](Builder&, const Ops& in) {
        return Ops{folding.Start(in[0])};
      }));
  for (size_t step = 1; step < size; step *= 2) {
    std::vector<Sources> sources(devices(), {{ReceiveStep::kZeros}});
    Dims receives(devices());
    for (int64_t device = 0; device < devices(); ++device) {
      const Dims& group = groups[device];
      const size_t rank = std::ranges::find(group, device) - group.begin();
      if (group.size() != size || rank % (2 * step) != 0 || rank + step >= size)
        continue;
      sources[device] = {{group[rank + step]}};
      receives[device] = 1;
    }
    ASSIGN_OR_RETURN(
        total,
        steps_.Expand(
            {total[0], Exchange(op, total, sources)[0], steps_.DeviceId()},
            [&](Builder& b, const Ops& in) {
              return Ops{Select(Compare(OwnEntry(in[2], receives),
                                        Zero(b, kS64), Direction::kNe),
                                folding.Combine(in[0], in[1]), in[0])};
            }));
  }
  std::vector<Sources> firsts;
  for (const Dims& group : groups)
    firsts.push_back({{group.size() == size ? group[0] : ReceiveStep::kZeros}});
  return steps_.Converted(Exchange(op, total, firsts)[0], folding.type);
}

// Each member gets all that any member sends, and picks out its own rows.
absl::StatusOr<PlannedArrays> DevicePlanner::ShareRagged(
    const Instruction& op, const PlannedArrays& operands,
    const std::vector<Dims>& groups) {
  const int64_t size = std::ssize(groups[0]);
  const int64_t entries = operands[2].shape.element_count();
  if (entries % size != 0 || operands[0].dims().empty() ||
      operands[1].dims().empty()) {
    return Misfit(op, "has operands that do not fit its group");
  }
  Dims firsts;
  for (int64_t device = 0; device < devices(); ++device) {
    const Dims& group = groups[device];
    firsts.push_back((std::ranges::find(group, device) - group.begin()) *
                     (entries / size));
  }
  // The inputs, then the input offsets, the sizes and the output offsets.
  PlannedArrays arrays;
  for (int k : {0, 2, 3, 4}) {
    std::ranges::move(Collect(op, {operands[k]}, groups, size),
                      std::back_inserter(arrays));
  }
  arrays.insert(arrays.end(), {operands[1], steps_.DeviceId()});
  return steps_.Expand(arrays, [&](Builder& b, const Ops& in) -> Ops {
    Op output = in[4 * size];
    const Op first = OwnEntry(in.back(), firsts);
    for (int64_t sender = 0; sender < size; ++sender) {
      for (int64_t i = 0; i < entries / size; ++i) {
        auto entry = [&](int table) {
          const Op list = Reshape(in[table * size + sender], {entries});
          const Op at = first + IntegerScalar(b, kS64, i);
          return Convert(Reshape(DynamicSlice(list, {at}, {1}), {}), kS64);
        };
        const Ops row = {entry(1), entry(2), entry(3)};
        output = CopyRows(in[sender], row[0], output, row[2], row[1]);
      }
    }
    return {output};
  });
}

absl::StatusOr<PlannedArrays> DevicePlanner::Collective(
    const Instruction& op, const PlannedArrays& operands) {
  PlannedArrays results;
  std::vector<Sources> single;
  ASSIGN_OR_RETURN(const std::vector<Dims> groups, GroupsOf(op));
  if (op.Get(attr::kHasDynamicRoot))
    return absl::UnimplementedError("a collective with has_dynamic_root");
  if (op.opcode == kCollectivePermute || op.opcode == kCollectivePermuteStart) {
    if (FindAnnotation(op.annotations, "slice_sizes") != nullptr)
      return absl::UnimplementedError("collective-permute with slice_sizes");
    ASSIGN_OR_RETURN(single,
                     PairUp(op, op.Get(attr::kSourceTargetPairs),
                            op.attributes.Has(AttributeId::kChannelId)));
  } else if (op.opcode == kCollectiveBroadcast) {
    for (const Dims& group : groups)
      single.push_back({{group.empty() ? ReceiveStep::kZeros : group[0]}});
  }
  if (!single.empty()) {
    for (const PlannedArray& x : operands)
      results.push_back(Exchange(op, {x}, single)[0]);
    return results;
  }

  Dims sizes;
  for (const Dims& group : groups) {
    // All but the root get zeros, as if from a group of none.
    const bool gets_zeros = op.opcode == kCollectiveReduce && !group.empty() &&
                            group[0] != std::ssize(sizes);
    sizes.push_back(gets_zeros ? 0 : std::ssize(group));
  }
  const std::set<int64_t> distinct(sizes.begin(), sizes.end());
  if (distinct.contains(0) && op.opcode != kCollectiveReduce)
    return Misfit(op, "has a device in no group");
  if (distinct.size() > 1 && op.opcode != kCollectiveReduce &&
      op.opcode != kAllReduce && op.opcode != kAllReduceStart) {
    return Misfit(op, "has groups of different sizes");
  }
  if (op.opcode == kRaggedAllToAll) return ShareRagged(op, operands, groups);
  if (op.opcode == kAllToAll && op.Get(attr::kDimensions).empty()) {
    if (std::ssize(operands) != sizes[0])
      return Misfit(op, "needs an operand for each device");
    return Collect(op, operands, groups, sizes[0]);
  }
  for (const PlannedArray& x : operands) {
    PlannedArrays choices = {steps_.DeviceId()};
    for (int64_t size : distinct) {
      ASSIGN_OR_RETURN(
          choices.emplace_back(),
          size == 0 ? steps_.Zeros(x.shape) : Share(op, x, groups, size));
    }
    ASSIGN_OR_RETURN(
        choices, steps_.Expand(choices, [&](Builder& b, const Ops& in) -> Ops {
          Op chosen = in[1];
          auto size = distinct.begin();
          for (size_t i = 2; i < in.size(); ++i) {
            chosen =
                Select(Compare(OwnEntry(in[0], sizes),
                               IntegerScalar(b, kS64, *++size), Direction::kEq),
                       in[i], chosen);
          }
          return {chosen};
        }));
    results.push_back(choices[0]);
  }
  return results;
}

// Without any pairs, each device sends to itself.
absl::StatusOr<std::vector<DevicePlanner::Sources>> DevicePlanner::RoutesOf(
    const Instruction& op) const {
  constexpr std::string_view kKey = "_xla_send_recv_source_target_pairs=";
  const std::string* text =
      FindAnnotation(op.annotations, "frontend_attributes");
  const size_t at = text == nullptr ? std::string::npos : text->find(kKey);
  if (at == std::string::npos) {
    std::vector<Sources> sources;
    for (int64_t device = 0; device < devices(); ++device)
      sources.push_back({{device}});
    return sources;
  }
  Scanner in(kKey, std::string_view(*text).substr(at + kKey.size()));
  in.Accept("\"");
  const Groups pairs = ReadGroups(in);
  RETURN_IF_ERROR(in.status());
  return PairUp(op, pairs, op.Get(attr::kChannelId) > 0 && partitions_ > 1);
}

// The state of a transfer is its data and a context. That of a recv between
// devices stays zero: its recv-done is what waits.
absl::StatusOr<PlannedArrays> DevicePlanner::Transfer(const Instruction& op,
                                                      PlannedArrays operands) {
  const bool with_host = op.opcode == kInfeed || op.opcode == kOutfeed ||
                         op.Get(attr::kIsHostTransfer);
  const Channel channel(kSend, op.Get(attr::kChannelId));
  if (op.opcode == kSend || op.opcode == kOutfeed) {
    ASSIGN_OR_RETURN(const std::vector<Sources> routes, RoutesOf(op));
    for (const PlannedArray& x : operands) {
      with_host ? void(steps_.CallLibrary(Routine::kOutfeed, {}, {x}, {}))
                : Send(channel, {x}, routes);
    }
  } else if (with_host && (op.opcode == kInfeed || op.opcode == kRecv)) {
    for (const Shape& shape : op.shape.element(0).Leaves())
      operands.push_back(
          steps_.CallLibrary(Routine::kInfeed, {}, {}, {shape})[0]);
  } else if (!with_host && op.opcode == kRecvDone) {
    // The state may have come through a loop, so go by the channel.
    const Instruction* start = &op;
    for (const ComputationPtr& computation : module_.Computations()) {
      for (const Instruction& other : computation->instructions()) {
        if (other.opcode != kRecv ||
            other.Get(attr::kChannelId) != channel.second)
          continue;
        const auto pairs = [](const Instruction* recv) {
          const std::string* text =
              FindAnnotation(recv->annotations, "frontend_attributes");
          return text == nullptr ? "" : *text;
        };
        if (start != &op && pairs(start) != pairs(&other))
          return absl::UnimplementedError("unlike receives on one channel");
        start = &other;
      }
    }
    ASSIGN_OR_RETURN(const std::vector<Sources> routes, RoutesOf(*start));
    operands.clear();
    for (const Shape& shape : op.shape.Leaves())
      operands.push_back(Receive(channel, shape, routes)[0]);
  }
  const std::vector<Shape> shapes = op.shape.Leaves();
  while (operands.size() < shapes.size())
    operands.push_back(steps_.Zeros(shapes[operands.size()]));
  operands.resize(shapes.size());
  return operands;
}

absl::StatusOr<PlannedArrays> DevicePlanner::CrossBorder(
    const Computation& parent, const Instruction& op, PlannedArrays operands) {
  ASSIGN_OR_RETURN(const std::vector<DeviceTiles> all,
                   ReadDeviceTiles(module_, parent, op, devices()));
  const std::vector<Shape> shapes = op.shape.Leaves();
  for (size_t i = 0; i < all.size(); ++i) {
    const auto& [counts, tiles, teams] = all[i];
    if (tiles.empty()) continue;
    const Dims& sizes = shapes[i].dims();
    const Dims strides = RowMajorStrides(counts);
    auto cut = [&](Builder&, const Ops& in) -> Ops {
      Ops starts;
      for (size_t d = 0; d < sizes.size(); ++d) {
        Dims table;
        for (int64_t tile : tiles)
          table.push_back(tile / strides[d] % counts[d] * sizes[d]);
        starts.push_back(OwnEntry(in[1], table));
      }
      return {starts.empty() ? in[0] : DynamicSlice(in[0], starts, sizes)};
    };
    auto join = [&](Builder&, Ops parts) {
      for (size_t d = counts.size(); d-- > 0;) {
        Ops joined;
        for (auto part = parts.begin(); part != parts.end(); part += counts[d])
          joined.push_back(Concatenate({part, part + counts[d]}, d));
        parts = std::move(joined);
      }
      return parts;
    };
    PlannedArrays crossed;
    if (OpensManualRegion(op)) {
      ASSIGN_OR_RETURN(crossed,
                       steps_.Expand({operands[i], steps_.DeviceId()}, cut));
    } else {
      // Where several devices of the team hold a tile, the first one's counts.
      std::vector<Sources> sources(
          devices(), Sources(Product(counts), {ReceiveStep::kZeros}));
      for (int64_t to = 0; to < devices(); ++to) {
        for (int64_t from = devices(); from-- > 0;) {
          if (teams[from] == teams[to]) sources[to][tiles[from]] = {from};
        }
      }
      ASSIGN_OR_RETURN(
          crossed, steps_.Expand(Exchange(op, {operands[i]}, sources), join));
    }
    operands[i] = crossed[0];
  }
  return operands;
}

absl::StatusOr<PlannedArrays> DevicePlanner::PlanOp(const Computation& parent,
                                                    const Instruction& op,
                                                    PlannedArrays operands) {
  if (op.opcode == kCustomCall)
    return CrossBorder(parent, op, std::move(operands));
  if (FamilyOf(op.opcode) == OpFamily::kTransfer)
    return Transfer(op, std::move(operands));
  const std::vector<Shape> shapes = op.shape.Leaves();
  switch (op.opcode) {
    case kReplicaId:
    case kPartitionId:
      return steps_.Expand(
          {steps_.DeviceId()}, [&](Builder& b, const Ops& in) -> Ops {
            const Op count = IntegerScalar(b, in[0].type(), partitions_);
            return {op.opcode == kReplicaId ? in[0] / count : in[0] % count};
          });
    case kAllReduceDone:
      return operands;
    case kAllGatherDone:
    case kCollectivePermuteDone: {
      const auto first = operands.begin() +
                         parent.operand(op, 0).shape.element(0).Leaves().size();
      return PlannedArrays(first, first + shapes.size());
    }
    default:
      break;
  }
  if (op.operands.size() != operands.size())
    return absl::UnimplementedError("collectives of tokens or tuples");
  ASSIGN_OR_RETURN(PlannedArrays results, Collective(op, operands));
  if (op.opcode == kAllGatherStart || op.opcode == kCollectivePermuteStart) {
    results.insert(results.begin(), operands.begin(), operands.end());
    while (results.size() < shapes.size())
      results.push_back(steps_.Zeros(shapes[results.size()]));
  }
  // The verifier does not know how many devices there are.
  if (!std::ranges::equal(results, shapes, {}, &PlannedArray::dims,
                          &Shape::dims))
    return Misfit(op, "does not fit the number of devices (--devices)");
  return results;
}

}  // namespace hlocheck

#include "check/judges/large/one_device.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "check/judges/explanation.h"
#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"
#include "hlo/status_macros.h"
#include "interpreter/devices/communication.h"
#include "interpreter/envelope/ops/device_bounds.h"

namespace hlocheck {
namespace {

using enum Opcode;

// The op of a combiner that is just that, on its two parameters.
std::optional<Opcode> PlainOpOf(const Computation& combiner) {
  const Instruction& root = combiner.root();
  const bool is_plain = combiner.size() == 3 && root.operands.size() == 2 &&
                        root.operands[0] != root.operands[1] &&
                        (root.opcode == kAdd || root.opcode == kMultiply ||
                         root.opcode == kMaximum || root.opcode == kMinimum ||
                         root.opcode == kAnd || root.opcode == kOr);
  return is_plain ? std::optional(root.opcode) : std::nullopt;
}

Op Box(Op x, const Dims& corner, const Dims& sizes) {
  SliceBounds bounds;
  for (size_t d = 0; d < sizes.size(); ++d)
    bounds.push_back({corner[d], corner[d] + sizes[d]});
  return sizes == x.dims() ? x : Slice(x, bounds);
}

Op Piece(Op x, int64_t axis, int64_t piece, int64_t pieces) {
  Dims corner(x.rank());
  Dims sizes = x.dims();
  sizes[axis] /= pieces;
  corner[axis] = piece * sizes[axis];
  return Box(x, corner, sizes);
}

// The part of a whole array that a device's tile holds. Past the array's end it
// is smaller than `tile`.
Op PartOn(int64_t device, Op whole, const Tiling* tiling, const Dims& tile) {
  if (tiling == nullptr) return whole;
  Dims corner = Corner(tiling->tiles[device], tile);
  Dims sizes = tile;
  for (size_t d = 0; d < sizes.size(); ++d) {
    corner[d] = std::min(corner[d], whole.dims()[d]);
    sizes[d] = std::min(sizes[d], whole.dims()[d] - corner[d]);
  }
  return Box(whole, corner, sizes);
}

// Zeros would hide a sum that does not mask the padding.
Op PaddedTo(const Dims& tile, Op part) {
  if (part.dims() == tile) return part;
  Padding padding;
  for (size_t d = 0; d < tile.size(); ++d)
    padding.push_back({0, tile[d] - part.dims()[d], 0});
  const bool has_nan = IsFloat(ComponentType(part.type()));
  return Pad(part, Scalar(part.builder(), part.type(), has_nan ? NAN : 1),
             padding);
}

// Builds the values of a computation on the devices that are asked for.
class Unroller {
 public:
  using Parameters = std::function<Op(int64_t number, int64_t device)>;

  Unroller(Builder& b, const Computation& entry, const Topology& topology,
           bool joins_sums, Parameters parameters)
      : b_(b),
        entry_(entry),
        topology_(topology),
        joins_sums_(joins_sums),
        parameters_(std::move(parameters)) {}

  Op ResultOn(int64_t device) { return On(entry_.root_id(), device); }
  bool rounds_partial_sums() const { return rounds_partial_sums_; }

 private:
  Op On(InstructionId id, int64_t device) {
    if (const auto found = values_.find({id, device}); found != values_.end())
      return found->second;
    const Shape& shape = entry_.at(id).shape;
    Op value = Build(entry_.at(id), device);
    // A bitcast may read its layout.
    if (shape.is_array() &&
        value.shape().MinorToMajor() != shape.MinorToMajor())
      value = b_.Copy({.opcode = kCopy, .shape = shape}, {value});
    return values_[{id, device}] = value;
  }

  Op Unsupported(const Instruction& op) {
    return b_.Fail(absl::UnimplementedError(absl::StrCat(
        "we cannot follow ", NameOf(op.opcode), " across devices")));
  }

  Op Build(const Instruction& op, int64_t device) {
    const Device place{topology_, device};
    if (op.opcode == kParameter)
      return parameters_(op.parameter_number, device);
    if (op.opcode == kPartitionId || op.opcode == kReplicaId) {
      return IntegerScalar(
          b_, op.shape.type(),
          op.opcode == kReplicaId ? place.replica() : place.partition());
    }
    if (op.opcode == kGetTupleElement && IsCollective(entry_.operand(op, 0)))
      return Exchange(entry_.operand(op, 0), op.Get(attr::kIndex), place);
    if (IsCollective(op) && op.shape.is_array()) return Exchange(op, 0, place);
    if (IsCollective(op) ||
        std::ranges::any_of(op.called, [](const ComputationPtr& it) {
          return HasOp({.entry = it}, IsCollective);
        }))
      return Unsupported(op);
    Ops operands;
    for (const InstructionId id : op.operands)
      operands.push_back(On(id, device));
    return b_.Copy(op, operands);
  }

  static bool IsCollective(const Instruction& op) {
    return FamilyOf(op.opcode) == OpFamily::kCollective || CrossesDevices(op);
  }

  Ops OnEach(InstructionId id, const Dims& group) {
    Ops values;
    for (const int64_t member : group) values.push_back(On(id, member));
    return values;
  }

  // Array number k of the collective's result.
  Op Exchange(const Instruction& op, size_t k, const Device& device) {
    if (op.opcode == kCollectivePermute && op.operands.size() == 1)
      return Permuted(op, device);
    const bool is_known = op.opcode == kAllReduce ||
                          op.opcode == kReduceScatter ||
                          op.opcode == kAllGather || op.opcode == kAllToAll;
    const Dims group = is_known ? GroupOf(device, op).value_or(Dims()) : Dims();
    if (group.empty()) return Unsupported(op);
    const int64_t own = std::ranges::find(group, device.id) - group.begin();
    const Dims& axes = op.Get(attr::kDimensions);
    Op value;
    if (!op.called.empty()) {
      value = Combined(op, op.operands[k], group);
      if (op.opcode == kReduceScatter && value.valid())
        value = Piece(value, axes[0], own, std::ssize(group));
    } else if (axes.empty()) {
      if (op.operands.size() != group.size()) return Unsupported(op);
      value = On(op.operands[own], group[k]);
    } else {
      Ops parts = OnEach(op.operands[k], group);
      for (Op& part : parts) {
        if (op.opcode == kAllToAll && part.valid())
          part = Piece(part, axes[0], own, std::ssize(group));
      }
      value = Concatenate(parts, axes[0]);
    }
    const Shape shape = op.shape.Leaves()[k];
    return value.dims() == shape.dims() ? Convert(value, shape.type())
                                        : Unsupported(op);
  }

  Op Permuted(const Instruction& op, const Device& device) {
    const bool by_partition = op.attributes.Has(AttributeId::kChannelId);
    const int64_t own = by_partition ? device.partition() : device.replica();
    const int64_t stride = by_partition ? 1 : topology_.partitions;
    for (const Dims& pair : op.Get(attr::kSourceTargetPairs)) {
      const int64_t source = device.id + (pair[0] - own) * stride;
      if (pair[1] != own) continue;
      return source < topology_.devices() ? On(op.operands[0], source)
                                          : Unsupported(op);
    }
    return Broadcast(Zero(b_, op.shape.type()), op.shape.dims());
  }

  Op Combined(const Instruction& op, InstructionId id, const Dims& group) {
    const std::optional<Opcode> combines = PlainOpOf(*op.called[0]);
    if (!combines) return Unsupported(op);
    if (const std::optional<Op> whole =
            JoinedFold(entry_.at(id), *combines, group))
      return *whole;
    const ElementType type = op.called[0]->root().shape.type();
    Ops parts = OnEach(id, group);
    for (Op& part : parts) part = Convert(part, type);
    if (IsFloat(ComponentType(type)) &&
        (combines == kAdd || combines == kMultiply)) {
      // These round, and so their order must stay open.
      for (Op& part : parts) part = Reshape(part, Joined({1}, part.dims()));
      return Reduce({Concatenate(parts, 0)},
                    {Scalar(b_, type, combines == kAdd ? -0.0 : 1)},
                    op.called[0], {0});
    }
    for (const Op part : std::span(parts).subspan(1))
      parts[0] = Elementwise(*combines, {parts[0], part});
    return parts[0];
  }

  // A partitioner splits a fold along a dimension that it folds.
  std::optional<Op> JoinedFold(const Instruction& part, Opcode combines,
                               const Dims& group) {
    const bool is_dot = part.opcode == kDot && combines == kAdd;
    const bool is_reduce = part.opcode == kReduce &&
                           part.operands.size() == 2 &&
                           PlainOpOf(*part.called[0]) == combines &&
                           HasNeutralStart(part, combines);
    const Dims& axes =
        part.Get(is_dot ? attr::kLhsContractingDims : attr::kDimensions);
    if (!joins_sums_ || (!is_dot && !is_reduce) || axes.empty())
      return std::nullopt;
    rounds_partial_sums_ |= combines == kAdd && IsFloat(part.shape.type()) &&
                            BitWidth(part.shape.type()) < 32;
    return b_.Copy(part,
                   {Concatenate(OnEach(part.operands[0], group), axes[0]),
                    is_dot ? Concatenate(OnEach(part.operands[1], group),
                                         part.Get(attr::kRhsContractingDims)[0])
                           : On(part.operands[1], group[0])});
  }

  // Whether it may count once in place of once on each device.
  bool HasNeutralStart(const Instruction& reduce, Opcode combines) const {
    const std::optional<Literal>& start = entry_.operand(reduce, 1).literal;
    return start && (combines == kAdd        ? start->GetComplex(0) == 0.0
                     : combines == kMultiply ? start->GetComplex(0) == 1.0
                                             : true);
  }

  Builder& b_;
  const Computation& entry_;
  const Topology& topology_;
  bool joins_sums_;
  Parameters parameters_;
  std::map<std::pair<InstructionId, int64_t>, Op> values_;
  bool rounds_partial_sums_ = false;
};

}  // namespace

absl::StatusOr<DeviceView> SeenFrom(int64_t device,
                                    const Obligation& obligation,
                                    std::span<const Tiling* const> tilings) {
  ASSIGN_OR_RETURN(const Topology topology, Topology::Of(obligation.after));
  const Computation& was = *obligation.before.module.entry;
  const Computation& is = *obligation.after.module.entry;
  const int64_t copies = tilings.empty() ? topology.devices() : 1;
  const std::vector<Shape> tiles = is.ParameterShapes();
  DeviceView view;
  Dims kept = is.root().shape.dims();
  for (const bool is_before : {true, false}) {
    Builder b("device");
    Ops parameters;
    for (const Shape& shape : was.ParameterShapes()) {
      for (int64_t i = 0; i < copies; ++i)
        parameters.push_back(b.Parameter(shape));
    }
    Unroller unroller(b, is_before ? was : is, topology, !tilings.empty(),
                      [&](int64_t i, int64_t on) {
                        if (!b.status().ok()) return Op();
                        if (tilings.empty()) return parameters[i * copies + on];
                        const Dims& tile = tiles[i].dims();
                        return is_before
                                   ? parameters[i]
                                   : PaddedTo(tile, PartOn(on, parameters[i],
                                                           tilings[i], tile));
                      });
    Op result = unroller.ResultOn(device);
    RETURN_IF_ERROR(b.status());
    if (!tilings.empty()) {
      result = is_before ? PartOn(device, result, tilings.back(), kept)
                         : Box(result, Dims(kept.size()), kept);
      kept = result.dims();
    }
    Module& module =
        (is_before ? view.obligation.before : view.obligation.after).module;
    ASSIGN_OR_RETURN(module, b.BuildModule(result));
    module.stack_frames =
        (is_before ? obligation.before : obligation.after).module.stack_frames;
    view.rounds_partial_sums |= unroller.rounds_partial_sums();
  }
  return view;
}

}  // namespace hlocheck

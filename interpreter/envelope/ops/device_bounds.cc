#include "interpreter/envelope/ops/device_bounds.h"

#include <algorithm>
#include <vector>

#include "hlo/indexing.h"
#include "hlo/status_macros.h"
#include "interpreter/devices/communication.h"
#include "interpreter/devices/tiling.h"
#include "interpreter/envelope/elements/element_bounds.h"
#include "interpreter/envelope/ops/planes.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

using enum Opcode;

// The rest say where the elements go.
size_t DataOperands(const Instruction& op) {
  if (op.opcode == kRaggedAllToAll) return 2;
  return op.operands.size() - (op.Get(attr::kHasDynamicRoot) ? 1 : 0);
}

// The ranges of `bounds`, which has the type of `center`, around that.
Enclosure Around(const Literal& center, const Enclosure& bounds) {
  if (bounds.pinned() && bounds.center() == center) return bounds;
  const Enclosure centers(center);
  std::vector<Range> ranges(center.element_count());
  for (size_t i = 0; i < ranges.size(); ++i) {
    ranges[i] = Either(center.type(), centers.at(i), bounds.at(i));
    ranges[i].basis = bounds.at(i).range.basis;
  }
  return {center, std::move(ranges)};
}

// For the way to another device.
Literal Packed(const Enclosure& x) {
  if (x.pinned()) return Literal::Tuple({x.center()});
  const Planes planes = PlanesOf(x);
  return Literal::Tuple({x.center(), planes[0], planes[1]});
}

Enclosure Unpacked(const Literal& packed) {
  const std::vector<Literal>& parts = packed.elements();
  return parts.size() == 1 ? Enclosure(parts[0])
                           : FromPlanes(parts[0], {parts[1], parts[2]});
}

template <typename Move>
Enclosure Rearranged(const Enclosure& x, Move move) {
  return x.pinned() ? Enclosure(move(x.center()))
                    : Moved(x, move(x.center()), move);
}

Enclosure Reshaped(const Enclosure& x, const Dims& dims) {
  return Rearranged(x, [&](const Literal& array) {
    return array.Reinterpret(array.type(), dims);
  });
}

}  // namespace

bool CrossesDevices(const Instruction& op) {
  if (op.opcode == kCustomCall)
    return EntersManualRegion(op) || LeavesManualRegion(op);
  if (op.opcode == kSend) return !op.Get(attr::kIsHostTransfer);
  return op.opcode == kRecvDone ||
         (FamilyOf(op.opcode) == OpFamily::kCollective && !op.operands.empty());
}

absl::StatusOr<Enclosure> DeviceBounds::Bound(const OpToBound& in) {
  ASSIGN_OR_RETURN(Enclosure result,
                   in.op.called.empty() ? Move(in) : Reduce(in));
  const bool knows_places = std::ranges::all_of(
      in.operands.subspan(DataOperands(in.op)), &Enclosure::pinned);
  return knows_places ? std::move(result) : Enclosure::Unbounded(in.center);
}

absl::StatusOr<Enclosure> DeviceBounds::Move(const OpToBound& in) {
  const std::vector<Literal> centers = CentersOf(in.operands);
  std::array operands = {centers, centers};
  for (size_t i = 0; i < DataOperands(in.op); ++i) {
    const Planes planes = PlanesOf(in.operands[i]);
    for (size_t k = 0; k < planes.size(); ++k) {
      operands[k][i] = planes[k];
      // The context names the sender.
      if (in.op.opcode == kRecvDone)
        operands[k][i].mutable_elements()[1] = centers[i].elements()[1];
    }
  }
  Planes moved;
  for (size_t k = 0; k < moved.size(); ++k) {
    Instruction op = in.op;
    op.shape = ShapeOfPlane(op.shape, k);
    // A border is known by its address, and does not mind the type.
    ASSIGN_OR_RETURN(
        moved[k],
        in.evaluator.Apply(in.computation,
                           op.opcode == kCustomCall ? in.op : op, operands[k]));
  }
  return FromPlanes(in.center, moved);
}

absl::StatusOr<Enclosure> DeviceBounds::Reduce(const OpToBound& in) {
  const Instruction& op = in.op;
  std::vector<Enclosure> results;
  for (const Literal& center : in.center.Leaves()) {
    auto fold = [&](std::span<const Literal> brought) {
      std::vector<Enclosure> members;
      for (const Literal& it : brought) members.push_back(Unpacked(it));
      const Enclosure folded = Fold(in, members);
      const bool is_known = std::ranges::all_of(members, &Enclosure::pinned);
      return Literal::Tuple(
          {folded.is_unbounded() ? Literal() : Packed(folded),
           Literal::FromIntegers(ElementType::kPred, {}, {is_known ? 1 : 0})});
    };
    ASSIGN_OR_RETURN(
        const std::optional<Joint> joint,
        JoinInGroup(device_, op, Packed(in.operands[results.size()]), fold));
    const int64_t root =
        op.Get(attr::kHasDynamicRoot)
            ? in.operands.back().center().GetInteger(results.size())
            : 0;
    if (!joint || (op.opcode == kCollectiveReduce && joint->own != root)) {
      results.emplace_back(center);
      continue;
    }
    const Literal& packed = joint->value.elements()[0];
    if (packed.elements().empty()) {
      results.push_back(Enclosure::Unbounded(center));
      continue;
    }
    Enclosure folded = Unpacked(packed);
    if (op.opcode == kReduceScatter) {
      const int64_t axis = op.Get(attr::kDimensions)[0];
      Dims starts(center.dims().size());
      starts[axis] = joint->own * center.dims()[axis];
      folded = folded.Slice(starts, center.dims());
    }
    results.push_back(
        Around(center, BoundConverted(center.type(), in.policy, folded)));
    if (joint->value.elements()[1].GetBits(0) != 0)
      results.back().Raise(Basis::kOneOp);
  }
  return in.center.is_tuple() ? Enclosure::Tuple(std::move(results))
                              : std::move(results[0]);
}

// The members meet in any order and with no initial value, as do the updates of
// a scatter that all go to one place.
Enclosure DeviceBounds::Fold(const OpToBound& in,
                             std::span<const Enclosure> members) {
  if (members.size() == 1) return members[0];
  const Literal first = members[0].center();
  const ComputationPtr combiner = CombinerFor(in, first.type());
  if (combiner == nullptr) return Enclosure::Unbounded(first);
  const int64_t size = first.element_count();
  const int64_t others = std::ssize(members) - 1;
  const Enclosure rest =
      Rearranged(Enclosure::Tuple({members.begin() + 1, members.end()}),
                 [&](const Literal& arrays) {
                   const Literal line = EndToEnd(arrays.elements());
                   return line.Reinterpret(line.type(), {others, size});
                 });
  const Enclosure operands[] = {
      Reshaped(members[0], {size}),
      Enclosure(Literal(ElementType::kS32, {others, 1})), rest};
  Instruction scatter{.opcode = kScatter,
                      .shape = Shape(first.type(), {size}),
                      .operands = {0, 1, 2},
                      .called = {combiner}};
  IndexingDims{
      .window_dims = {1}, .index_to_operand = {0}, .index_vector_dim = 1}
      .WriteTo(scatter);
  Policy in_any_order = in.policy;
  in_any_order.reorders_combiners = true;
  const Enclosure folded =
      BoundReduction({in.computation, scatter, operands, operands[0].center(),
                      in_any_order, in.evaluator, in.call});
  return folded.is_unbounded() ? Enclosure::Unbounded(first)
                               : Reshaped(folded, first.dims());
}

ComputationPtr DeviceBounds::CombinerFor(const OpToBound& in,
                                         ElementType type) {
  const ComputationPtr& own = in.op.called[0];
  const ScalarFunction& function = in.evaluator.Prepared(*own);
  if (function.parameter_type(0) == type) return own;
  const std::optional<Opcode> plain =
      function.program() ? function.program()->CombiningOp(0) : std::nullopt;
  if (!plain || !Kernel::For(*plain, type)) return nullptr;
  ComputationPtr& made = plain_combiners_[{*plain, type}];
  if (made != nullptr) return made;
  const Shape scalar(type);
  return made = std::make_shared<const Computation>(
             own->name(),
             std::vector<Instruction>{
                 {.shape = scalar},
                 {.shape = scalar, .parameter_number = 1},
                 {.opcode = *plain, .shape = scalar, .operands = {0, 1}}},
             2);
}

}  // namespace hlocheck

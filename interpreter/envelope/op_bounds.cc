#include "interpreter/envelope/op_bounds.h"

#include <algorithm>
#include <cmath>

#include "hlo/calls/host_callbacks.h"
#include "interpreter/custom_calls.h"
#include "interpreter/dynamic_shapes.h"
#include "interpreter/elementwise.h"
#include "interpreter/envelope/element_bounds.h"
#include "interpreter/envelope/planes.h"
#include "interpreter/movement.h"
#include "interpreter/numeric/numeric.h"

namespace hlocheck {
namespace {

// With an uncertain index, any element of the data may land anywhere.
Enclosure AnyOf(std::span<const Enclosure> data, const Literal& center) {
  if (IsComplex(center.type())) return Enclosure::Unbounded(center);
  Range hull;
  for (const Enclosure& array : data) {
    for (int64_t i = 0; i < array.element_count(); ++i) {
      hull.Include(array.at(i).range);
    }
  }
  const Enclosure centers(center);
  std::vector<Range> ranges(center.element_count());
  for (size_t i = 0; i < ranges.size(); ++i) {
    ranges[i] = Settle(center.type(), centers.at(i).center, hull);
  }
  return {center, std::move(ranges)};
}

// Of the ops without bounds of their own, those that leave an implementation no
// choice once their own operands are known.
bool HasNoFreedom(const Instruction& op) {
  return op.opcode == Opcode::kRngBitGenerator ||
         op.opcode == Opcode::kInfeed || op.opcode == Opcode::kRecv ||
         op.opcode == Opcode::kSend || IsHostCallback(op);
}

bool ChangesSizes(const Instruction& op) {
  const std::string& target = op.Get(attr::kCustomCallTarget);
  return FamilyOf(op.opcode) == OpFamily::kDynamicShape ||
         target == "PadToStatic" || target == "SliceToDynamic";
}

// What an array grows over is padding, which may hold anything.
Enclosure BoundResizing(const OpToBound& in) {
  const Enclosure& x = in.operands[0];
  if (!std::ranges::all_of(in.operands.subspan(1), &Enclosure::pinned) ||
      x.is_unbounded()) {
    return Enclosure::Unbounded(in.center);
  }
  Enclosure result(in.center);
  if (in.op.opcode == Opcode::kGetDimensionSize) return result;
  Enclosure& array = result.is_tuple() ? result.mutable_elements()[0] : result;
  const Literal center = array.center();
  auto resize = [&](const Literal& plane) {
    if (in.op.opcode != Opcode::kDynamicReshape)
      return Resized(plane, center.dims());
    const Literal line =
        plane.Reinterpret(plane.type(), {plane.element_count()});
    return Resized(line, {center.element_count()})
        .Reinterpret(plane.type(), center.dims());
  };
  array = Moved(x, center, resize, Filling::kOpen);
  return result;
}

// Two roundings wider, as when a factor is moved or replaced by a reciprocal.
Enclosure Loosened(const Enclosure& x) {
  const ElementType type = x.type();
  if (!IsFloat(ComponentType(type))) return x;
  const FloatFormat& format = FormatOf(type);
  auto slack = [&](double size) {
    return std::isfinite(size) && size != 0
               ? 2 * format.UnitRoundoff() * std::fabs(size) +
                     format.MinPositive()
               : 0;
  };
  std::vector<Range> ranges(x.element_count());
  for (size_t i = 0; i < ranges.size(); ++i) {
    auto [center, range] = x.at(i);
    if (IsComplex(type)) {
      range.hi += slack(std::hypot(center[0].real(), center[1].real()));
    } else {
      // The sign stays, or a square root would turn to NaN.
      range.lo =
          std::max(range.lo - slack(range.lo), range.lo >= 0 ? 0 : -kInfinity);
      range.hi = std::min(range.hi + slack(range.hi),
                          range.hi <= 0 ? -0.0 : kInfinity);
    }
    ranges[i] = Settle(type, center, range);
  }
  return {x.center(), std::move(ranges)};
}

bool MayBeRearranged(Opcode opcode) {
  using enum Opcode;
  constexpr Opcode kArithmetic[] = {kAdd,   kSubtract, kMultiply, kDivide,
                                    kExp,   kLog,      kSqrt,     kRsqrt,
                                    kPower, kLogistic, kExp2,     kLog2};
  return std::ranges::count(kArithmetic, opcode) > 0;
}

Enclosure BoundRearranged(const OpToBound& in, const Kernel& kernel) {
  const Enclosure first = Loosened(in.operands.front());
  // A whole exponent stays whole.
  const Enclosure last = in.op.opcode == Opcode::kPower
                             ? in.operands.back()
                             : Loosened(in.operands.back());
  const Enclosure* operands[] = {
      &first, in.op.operands.front() == in.op.operands.back() ? &first : &last};
  Enclosure result = Loosened(BoundElementwise(
      kernel, in.policy, std::span(operands).first(kernel.arity), in.center));
  // As 1 / (1 + exp(-x)) it rounds three times.
  return in.op.opcode == Opcode::kLogistic ? Loosened(result) : result;
}

}  // namespace

Enclosure BoundOp(const OpToBound& in, const ScheduledOp& step,
                  std::span<const Enclosure* const> same) {
  const Instruction& op = in.op;
  switch (FamilyOf(op.opcode)) {
    case OpFamily::kElementwise:
      return in.policy.algebraic && MayBeRearranged(op.opcode)
                 ? BoundRearranged(in, *step.kernel)
                 : BoundElementwise(*step.kernel, in.policy, same, in.center);
    case OpFamily::kStructure:
      return op.shape.is_array() ? in.Result({in.operands[0]}) : in.operands[0];
    case OpFamily::kMovement:
      return BoundMovement(in);
    case OpFamily::kReduction:
      return BoundReduction(in);
    case OpFamily::kOrdering:
      return BoundOrdering(in);
    case OpFamily::kContraction:
      return BoundContraction(in);
    default:
      break;
  }
  if (op.opcode == Opcode::kMap) return BoundMap(in);
  if (GammaFunctionOf(op.Get(attr::kCustomCallTarget))) {
    return BoundElementwise(*KernelFor(in.computation, op), in.policy, same,
                            in.center);
  }
  if (IsMarker(op) && in.operands.size() == 1 &&
      Compatible(in.operands[0].center().shape(), op.shape)) {
    return in.operands[0];
  }
  if (ChangesSizes(op)) return BoundResizing(in);
  if (op.opcode == Opcode::kFft) return BoundFft(in);
  if (op.opcode == Opcode::kCholesky)
    return BoundCholesky(in, op.Get(attr::kLower));
  if (op.opcode == Opcode::kTriangularSolve)
    return BoundTriangularSolve(in, SystemOf(op));
  if (op.Get(attr::kCustomCallTarget) == "TopK") return BoundOrdering(in);
  return HasNoFreedom(op) &&
                 std::ranges::all_of(in.operands, &Enclosure::pinned)
             ? Enclosure(in.center)
             : Enclosure::Unbounded(in.center);
}

Enclosure OpToBound::Result(std::vector<Enclosure> arrays) const {
  const std::vector<Shape> shapes = op.shape.Leaves();
  for (size_t i = 0; i < arrays.size(); ++i) {
    arrays[i] = BoundConverted(shapes[i].type(), policy, arrays[i]);
  }
  return op.shape.is_tuple() ? Enclosure::Tuple(std::move(arrays))
                             : std::move(arrays[0]);
}

// Runs the op on the elements' positions, and looks their ranges up.
Enclosure BoundMovement(const OpToBound& in) {
  const Instruction& op = in.op;
  const ElementType type = op.shape.type();
  if (op.opcode == Opcode::kBitcastConvert ||
      (op.opcode == Opcode::kBitcast && in.operands[0].type() != type)) {
    return in.operands[0].pinned() ? Enclosure(in.center)
                                   : Enclosure::Unbounded(in.center);
  }
  const size_t count = DataOperandCount(op);
  std::vector<Enclosure> data;
  for (const Enclosure& operand : in.operands.first(count)) {
    data.push_back(BoundConverted(type, in.policy, operand));
  }
  if (!std::ranges::all_of(in.operands.subspan(count), &Enclosure::pinned)) {
    return AnyOf(data, in.center);
  }
  if (std::ranges::all_of(data, &Enclosure::pinned)) {
    return Enclosure(in.center);
  }

  std::vector<Literal> operands = CentersOf(in.operands);
  std::vector<Range> sources;
  for (size_t k = 0; k < count; ++k) {
    operands[k] = Literal(ElementType::kS64, operands[k].dims());
    for (int64_t i = 0; i < data[k].element_count(); ++i) {
      operands[k].SetBits(i, sources.size());
      sources.push_back(data[k].at(i).range);
    }
  }
  const Literal positions =
      op.opcode == Opcode::kBitcast
          ? Bitcast(
                operands[0],
                in.computation.operand(op, 0).shape.WithType(ElementType::kS64),
                op.shape.WithType(ElementType::kS64))
          : Move(op, operands);
  std::vector<Range> ranges(positions.element_count());
  for (size_t i = 0; i < ranges.size(); ++i) {
    ranges[i] = sources[positions.GetInteger(i)];
  }
  return {in.center, std::move(ranges)};
}

Enclosure BoundMap(const OpToBound& in) {
  const ScalarFunction& function = in.evaluator.Prepared(*in.op.called[0]);
  if (!function.program()) return Enclosure::Unbounded(in.center);
  std::vector<Enclosure> arguments;
  for (const Enclosure& operand : in.operands) {
    arguments.push_back(BoundConverted(
        function.parameter_type(arguments.size()), in.policy, operand));
  }
  BoundedProgram program(*function.program(), in.policy);
  Literal center(function.result_type(0), in.center.dims());
  std::vector<Range> ranges(center.element_count());
  for (size_t i = 0; i < ranges.size(); ++i) {
    for (size_t k = 0; k < arguments.size(); ++k) {
      program.argument(k) = arguments[k].Read(i, in.policy);
    }
    program.Run();
    StoreLanes(program.result(0).center, i, 1, center);
    ranges[i] = program.result(0).range;
  }
  return in.Result({Enclosure(std::move(center), std::move(ranges))});
}

}  // namespace hlocheck

#include "interpreter/envelope/ops/op_bounds.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "hlo/calls/host_callbacks.h"
#include "interpreter/calls/custom_calls.h"
#include "interpreter/calls/linear_algebra_calls.h"
#include "interpreter/dynamic_shapes.h"
#include "interpreter/elementwise.h"
#include "interpreter/envelope/elements/element_bounds.h"
#include "interpreter/envelope/ops/bounded_program.h"
#include "interpreter/envelope/ops/planes.h"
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

bool IsOrdering(const Instruction& op) {
  return op.opcode == Opcode::kSort || op.opcode == Opcode::kTopK ||
         op.Get(attr::kCustomCallTarget) == "TopK";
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

// The numbers are open, and only their range is known.
Enclosure BoundRandomNumbers(const OpToBound& in) {
  const ElementType type = in.center.type();
  if (in.op.Get(attr::kDistribution).word != "rng_uniform" || IsComplex(type))
    return Enclosure::Unbounded(in.center);
  const Range low = in.operands[0].at(0).range;
  const Range high = in.operands[1].at(0).range;
  const bool is_ordinary =
      low.is_finite() && high.is_finite() && low.hi < high.lo &&
      (!IsFloat(type) || high.hi - low.lo < FormatOf(type).MaxFinite());
  return is_ordinary ? AnyOf(in.operands, in.center)
                     : Enclosure::Unbounded(in.center);
}

// Operands that are one value get one pointer.
Enclosure BoundKernel(const OpToBound& in, const Kernel& kernel) {
  const std::vector<InstructionId>& ids = in.op.operands;
  std::vector<const Enclosure*> operands;
  operands.reserve(ids.size());
  for (InstructionId id : ids)
    operands.push_back(&in.operands[std::ranges::find(ids, id) - ids.begin()]);
  return BoundElementwise(kernel, in.policy, operands, in.center, in.threads);
}

Enclosure BoundNumeric(const OpToBound& in) {
  switch (in.op.opcode) {
    case Opcode::kFft:
      return BoundFft(in);
    case Opcode::kCholesky:
      return BoundCholesky(in, in.center, in.op.Get(attr::kLower));
    case Opcode::kTriangularSolve:
      return BoundTriangularSolve(in, SystemOf(in.op));
    case Opcode::kBatchNormGrad:
    case Opcode::kBatchNormInference:
    case Opcode::kBatchNormTraining:
      return BoundBatchNorm(in);
    default:
      return Enclosure::Unbounded(in.center);
  }
}

Enclosure BoundByFamily(const OpToBound& in) {
  const Instruction& op = in.op;
  const std::string& target = op.Get(attr::kCustomCallTarget);
  switch (FamilyOf(op.opcode)) {
    case OpFamily::kStructure:
      return op.shape.is_array() ? in.Result({in.operands[0]}) : in.operands[0];
    case OpFamily::kMovement:
      return BoundMovement(in);
    case OpFamily::kReduction:
      return BoundReduction(in);
    case OpFamily::kContraction:
      return BoundContraction(in);
    case OpFamily::kNumeric:
      return BoundNumeric(in);
    default:
      break;
  }
  if (IsOrdering(op)) return BoundOrdering(in);
  if (op.opcode == Opcode::kMap) return BoundMap(in);
  if (ChangesSizes(op)) return BoundResizing(in);
  if (LinearAlgebraTargets().contains(target)) return BoundLinearAlgebra(in);
  if (IsMarker(op)) {
    const std::vector<Enclosure> arrays =
        Enclosure::Tuple({in.operands.begin(), in.operands.end()}).Leaves();
    std::span<const Enclosure> rest = arrays;
    return Enclosure::FromLeaves(in.center, rest);
  }
  return HasNoFreedom(op) && in.has_known_operands()
             ? Enclosure(in.center)
             : Enclosure::Unbounded(in.center);
}

bool KeepsTheOrder(const Computation& computation, const Instruction& op) {
  auto is_row_major = [](const Shape& shape) {
    return !shape.layout() ||
           (shape.layout()->details.empty() &&
            std::ranges::is_sorted(shape.layout()->minor_to_major,
                                   std::greater()));
  };
  const Shape& from = computation.operand(op, 0).shape;
  return !op.shape.is_dynamic() && !from.is_dynamic() &&
         (op.opcode == Opcode::kReshape ||
          (op.opcode == Opcode::kBitcast && is_row_major(op.shape) &&
           is_row_major(from) &&
           from.element_count() == op.shape.element_count()));
}

bool IsExactInIntegers(const Kernel& kernel) {
  return !IsFloat(ComponentType(kernel.type)) &&
         !IsFloat(ComponentType(kernel.result_type)) &&
         kernel.opcode != Opcode::kDivide &&
         kernel.opcode != Opcode::kRemainder && kernel.opcode != Opcode::kPower;
}

}  // namespace

Enclosure BoundOp(const OpToBound& in, const ScheduledOp& step) {
  if (step.kernel && IsExactInIntegers(*step.kernel) && in.has_known_operands())
    return Enclosure(in.center);
  if (step.kernel) return BoundKernel(in, *step.kernel);
  if (GammaFunctionOf(in.op.Get(attr::kCustomCallTarget)))
    return BoundKernel(in, *KernelFor(in.computation, in.op));
  if (in.op.opcode == Opcode::kRng) return BoundRandomNumbers(in);
  Enclosure result = BoundByFamily(in);
  if (in.has_known_operands()) result.Raise(Basis::kOneOp);
  return result;
}

bool OpToBound::has_known_operands() const {
  return std::ranges::all_of(operands, &Enclosure::pinned);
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

  if (KeepsTheOrder(in.computation, op) && !data[0].is_unbounded())
    return data[0].Reshaped(in.center);
  std::vector<Literal> operands = CentersOf(in.operands);
  std::span<const Range> sources =
      count == 1 ? data[0].ranges() : std::span<const Range>();
  std::vector<Range> joined;
  int64_t next = 0;
  for (size_t k = 0; k < count; ++k) {
    Dims numbers(data[k].element_count());
    std::iota(numbers.begin(), numbers.end(), next);
    next += std::ssize(numbers);
    operands[k] = Literal(ElementType::kS64, operands[k].dims());
    std::ranges::copy(std::as_bytes(std::span(numbers)),
                      operands[k].mutable_data());
    for (int64_t i = 0; sources.empty() && i < data[k].element_count(); ++i)
      joined.push_back(data[k].at(i).range);
  }
  if (sources.empty()) sources = joined;
  const Literal positions =
      op.opcode == Opcode::kBitcast
          ? Bitcast(
                operands[0],
                in.computation.operand(op, 0).shape.WithType(ElementType::kS64),
                op.shape.WithType(ElementType::kS64))
          : Move(op, operands);
  std::vector<Range> ranges;
  ranges.reserve(positions.element_count());
  for (const int64_t i :
       std::span(reinterpret_cast<const int64_t*>(positions.data()),
                 positions.element_count()))
    ranges.push_back(sources[i]);
  return {in.center, std::move(ranges)};
}

Enclosure BoundMap(const OpToBound& in) {
  BoundedProgram program(in, *in.op.called[0]);
  std::vector<Enclosure> arguments;
  for (const Enclosure& operand : in.operands) {
    arguments.push_back(BoundConverted(program.parameter_type(arguments.size()),
                                       in.policy, operand));
  }
  Literal center(program.result_type(0), in.center.dims());
  std::vector<Range> ranges(center.element_count());
  for (size_t i = 0; i < ranges.size(); ++i) {
    for (size_t k = 0; k < arguments.size(); ++k) {
      program.argument(k) = arguments[k].Read(i, in.policy);
    }
    program.Run();
    StoreLanes(program.result(0).center, i, 1, center);
    ranges[i] = program.result(0).range;
  }
  if (program.failed()) return Enclosure::Unbounded(in.center);
  return in.Result({Enclosure(std::move(center), std::move(ranges))});
}

}  // namespace hlocheck

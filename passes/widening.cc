#include "passes/widening.h"

#include <algorithm>
#include <unordered_map>

#include "hlo/annotations/result_accuracy.h"
#include "hlo/builder/ops.h"
#include "hlo/status_macros.h"
#include "passes/inlining.h"
#include "passes/rewriter.h"

namespace hlocheck {
namespace {

using ElementType::kF32;
using enum Opcode;

// These hand values on, or depend on the very bits of the type.
bool IsLeftAlone(const Instruction& op) {
  // It bounds the error of the narrow result, in that type's own ulps.
  if (ResultAccuracy::Of(op).value_or(ResultAccuracy{}).is_tolerance())
    return true;
  // Off its root it gives zeros, and this type has none to convert them to.
  if (op.opcode == kCollectiveReduce &&
      std::ranges::count(op.shape.Leaves(), ElementType::kF8E8M0FNU,
                         &Shape::type) > 0)
    return true;
  switch (FamilyOf(op.opcode)) {
    case OpFamily::kAsync:
    case OpFamily::kCustom:
    case OpFamily::kRandom:
    case OpFamily::kStructure:
    case OpFamily::kTransfer:
      return true;
    case OpFamily::kSource:
      return op.opcode != kIota;
    case OpFamily::kControl:
      return op.opcode != kMap;
    default:
      return op.opcode == kConvert || op.opcode == kBitcast ||
             op.opcode == kBitcastConvert || op.opcode == kStochasticConvert ||
             InfoOf(op.opcode).done || IsLaterStep(op.opcode);
  }
}

// Such an op first rounds its operands to the result's own type.
bool ContractsAcrossKinds(const Instruction& op, const Computation& parent) {
  return FamilyOf(op.opcode) == OpFamily::kContraction &&
         IsFloat(op.shape.type()) &&
         !(IsFloat(parent.operand(op, 0).shape.type()) &&
           IsFloat(parent.operand(op, 1).shape.type()));
}

bool IsF32(ElementType type) { return type == kF32; }

bool Holds(const Shape& shape, TypeFilter is_wanted) {
  return is_wanted(shape.type()) ||
         std::ranges::any_of(shape.elements(), [&](const Shape& element) {
           return Holds(element, is_wanted);
         });
}

Shape Widened(const Shape& shape, TypeFilter is_narrow) {
  if (!shape.is_tuple()) {
    return is_narrow(shape.type()) ? shape.WithType(kF32) : shape;
  }
  std::vector<Shape> elements;
  for (const Shape& element : shape.elements()) {
    elements.push_back(Widened(element, is_narrow));
  }
  return Shape::Tuple(std::move(elements));
}

// The one path for every op with a tuple result: take it apart, convert the
// elements that differ, and put it together again.
Op ConvertLeaves(Op value, const Shape& shape) {
  if (!value.valid() || Compatible(value.shape(), shape)) return value;
  if (!shape.is_tuple()) {
    return value.builder().Copy({.opcode = kConvert, .shape = shape}, {value});
  }
  Ops elements = Untuple(value);
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = ConvertLeaves(elements[i], shape.element(i));
  }
  return Tuple(value.builder(), elements);
}

// Whether changing the type of every instruction only adds precision.
bool CanRetype(const Computation& computation) {
  return std::ranges::all_of(
      computation.instructions(), [](const Instruction& op) {
        return (op.opcode == kConstant && op.shape.is_array()) ||
               op.opcode == kParameter || op.opcode == kTuple ||
               (FamilyOf(op.opcode) == OpFamily::kElementwise &&
                op.opcode != kReducePrecision && !IsLeftAlone(op));
      });
}

// The same scalar function from and to f32.
absl::StatusOr<ComputationPtr> WidenComputation(const Computation& narrow,
                                                TypeFilter is_narrow) {
  Builder b(narrow.name() + "_f32");
  if (!CanRetype(narrow)) {
    Ops arguments;
    for (const Shape& shape : narrow.ParameterShapes()) {
      arguments.push_back(
          ConvertLeaves(b.Parameter(Widened(shape, is_narrow)), shape));
    }
    return b.Build(ConvertLeaves(Inline(b, narrow, arguments),
                                 Widened(narrow.root().shape, is_narrow)));
  }
  Ops values;
  for (Instruction op : narrow.instructions()) {
    Ops operands;
    for (InstructionId id : op.operands) operands.push_back(values[id]);
    const Shape wide = Widened(op.shape, is_narrow);
    if (op.opcode != kConstant) op.shape = wide;
    op.control_predecessors.clear();
    values.push_back(ConvertLeaves(b.Copy(std::move(op), operands), wide));
  }
  return b.Build(values[narrow.root_id()]);
}

struct Widening {
  bool operands = false;
  bool results = false;
};

Widening Decide(const Instruction& op, const Computation& parent,
                const NarrowFloats& narrow) {
  if (IsLeftAlone(op) || ContractsAcrossKinds(op, parent)) return {};
  auto in_operands = [&](TypeFilter is_wanted) {
    return std::ranges::any_of(op.operands, [&](InstructionId id) {
      return Holds(parent.at(id).shape, is_wanted);
    });
  };
  const Widening all{in_operands(narrow.is_narrow),
                     Holds(op.shape, narrow.is_narrow)};
  if (!all.operands && !all.results) return {};
  const Bf16Abilities can = narrow.abilities(op);
  const Widening needed{all.operands && !can.operands,
                        all.results && !can.results};
  const bool has_f32 = needed.operands || needed.results ||
                       in_operands(IsF32) || Holds(op.shape, IsF32);
  // An update in place cannot change the type of its array.
  const bool can_mix = can.mixed_with_f32 && op.opcode != kDynamicUpdateSlice;
  return has_f32 && !can_mix ? all : needed;
}

class Normalizer {
 public:
  explicit Normalizer(const NarrowFloats& narrow) : narrow_(narrow) {}

  absl::StatusOr<ComputationPtr> Normalize(const ComputationPtr& computation) {
    if (const auto found = done_.find(computation); found != done_.end()) {
      return found->second;
    }
    Rewriter rewriter(computation);
    for (InstructionId id = 0; id < computation->size(); ++id) {
      RETURN_IF_ERROR(NormalizeInstruction(*computation, id, rewriter));
    }
    ASSIGN_OR_RETURN(const ComputationPtr result, rewriter.Finish());
    return done_[computation] = result;
  }

 private:
  absl::Status NormalizeInstruction(const Computation& computation,
                                    InstructionId id, Rewriter& rewriter) {
    const Instruction& op = computation.at(id);
    const Widening widen = Decide(op, computation, narrow_);
    const bool changes = widen.operands || widen.results;
    std::vector<ComputationPtr> called = op.called;
    for (ComputationPtr& callee : called) {
      if (changes) {
        ASSIGN_OR_RETURN(callee, WidenComputation(*callee, narrow_.is_narrow));
      }
      ASSIGN_OR_RETURN(callee, Normalize(callee));
    }
    if (!changes) {
      rewriter.KeepWithCallees(id, std::move(called));
      return absl::OkStatus();
    }
    rewriter.Begin(id);
    Ops operands = rewriter.NewOperands(id);
    for (Op& operand : operands) {
      if (widen.operands) {
        operand =
            ConvertLeaves(operand, Widened(operand.shape(), narrow_.is_narrow));
      }
    }
    Instruction wide = rewriter.Draft(id);
    wide.called = std::move(called);
    if (widen.results) wide.shape = Widened(op.shape, narrow_.is_narrow);
    const Op result = rewriter.builder().Copy(std::move(wide), operands);
    rewriter.Replace(id, ConvertLeaves(result, op.shape));
    return absl::OkStatus();
  }

  const NarrowFloats& narrow_;
  std::unordered_map<ComputationPtr, ComputationPtr> done_;
};

}  // namespace

bool NeedsWidening(const Instruction& op, const Computation& parent,
                   const NarrowFloats& narrow) {
  const Widening widen = Decide(op, parent, narrow);
  return widen.operands || widen.results;
}

absl::StatusOr<Module> WidenToF32(const Module& module,
                                  const NarrowFloats& narrow) {
  Module result = module;
  ASSIGN_OR_RETURN(result.entry, Normalizer(narrow).Normalize(module.entry));
  return result;
}

}  // namespace hlocheck

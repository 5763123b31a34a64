#include "check/judges/arithmetic.h"

#include <algorithm>
#include <map>
#include <set>

#include "interpreter/envelope/ops/product_error.h"

namespace hlocheck {
namespace {

using enum Opcode;
using Formats = std::vector<const FloatFormat*>;

bool IsInexact(const Shape& shape) {
  return IsFloat(ComponentType(shape.type()));
}

bool KeepsEveryTerm(const Computation& computation, const Instruction& op) {
  if (std::ranges::none_of(computation.OperandShapes(op), IsInexact))
    return true;
  constexpr Opcode kField[] = {kAdd, kSubtract, kMultiply, kDivide, kNegate,
                               kFma, kSelect,   kReal,     kImag,   kComplex};
  switch (FamilyOf(op.opcode)) {
    case OpFamily::kElementwise:
      return op.opcode == kConvert ? IsInexact(op.shape)
                                   : std::ranges::count(kField, op.opcode) > 0;
    case OpFamily::kMovement:
      return IsInexact(op.shape) && op.opcode != kBitcastConvert;
    case OpFamily::kOrdering:
    case OpFamily::kNumeric:
    case OpFamily::kRandom:
    case OpFamily::kCustom:
      return false;
    default:
      return true;
  }
}

bool IsWithin(const FloatFormat* a, const FloatFormat* b) {
  return a->precision() <= b->precision() && a->MaxFinite() <= b->MaxFinite() &&
         a->MinPositive() >= b->MinPositive();
}

bool Rounds(const Computation& computation, const Instruction& op) {
  if (!IsInexact(op.shape)) return false;
  if (op.opcode == kConvert) {
    const Shape& from = computation.operand(op, 0).shape;
    return from.type() != ElementType::kPred &&
           !(IsInexact(from) &&
             IsWithin(&FormatOf(from.type()), &FormatOf(op.shape.type())));
  }
  const OpFamily family = FamilyOf(op.opcode);
  return family == OpFamily::kElementwise
             ? !HasTrait(op.opcode, trait::kNeverRounds)
             : family == OpFamily::kContraction || family == OpFamily::kNumeric;
}

// What a dot's algorithm rounds wider operands to, or null.
const FloatFormat* OperandFormatOf(const Computation& computation,
                                   const Instruction& op) {
  if (FamilyOf(op.opcode) != OpFamily::kContraction || !IsInexact(op.shape))
    return nullptr;
  const DotAlgorithm algorithm = LoosestAlgorithm(computation, op, HloPolicy());
  if (OperandRounding(computation, op, algorithm) == 0) return nullptr;
  const int precision =
      algorithm.coarse_format
          .value_or(algorithm.operand_format.value_or(FloatFormat{}))
          .precision();
  static constexpr FloatFormat kTf32{8, 10, 127};
  if (algorithm.coarse_format && precision == kTf32.precision()) return &kTf32;
  for (const ElementType type : {ElementType::kBF16, ElementType::kF16}) {
    if (precision <= FormatOf(type).precision()) return &FormatOf(type);
  }
  return &FormatOf(ElementType::kF32);
}

// What each sum of many terms is kept in.
Formats Accumulators(const Module& module) {
  Formats formats;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      const OpFamily family = FamilyOf(op.opcode);
      if (family == OpFamily::kContraction && IsInexact(op.shape))
        formats.push_back(&FormatOf(
            *LoosestAlgorithm(*computation, op, HloPolicy()).accumulator));
      if (op.called.empty() ||
          (family != OpFamily::kReduction && family != OpFamily::kCollective))
        continue;
      for (const Instruction& step : op.called.back()->instructions()) {
        if (Rounds(*op.called.back(), step))
          formats.push_back(&FormatOf(ComponentType(step.shape.type())));
      }
    }
  }
  return formats;
}

// Whether one of `is` holds less than each of `was`.
bool HasNarrower(const Formats& is, const Formats& was) {
  const std::set<const FloatFormat*> kinds(was.begin(), was.end());
  return !kinds.empty() &&
         std::ranges::any_of(is, [&](const FloatFormat* format) {
           return std::ranges::none_of(kinds, [&](const FloatFormat* old) {
             return IsWithin(old, format);
           });
         });
}

// The format of each rounding but those that only give a result its type.
Formats InnerRoundings(const Module& module) {
  Formats formats;
  for (const ComputationPtr& computation : module.Computations()) {
    const std::vector<bool> live = FindLive(*computation);
    std::vector<bool> is_used(computation->size(), computation != module.entry);
    for (InstructionId id = computation->size(); id-- > 0;) {
      const Instruction& op = computation->at(id);
      if (!live[id]) continue;
      const OpFamily family = FamilyOf(op.opcode);
      const bool only_moves =
          family == OpFamily::kMovement || family == OpFamily::kStructure;
      for (const InstructionId operand : op.operands)
        is_used[operand] = is_used[operand] || is_used[id] || !only_moves;
      if (const FloatFormat* format = OperandFormatOf(*computation, op))
        formats.push_back(format);
      if (is_used[id] && Rounds(*computation, op))
        formats.push_back(&FormatOf(ComponentType(op.shape.type())));
    }
  }
  return formats;
}

}  // namespace

Formats FormatsIn(const Module& module) {
  std::set<ElementType> types;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (IsInexact(op.shape)) types.insert(ComponentType(op.shape.type()));
    }
  }
  Formats formats;
  for (const ElementType type : types) formats.push_back(&FormatOf(type));
  return formats;
}

bool IsRegrouping(const Obligation& obligation) {
  // A product that was padded has no cut before its ReLU or its clamp. Those
  // lose nothing as long as both sides have them.
  std::map<Opcode, int> surplus;
  for (const Program* side : {&obligation.before, &obligation.after}) {
    for (const ComputationPtr& computation : side->module.Computations()) {
      for (const Instruction& op : computation->instructions()) {
        if (KeepsEveryTerm(*computation, op)) continue;
        if (op.opcode != Opcode::kMaximum && op.opcode != Opcode::kClamp)
          return false;
        surplus[op.opcode] += side == &obligation.before ? 1 : -1;
      }
    }
  }
  return std::ranges::all_of(surplus,
                             [](const auto& it) { return it.second == 0; });
}

Narrowing NarrowingIn(const Obligation& obligation) {
  const Formats all = FormatsIn(obligation.before.module);
  const Formats is = InnerRoundings(obligation.after.module);
  if (all.empty()) return Narrowing::kNo;
  const Formats was = InnerRoundings(obligation.before.module);
  const Formats sums = Accumulators(obligation.before.module);
  const Formats least =
      was.empty() ? Formats{std::ranges::max(all, {}, &FloatFormat::precision)}
                  : was;
  if (HasNarrower(is, least) ||
      HasNarrower(Accumulators(obligation.after.module), sums))
    return Narrowing::kYes;
  std::set<const FloatFormat*> kinds(least.begin(), least.end());
  kinds.insert(sums.begin(), sums.end());
  auto is_narrow = [&](const FloatFormat* format) {
    return !std::ranges::all_of(
        kinds, [&](const FloatFormat* old) { return IsWithin(old, format); });
  };
  return std::ranges::count_if(is, is_narrow) >
                 std::ranges::count_if(was, is_narrow)
             ? Narrowing::kPerhaps
             : Narrowing::kNo;
}

}  // namespace hlocheck

#include "interpreter/envelope/ops/regrouped_bounds.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>
#include <vector>

#include "interpreter/envelope/elements/element_bounds.h"
#include "interpreter/walk/control_flow.h"

namespace hlocheck {
namespace {

using enum Opcode;
using Instructions = std::vector<const Instruction*>;
using Edges = std::unordered_map<const Instruction*, Instructions>;

// These are rewritten even alone, as x / 3 is to x * (1 / 3).
bool HasOtherForms(Opcode opcode) {
  constexpr Opcode kOps[] = {kDivide, kRsqrt, kPower, kLogistic, kExp2, kLog2};
  return std::ranges::count(kOps, opcode) > 0;
}

bool RegroupsWithOthers(Opcode opcode) {
  constexpr Opcode kOps[] = {kAdd, kSubtract, kMultiply, kExp, kLog, kSqrt};
  return std::ranges::count(kOps, opcode) > 0;
}

bool IsArithmetic(const Instruction& op) {
  const bool has_floats = std::ranges::any_of(
      op.shape.Leaves(),
      [](const Shape& array) { return IsFloat(ComponentType(array.type())); });
  return has_floats &&
         (HasOtherForms(op.opcode) || RegroupsWithOthers(op.opcode) ||
          op.opcode == kFma || FamilyOf(op.opcode) == OpFamily::kContraction ||
          FamilyOf(op.opcode) == OpFamily::kNumeric ||
          (!op.called.empty() && !IsWalked(op.opcode)));
}

// Where values may go, into and out of called computations too.
struct Flow {
  explicit Flow(const Module& module) {
    for (const ComputationPtr& computation : module.Computations()) {
      for (const Instruction& op : computation->instructions()) {
        if (IsArithmetic(op)) arithmetic.push_back(&op);
        for (InstructionId id : op.operands) Link(computation->at(id), op);
        // By way of the caller, which also stands for the way around a loop.
        for (const ComputationPtr& callee : op.called) {
          Link(callee->root(), op);
          for (InstructionId id : callee->parameters())
            LinkCall(*computation, op, callee->at(id));
        }
      }
    }
  }

  void Link(const Instruction& from, const Instruction& to) {
    users[&from].push_back(&to);
    sources[&to].push_back(&from);
  }

  void LinkCall(const Computation& computation, const Instruction& caller,
                const Instruction& parameter) {
    const bool is_plain = caller.opcode == kCall || caller.opcode == kFusion;
    Link(is_plain ? computation.operand(caller, parameter.parameter_number)
                  : caller,
         parameter);
  }

  // All that is one step or more from an arithmetic op.
  std::unordered_set<const Instruction*> Reached(const Edges& edges) const {
    std::unordered_set<const Instruction*> reached;
    for (Instructions pending = arithmetic; !pending.empty();) {
      const auto found = edges.find(pending.back());
      pending.pop_back();
      if (found == edges.end()) continue;
      for (const Instruction* next : found->second) {
        if (reached.insert(next).second) pending.push_back(next);
      }
    }
    return reached;
  }

  Instructions arithmetic;
  Edges users;
  Edges sources;
};

}  // namespace

Range Loosened(ElementType type, const Bounded& x, double roundings) {
  if (!IsFloat(ComponentType(type))) return x.range;
  const FloatFormat& format = FormatOf(type);
  auto slack = [&](double size) {
    return std::isfinite(size) && size != 0
               ? roundings * format.UnitRoundoff() * std::fabs(size) +
                     format.MinPositive()
               : 0;
  };
  Range range = x.range;
  range.basis = Basis::kGrown;
  if (IsComplex(type)) {
    range.hi += slack(MagnitudeOf(type, x));
  } else {
    // The sign stays, or a square root would turn to NaN.
    range.lo =
        std::max(range.lo - slack(range.lo), range.lo >= 0 ? 0 : -kInfinity);
    range.hi =
        std::min(range.hi + slack(range.hi), range.hi <= 0 ? -0.0 : kInfinity);
  }
  return Settle(type, x.center, range);
}

Enclosure Loosened(const Enclosure& x) {
  if (!IsFloat(ComponentType(x.type()))) return x;
  std::vector<Range> ranges(x.element_count());
  for (size_t i = 0; i < ranges.size(); ++i)
    ranges[i] = Loosened(x.type(), x.at(i), 2);
  return {x.center(), std::move(ranges)};
}

std::unordered_set<const Instruction*> FindRegroupable(const Module& module) {
  const Flow flow(module);
  const auto after_arithmetic = flow.Reached(flow.users);
  const auto before_arithmetic = flow.Reached(flow.sources);
  std::unordered_set<const Instruction*> ops;
  for (const Instruction* op : flow.arithmetic) {
    if (HasOtherForms(op->opcode) ||
        (RegroupsWithOthers(op->opcode) &&
         (after_arithmetic.contains(op) || before_arithmetic.contains(op)))) {
      ops.insert(op);
    }
  }
  return ops;
}

Enclosure BoundRegrouped(const OpToBound& in, const Kernel& kernel) {
  const Enclosure first = Loosened(in.operands.front());
  // A whole exponent stays whole.
  const Enclosure last = in.op.opcode == kPower ? in.operands.back()
                                                : Loosened(in.operands.back());
  const Enclosure* operands[] = {
      &first, in.op.operands.front() == in.op.operands.back() ? &first : &last};
  Enclosure result = Loosened(BoundElementwise(
      kernel, in.policy, std::span(operands).first(kernel.arity), in.center));
  // As 1 / (1 + exp(-x)) it rounds three times.
  return in.op.opcode == kLogistic ? Loosened(result) : result;
}

}  // namespace hlocheck

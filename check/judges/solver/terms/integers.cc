// The rules for the ops on integers and predicates, and for those that are
// associative and commutative.

#include <algorithm>
#include <cmath>

#include "check/judges/solver/terms/folds.h"
#include "check/judges/solver/terms/ranges.h"
#include "check/judges/solver/terms/rules.h"

namespace hlocheck::solver {
namespace {

using enum Opcode;

// Higher powers are rare, and stay whole.
constexpr int kHighestExpandedPower = 8;

bool IsNegation(Term x) { return x.Is(kNot) && x.type() == ElementType::kPred; }

// The constant that decides the result by itself.
bool Absorbs(Opcode opcode, Term constant) {
  const ElementType type = constant.type();
  if (IsFloat(type)) return std::isnan(constant.lane().real());
  Terms& terms = constant.terms();
  switch (opcode) {
    case kAnd:
    case kMultiply:
      return constant->lo == 0;
    case kOr:
      return constant == terms.Int(type, -1);
    default:
      return false;
  }
}

// Drops the integers that can never be the largest, or the smallest.
void DropDominated(Opcode opcode, TermList& xs) {
  auto worst = [&](Term x) { return opcode == kMaximum ? x->lo : -x->hi; };
  auto best = [&](Term x) { return opcode == kMaximum ? x->hi : -x->lo; };
  const Term leader = std::ranges::max(
      xs, {}, [&](Term x) { return std::pair(worst(x), best(x)); });
  xs.erase(
      std::ranges::remove_if(
          xs, [&](Term x) { return x != leader && best(x) <= worst(leader); })
          .begin(),
      xs.end());
}

void CancelPairs(TermList& sorted) {
  TermList odd;
  for (const Term x : sorted)
    !odd.empty() && odd.back() == x ? odd.pop_back() : odd.push_back(x);
  sorted = std::move(odd);
}

Term Product(const Kernel* kernel, TermList factors) {
  uint64_t scale = 1;
  TermList rest;
  for (const Term x : factors) {
    if (x.is_constant()) {
      scale *= x.lane().bits;
    } else if (x.Is(Kind::kLinear) && x->operands.size() == 1 &&
               x->numbers[0] == 0) {
      scale *= x->numbers[1];
      rest.push_back(x[0]);
    } else {
      rest.push_back(x);
    }
  }
  if (rest.empty()) return factors[0].terms().Int(kernel->type, scale);
  return Associative(kernel, rest) * static_cast<int64_t>(scale);
}

Term Division(const Kernel* kernel, Term a, Term b) {
  const bool divides = kernel->opcode == kDivide;
  if (b.is_constant() && b->lo == 1) return divides ? a : a * 0;
  // An index, as an iota or a loop's counter is.
  if (b.is_constant() && b->lo > 0 && b->lo <= INT64_MAX && a->lo >= 0 &&
      a->hi < MaxInteger(a.type()) && Fits(a, ElementType::kS64)) {
    return Convert((divides ? Quotient : Residue)(Convert(a, ElementType::kS64),
                                                  static_cast<int64_t>(b->lo)),
                   a.type());
  }
  return PlainOp(kernel, {a, b});
}

Term PredicateOp(const Kernel* kernel, TermList xs) {
  const Kernel* both = xs[0].terms().KernelOf(kAnd, kernel->type);
  switch (kernel->opcode) {
    case kNot:
      return Not(xs[0]);
    case kAnd:
    case kMinimum:
    case kMultiply:
      return Associative(both, xs);
    case kAdd:
    case kMaximum:
    case kOr:
      for (Term& x : xs) x = Not(x);
      return Not(Associative(both, xs));
    case kXor: {
      bool is_negated = false;
      for (Term& x : xs) {
        if (!IsNegation(x) && !IsTrue(x)) continue;
        x = Not(x);
        is_negated = !is_negated;
      }
      const Term parity = Associative(kernel, xs);
      return is_negated ? Not(parity) : parity;
    }
    default:
      return PlainOp(kernel, std::move(xs));
  }
}

}  // namespace

Term Associative(const Kernel* kernel, const TermList& operands) {
  if (operands.size() == 1) return operands[0];
  Terms& terms = operands[0].terms();
  const Opcode opcode = kernel->opcode;
  const Term identity = Identity(terms, opcode, kernel->type);
  TermList xs;
  Term constant;
  auto add = [&](Term x) {
    if (!x.is_constant()) return xs.push_back(x);
    constant = constant ? PlainOp(kernel, {constant, x}) : x;
  };
  for (const Term x : operands) {
    if (x.Is(Kind::kOp) && x->kernel == kernel && terms.ok()) {
      std::ranges::for_each(x->operands, add);
    } else {
      add(x);
    }
  }
  if (constant && Absorbs(opcode, constant)) return constant;
  if (constant && constant != identity) xs.push_back(constant);
  std::ranges::sort(xs, std::less());
  if (opcode == kXor) {
    CancelPairs(xs);
  } else if (opcode != kMultiply) {
    xs.erase(std::ranges::unique(xs).begin(), xs.end());
  }
  if (xs.empty()) return identity;
  if ((opcode == kMaximum || opcode == kMinimum) && !IsFloat(kernel->type))
    DropDominated(opcode, xs);
  if (opcode == kAnd && std::ranges::any_of(xs, [&](Term x) {
        return IsNegation(x) && std::binary_search(xs.begin(), xs.end(), x[0]);
      })) {
    return terms.Bool(false);
  }
  return xs.size() == 1 ? xs[0] : PlainOp(kernel, std::move(xs));
}

Term IntegerOp(const Kernel* kernel, TermList operands) {
  const ElementType type = kernel->type;
  if (type == ElementType::kPred)
    return PredicateOp(kernel, std::move(operands));
  const Term a = operands.front();
  const Term b = operands.back();
  Terms& terms = a.terms();
  const std::optional<uint64_t> amount =
      b.is_constant() ? std::optional(BitsOfLane(type, b.lane()))
                      : std::nullopt;
  switch (kernel->opcode) {
    case kAdd:
      return Linear(terms, type, 0, Dims(operands.size(), 1), operands);
    case kSubtract:
      return a - b;
    case kNegate:
      return a * -1;
    case kNot:
      return a * -1 + -1;
    case kMultiply:
      return Product(kernel, std::move(operands));
    case kAnd:
    case kOr:
    case kXor:
    case kMaximum:
    case kMinimum:
      return Associative(kernel, operands);
    case kDivide:
    case kRemainder:
      return Division(kernel, a, b);
    case kAbs:
      if (a->lo >= 0 && Fits(a, ElementType::kS64)) return a;
      break;
    case kShiftLeft:
      if (!amount) break;
      return a *
             static_cast<int64_t>(*amount < 64 ? uint64_t{1} << *amount : 0);
    case kShiftRightArithmetic:
    case kShiftRightLogical:
      if (amount == 0U) return a;
      break;
    case kPower:
      if (!amount || b->lo < 0 || b->lo > kHighestExpandedPower) break;
      operands.assign(*amount, a);
      operands.push_back(terms.Int(type, 1));
      return Apply(kMultiply, std::move(operands));
    default:
      break;
  }
  return PlainOp(kernel, std::move(operands));
}

Term Not(Term x) {
  if (IsNegation(x)) return x[0];
  return PlainOp(x.terms().KernelOf(kNot, ElementType::kPred), {x});
}

Term And(Term a, Term b) {
  if (a.is_constant()) return IsTrue(a) ? b : a;
  if (b.is_constant()) return IsTrue(b) ? a : b;
  return Apply(kAnd, {a, b});
}

Term Or(Term a, Term b) { return Not(And(Not(a), Not(b))); }
bool IsTrue(Term x) { return x.is_constant() && x->lo != 0; }
bool IsFalse(Term x) { return x.is_constant() && x->lo == 0; }

Term Select(Term condition, Term on_true, Term on_false) {
  if (IsTrue(condition) || on_true == on_false) return on_true;
  if (IsFalse(condition)) return on_false;
  if (IsNegation(condition)) return Select(condition[0], on_false, on_true);
  const ElementType type = on_true.type();
  if (IsComplex(type)) {
    return FromParts(type, [&](int part) {
      return Select(condition, on_true[part], on_false[part]);
    });
  }
  if (on_true.Is(Kind::kSelect) && on_true[0] == condition)
    return Select(condition, on_true[1], on_false);
  if (on_false.Is(Kind::kSelect) && on_false[0] == condition)
    return Select(condition, on_true, on_false[2]);
  if (on_true.Is(Kind::kSelect) && on_true[2] == on_false)
    return Select(And(condition, on_true[0]), on_true[1], on_false);
  if (on_true.Is(Kind::kSelect) && on_true[1] == on_false)
    return Select(And(condition, Not(on_true[0])), on_true[2], on_false);
  if (on_false.Is(Kind::kSelect) && on_false[1] == on_true)
    return Select(Or(condition, on_false[0]), on_true, on_false[2]);
  if (on_false.Is(Kind::kSelect) && on_false[2] == on_true)
    return Select(And(Not(condition), on_false[0]), on_false[1], on_true);
  if (type == ElementType::kPred &&
      (on_true.is_constant() || on_false.is_constant())) {
    return Or(And(condition, on_true), And(Not(condition), on_false));
  }
  if (Term pair[] = {on_true, on_false};
      IsFloat(type) && NarrowTogether(pair) && pair[0].type() != type) {
    return Convert(Select(condition, pair[0], pair[1]), type);
  }
  return condition.terms().Make({.kind = Kind::kSelect,
                                 .type = type,
                                 .operands = {condition, on_true, on_false}});
}

}  // namespace hlocheck::solver

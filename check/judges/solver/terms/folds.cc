#include "check/judges/solver/terms/folds.h"

#include <algorithm>
#include <cmath>

#include "check/judges/solver/terms/algebra.h"
#include "interpreter/arithmetic/exact_sum.h"

namespace hlocheck::solver {
namespace {

using ElementType::kF32;
using ElementType::kF64;
using enum Opcode;

bool IsMissing(Term member) {
  return member.Is(Kind::kGuarded)
             ? IsFalse(member[0])
             : member.Is(Kind::kSeries) && IsMissing(member[1]);
}

bool IsOneValue(Term member) {
  return !member.Is(Kind::kGuarded) && !member.Is(Kind::kSeries) &&
         !member.Is(Kind::kProduct);
}

Term FoldNode(const Folding& folding, TermList members, Terms& terms) {
  return terms.Make(
      {.kind = Kind::kFold,
       .type = folding.type,
       .kernel = terms.KernelOf(folding.opcode, folding.type),
       .numbers = {static_cast<int>(folding.accumulator), folding.inexactness},
       .operands = std::move(members)});
}

// The op of two floats that the type holds.
std::optional<Term> AsOneOp(Opcode opcode, ElementType type, Term a, Term b) {
  if (!IsOneValue(a) || !IsOneValue(b)) return std::nullopt;
  const std::optional<Term> x = Exactly(a, type);
  const std::optional<Term> y = Exactly(b, type);
  return x && y ? std::optional(Apply(opcode, {*x, *y})) : std::nullopt;
}

std::optional<Term> ConstantSum(ElementType type, const TermList& members,
                                Terms& terms) {
  ExactSum sum;
  for (const Term x : members) {
    if (x.is_constant()) {
      sum.Add(x.lane().real());
    } else if (x.Is(Kind::kProduct) && x[0].is_constant() &&
               x[1].is_constant()) {
      sum.AddProduct(x[0].lane().real(), x[1].lane().real());
    } else {
      return std::nullopt;
    }
  }
  return terms.Constant(type, Lane::Of(sum.Round(FormatOf(type))));
}

Term FloatSum(const Folding& folding, const TermList& members, Terms& terms) {
  const Term zero = Zero(terms, kF64);
  const Term nothing = terms.Float(kF64, -0.0);
  TermList xs;
  bool has_zero = false;
  for (const Term member : members) {
    const Term x = AsAddend(member);
    if (x == nothing || (x == zero && std::exchange(has_zero, true))) continue;
    xs.push_back(x);
  }
  if (const auto sum = ConstantSum(folding.type, xs, terms)) return *sum;
  std::ranges::sort(xs, std::less());
  std::optional<Term> simple;
  if (folding.inexactness == 0 && xs.size() == 2) {
    simple = AsOneOp(kAdd, folding.type, xs[0], xs[1]);
  } else if (folding.inexactness == 0 && xs.size() == 1 && IsOneValue(xs[0])) {
    simple = Convert(xs[0], folding.type);
  }
  return simple ? *simple : FoldNode(folding, std::move(xs), terms);
}

Term FloatProduct(const Folding& folding, const TermList& members,
                  Terms& terms) {
  const Term one = terms.Float(folding.type, 1);
  TermList xs;
  for (const Term x : members) {
    if (x == one) continue;
    if (xs.size() == 1 && xs[0].is_constant() && x.is_constant()) {
      xs[0] = Unmarked(Apply(kMultiply, {xs[0], x}));
    } else {
      xs.push_back(Unmarked(x));
    }
  }
  if (xs.empty()) return one;
  if (xs.size() <= 2 && std::ranges::all_of(xs, IsOneValue))
    return xs.size() == 1 ? xs[0] : Apply(kMultiply, std::move(xs));
  return FoldNode(folding, std::move(xs), terms);
}

// An inner fold's series joins the outer one.
Term Joined(const Folding& folding, Term series) {
  Term inner = series[1];
  const bool is_guarded = inner.Is(Kind::kGuarded);
  if (is_guarded) inner = inner[1];
  if (!inner.Is(Kind::kFold) || inner->kernel->opcode != folding.opcode ||
      inner.type() != folding.type || inner->operands.size() != 1 ||
      !inner[0].Is(Kind::kSeries)) {
    return series;
  }
  Terms& terms = series.terms();
  const Term p = terms.Variable(series[0]->numbers[1]);
  const Term q = terms.Variable(inner[0][0]->numbers[1]);
  const Term member =
      is_guarded ? Guarded(series[1][0], inner[0][1]) : inner[0][1];
  if (series[0] == inner[0][0]) return series;
  return SeriesOver({p, q},
                    Substituted(member, {{series[0], p}, {inner[0][0], q}}));
}

Term OrderlessFold(const Folding& folding, const TermList& members,
                   Terms& terms) {
  const Term identity = Identity(terms, folding.opcode, folding.type);
  TermList xs;
  for (const Term x : members) {
    if (IsOneValue(x)) {
      xs.push_back(x);
    } else if (x.Is(Kind::kGuarded) && IsOneValue(x[1]) && identity) {
      xs.push_back(Select(x[0], x[1], identity));
    } else {
      xs.push_back(FoldNode(
          folding, {x.Is(Kind::kSeries) ? Joined(folding, x) : x}, terms));
    }
  }
  if (xs.empty()) return identity ? identity : Zero(terms, folding.type);
  return Apply(folding.opcode, std::move(xs));
}

}  // namespace

Term Fold(const Folding& folding, TermList members, Terms& terms) {
  members.erase(std::ranges::remove_if(members, IsMissing).begin(),
                members.end());
  if (IsFloat(folding.type) && folding.opcode == kAdd)
    return Computed(FloatSum(folding, members, terms));
  if (IsFloat(folding.type) && folding.opcode == kMultiply)
    return Computed(FloatProduct(folding, members, terms));
  return OrderlessFold(folding, members, terms);
}

Folding FoldingOf(Term fold) {
  Folding folding{fold->kernel->opcode, fold.type()};
  if (fold.Is(Kind::kFold)) {
    folding.accumulator = static_cast<ElementType>(fold->numbers[0]);
    folding.inexactness = fold->numbers[1];
  }
  return folding;
}

Term Identity(Terms& terms, Opcode opcode, ElementType type) {
  if (IsFloat(type)) {
    const FloatFormat& format = FormatOf(type);
    const double most = format.has_infinity() ? INFINITY : format.MaxFinite();
    const bool has_zero = format.specials != FloatSpecials::kPowersOfTwo;
    switch (opcode) {
      case kAdd:
        return has_zero ? terms.Float(type, -0.0) : Term();
      case kMultiply:
        return terms.Float(type, 1);
      case kMinimum:
        return terms.Float(type, most);
      default:
        return terms.Float(type, format.has_sign() ? -most : format.Decode(0));
    }
  }
  switch (opcode) {
    case kAnd:
      return terms.Int(type, -1);
    case kMultiply:
      return terms.Int(type, 1);
    case kMaximum:
      return terms.Int(type, MinInteger(type));
    case kMinimum:
      return terms.Int(type, MaxInteger(type));
    default:
      return terms.Int(type, 0);
  }
}

Term ExactProduct(Term a, Term b) {
  a = AsAddend(a);
  b = AsAddend(b);
  bool is_negated = false;
  for (Term* x : {&a, &b}) {
    if (!x->Is(kNegate) || !FormatOf(x->type()).has_negative_zero()) continue;
    *x = (*x)[0];
    is_negated = !is_negated;
  }
  if (std::pair(b.is_constant(), b) < std::pair(a.is_constant(), a))
    std::swap(a, b);
  if (is_negated) {
    const bool has_both_signs = FormatOf(b.type()).has_negative_zero();
    b = AsAddend(Apply(kNegate, {has_both_signs ? b : Convert(b, kF32)}));
  }
  Terms& terms = a.terms();
  if (b == terms.Float(kF64, 1)) return a;
  if (a.is_constant()) {
    const double x = a.lane().real();
    const double y = b.lane().real();
    if (x == 0 || y == 0) return terms.Float(kF64, x * y);
  }
  return terms.Make({.kind = Kind::kProduct, .type = kF64, .operands = {a, b}});
}

Term Guarded(Term condition, Term member) {
  if (IsTrue(condition)) return member;
  if (member.Is(Kind::kGuarded))
    return Guarded(And(condition, member[0]), member[1]);
  return member.terms().Make({.kind = Kind::kGuarded,
                              .type = member.type(),
                              .operands = {condition, member}});
}

Term AsAddend(Term member) {
  Terms& terms = member.terms();
  if (member.Is(Kind::kGuarded)) return Guarded(member[0], AsAddend(member[1]));
  if (member.Is(Kind::kSeries))
    return Rebuilt(member, {member[0], AsAddend(member[1])});
  if (!IsFloat(member.type())) return member;
  const Term x = Narrowest(member);
  return x.is_constant() ? terms.Constant(kF64, x.lane()) : x;
}

}  // namespace hlocheck::solver

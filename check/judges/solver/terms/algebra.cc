#include "check/judges/solver/terms/algebra.h"

#include <algorithm>
#include <cmath>

#include "check/judges/solver/terms/folds.h"
#include "check/judges/solver/terms/rules.h"

namespace hlocheck::solver {
namespace {

using enum ElementType;

bool IsNanConstant(Term x) {
  return x.is_constant() && std::isnan(x.lane().real());
}

Term FloatRelation(Kind kind, Term a, Term b) {
  Term pair[] = {Narrowest(a), Narrowest(b)};
  if (!NarrowTogether(pair)) {
    const bool fits_f32 = Exactly(pair[0], kF32) && Exactly(pair[1], kF32);
    for (Term& x : pair) x = Convert(x, fits_f32 ? kF32 : kF64);
  }
  a = Unmarked(pair[0]);
  b = Unmarked(pair[1]);
  if (kind == Kind::kSame && a == b) return a.terms().Bool(true);
  if (kind != Kind::kSame && (IsNanConstant(a) || IsNanConstant(b) ||
                              (kind == Kind::kLess && a == b))) {
    return a.terms().Bool(false);
  }
  if (kind != Kind::kLess && b < a) std::swap(a, b);
  return Relation(kind, a, b);
}

Term ChoiceOf(Numbers numbers, TermList operands) {
  if (IsFalse(operands[0])) return operands[1];
  Terms& terms = operands[0].terms();
  return terms.Make({.kind = Kind::kChoice,
                     .type = operands[1].type(),
                     .numbers = std::move(numbers),
                     .operands = std::move(operands)});
}

}  // namespace

Term PlainOp(const Kernel* kernel, TermList operands) {
  Terms& terms = operands[0].terms();
  return terms.Make({.kind = Kind::kOp,
                     .type = kernel->result_type,
                     .kernel = kernel,
                     .operands = std::move(operands)});
}

Term Relation(Kind kind, Term a, Term b) {
  return a.terms().Make({.kind = kind, .type = kPred, .operands = {a, b}});
}

Term Apply(const Kernel* kernel, TermList operands) {
  const Term x = operands[0];
  switch (kernel->opcode) {
    case Opcode::kBitcastConvert:
      return FromBits(BitsOf(x), kernel->result_type);
    case Opcode::kConvert:
      return Convert(x, kernel->result_type);
    case Opcode::kCopy:
      return Computed(x);
    case Opcode::kStochasticConvert:
      return PlainOp(kernel, std::move(operands));
    default:
      return (IsFloat(kernel->type) ? FloatOp : IntegerOp)(kernel,
                                                           std::move(operands));
  }
}

Term Apply(Opcode opcode, TermList operands) {
  const Kernel* kernel =
      operands[0].terms().KernelOf(opcode, operands[0].type());
  return Apply(kernel, std::move(operands));
}

Term Less(Term a, Term b) {
  if (a.type() == kPred) return And(Not(a), b);
  return IsFloat(a.type()) ? FloatRelation(Kind::kLess, a, b)
                           : IntegerLess(a, b);
}

Term Equal(Term a, Term b) {
  return IsFloat(a.type()) ? FloatRelation(Kind::kEqual, a, b)
                           : IntegerEqual(a, b);
}

Term Same(Term a, Term b) {
  if (IsComplex(a.type())) return And(Same(a[0], b[0]), Same(a[1], b[1]));
  return IsFloat(a.type()) ? FloatRelation(Kind::kSame, a, b) : Equal(a, b);
}

Term IsNan(Term x) {
  return IsFloat(x.type()) ? Not(Equal(x, x)) : x.terms().Bool(false);
}

Term IsZero(Term x) {
  return Equal(x, Zero(x.terms(), IsFloat(x.type()) ? kF64 : x.type()));
}

Term Zero(Terms& terms, ElementType type) {
  const ElementType part = ComponentType(type);
  return FromParts(type, [&](int) {
    return IsFloat(part) ? terms.Float(part, 0) : terms.Int(part, 0);
  });
}

Term Complex(Term real, Term imaginary) {
  return real.terms().Make({.kind = Kind::kComplex,
                            .type = real.type() == kF32 ? kC64 : kC128,
                            .operands = {real, imaginary}});
}

Term FromParts(ElementType type, absl::FunctionRef<Term(int)> part) {
  const Term first = part(0);
  return IsComplex(type) ? Complex(first, part(1)) : first;
}

Term Choice(Legal legal, const std::string& tag, Term condition, Term value,
            TermList keys, const AlsoLegal& also) {
  if (IsFalse(condition)) return value;
  return FromParts(value.type(), [&](int part) {
    TermList operands = {condition, PartOf(value, part)};
    for (const Term key : keys) {
      for (int i = 0; i < LanesPer(key.type()); ++i)
        operands.push_back(PartOf(key, i));
    }
    return ChoiceOf(
        {value.terms().TagOf(tag), legal == Legal::kAny ? 1 : 0, part,
         value.terms().TagOf(also.wider_tag), also.last_key ? 1 : 0},
        std::move(operands));
  });
}

Term Rebuilt(Term term, TermList operands) {
  if (operands == term->operands) return term;
  Terms& terms = term.terms();
  const Numbers& numbers = term->numbers;
  switch (term->kind) {
    case Kind::kLinear:
      return Linear(terms, term.type(), numbers[0],
                    std::span(numbers).subspan(1), operands);
    case Kind::kQuotient:
      return Quotient(operands[0], numbers[0]);
    case Kind::kResidue:
      return Residue(operands[0], numbers[0]);
    case Kind::kOp:
      if (IsComplex(term->kernel->type))
        return ComplexFunction(term->kernel, numbers[0], std::move(operands));
      return Apply(term->kernel, std::move(operands));
    case Kind::kLess:
      return Less(operands[0], operands[1]);
    case Kind::kEqual:
      return Equal(operands[0], operands[1]);
    case Kind::kSame:
      return Same(operands[0], operands[1]);
    case Kind::kSelect:
      return Select(operands[0], operands[1], operands[2]);
    case Kind::kFold:
      return Fold(FoldingOf(term), std::move(operands), terms);
    case Kind::kProduct:
      return ExactProduct(operands[0], operands[1]);
    case Kind::kGuarded:
      return Guarded(operands[0], operands[1]);
    case Kind::kChoice:
      return ChoiceOf(numbers, std::move(operands));
    case Kind::kSeries:
      if (!operands[0].Is(Kind::kVariable))
        terms.Fail("reductions nest too oddly");
      return terms.Make({.kind = Kind::kSeries,
                         .type = operands[1].type(),
                         .operands = operands});
    default:
      return terms.Make({.kind = term->kind,
                         .type = term.type(),
                         .numbers = numbers,
                         .operands = std::move(operands)});
  }
}

Term ComplexFunction(const Kernel* kernel, int64_t part, TermList parts) {
  for (Term& x : parts) x = Unmarked(x);
  if (kernel->opcode == Opcode::kMultiply &&
      std::pair(parts[2], parts[3]) < std::pair(parts[0], parts[1])) {
    std::rotate(parts.begin(), parts.begin() + 2, parts.end());
  }
  Terms& terms = parts[0].terms();
  return Computed(terms.Make({.kind = Kind::kOp,
                              .type = ComponentType(kernel->result_type),
                              .kernel = kernel,
                              .numbers = {part},
                              .operands = std::move(parts)}));
}

Term Substituted(Term term, TermMap values) {
  for (const Term x :
       Subterms({&term, 1}, [](Term x) { return x->has_variables; })) {
    if (!x->has_variables || x.Is(Kind::kVariable)) continue;
    if (!term.terms().ok()) return term;
    TermList operands = x->operands;
    for (Term& operand : operands) {
      if (const auto found = values.find(operand); found != values.end())
        operand = found->second;
    }
    values[x] = Rebuilt(x, std::move(operands));
  }
  return values.try_emplace(term, term).first->second;
}

}  // namespace hlocheck::solver

#include "check/judges/solver/smt/whole_numbers.h"

#include <algorithm>

#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"

namespace hlocheck::solver {
namespace {

using enum Opcode;
using z3::expr;

Integer PowerOfTwo(Integer exponent) { return Integer{1} << exponent; }

}  // namespace

WholeNumbers::WholeNumbers(z3::context& context, Term root)
    : context_(context),
      terms_(Subterms({&root, 1},
                      [](Term x) { return x->kind <= Kind::kSelect; })),
      facts_(context) {
  for (const Term x : terms_) {
    const std::optional<expr> known = Translate(x);
    numbers_.emplace(
        x->id, known ? *known
                     : InRange(x, context.int_const(
                                      absl::StrCat("number", x->id).c_str())));
  }
}

expr WholeNumbers::Number(Integer value) const {
  return context_.int_val(absl::StrCat(absl::int128(value)).c_str());
}

z3::solver WholeNumbers::NewSolver() const {
  z3::solver solver(context_, z3::solver::simple());
  solver.add(facts_);
  return solver;
}

expr WholeNumbers::InRange(Term x, const expr& value) {
  const bool is_float = IsFloat(x.type());
  facts_.push_back(
      value >= Number(is_float ? 0 : x->lo) &&
      value <= Number(is_float ? PowerOfTwo(BitWidth(x.type())) - 1 : x->hi));
  return value;
}

expr WholeNumbers::Wrapped(const expr& value, ElementType type) const {
  const expr lowest = Number(MinInteger(type));
  return z3::mod(value - lowest, Number(PowerOfTwo(BitWidth(type)))) + lowest;
}

expr WholeNumbers::Truth(const expr& condition) const {
  return z3::ite(condition, Number(1), Number(0));
}

std::optional<expr> WholeNumbers::Translate(Term x) {
  auto operand = [&](size_t i) { return NumberOf(x[i]); };
  switch (x->kind) {
    case Kind::kConstant:
      return Number(IsFloat(x.type()) ? BitsOfLane(x.type(), x.lane()) : x->lo);
    case Kind::kInput:
      return InRange(
          x,
          context_.function(
              absl::StrCat("array", x->numbers[0], " ", x->numbers[1]).c_str(),
              context_.int_sort(), context_.int_sort())(operand(0)));
    case Kind::kLinear: {
      expr sum = Number(x->numbers[0]);
      for (size_t i = 0; i < x->operands.size(); ++i)
        sum = sum + Number(x->numbers[i + 1]) * operand(i);
      return x->never_wraps ? sum : Wrapped(sum, x.type());
    }
    case Kind::kQuotient:
      return operand(0) / Number(x->numbers[0]);
    case Kind::kResidue:
      return z3::mod(operand(0), Number(x->numbers[0]));
    case Kind::kOp:
      return IsFloat(ComponentType(x->kernel->type)) || IsFloat(x.type())
                 ? std::nullopt
                 : Op(x);
    case Kind::kLess:
    case Kind::kEqual:
      if (IsFloat(x[0].type())) return std::nullopt;
      return Truth(x.Is(Kind::kLess) ? operand(0) < operand(1)
                                     : operand(0) == operand(1));
    case Kind::kSame:
      return Truth(operand(0) == operand(1) ||
                   context_.bool_const(absl::StrCat("nans", x->id).c_str()));
    case Kind::kSelect:
      return z3::ite(operand(0) == 1, operand(1), operand(2));
    default:
      return std::nullopt;
  }
}

std::optional<expr> WholeNumbers::Op(Term x) const {
  const expr& a = NumberOf(x[0]);
  const bool is_pred = x.type() == ElementType::kPred;
  if (x.Is(kConvert)) return x->never_wraps ? a : Wrapped(a, x.type());
  if (x.Is(kNot) && is_pred) return 1 - a;
  if (x.Is(kAbs) && IsSigned(x.type()))
    return Wrapped(z3::ite(a < 0, -a, a), x.type());
  if (x.Is(kMaximum) || x.Is(kMinimum) || (x.Is(kAnd) && is_pred)) {
    expr best = a;
    for (const Term other : std::span(x->operands).subspan(1)) {
      const expr& b = NumberOf(other);
      best = z3::ite(x.Is(kMaximum) ? best < b : b < best, b, best);
    }
    return best;
  }
  if (x->operands.size() != 2) return std::nullopt;
  if (x[1].is_constant()) return ByConstant(x, x[0], x[1]->lo);
  if (x[0].is_constant() && (x.Is(kAnd) || x.Is(kMulhi)))
    return ByConstant(x, x[1], x[0]->lo);
  return std::nullopt;
}

// Z3's quotient by a positive number rounds down, and its residue is never
// negative.
std::optional<expr> WholeNumbers::ByConstant(Term x, Term operand,
                                             Integer constant) const {
  const expr& a = NumberOf(operand);
  const int width = BitWidth(x.type());
  const expr modulus = Number(PowerOfTwo(width));
  if (x.Is(kMulhi)) return a * Number(constant) / modulus;
  if (constant <= 0) return std::nullopt;
  const expr c = Number(constant);
  if (x.Is(kDivide) || x.Is(kRemainder)) {
    const expr quotient =
        operand->lo >= 0 ? a / c : z3::ite(a < 0, -(-a / c), a / c);
    return x.Is(kDivide) ? quotient : a - quotient * c;
  }
  if (x.Is(kAnd) && (constant & (constant + 1)) == 0)
    return z3::mod(a, Number(constant + 1));
  if (constant >= width) return std::nullopt;
  if (x.Is(kShiftRightLogical))
    return (operand->lo >= 0 ? a : z3::mod(a, modulus)) /
           Number(PowerOfTwo(constant));
  if (x.Is(kShiftRightArithmetic) && IsSigned(x.type()))
    return a / Number(PowerOfTwo(constant));
  return std::nullopt;
}

}  // namespace hlocheck::solver

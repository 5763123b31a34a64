#include "check/judges/solver/smt/translation.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "check/judges/solver/smt/float_bits.h"
#include "check/judges/solver/smt/integer_bits.h"
#include "check/judges/solver/terms/algebra.h"

namespace hlocheck::solver {
namespace {

using enum Opcode;
using z3::expr;

// A longer constant, read at an unknown position, is left unknown.
constexpr int64_t kLongestTable = 4096;
// With more reads of one array, Z3 is left to find which of them meet.
constexpr int64_t kMostPairedReads = 24;

bool HasNoValue(Term x) {
  return x.Is(Kind::kSeries) || x.Is(Kind::kCall) || x.Is(Kind::kProduct) ||
         x.Is(Kind::kGuarded);
}

void SortTwo(expr& a, expr& b) {
  const expr is_sorted = z3::ule(a, b);
  const expr first = z3::ite(is_sorted, a, b);
  b = z3::ite(is_sorted, b, a);
  a = first;
}

}  // namespace

Translation::Translation(z3::context& context, Term root, Floats floats)
    : context_(context), floats_(floats), facts_(context) {
  for (const Term x : Subterms({&root, 1}, [](Term y) {
         return !y.Is(Kind::kSeries) && !y.Is(Kind::kCall);
       })) {
    if (!HasNoValue(x)) terms_.push_back(x);
    if (!x.Is(Kind::kInput)) continue;
    reads_[{x->numbers[0], x->numbers[1]}].push_back(x);
    if (!x[0].is_constant()) is_read_anywhere_.insert(x->numbers[0]);
  }
  for (const Term x : terms_) {
    expr value = Translate(x);
    if (root.terms().reads_nan_bits() && IsComputed(x) &&
        FormatOf(x.type()).has_nan()) {
      const FloatBits nan{x.type(), Fresh(x, "nan")};
      facts_.push_back(nan.IsNan());
      value = z3::ite(FloatBits{x.type(), value}.IsNan(), nan.bits, value);
    }
    values_.emplace(x->id, value);
  }
}

expr Translation::BitsOf(Term x) const {
  const expr& value = values_.at(x->id);
  if (!value.is_bool()) return value;
  return z3::ite(value, context_.bv_val(1, 1), context_.bv_val(0, 1));
}

expr Translation::TruthOf(Term predicate) const {
  const expr& value = values_.at(predicate->id);
  return value.is_bool() ? value : value == context_.bv_val(1, 1);
}

z3::solver Translation::NewSolver() const {
  auto tactic = [&](const char* name) { return z3::tactic(context_, name); };
  z3::solver solver = (tactic("simplify") & tactic("fpa2bv") &
                       tactic("simplify") & tactic("propagate-values") &
                       z3::cond(z3::probe(context_, "is-qfbv"), tactic("qfbv"),
                                tactic(is_plain_ ? "smt" : "qfufbv")))
                          .mk_solver();
  solver.add(facts_);
  return solver;
}

z3::sort Translation::SortOf(Term x) const {
  return context_.bv_sort(BitWidth(x.type()));
}

expr Translation::Fresh(Term x, const char* role) {
  return context_.constant(absl::StrCat(role, x->id).c_str(), SortOf(x));
}

expr Translation::Unknown(const std::string& name,
                          const std::vector<expr>& arguments,
                          const z3::sort& result) {
  is_plain_ = false;
  z3::sort_vector sorts(context_);
  z3::expr_vector all(context_);
  for (const expr& argument : arguments) {
    sorts.push_back(argument.get_sort());
    all.push_back(argument);
  }
  return context_.function(name.c_str(), sorts, result)(all);
}

expr Translation::Argument(Term x) const {
  return IsFloat(x.type()) ? FloatBits{x.type(), BitsOf(x)}.Canonical()
                           : BitsOf(x);
}

expr Translation::Translate(Term x) {
  std::vector<expr> operands;
  std::string name = absl::StrCat(static_cast<int>(x->kind), NameOf(x.type()),
                                  " ", absl::StrJoin(x->numbers, " "));
  for (const Term operand : x->operands) {
    if (HasNoValue(operand)) {
      absl::StrAppend(&name, " #", operand->id);
    } else {
      absl::StrAppend(&name, " ", NameOf(operand.type()));
      operands.push_back(BitsOf(operand));
    }
  }
  switch (x->kind) {
    case Kind::kConstant:
      return context_.bv_val(BitsOfLane(x.type(), x.lane()),
                             BitWidth(x.type()));
    case Kind::kVariable: {
      const auto last = static_cast<uint64_t>(x->hi);
      const expr index =
          z3::zext(context_.bv_const(absl::StrCat("index", x->id).c_str(),
                                     std::bit_width(last)),
                   64 - std::bit_width(last));
      facts_.push_back(z3::ule(index, context_.bv_val(last, 64)));
      return index;
    }
    case Kind::kInput:
      return Read(x);
    case Kind::kTable: {
      const int64_t count = x.terms().table(x->numbers[0]).element_count();
      if (count > kLongestTable) break;
      auto entry = [&](uint64_t i) {
        return BitsOfLane(x.type(), Compute(*x, {{Lane{i}}}));
      };
      return LookUp(operands[0], count, BitWidth(x.type()), entry);
    }
    case Kind::kLinear:
    case Kind::kQuotient:
    case Kind::kResidue:
      return IndexArithmetic(x, operands);
    case Kind::kOp:
      return Op(x);
    case Kind::kLess:
    case Kind::kEqual:
    case Kind::kSame:
      return Relation(x);
    case Kind::kSelect:
      return z3::ite(TruthOf(x[0]), operands[1], operands[2]);
    case Kind::kFold:
      return Fold(x);
    case Kind::kChoice:
      return z3::ite(
          TruthOf(x[0]),
          Unknown(name, {operands.begin() + 2, operands.end()}, SortOf(x)),
          operands[1]);
    case Kind::kOrder: {
      const expr source = Unknown(name, operands, SortOf(x));
      facts_.push_back(
          z3::ule(source, context_.bv_val(static_cast<uint64_t>(x->hi), 64)));
      return source;
    }
    default:
      break;
  }
  return Unknown(name, operands, SortOf(x));
}

// Reads at one position give one value.
expr Translation::Read(Term x) {
  const int64_t array = x->numbers[0];
  const std::vector<Term>& reads = reads_.at({array, x->numbers[1]});
  if (!is_read_anywhere_.contains(array)) return Fresh(x);
  if (std::ssize(reads) > kMostPairedReads) {
    return Unknown(absl::StrCat("input", array, " ", x->numbers[1]),
                   {BitsOf(x[0])}, SortOf(x));
  }
  expr value = Fresh(x);
  for (const Term other : reads) {
    if (other == x) break;
    value = z3::ite(BitsOf(x[0]) == BitsOf(other[0]), BitsOf(other), value);
  }
  return value;
}

expr Translation::Op(Term x) {
  const Kernel& kernel = *x->kernel;
  if (x.type() == ElementType::kPred && x.Is(kNot)) return !TruthOf(x[0]);
  if (x.type() == ElementType::kPred && x.Is(kAnd)) {
    z3::expr_vector all(context_);
    for (const Term operand : x->operands) all.push_back(TruthOf(operand));
    return z3::mk_and(all);
  }
  std::vector<expr> operands;
  for (const Term operand : x->operands) operands.push_back(BitsOf(operand));
  std::optional<expr> value;
  if (IsComplex(kernel.type) ||
      (floats_ == Floats::kAbstract && IsCostly(kernel))) {
    value = std::nullopt;
  } else if (IsFloat(kernel.type) || IsFloat(kernel.result_type)) {
    value = FloatKernel(kernel, operands);
  } else {
    value = IntegerKernel(kernel, operands);
  }
  if (value) return *value;
  for (size_t i = 0; i < operands.size(); ++i) operands[i] = Argument(x[i]);
  if (x.Is(kAdd) || x.Is(kMultiply) || x.Is(kFma))
    SortTwo(operands[0], operands[1]);
  const size_t number =
      kernels_.try_emplace(&kernel, kernels_.size()).first->second;
  return Unknown(
      absl::StrCat("op", number, " ", absl::StrJoin(x->numbers, " ")), operands,
      SortOf(x));
}

expr Translation::Relation(Term x) const {
  const ElementType type = x[0].type();
  const FloatBits a{type, BitsOf(x[0])};
  const FloatBits b{type, BitsOf(x[1])};
  if (!IsFloat(type)) {
    if (!x.Is(Kind::kLess)) return a.bits == b.bits;
    return IsSigned(type) ? z3::slt(a.bits, b.bits) : z3::ult(a.bits, b.bits);
  }
  if (x.Is(Kind::kSame)) return a.bits == b.bits || (a.IsNan() && b.IsNan());
  return x.Is(Kind::kLess) ? Less(a, b) : Equal(a, b);
}

// An exact sum is some function of how often each value is among its members.
// That is told by a sum of weights, if they are far enough apart.
expr Translation::Fold(Term x) {
  if (!IsFloat(x.type()) || x->kernel->opcode != kAdd) return Fresh(x);
  z3::expr_vector weights(context_);
  for (const Term member : x->operands) weights.push_back(Weight(member));
  return Unknown(
      absl::StrCat("sum", NameOf(x.type()), absl::StrJoin(x->numbers, " ")),
      {z3::sum(weights)}, SortOf(x));
}

expr Translation::Weight(Term member) {
  if (member.Is(Kind::kGuarded))
    return z3::ite(TruthOf(member[0]), Weight(member[1]), context_.int_val(0));
  if (member.Is(Kind::kSeries))
    return context_.int_const(absl::StrCat("series", member->id).c_str());
  std::string name = "weight";
  std::vector<expr> factors;
  for (const Term factor :
       member.Is(Kind::kProduct) ? member->operands : TermList{member}) {
    absl::StrAppend(&name, " ", NameOf(factor.type()));
    factors.push_back(Argument(factor));
  }
  if (factors.size() == 2 && member[0].type() == member[1].type())
    SortTwo(factors[0], factors[1]);
  return Unknown(name, factors, context_.int_sort());
}

}  // namespace hlocheck::solver

// The normal form of a series: one variable, named by its depth.

#include <algorithm>
#include <numeric>

#include "check/judges/solver/terms/algebra.h"
#include "check/judges/solver/terms/folds.h"

namespace hlocheck::solver {
namespace {

// Every order of so many variables is tried.
constexpr size_t kMostPermuted = 4;

int64_t SizeOf(Term variable) { return variable->numbers[1]; }

std::vector<Term> VaryingSubterms(Term x) {
  return Subterms({&x, 1}, [](Term t) { return t->has_variables; });
}

// Where the member takes a variable apart into digits, each becomes a variable.
bool SplitOne(TermList& variables, Term& member) {
  for (const Term x : VaryingSubterms(member)) {
    if (!x.Is(Kind::kQuotient) && !x.Is(Kind::kResidue)) continue;
    const auto found = std::ranges::find(variables, x[0]);
    const int64_t base = x->numbers[0];
    if (found == variables.end() || SizeOf(x[0]) % base != 0) continue;
    const Term high = x.terms().Variable(SizeOf(x[0]) / base);
    const Term low = x.terms().Variable(base);
    *found = low;
    variables.insert(found, high);
    member = Substituted(member, {{x[0], high * base + low}});
    return true;
  }
  return false;
}

// Where a guard only cuts off the ends, the variable runs over the rest.
void Trim(Term& variable, Term& member) {
  if (!member.Is(Kind::kGuarded)) return;
  const Term guard = member[0];
  int64_t begin = 0;
  int64_t end = SizeOf(variable);
  for (const Term part :
       guard.Is(Opcode::kAnd) ? guard->operands : TermList{guard}) {
    const bool is_negated = part.Is(Opcode::kNot);
    const Term test = is_negated ? part[0] : part;
    if (test->operands.size() != 2 || test[0] != variable ||
        !test[1].is_constant())
      continue;
    const int64_t at = test[1].lane().integer();
    if (test.Is(Kind::kLess)) {
      is_negated ? begin = std::max(begin, at) : end = std::min(end, at);
    } else if (test.Is(Kind::kEqual) && is_negated) {
      if (at == 0) begin = std::max<int64_t>(begin, 1);
      if (at == SizeOf(variable) - 1) end = std::min(end, at);
    }
  }
  if (end - begin == SizeOf(variable) || end <= begin) return;
  const Term shorter = variable.terms().Variable(end - begin);
  member = Substituted(member, {{variable, shorter + begin}});
  variable = shorter;
}

Term InOrder(const TermList& variables, Term member) {
  int64_t count = 1;
  for (const Term variable : variables) {
    if (SizeOf(variable) <= 0 ||
        __builtin_mul_overflow(count, SizeOf(variable), &count)) {
      member.terms().Fail("a fold has no terms, or too many to count");
      return member;
    }
  }
  Term all = variables[0];
  if (variables.size() > 1) {
    all = member.terms().Variable(count);
    TermMap digits;
    for (const Term variable : variables) {
      count /= SizeOf(variable);
      digits[variable] = Residue(Quotient(all, count), SizeOf(variable));
    }
    member = Substituted(member, std::move(digits));
  }
  Trim(all, member);
  return Bound(all, member);
}

}  // namespace

Term SeriesOver(TermList variables, Term member) {
  variables.erase(std::ranges::remove_if(variables, &Term::is_constant).begin(),
                  variables.end());
  if (variables.empty()) return member;
  while (member.terms().ok() && SplitOne(variables, member)) {
  }
  Term best = InOrder(variables, member);
  if (variables.size() == 1 || variables.size() > kMostPermuted) return best;
  auto rank = [](Term x) {
    return std::pair(VaryingSubterms(x).size(), x->outline);
  };
  auto best_rank = rank(best);
  std::ranges::sort(variables, std::less());
  do {
    const Term other = InOrder(variables, member);
    if (const auto other_rank = rank(other); other_rank < best_rank) {
      best = other;
      best_rank = other_rank;
    }
  } while (std::next_permutation(variables.begin(), variables.end()));
  return best;
}

Term Bound(Term variable, Term element) {
  if (variable.is_constant()) return element;
  Terms& terms = variable.terms();
  const Term named =
      terms.Make({.kind = Kind::kVariable,
                  .type = ElementType::kS64,
                  .numbers = {-1 - element->series_depth, SizeOf(variable)}});
  if (std::ranges::count(VaryingSubterms(element), named) > 0)
    terms.Fail("reductions nest too oddly");
  element = Substituted(element, {{variable, named}});
  return terms.Make({.kind = Kind::kSeries,
                     .type = element.type(),
                     .operands = {named, element}});
}

}  // namespace hlocheck::solver

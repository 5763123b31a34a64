#include "check/judges/solver/deciding/claim.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "check/judges/solver/deciding/matching_run.h"
#include "check/judges/solver/deciding/regrouping.h"
#include "check/judges/solver/terms/algebra.h"

namespace hlocheck::solver {
namespace {

using enum Opcode;

bool IsAnyChoice(Term x) {
  return x.Is(Kind::kChoice) && x->numbers[kIsAny] != 0;
}

// Rebuilds the term from its leaves up. `change` gets each part as it was and
// as it now is.
Term Changed(Term term, absl::FunctionRef<Term(Term, Term)> change) {
  TermMap images;
  for (const Term x : Subterms({&term, 1})) {
    if (!term.terms().ok()) return term;
    TermList operands = x->operands;
    for (Term& operand : operands) operand = images.at(operand);
    images[x] = change(x, Rebuilt(x, std::move(operands)));
  }
  return images.at(term);
}

// A predicate about whichever term the selects at the top end up with. `test`
// may ask for that of an operand, if `enters` lets it.
Term ThroughSelects(Term term, absl::FunctionRef<bool(Term)> enters,
                    absl::FunctionRef<Term(Term, const TermMap&)> test) {
  TermMap answers;
  for (const Term x : Subterms({&term, 1}, [&](Term y) {
         return y.Is(Kind::kSelect) || enters(y);
       })) {
    const Term answer = x.Is(Kind::kSelect)
                            ? Select(x[0], answers.at(x[1]), answers.at(x[2]))
                            : test(x, answers);
    answers[x] = answer;
  }
  return answers.at(term);
}

Term AnyValueIsLegal(Term term) {
  return ThroughSelects(
      term, [](Term) { return false; },
      [](Term x, const TermMap&) {
        return IsAnyChoice(x) ? x[0] : x.terms().Bool(false);
      });
}

bool HandsOnSign(Term x) {
  return x.Is(kNegate) || x.Is(kCopy) ||
         (x.Is(kConvert) && IsFloat(x[0].type()));
}

// Whether arithmetic made it.
Term SignOfZeroIsOpen(Term term) {
  return ThroughSelects(
      term, [](Term x) { return HandsOnSign(x) || x.Is(Kind::kChoice); },
      [](Term x, const TermMap& answers) {
        if (!IsFloat(x.type())) return x.terms().Bool(false);
        if (HandsOnSign(x)) return answers.at(x[0]);
        if (x.Is(Kind::kChoice)) return answers.at(x[1]);
        if (x.Is(Kind::kFold)) return Combines(x);
        return x.terms().Bool(x.Is(Kind::kOp) && !x.Is(kAbs) &&
                              !x.Is(kConvert) && !x.Is(kBitcastConvert) &&
                              !x.Is(kReducePrecision));
      });
}

std::string FirstLine(const std::string& text) {
  return text.substr(0, text.find('\n'));
}

}  // namespace

Claim Claim::Of(Term before, Term after, const Policy& policy) {
  Terms& terms = before.terms();
  Term is_open = terms.Bool(false);
  // What is left to prove is the case in which `before` has no such choice.
  while (before != after && IsAnyChoice(before) && terms.ok()) {
    const Term condition = before[0];
    is_open = Or(is_open, condition);
    auto without = [&](Term /*old*/, Term x) {
      return x.Is(Kind::kChoice) && x[0] == condition ? x[1] : x;
    };
    before = Changed(before[1], without);
    after = Changed(after, without);
  }
  if (before == after || IsTrue(is_open))
    return {before, after, terms.Bool(false)};

  MatchingRun matching(before, after, policy);
  const Term run = matching.Of(before);
  Term holds = Same(run, after);
  if (IsTrue(holds)) return {run, after, Not(holds)};
  holds = Or(holds, matching.Of(Or(is_open, AnyValueIsLegal(before))));
  if (IsFloat(run.type()) && !policy.exact) {
    holds = Or(holds, And(matching.Of(SignOfZeroIsOpen(before)),
                          And(IsZero(run), IsZero(after))));
  }
  return {run, after, Not(holds)};
}

Term PatternOf(const Claim& claim) {
  Terms& terms = claim.fails.terms();
  // An array that is read at an unknown position keeps all of its positions.
  absl::flat_hash_set<int64_t> fixed;
  for (const Term x : Subterms({&claim.fails, 1})) {
    if (x.Is(Kind::kInput) && !x[0].is_constant()) fixed.insert(x->numbers[0]);
  }
  absl::flat_hash_map<int64_t, TermMap> renamed;
  return Changed(claim.fails, [&](Term x, Term rebuilt) {
    if (!x.Is(Kind::kInput) || fixed.contains(x->numbers[0])) return rebuilt;
    TermMap& positions = renamed[x->numbers[0]];
    const Term next = terms.Index(std::ssize(positions));
    return Rebuilt(x, {positions.try_emplace(x[0], next).first->second});
  });
}

std::string Obstacle(const Claim& claim) {
  const std::vector<Term> before = Subterms({&claim.before, 1});
  const std::vector<Term> after = Subterms({&claim.after, 1});
  std::vector<Term> unshared;
  std::set_symmetric_difference(before.begin(), before.end(), after.begin(),
                                after.end(), std::back_inserter(unshared));
  Terms& terms = claim.fails.terms();
  for (const Term x : unshared) {
    if (x.Is(Kind::kChoice))
      return absl::StrCat("it depends on ",
                          FirstLine(terms.tag(x->numbers[0])));
    if (x.Is(Kind::kCall)) {
      return absl::StrCat(FirstLine(terms.tag(x->numbers[0])),
                          " is not encoded, and differs");
    }
    if (x.Is(Kind::kOrder)) return "it depends on the order of a sort";
    if (x.Is(Kind::kFold)) return "the terms of a reduction or a dot differ";
    if (!x.Is(Kind::kOp)) continue;
    const Kernel& kernel = *x->kernel;
    if (IsComplex(kernel.type) ||
        HasTrait(kernel.opcode, trait::kApproximate) ||
        kernel.opcode == kStochasticConvert ||
        (kernel.opcode == kRemainder && IsFloat(kernel.type))) {
      return absl::StrCat("it depends on the values of ",
                          IsComplex(kernel.type) ? "complex " : "",
                          NameOf(kernel.opcode));
    }
  }
  return terms.reads_nan_bits() ? "it may depend on the bits of a NaN"
                                : "it could be neither proved nor refuted";
}

}  // namespace hlocheck::solver

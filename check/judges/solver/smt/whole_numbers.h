// A term as a formula over whole numbers, in which Z3 sees through a division
// by a constant that it cannot as bits. What is not linear may be any value.
//
// Z3 has a mode that does this itself, smt.bv.solver=2, but in 5.1.0 it proves
// falsehoods, as about an arithmetic shift by more than the width.

#ifndef CHECK_JUDGES_SOLVER_SMT_WHOLE_NUMBERS_H_
#define CHECK_JUDGES_SOLVER_SMT_WHOLE_NUMBERS_H_

#include <z3++.h>

#include <map>
#include <optional>
#include <vector>

#include "check/judges/solver/terms/term.h"

namespace hlocheck::solver {

class WholeNumbers {
 public:
  WholeNumbers(z3::context& context, Term root);

  const std::vector<Term>& terms() const { return terms_; }
  // The value of an integer or a pred, and the bits of a float.
  const z3::expr& NumberOf(Term x) const { return numbers_.at(x->id); }
  z3::expr Number(Integer value) const;
  // One that knows the ranges of the numbers.
  z3::solver NewSolver() const;

 private:
  std::optional<z3::expr> Translate(Term x);
  std::optional<z3::expr> Op(Term x) const;
  std::optional<z3::expr> ByConstant(Term x, Term operand,
                                     Integer constant) const;
  z3::expr Wrapped(const z3::expr& value, ElementType type) const;
  z3::expr Truth(const z3::expr& condition) const;
  z3::expr InRange(Term x, const z3::expr& value);

  z3::context& context_;
  std::vector<Term> terms_;
  std::map<int32_t, z3::expr> numbers_;
  z3::expr_vector facts_;
};

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_SMT_WHOLE_NUMBERS_H_

// What the files behind algebra.h share.

#ifndef CHECK_JUDGES_SOLVER_TERMS_RULES_H_
#define CHECK_JUDGES_SOLVER_TERMS_RULES_H_

#include "check/judges/solver/terms/algebra.h"

namespace hlocheck::solver {

// With no rule applied.
Term PlainOp(const Kernel* kernel, TermList operands);
Term Relation(Kind kind, Term a, Term b);

Term IntegerOp(const Kernel* kernel, TermList operands);
Term FloatOp(const Kernel* kernel, TermList operands);
// and, or, xor, maximum, minimum, and the multiply of integers.
Term Associative(const Kernel* kernel, const TermList& operands);

Term IntegerLess(Term a, Term b);
Term IntegerEqual(Term a, Term b);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_TERMS_RULES_H_

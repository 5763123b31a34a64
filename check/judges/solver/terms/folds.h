// Reductions as terms: which members meet, whatever their order.

#ifndef CHECK_JUDGES_SOLVER_TERMS_FOLDS_H_
#define CHECK_JUDGES_SOLVER_TERMS_FOLDS_H_

#include "check/judges/solver/terms/term.h"

namespace hlocheck::solver {

struct Folding {
  // add, multiply, maximum, minimum, and, or or xor.
  Opcode opcode;
  ElementType type;  // Not complex.
  // The narrowest type that an implementation may round a partial result to.
  ElementType accumulator = type;
  // A tag for what else it may lose, as TF32 products do.
  int64_t inexactness = 0;
};

// A sum of floats is exact and rounded once, so its members may have any float
// type. A product of floats is rounded after each member, in their order.
Term Fold(const Folding& folding, TermList members, Terms& terms);
// Of a kFold, or of a kOp with two operands.
Folding FoldingOf(Term fold);
// Null if the type lacks it.
Term Identity(Terms& terms, Opcode opcode, ElementType type);

// These are members of a fold, and have no value by themselves.
Term ExactProduct(Term a, Term b);
Term Guarded(Term condition, Term member);
// One member for each value of the variables, in no particular order. How they
// split the count among them, and their order, makes no difference to the term.
Term SeriesOver(TermList variables, Term member);
// The form that a member has inside a sum of floats, which is the same for a
// float and its widened forms. An integer stays as it is.
Term AsAddend(Term member);

// A series that keeps the order of its one variable. It stands for an array.
Term Bound(Term variable, Term element);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_TERMS_FOLDS_H_

// Makes terms, in a normal form that lets most equal formulas be one term.
//
// Every rule keeps the reference's value exactly, but for the bits of a NaN.
// What only a policy allows is left to deciding/matching_run.h.

#ifndef CHECK_JUDGES_SOLVER_TERMS_ALGEBRA_H_
#define CHECK_JUDGES_SOLVER_TERMS_ALGEBRA_H_

#include <optional>
#include <string>

#include "check/judges/solver/terms/term.h"

namespace hlocheck::solver {

// Any kernel on real operands but compare, select and clamp. The operands have
// its type.
Term Apply(const Kernel* kernel, TermList operands);
// The same for an op without attributes. One that is associative and
// commutative in the operands' type takes any number of them.
Term Apply(Opcode opcode, TermList operands);

// Integers, which wrap.
Term Linear(Terms& terms, ElementType type, int64_t offset,
            std::span<const int64_t> coefficients, std::span<const Term> xs);
Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator+(Term a, int64_t b);
Term operator*(Term a, int64_t b);
// Indices, which are s64. The divisor is positive, and the quotient is rounded
// down.
Term Quotient(Term x, int64_t divisor);
Term Residue(Term x, int64_t divisor);
Term InRange(Term x, int64_t size);
Term Clamped(Term x, int64_t last);

// Predicates.
Term Not(Term x);
Term And(Term a, Term b);
Term Or(Term a, Term b);
bool IsTrue(Term x);
bool IsFalse(Term x);
Term Select(Term condition, Term on_true, Term on_false);

// Floats may differ in type, and are compared in the partial order.
Term Less(Term a, Term b);
Term Equal(Term a, Term b);
// The same bits, or NaN and NaN. For any type.
Term Same(Term a, Term b);
Term IsNan(Term x);
Term IsZero(Term x);

// Between any two types.
Term Convert(Term x, ElementType type);
// Whether every value of one float type is one of the other.
bool Holds(ElementType wide, ElementType narrow);
// A float without the converts that only widen it.
Term Narrowest(Term x);
// The same value in another float type, if that is sure to hold it.
std::optional<Term> Exactly(Term x, ElementType type);
// Puts the floats in the narrowest of their own types that holds them all, if
// there is one.
bool NarrowTogether(std::span<Term> xs);
// As an unsigned integer of the type's size in bytes, and back from the low
// bits of any integer.
Term BitsOf(Term x);
Term FromBits(Term bits, ElementType type);
Term Zero(Terms& terms, ElementType type);

Term Complex(Term real, Term imaginary);
// Part 0 or 1 of a complex term; a real term is its only part.
inline Term PartOf(Term x, int part) {
  return x.Is(Kind::kComplex) ? x[part] : x;
}
// A term of any type, from a function that gives each of its parts.
Term FromParts(ElementType type, absl::FunctionRef<Term(int)> part);

// One part of what a kernel gives for complex operands, each as its two parts.
Term ComplexFunction(const Kernel* kernel, int64_t part, TermList parts);

// The reference leaves the bits of a NaN to the machine if it computes it, and
// keeps them if it only moves it. Where something reads them, a computed term
// that the rules took for a moved one is marked by a copy.
bool IsComputed(Term x);
Term Computed(Term x);
Term Unmarked(Term x);

// What an implementation may choose for `value` if `condition` holds. The tag
// and the keys must decide which values are legal. With kAny, all are.
enum class Legal : uint8_t { kSome, kAny };
struct AlsoLegal {
  // The tag of a choice in f32, with the same keys, that is legal once rounded.
  std::string wider_tag{};
  bool last_key = false;
};
Term Choice(Legal legal, const std::string& tag, Term condition, Term value,
            TermList keys, const AlsoLegal& also = {});

// The same kind of term on other operands.
Term Rebuilt(Term term, TermList operands);
// With terms in place of variables.
Term Substituted(Term term, TermMap values);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_TERMS_ALGEBRA_H_

// A term as a formula of Z3. What Z3 lacks is a function about which it knows
// nothing, so that a proof holds, and a model may not.

#ifndef CHECK_JUDGES_SOLVER_SMT_TRANSLATION_H_
#define CHECK_JUDGES_SOLVER_SMT_TRANSLATION_H_

#include <z3++.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "check/judges/solver/terms/term.h"

namespace hlocheck::solver {

enum class Floats : uint8_t {
  kAbstract,  // Their add, multiply and the like are such functions too.
  kPrecise,
};

class Translation {
 public:
  Translation(z3::context& context, Term root, Floats floats);

  // Those of the root's terms that have a value in the formula.
  const std::vector<Term>& terms() const { return terms_; }
  // A bit-vector of the type's width.
  z3::expr BitsOf(Term x) const;
  z3::expr TruthOf(Term predicate) const;
  // One that knows what the formula takes for granted.
  z3::solver NewSolver() const;
  // Whether it has only bit-vectors and floats, and no functions or integers.
  bool is_plain() const { return is_plain_; }

 private:
  z3::expr Translate(Term x);
  z3::expr Read(Term x);
  z3::expr Op(Term x);
  z3::expr Relation(Term x) const;
  z3::expr Fold(Term x);
  z3::expr Weight(Term member);
  z3::expr Argument(Term x) const;
  z3::expr Unknown(const std::string& name,
                   const std::vector<z3::expr>& arguments,
                   const z3::sort& result);
  z3::expr Fresh(Term x, const char* role = "term");
  z3::sort SortOf(Term x) const;

  z3::context& context_;
  Floats floats_;
  std::vector<Term> terms_;
  std::map<int32_t, z3::expr> values_;
  z3::expr_vector facts_;
  bool is_plain_ = true;
  // For each input, its earlier reads.
  std::map<std::pair<int64_t, int64_t>, std::vector<Term>> reads_;
  std::set<int64_t> is_read_anywhere_;  // At a position that is no constant.
  std::map<const Kernel*, size_t> kernels_;
};

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_SMT_TRANSLATION_H_

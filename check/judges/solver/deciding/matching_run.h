// Picks one legal way to run `before`: wherever the policy gives it a choice
// and `after` does one of the legal things, it does the same.
//
// A wrong guess can only lose a proof, since any legal way will do for one.

#ifndef CHECK_JUDGES_SOLVER_DECIDING_MATCHING_RUN_H_
#define CHECK_JUDGES_SOLVER_DECIDING_MATCHING_RUN_H_

#include <optional>
#include <vector>

#include "check/judges/solver/terms/term.h"
#include "interpreter/envelope/policy.h"

namespace hlocheck::solver {

class MatchingRun {
 public:
  MatchingRun(Term before, Term after, const Policy& policy);

  // What `before`, or anything made of its terms, is in that run.
  Term Of(Term term);

 private:
  Term Matched(Term original, Term x);
  Term Chosen(Term choice) const;
  std::optional<Term> Unrounded(Term original, Term x);
  std::optional<Term> Widened(Term original, bool keeps_excess) const;

  const Policy& policy_;
  TermSet in_after_;
  std::vector<Term> only_in_after_;  // The latest first.
  TermMap images_;
  // What a narrow float was before it was rounded, if `after` lacks the
  // rounding.
  TermMap unrounded_;
};

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_DECIDING_MATCHING_RUN_H_

// A branch that was changed and never taken could not have failed. This keeps
// track of those that an obligation's inputs have not yet reached.

#ifndef CHECK_JUDGES_BRANCH_COVERAGE_H_
#define CHECK_JUDGES_BRANCH_COVERAGE_H_

#include <map>
#include <string>

#include "check/judges/obligation.h"

namespace hlocheck {

class BranchCoverage {
 public:
  explicit BranchCoverage(const Obligation& obligation);

  // The obligation, on one set of inputs.
  void Add(const Obligation& run, const EvaluationLimits& limits);
  // The name of one that is left; empty if there is none.
  std::string Unreached() const;

 private:
  std::map<const Computation*, std::string> left_;
};

}  // namespace hlocheck

#endif  // CHECK_JUDGES_BRANCH_COVERAGE_H_

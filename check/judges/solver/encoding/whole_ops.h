// An op that is not encoded is a function of which we know only that it gives
// the same for the same operands.

#ifndef CHECK_JUDGES_SOLVER_ENCODING_WHOLE_OPS_H_
#define CHECK_JUDGES_SOLVER_ENCODING_WHOLE_OPS_H_

#include <map>
#include <string>
#include <vector>

#include "check/judges/solver/encoding/ops.h"

namespace hlocheck::solver {

// One serves both modules of a rewrite, which outlive it.
class WholeOps {
 public:
  // A kCall. Its tag's first line is the op's name.
  Term CallOf(const OpToEncode& in, const Module& module);

 private:
  bool SameOp(const Instruction& a, const Instruction& b);
  bool SameComputation(const Computation& a, const Computation& b);

  // By what is quick to compare, one of each op that was met.
  std::map<std::string, std::vector<const Instruction*>> distinct_;
  std::map<std::pair<const Computation*, const Computation*>, bool> compared_;
};

Value ResultsOf(Term call, const Shape& shape);

// What the reference gives, if the operands are small constants.
std::optional<Value> OnConstants(const OpToEncode& in);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_ENCODING_WHOLE_OPS_H_

// The results of a module, as symbolic arrays.
//
// interpreter/walk/walk.h follows the one branch that a run takes. This takes
// all of them, and selects among their results.

#ifndef CHECK_JUDGES_SOLVER_ENCODING_ENCODER_H_
#define CHECK_JUDGES_SOLVER_ENCODING_ENCODER_H_

#include <vector>

#include "check/judges/solver/encoding/ops.h"
#include "check/judges/solver/encoding/whole_ops.h"

namespace hlocheck::solver {

// Whether any op could tell one NaN from another.
bool ReadsNanBits(const Module& module);

// What goes wrong is left in `terms`. The modules and the policy must outlive
// the arrays.
class Encoder {
 public:
  Encoder(Terms& terms, const Policy& policy, Members members)
      : terms_(terms), policy_(policy), members_(members) {}

  Value EncodeAfter(const Module& module);
  // Second, since it does what `after` does wherever it has the choice.
  Value EncodeBefore(const Module& module);

  // Whether the other kind of Members would give other terms.
  bool met_members() const { return met_members_; }

 private:
  Value Encode(const Module& module);
  Value Call(const Computation& computation, std::vector<Value> arguments);
  Value Step(const Computation& computation, const Instruction& op,
             std::vector<Value> operands);
  std::optional<Value> OnArrays(const OpToEncode& in);
  Value Conditional(const Instruction& op, std::vector<Value> operands);
  std::optional<Value> Unrolled(const Instruction& loop, Value state);
  std::optional<Value> Scan(const OpToEncode& in);
  Value Whole(const OpToEncode& in);
  std::optional<Value> Sort(const OpToEncode& in);
  Value Fail(const Shape& shape, std::string reason);

  Terms& terms_;
  const Policy& policy_;
  Members members_;
  WholeOps whole_ops_;
  const Module* module_ = nullptr;
  bool is_before_ = false;
  bool met_members_ = false;
  // How many branches and trips around here may or may not be taken.
  int uncertain_depth_ = 0;
  // Whether it has an unstable sort of constants.
  bool after_leaves_ties_open_ = false;
  TermSet calls_of_after_;
  // Loops of `after` that were not unrolled, and that `before` has not run.
  TermSet new_loops_;
};

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_ENCODING_ENCODER_H_

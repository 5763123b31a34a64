// Holding a module against the one that it was made from, on the reference.

#ifndef CHECK_REWRITE_JUDGEMENT_H_
#define CHECK_REWRITE_JUDGEMENT_H_

#include "absl/status/statusor.h"
#include "check/judgement.h"
#include "interpreter/evaluation_limits.h"

namespace hlocheck {

struct RewriteTerms {
  const Policy& policy;
  bool explains = false;
};

// The program with another module that takes and gives the same arrays, though
// perhaps in other tuples, or as tiles on several devices. InvalidArgument if
// it does not.
absl::StatusOr<Program> WithModule(const Program& program, Module module);

// The arrays of `value`, in the tuples of `shape`.
Literal NestedLike(const Shape& shape, const Literal& value);

// Evaluates `after.program`, fills in the rest of `after`, and judges it. An
// error means that it could not be evaluated. With a failure, `after.result` is
// the result that is wrong.
absl::StatusOr<Judgement> JudgeRewrite(const Evaluated& before,
                                       Evaluated& after,
                                       const RewriteTerms& terms,
                                       const EvaluationLimits& limits);

}  // namespace hlocheck

#endif  // CHECK_REWRITE_JUDGEMENT_H_

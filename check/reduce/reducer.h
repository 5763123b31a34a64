// Shrinks a failing program while it keeps failing in the same way.
//
//   const Finding small = Reduce({program, report}, {});
//   use(small.program, small.failure());
//
// reductions.h proposes the smaller programs. The loop here verifies and checks
// each, and keeps the smallest.

#ifndef CHECK_REDUCE_REDUCER_H_
#define CHECK_REDUCE_REDUCER_H_

#include <cstdint>
#include <functional>
#include <optional>

#include "absl/functional/function_ref.h"
#include "check/checker.h"

namespace hlocheck {

// A program, and the report of its check.
struct Finding {
  const Failure& failure() const { return report.failure.value(); }

  Program program;
  Report report;
};

struct ReduceOptions {
  CheckOptions check{};
  // Checks and not seconds, so that the result is reproducible.
  int64_t max_checks = 600;
  // Called after each check with the best so far. False ends the reduction, and
  // throws away what that check found.
  std::function<bool(const Program& best, int64_t checks)> goes_on{};
};

// The finding that `candidate` gives, if it is of the same kind as `known`.
std::optional<Finding> FailsAlike(Program candidate, const Failure& known,
                                  const CheckOptions& options);

// Without the passes that the failure does not need.
Finding WithFewestPasses(Finding finding, const CheckOptions& options);

// For a failure of a large module: that of the part which shows it.
std::optional<Finding> FailureOfExcerpt(const Failure& failure,
                                        const CheckOptions& options);

// The finding must have a failure. Also drops the passes that it does not need.
Finding Reduce(Finding finding, const ReduceOptions& options);

// For any test. It sees only valid programs, and none of them twice.
Program ReduceWhile(Program program, const ReduceOptions& options,
                    absl::FunctionRef<bool(const Program&)> is_of_interest);

}  // namespace hlocheck

#endif  // CHECK_REDUCE_REDUCER_H_

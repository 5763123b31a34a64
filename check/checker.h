// The main job: runs a module through a pipeline, and compares at every stage.
//
//   ASSIGN_OR_RETURN(const Pipeline cpu, Pipeline::Named("cpu"));
//   ASSIGN_OR_RETURN(const Report report,
//                    Check({module, arguments}, {&cpu, 1}));
//   if (report.failure) use(report.failure->stage);  // The pass at fault.
//
// A pass is judged on the reference, against its own input. A backend is judged
// against the reference on the very stage that it ran. So the errors that are
// allowed never add up, and a failure has one owner.

#ifndef CHECK_CHECKER_H_
#define CHECK_CHECKER_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "check/report/report.h"
#include "check/stages/pipeline.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"

namespace hlocheck {

// Stops at the first failure. An error means that the reference could not
// evaluate the program as given.
absl::StatusOr<Report> Check(const Program& program,
                             std::span<const Pipeline> pipelines,
                             const CheckOptions& options = {});

// Adds a stage of this name to the program's report, for a result that was
// computed elsewhere.
absl::Status CheckResult(const Program& program, const Literal& observed,
                         std::string_view name, const Policy& policy,
                         const CheckOptions& options, Report& report);

}  // namespace hlocheck

#endif  // CHECK_CHECKER_H_

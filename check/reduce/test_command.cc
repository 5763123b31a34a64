#include "check/reduce/test_command.h"

#include "absl/strings/str_cat.h"
#include "check/report/report_text.h"
#include "hlo/status_macros.h"
#include "process/shell.h"
#include "process/temporary_folder.h"

namespace hlocheck {

absl::StatusOr<Finding> ReduceByCommand(const SavedCase& saved,
                                        const std::string& command,
                                        const ReduceOptions& options) {
  if (!saved.pipeline.is_repeatable()) {
    return absl::InvalidArgumentError(
        "a case of --after or --actual cannot be reduced by a command");
  }
  auto test = [&](const Program& program) -> absl::Status {
    ASSIGN_OR_RETURN(const Report report, Check(program, {}, options.check));
    ASSIGN_OR_RETURN(const auto scratch, TemporaryFolder::Make());
    ASSIGN_OR_RETURN(
        const std::string folder,
        SaveCase(scratch->path(), program, saved.pipeline, report, saved.seed));
    ASSIGN_OR_RETURN(const ShellResult ran,
                     RunShell(absl::StrCat(command, " ", ShellWord(folder)), "",
                              options.check.timeout_seconds));
    if (ran.status == 0) return absl::OkStatus();
    return absl::InvalidArgumentError(
        "the test command does not exit with 0 on the case as it is");
  };
  RETURN_IF_ERROR(test(saved.program));
  Finding reduced{
      ReduceWhile(saved.program, options,
                  [&](const Program& program) { return test(program).ok(); }),
      {}};
  ASSIGN_OR_RETURN(reduced.report, Check(reduced.program, {}, options.check));
  return reduced;
}

}  // namespace hlocheck

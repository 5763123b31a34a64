// What the commands that give a verdict print alike.

#ifndef CLI_OUTPUT_H_
#define CLI_OUTPUT_H_

#include <string>

#include "absl/status/statusor.h"
#include "check/reduce/reducer.h"
#include "cli/flags.h"

namespace hlocheck {

// The commands that a case or a campaign must be given again, after a space.
std::string CommandFlags(const Flags& flags);
std::string ReplayCommandLine(const Flags& flags, const std::string& folder);
// Where a case is, and what to run next.
std::string SavedLine(const Flags& flags, const std::string& folder,
                      int64_t instructions);

// With its obligations, if the flags ask for them.
std::string StageText(const Flags& flags, const Stage& stage);

// For a check that a person reads as it goes, and may interrupt. Unless it
// `prints`, a stage only shows as progress.
CheckOptions PrintingStages(const Flags& flags, bool prints = true);

// A valid module that the reference cannot run has a verdict too.
absl::StatusOr<Report> OrUnsupported(absl::StatusOr<Report> report);

// Shows progress, and ends with the best so far on SIGINT or SIGTERM.
ReduceOptions InterruptibleReduction(const Flags& flags);

// Prints the verdict, and saves a case if there is a failure or --save.
absl::StatusOr<Conclusion> Conclude(const Flags& flags, std::string subject,
                                    const Finding& finding,
                                    const Pipeline& pipeline);

}  // namespace hlocheck

#endif  // CLI_OUTPUT_H_

// Judges the passes of another compiler, from the module that it dumped after
// each. dump_folder.h finds those files.

#ifndef CHECK_STAGES_DUMPS_H_
#define CHECK_STAGES_DUMPS_H_

#include <span>

#include "absl/status/statusor.h"
#include "check/report/report.h"
#include "check/stages/dump_folder.h"
#include "hlo/io/limits.h"

namespace hlocheck {

// That of the dump's platform, with the freedoms that the saved options give.
Policy PolicyOf(const Dump& dump, const ReadLimits& limits);

absl::StatusOr<Module> LoadStage(const DumpedStage& stage,
                                 const ReadLimits& limits);

// Judges each stage that differs from the one before, moves `current` along,
// and stops at a failure. A stage that the reference cannot run is skipped, and
// what it did falls to the next. Gives whether the last one was reached.
bool JudgeStages(std::span<const DumpedStage> stages, const Policy& policy,
                 const CheckOptions& options, Evaluated& current,
                 Report& report, const ReadLimits& limits = {});

// A proto does not say whether a topk is stable, though its expansion does.
bool MayHideAnUnstableTopK(const Module& before, const Module& after);

}  // namespace hlocheck

#endif  // CHECK_STAGES_DUMPS_H_

#include "fuzz/campaign/shrinker.h"

#include <set>
#include <string>
#include <utility>

#include "check/stages/pass_command.h"
#include "hlo/io/printer.h"

namespace hlocheck {
namespace {

constexpr int64_t kChecksOfRecipes = 300;
// Where each check starts another program.
constexpr int64_t kSlowChecksOfRecipes = 40;
constexpr int64_t kSlowChecks = 150;
// Each check of a hang waits for the whole timeout.
constexpr double kSecondsForAHang = 2;

// Instructions, then elements and dimensions.
std::pair<int64_t, int64_t> SizeOf(const Module& module) {
  int64_t bulk = 0;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      for (const Shape& leaf : op.shape.Leaves()) {
        bulk += leaf.element_count() + leaf.rank();
      }
    }
  }
  return {module.InstructionCount(), bulk};
}

}  // namespace

Finding Shrink(Finding finding, const Recipe& recipe, const Focus& focus,
               ReduceOptions options) {
  const Failure failure = finding.failure();
  const bool is_external = failure.is_in_backend &&
                           failure.pipeline.backend->description().is_external;
  const bool is_crash = failure.judgement.verdict == Verdict::kCrash;
  int64_t checks_left = is_external || is_crash         ? 0
                        : failure.stage == kPassCommand ? kSlowChecksOfRecipes
                                                        : kChecksOfRecipes;
  if (is_external || failure.stage == kPassCommand)
    options.max_checks = kSlowChecks;
  const CheckOptions patient = options.check;
  const Finding whole = finding;
  if (is_crash && patient.timeout_seconds > kSecondsForAHang)
    options.check.timeout_seconds = kSecondsForAHang;

  finding = WithFewestPasses(std::move(finding), options.check);
  std::set<std::string> tried;
  auto accept = [&](const Recipe& simpler) {
    if (checks_left == 0) return false;
    absl::StatusOr<Program> program = Generate(simpler, focus);
    // Most numbers of a recipe are never read, and many others change nothing.
    if (!program.ok() ||
        SizeOf(program->module) >= SizeOf(finding.program.module) ||
        !tried.insert(PrintModule(program->module)).second) {
      return false;
    }
    --checks_left;
    if (options.goes_on && !options.goes_on(finding.program, 0))
      checks_left = 0;
    std::optional<Finding> smaller =
        FailsAlike(*std::move(program), finding.failure(), options.check);
    if (!smaller) return false;
    finding = *std::move(smaller);
    return true;
  };
  if (checks_left > 0) ShrinkRecipe(recipe, accept);
  finding = Reduce(std::move(finding), options);
  if (!is_crash) return finding;
  return FailsAlike(finding.program, finding.failure(), patient)
      .value_or(whole);
}

}  // namespace hlocheck

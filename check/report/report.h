// The options of a check, and its report: what it found, stage by stage, as
// data. The files beside this one turn a report into text, JSON or a page.

#ifndef CHECK_REPORT_REPORT_H_
#define CHECK_REPORT_REPORT_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "check/judgement.h"
#include "check/judges/obligation.h"
#include "check/stages/pipeline.h"
#include "interpreter/evaluation_limits.h"

namespace hlocheck {

struct RunBudget;
class Search;

// The culprit's stage when a backend got a module wrong.
inline constexpr std::string_view kCodegen = "codegen";

// The stage for a result that was computed elsewhere.
inline constexpr std::string_view kActual = "actual";

// The module as it was given, or as a pass left it.
struct Stage {
  std::string name{};
  std::string backend{};
  bool changed = true;       // If not, nothing was run.
  bool is_own_pass = false;  // Of the pipeline, and not inside the backend.
  std::string skipped{};  // Why another compiler's stage could not be judged.
  int64_t instructions = 0;
  // On the reference, against the stage before.
  std::optional<Judgement> pass{};
  // On the backend, against the reference.
  std::optional<Judgement> codegen{};
};

struct Failure {
  // Whether two failures look like the same bug.
  bool SameKindAs(const Failure& other) const {
    return stage == other.stage &&
           judgement.verdict == other.judgement.verdict &&
           pipeline.backend == other.pipeline.backend;
  }

  std::string stage{};  // A pass's name, or kCodegen.
  Judgement judgement{};
  Pipeline pipeline{};  // Without the passes after the failure.
  std::optional<Literal> observed{};
  bool is_in_backend = false;  // In its own passes, or its code generator.
  // For a pass, the modules on either side of it.
  std::optional<Module> before{};
  std::optional<Module> after{};
};

struct CheckOptions {
  EvaluationLimits limits{};
  // A pass or a backend has hung after this long, plus twenty times what the
  // reference took. 0 means never.
  double timeout_seconds = 60;
  // For a person to read: says which freedoms explain a difference, and goes
  // through another compiler's passes even if its result is exact.
  bool thorough = false;
  // Otherwise passes and generated code run in this process, and take it down
  // if they crash or hang.
  bool guarded = true;
  bool checks_buffers = false;  // As in CompileOptions.
  // Whether we chose the inputs, and not the user.
  bool has_drawn_inputs = false;
  // Unless it is null, passes are also judged on other inputs than the given.
  Search* search = nullptr;
  // Set within a check, if the module is too costly to run at each stage.
  RunBudget* run_budget = nullptr;
  bool generates_code = true;  // Otherwise only passes are judged.
  // What the backend's passes make of the module, if that is known already.
  const Module* last_stage = nullptr;
  // Called as each stage is done.
  std::function<void(const Stage&)> on_stage{};
};

JudgingRules RulesOf(const Policy& policy, const CheckOptions& options);

struct Report {
  // Also tells `options`.
  void Add(Stage stage, const CheckOptions& options);
  // The first of the worst.
  Judgement Worst() const;
  // The largest share at any stage.
  double Unchecked() const;
  // Whether every obligation holds for all inputs. Generated code never does.
  bool IsProved() const;
  // How many inputs there are, if every one was tried.
  std::optional<int64_t> AllInputs() const;
  // How many stages a backend compiled and ran.
  int64_t BackendRuns() const;

  Literal expected{};  // The reference's result for the given module.
  std::vector<Stage> stages{};
  std::optional<Failure> failure{};
  int64_t input_sets = 1;           // That all stages ran on.
  bool is_on_other_inputs = false;  // Than the first of them.
  bool has_skipped_code = false;    // Of a backend whose passes were judged.
};

// A check that has ended.
struct Conclusion {
  std::string subject{};  // The file, the case or the dumped module.
  Report report{};
  std::string saved_case{};  // Its folder; empty if there is none.
  std::string replay_command{};
  // What was chosen for the user, such as the policy.
  std::vector<std::string> notes{};
  bool has_failed_strictly = false;  // With `rewrite`, by --strict.
};

}  // namespace hlocheck

#endif  // CHECK_REPORT_REPORT_H_

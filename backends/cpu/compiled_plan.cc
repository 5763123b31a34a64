#include "backends/cpu/compiled_plan.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "backends/cpu/runtime/lapack.h"
#include "backends/cpu/runtime/library.h"
#include "backends/llvm/element_ops.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

// Optimizing takes milliseconds, which less work than this never earns back.
constexpr double kMinOptimizedWork = 1 << 12;
// A loop with a larger kernel gains more from threads than from losing calls,
// and one with more kernels takes too long to compile.
constexpr double kMaxWorkInWholeLoop = 1 << 18;
constexpr int64_t kMaxLaunchesInWholeLoop = 100;
constexpr double kMinStepsOfWholeLoop = 4;
// What a step costs beside its kernels.
constexpr double kWorkOfLaunch = 8;

}  // namespace

CompiledPlan::CompiledPlan(Plan plan, int opt_level, const JitOptions& jit)
    : plan_(std::move(plan)),
      opt_level_(opt_level),
      jit_(jit),
      launches_(plan_.kernels.size()),
      kernels_(plan_.kernels.size()) {
  jit_.symbols[kComplexFunctionSymbol] =
      reinterpret_cast<void*>(&RunComplexFunction);
  Survey(plan_.steps);
}

void CompiledPlan::Survey(const Steps& steps) {
  for (const Step& step : steps) {
    if (const auto* launch = std::get_if<LaunchStep>(&step)) {
      if (launches_[launch->kernel] == nullptr)
        launches_[launch->kernel] = launch;
    } else if (const auto* call = std::get_if<LibraryStep>(&step)) {
      needs_lapack_ |= IsFactorization(call->routine);
    } else if (const auto* group = std::get_if<BlockwiseStep>(&step)) {
      Survey(group->steps);
    } else if (const auto* choice = std::get_if<SwitchStep>(&step)) {
      for (const Steps& branch : choice->branches) Survey(branch);
    } else if (const auto* loop = std::get_if<WhileStep>(&step)) {
      LoopSummary summary(plan_, *loop);
      if (opt_level_ > 0 && summary.is_self_contained &&
          summary.largest_work <= kMaxWorkInWholeLoop &&
          summary.launches <= kMaxLaunchesInWholeLoop &&
          (opt_level_ == 3 || loop->steps >= kMinStepsOfWholeLoop)) {
        whole_loops_.push_back(loop);
        loops_.emplace(loop, std::move(summary));
      } else {
        Survey(loop->condition);
        Survey(loop->body);
      }
    }
  }
}

Effort CompiledPlan::EffortFor(double work) const {
  if (opt_level_ == 3) return Effort::kFull;
  const bool pays =
      opt_level_ == 1 || (opt_level_ == 2 && work >= kMinOptimizedWork);
  return pays ? Effort::kShort : Effort::kNone;
}

CompiledPlan::Wanted CompiledPlan::FindWanted(bool is_for_trace) const {
  const int vector_bytes =
      opt_level_ < 2 ? 0 : 16 << static_cast<int>(jit_.instructions);
  Wanted wanted;
  auto add = [&](std::string_view label, const std::string& key, double work,
                 auto emit) {
    wanted.sources.push_back(
        {absl::StrCat("f", wanted.sources.size(), ".", label),
         absl::StrCat(vector_bytes, ":", key), EffortFor(work), emit});
  };
  for (size_t i = 0; i < plan_.kernels.size(); ++i) {
    const LaunchStep* launch = launches_[i];
    if (kernels_[i] != nullptr || (launch == nullptr && !is_for_trace))
      continue;
    const KernelSpec& kernel = plan_.kernels[i];
    wanted.kernels.push_back(i);
    // Recording a trace takes longer than any kernel of a whole loop.
    add(launch == nullptr ? "traced" : launch->name, kernel.key,
        launch == nullptr ? 0 : kernel.work * kernel.launches,
        [&kernel, vector_bytes](const std::string& name, llvm::Module& module) {
          return EmitKernelFunction(kernel, vector_bytes, name, module);
        });
  }
  for (const WhileStep* loop : whole_loops_) {
    const auto& [summary, function] = loops_.at(loop);
    if (function != nullptr) continue;
    wanted.loops.push_back(loop);
    add(loop->name, summary.key,
        loop->steps *
            (summary.work_per_step + kWorkOfLaunch * summary.launches),
        [this, loop, vector_bytes](const std::string& name,
                                   llvm::Module& module) {
          return EmitLoopFunction(plan_, *loop, vector_bytes, name, module);
        });
  }
  return wanted;
}

absl::Status CompiledPlan::Load(bool is_for_trace) {
  if (needs_lapack_) RETURN_IF_ERROR(LoadLapack());
  const Wanted wanted = FindWanted(is_for_trace);
  ASSIGN_OR_RETURN(const LoadedFunctions code,
                   LoadFunctions(wanted.sources, jit_));
  auto next = code.begin();
  for (int i : wanted.kernels)
    kernels_[i] = reinterpret_cast<KernelFunction*>((next++)->get());
  for (const WhileStep* loop : wanted.loops)
    loops_.at(loop).function = reinterpret_cast<LoopFunction*>((next++)->get());
  code_.insert(code_.end(), code.begin(), code.end());
  return absl::OkStatus();
}

absl::StatusOr<std::string> CompiledPlan::Print(bool as_assembly) const {
  return PrintFunctions(FindWanted(/*is_for_trace=*/false).sources, jit_,
                        as_assembly);
}

const CompiledPlan::Loop* CompiledPlan::FindLoop(const WhileStep& step) const {
  const auto loop = loops_.find(&step);
  return loop == loops_.end() ? nullptr : &loop->second;
}

}  // namespace hlocheck

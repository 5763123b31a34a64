#include "check/report/report.h"

#include <algorithm>

namespace hlocheck {
namespace {

// The first is neutral, for a report without any.
std::vector<Judgement> JudgementsOf(const Report& report) {
  std::vector<Judgement> all(1);
  for (const Stage& stage : report.stages) {
    if (stage.pass) all.push_back(*stage.pass);
    if (stage.codegen) all.push_back(*stage.codegen);
  }
  return all;
}

}  // namespace

JudgingRules RulesOf(const Policy& policy, const CheckOptions& options) {
  return {policy, options.limits, options.has_drawn_inputs, options.thorough};
}

void Report::Add(Stage stage, const CheckOptions& options) {
  stages.push_back(std::move(stage));
  if (options.on_stage) options.on_stage(stages.back());
}

Judgement Report::Worst() const {
  return std::ranges::max(JudgementsOf(*this), {}, &Judgement::verdict);
}

double Report::Unchecked() const {
  return std::ranges::max(JudgementsOf(*this), {}, &Judgement::unchecked)
      .unchecked;
}

bool Report::IsProved() const {
  return Worst().verdict <= Verdict::kRewrite &&
         std::ranges::all_of(stages, [](const Stage& stage) {
           return !stage.codegen && stage.skipped.empty() &&
                  (!stage.pass || stage.pass->is_proved());
         });
}

std::optional<int64_t> Report::AllInputs() const {
  return failure || stages.empty() || !stages.back().pass
             ? std::nullopt
             : stages.back().pass->all_inputs;
}

int64_t Report::BackendRuns() const {
  return std::ranges::count_if(stages, [](const Stage& stage) {
    return stage.codegen && stage.codegen->verdict != Verdict::kUnsupported;
  });
}

}  // namespace hlocheck

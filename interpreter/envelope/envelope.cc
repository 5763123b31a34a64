#include "interpreter/envelope/envelope.h"

#include <algorithm>
#include <utility>

#include "hlo/status_macros.h"
#include "interpreter/envelope/assessor.h"
#include "interpreter/support.h"

namespace hlocheck {
namespace {

// The devices come in order, as they do along the leading axis of an array.
void Merge(const Assessment& next, Assessment& all) {
  if (!all.deviation) all.deviation = next.deviation;
  all.counts += next.counts;
  all.met_open_choice |= next.met_open_choice;
  all.undecided.resize(std::max(all.undecided.size(), next.undecided.size()));
  for (size_t k = 0; k < next.undecided.size(); ++k) {
    all.undecided[k].insert(all.undecided[k].end(), next.undecided[k].begin(),
                            next.undecided[k].end());
  }
}

}  // namespace

absl::StatusOr<Assessment> Assess(const Program& program,
                                  const Literal& observed, const Policy& policy,
                                  const TraceFrame* trace,
                                  const EvaluationLimits& limits,
                                  const Observations& observations) {
  ASSIGN_OR_RETURN(const Topology topology,
                   CheckEvaluable(program, limits.max_memory));
  RETURN_IF_ERROR(CheckArguments(program));
  std::vector<Assessment> each(topology.devices());
  RETURN_IF_ERROR(RunOnDevices(
      program, topology,
      [&](Device& device, const std::vector<Literal>& arguments) {
        auto own = [&](const Literal& value) {
          return program.devices == 0 ? value : PartOf(value, device.id);
        };
        Assessor assessor(program.module, policy, limits, device);
        const absl::StatusOr<Enclosure> legal =
            assessor.Run(arguments,
                         trace != nullptr && topology.devices() > 1
                             ? trace->FindCall(kEachDevice, device.id)
                             : trace,
                         observations.factors);
        if (legal.ok() && (program.devices > 0 || device.id == 0)) {
          assessor.JudgeResult(*legal, own(observed));
          if (observations.outfeed != nullptr)
            assessor.JudgeOutfeed(
                own(Literal::Tuple(*observations.outfeed)).elements());
        }
        each[device.id] = std::move(assessor.assessment());
        // After a wrong value, anything may happen.
        return each[device.id].deviation ? absl::OkStatus() : legal.status();
      }));
  for (const Assessment& next : std::span(each).subspan(1))
    Merge(next, each[0]);
  return std::move(each[0]);
}

absl::StatusOr<std::vector<Enclosure>> Enclose(const Program& program,
                                               const Policy& policy,
                                               const EvaluationLimits& limits,
                                               const Adjustment& adjust) {
  ASSIGN_OR_RETURN(const Topology topology,
                   CheckEvaluable(program, limits.max_memory));
  std::vector<Enclosure> each(topology.devices());
  RETURN_IF_ERROR(RunOnDevices(
      program, topology,
      [&](Device& device, const std::vector<Literal>& arguments) {
        ASSIGN_OR_RETURN(each[device.id], Assessor(program.module, policy,
                                                   limits, device, adjust)
                                              .Run(arguments));
        return absl::OkStatus();
      }));
  each.resize(std::max<int64_t>(program.devices, 1));
  return each;
}

}  // namespace hlocheck

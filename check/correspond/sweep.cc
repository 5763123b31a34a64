#include "check/correspond/sweep.h"

#include <utility>

#include "check/correspond/lockstep.h"
#include "check/correspond/sweeper.h"
#include "hlo/status_macros.h"

namespace hlocheck {

bool HasSameStructure(const Obligation& whole, Labels& labels) {
  for (const Program* side : {&whole.before, &whole.after}) {
    const absl::StatusOr<ManualBorders> borders =
        ManualBorders::Of(side->module);
    if (!borders.ok() || !borders->tilings.empty()) return false;
  }
  return !whole.tiles && labels.Of(*whole.before.module.entry) ==
                             labels.Of(*whole.after.module.entry);
}

namespace {

absl::StatusOr<Decision> SweepOnce(const Obligation& whole,
                                   const SweepOptions& options, Labels& labels,
                                   Decider& decider, bool trusts_bits,
                                   bool& may_have_met_chance) {
  auto start = [&](const Program& program, Choosing choosing) {
    return options.sketches ? Lockstep::Sketching(program)
                            : Lockstep::For(program, choosing, options.limits);
  };
  ASSIGN_OR_RETURN(const auto before, start(whole.before, std::nullopt));
  ASSIGN_OR_RETURN(const auto after, start(whole.after, options.choosing));
  const Topology& was = before->topology();
  const Topology& is = after->topology();
  if (whole.tiles
          ? !options.sketches || was.devices() > 1
          : was.replicas != is.replicas || was.partitions != is.partitions) {
    return absl::UnimplementedError("the two run on other devices");
  }
  labels.AddBorders(before->borders());
  labels.AddBorders(after->borders());
  const SweepSetup setup{whole, options, labels, decider, *before, *after};
  return options.sketches
             ? SweepSketches(setup)
             : SweepValues(setup, trusts_bits, may_have_met_chance);
}

}  // namespace

absl::StatusOr<Decision> Sweep(const Obligation& whole,
                               const SweepOptions& options, Labels& labels,
                               Decider& decider) {
  bool may_have_met_chance = false;
  ASSIGN_OR_RETURN(Decision first,
                   SweepOnce(whole, options, labels, decider,
                             /*trusts_bits=*/true, may_have_met_chance));
  if (!first.is_refuted() || !may_have_met_chance) return first;
  absl::StatusOr<Decision> second =
      SweepOnce(whole, options, labels, decider, /*trusts_bits=*/false,
                may_have_met_chance);
  return second.ok() && !second->is_refuted() ? *std::move(second)
                                              : std::move(first);
}

}  // namespace hlocheck

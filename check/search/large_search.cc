#include "check/search/large_search.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "check/correspond/one_trip.h"
#include "check/correspond/pending_refutation.h"
#include "check/correspond/sweep.h"
#include "check/judges/large/any_size.h"
#include "check/judges/large/one_device.h"
#include "check/judges/trial.h"

namespace hlocheck {
namespace {

// Claims grow where counterparts are missing, and one of more ops than this
// would take long to come to nothing.
constexpr int64_t kMostOpsInAClaim = 128;
// With more ops on one side it is seldom proved, unless that is easy.
constexpr int64_t kOpsInALikelyClaim = 16;
constexpr int64_t kHasteForUnlikelyClaims = 8;

// Whether the pass cannot have known more of the slice's inputs than we do.
// Two that only one side reads may be equal, unless they are parameters. In a
// loop, even those may be, and a counter has a range.
bool HasFreeInputs(const Slice& slice, bool is_of_callees) {
  const Computation& was = *slice.obligation.before.module.entry;
  const Computation& is = *slice.obligation.after.module.entry;
  const std::vector<bool> was_live = FindLive(was);
  const std::vector<bool> is_live = FindLive(is);
  for (size_t i = 0; i < slice.inputs.size(); ++i) {
    const Node& input = *slice.inputs[i];
    const bool is_shared =
        was_live[was.parameters()[i]] == is_live[is.parameters()[i]];
    if (is_of_callees
            ? !is_shared || !IsFloat(ComponentType(input.shape->type()))
            : !is_shared && input.kind != Node::Kind::kInput)
      return false;
  }
  return true;
}

}  // namespace

// The decider for one pair of modules, or of computations that they call.
class LargeSearch::PairDecider : public Decider {
 public:
  PairDecider(LargeSearch& search, const Obligation& whole,
              const JudgingRules& rules, bool is_of_callees)
      : search_(search),
        whole_(whole),
        rules_(rules),
        is_of_callees_(is_of_callees) {}

  Decision Run() {
    absl::StatusOr<Decision> swept =
        Sweep(whole_, {.sketches = true, .limits = rules_.limits},
              search_.labels_, *this);
    if (!swept.ok()) {
      swept = Decision::Unknown(
          absl::StrCat("the modules are too large to judge whole, and ",
                       swept.status().message()));
    }
    return swept->judgement.obligations.empty()
               ? AsWhole(*std::move(swept), whole_)
               : *std::move(swept);
  }

  Decision Decide(const Claim& claim) override {
    if (const Decision* doubt = DoubtOf(claim)) return *doubt;
    return JudgeSlice(
        claim, claim.form(), [&] { return claim.cut(0); }, /*is_final=*/false);
  }

  // The pass may have known how the operands are related. If it is wrong on
  // ordinary values wherever it is cut, that must do for a confirmation.
  Decision Reconsider(const Claim& claim, Decision first) override {
    std::string form;
    bool has_free_inputs = false;
    for (const int depth : {0, 1, 2, 4, 8}) {
      std::optional<Slice> slice = claim.cut(depth);
      if (!slice || std::exchange(form, slice->form) == slice->form) break;
      if (depth == 0 && DoubtOf(claim) != nullptr) break;
      const Decision decision = JudgeSlice(
          claim, form, [&] { return slice; }, /*is_final=*/depth == 0);
      if (depth == 0) first = decision;
      has_free_inputs |=
          decision.is_refuted() && HasFreeInputs(*slice, is_of_callees_);
      if (decision.holds &&
          (IsProof(decision.decided_by) || depth == 0 || !first.is_elusive))
        return decision;
      if (!decision.holds && !decision.is_refuted()) break;
    }
    if (DoubtOf(claim) != nullptr) return first;
    if (!first.is_refuted()) return first;
    if (first.is_elusive || first.judgement.is_unsafe || !has_free_inputs)
      return search_.options_.Unconfirmed(first, rules_.policy);
    absl::StrAppend(&first.judgement.reason, "\n", kModulesWereNotRun,
                    ": it is wrong on ordinary values of its operands");
    return first;
  }

  // A loop corresponds by its state, which is then a free input.
  std::optional<Decision> DecideCallees(const Node& before,
                                        const Node& after) override {
    Decision all = Decision::Holds(Verdict::kExact, JudgeKind::kStructure);
    for (size_t i = 0; i < before.op->called.size(); ++i) {
      Obligation callees = whole_;
      callees.before.module.entry = before.op->called[i];
      callees.after.module.entry = after.op->called[i];
      if (search_.labels_.Of(*before.op->called[i]) ==
          search_.labels_.Of(*after.op->called[i]))
        continue;
      if (whole_.tiles) return std::nullopt;
      const Decision decision =
          PairDecider(search_, callees, rules_, /*is_of_callees=*/true).Run();
      if (!decision.holds) {
        if (decision.judgement.verdict >= Verdict::kSuspect)
          doubted_callers_[&before] = decision;
        return std::nullopt;
      }
      all.Add(decision);
    }
    return all;
  }

 private:
  bool IsCut(const Claim& claim) const {
    return !claim.is_result || is_of_callees_;
  }

  // What was found in the loop or the branches that it comes from.
  const Decision* DoubtOf(const Claim& claim) const {
    const Node* op = claim.before.kind == Node::Kind::kElement
                         ? claim.before.operands[0]
                         : &claim.before;
    // Whatever follows it after the rewrite may make up for the change.
    if (claim.after.op->opcode != op->op->opcode) return nullptr;
    const auto found = doubted_callers_.find(op);
    return found == doubted_callers_.end() ? nullptr : &found->second;
  }

  // Unless it `is_final`, a claim that looks false is refuted with no reason.
  Decision JudgeSlice(const Claim& claim, const std::string& form,
                      absl::FunctionRef<std::optional<Slice>()> cut,
                      bool is_final) {
    const Label key = Labels::Of(absl::StrCat(
        rules_.policy.name, rules_.policy.rewrites, IsCut(claim),
        whole_.before.devices, "/", whole_.after.devices, " ", form));
    const auto known = search_.decisions_.find(key);
    if (known != search_.decisions_.end() &&
        (known->second.holds || !is_final || search_.final_.contains(key)))
      return known->second;
    if (is_final) search_.final_.insert(key);
    const std::optional<Slice> slice = cut();
    Decision decision =
        !slice ? Decision::Unknown("a changed value cannot be judged alone")
        : slice->size > kMostOpsInAClaim
            ? Decision::Unknown(
                  "too few values correspond to cut the change into parts")
            : OnItsDevices(*slice, IsCut(claim), is_final);
    if (decision.holds && !IsProof(decision.decided_by))
      ++search_.unproved_tries_;
    decision = search_.options_.Excused(std::move(decision), rules_.policy);
    // It would keep the modules alive, and name the first place that had it.
    decision.judgement.computation = nullptr;
    decision.judgement.all_inputs.reset();
    if (decision.decided_by == JudgeKind::kFreedoms)
      decision.decided_by = JudgeKind::kSamples;
    decision.witness.clear();
    decision.form = key;
    return search_.decisions_[key] = std::move(decision);
  }

  Decision OnOneDevice(Obligation obligation, bool is_cut,
                       bool is_final) const {
    for (Program* side : {&obligation.before, &obligation.after}) {
      side->devices = 0;
      side->module.annotations.clear();
    }
    if (!is_final && LooksFalse(obligation, rules_))
      return {.judgement = {.verdict = Verdict::kMiscompile},
              .decided_by = JudgeKind::kChosenElements};
    const SearchOptions& options = search_.options_;
    Allowance allowance = options.AllowanceAfter(search_.unproved_tries_);
    if (!is_final &&
        obligation.before.module.entry->size() > kOpsInALikelyClaim)
      allowance.solver_steps /= kHasteForUnlikelyClaims;
    Decision decision = JudgeAtAnySize({obligation, is_cut}, rules_, allowance);
    // Its users may be too large to judge with it, so it counts as unsafe.
    if (decision.judgement.reason == kOtherSpecialBits &&
        rules_.policy.rewrites &&
        options.unsafe != SearchOptions::Unsafe::kFails) {
      Decision alone = JudgeAtAnySize({obligation}, rules_, allowance);
      if (!alone.holds) return alone;
      decision.judgement.is_unsafe = true;
      return options.Unconfirmed(decision, rules_.policy);
    }
    return decision;
  }

  Decision OnItsDevices(const Slice& slice, bool is_cut, bool is_final) const {
    const Obligation& obligation = slice.obligation;
    const bool has_tiles = std::ranges::any_of(
        slice.tilings, [](const Tiling* it) { return it != nullptr; });
    if (!has_tiles && !CommunicatesIn(obligation))
      return OnOneDevice(obligation, is_cut, is_final);

    std::optional<Decision> worst;
    absl::flat_hash_set<std::pair<Label, Label>> seen;
    for (int64_t device = 0;
         device < std::max<int64_t>(obligation.after.devices, 1); ++device) {
      const absl::StatusOr<DeviceView> view =
          SeenFrom(device, obligation, slice.tilings);
      if (!view.ok())
        return Decision::Unknown(std::string(view.status().message()));
      Labels labels;
      if (!seen.insert({labels.Of(*view->obligation.before.module.entry),
                        labels.Of(*view->obligation.after.module.entry)})
               .second)
        continue;
      Decision decision = search_.options_.Excused(
          OnOneDevice(view->obligation, is_cut, is_final), rules_.policy);
      if (!decision.holds) {
        decision.judgement.reason.insert(
            0, absl::StrCat("on device ", device, ", "));
        // The pass may have known that the devices hold equal values.
        if (is_final && slice.tilings.empty() && decision.is_refuted()) {
          const absl::StatusOr<DeviceView> alike =
              SeenFrom(device, obligation,
                       std::vector<const Tiling*>(slice.inputs.size() + 1));
          decision.is_elusive |=
              !alike.ok() ||
              !OnOneDevice(alike->obligation, is_cut, /*is_final=*/false)
                   .is_refuted();
        }
        return decision;
      }
      if (view->rounds_partial_sums) {
        decision = Decision::Holds(Verdict::kRewrite, JudgeKind::kSamples);
        decision.judgement.reason = decision.unproved =
            "each device rounds its part of a sum";
      }
      auto rank = [](const Decision& it) {
        return std::pair(!IsProof(it.decided_by), it.judgement.verdict);
      };
      if (!worst || rank(decision) > rank(*worst)) worst = std::move(decision);
    }
    return *std::move(worst);
  }

  LargeSearch& search_;
  const Obligation& whole_;
  const JudgingRules& rules_;
  bool is_of_callees_;  // Then other ops go on to use the results.
  absl::flat_hash_map<const Node*, Decision> doubted_callers_;
};

Decision LargeSearch::Run(const Obligation& whole, const JudgingRules& rules) {
  labels_ = Labels();
  if (HasSameStructure(whole, labels_))
    return AsWhole(Decision::Holds(Verdict::kExact, JudgeKind::kStructure),
                   whole);
  Decision decision =
      PairDecider(*this, whole, rules, /*is_of_callees=*/false).Run();
  if (decision.judgement.verdict <= Verdict::kRewrite) return decision;
  const std::optional<Obligation> trip = OneTripOf(whole);
  if (!trip) return decision;
  labels_ = Labels();
  Decision of_trip =
      PairDecider(*this, *trip, rules, /*is_of_callees=*/true).Run();
  labels_ = Labels();
  // The first sweep takes all of a loop's state for free, and may so be wrong.
  if (of_trip.is_refuted())
    return decision.is_refuted()
               ? decision
               : PendingRefutation::Unconfirmed(std::move(of_trip));
  return of_trip.holds || of_trip.judgement.verdict > decision.judgement.verdict
             ? of_trip
             : decision;
}

}  // namespace hlocheck

#include "check/search/search.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "check/correspond/sweep.h"
#include "check/judges/all_inputs.h"
#include "check/judges/exhaustion.h"
#include "check/judges/rewrite.h"
#include "check/judges/solver/solver.h"
#include "hlo/status_macros.h"
#include "interpreter/devices/tiling.h"

namespace hlocheck {

// The decider for one pair of modules, or of computations that they call.
class Search::PairDecider : public Decider {
 public:
  PairDecider(Search& search, const Obligation& whole,
              const JudgingRules& rules, bool has_tied_devices,
              bool is_of_callees = false)
      : search_(search),
        whole_(whole),
        rules_(rules),
        has_tied_devices_(has_tied_devices),
        is_of_callees_(is_of_callees) {}

  Decision Run() {
    absl::StatusOr<Decision> swept =
        Sweep(whole_, {.limits = rules_.limits}, search_.labels_, *this);
    if (!swept.ok()) return AsWhole(Excused(OfTheWhole()), whole_);
    if (swept->judgement.obligations.empty())
      return AsWhole(*std::move(swept), whole_);
    return *std::move(swept);
  }

  Decision Decide(const Claim& claim) override {
    std::optional<Slice> slice = claim.cut(0);
    if (!slice) return Decision::Unknown("a changed value cannot be run alone");
    Decision decision = Excused(JudgeSlice(*slice, claim));
    if (claim.before.kind != Node::Kind::kElement || !decision.holds ||
        IsProof(decision.decided_by))
      return decision;
    const auto doubt = doubted_callers_.find(claim.before.operands[0]);
    return doubt == doubted_callers_.end() ? decision
                                           : Unconfirmed(doubt->second);
  }

  Decision Reconsider(const Claim& claim, Decision first) override {
    std::string form;
    Decision last = first;
    for (const int depth : {0, 1, 2, 4, 8}) {
      std::optional<Slice> slice = claim.cut(depth);
      if (!slice || std::exchange(form, slice->form) == slice->form) break;
      Decision decision = Excused(JudgeSlice(*slice, claim, depth > 0));
      if (decision.holds && (IsProof(decision.decided_by) || !last.is_elusive))
        return decision;
      if (!decision.is_refuted()) continue;
      decision.is_elusive |= last.is_elusive;
      last = std::move(decision);
      if (std::optional<Decision> confirmed = Confirmed(*slice, last))
        return *std::move(confirmed);
    }
    // Samples that pass say nothing of a value that they hardly ever give.
    Decision decision = Excused(OfTheWhole());
    if (decision.is_refuted() || IsProof(decision.decided_by)) return decision;
    if (!last.is_refuted()) return last;
    return decision.holds && !last.is_elusive ? decision : Unconfirmed(last);
  }

  // A loop corresponds by its state, which is then a free input.
  std::optional<Decision> DecideCallees(const Node& before,
                                        const Node& after) override {
    Decision all = Decision::Holds(Verdict::kExact, JudgeKind::kStructure);
    for (size_t i = 0; i < before.op->called.size(); ++i) {
      const ComputationPtr& was = before.op->called[i];
      const ComputationPtr& is = after.op->called[i];
      if (search_.labels_.Of(*was) == search_.labels_.Of(*is)) continue;
      const std::optional<Obligation> callees = CalleesOf(before, after, i);
      if (!callees) return std::nullopt;
      Decision decision =
          PairDecider(search_, *callees, rules_, has_tied_devices_,
                      /*is_of_callees=*/true)
              .Run();
      if (decision.holds && decision.judgement.verdict <= Verdict::kRewrite) {
        all.Add(decision);
        continue;
      }
      other_hints_.insert(other_hints_.end(), decision.witness.begin(),
                          decision.witness.end());
      if (decision.is_refuted() ? decision.is_elusive : decision.holds)
        doubted_callers_[&before] = std::move(decision);
      return std::nullopt;
    }
    return all;
  }

 private:
  std::optional<Obligation> CalleesOf(const Node& before, const Node& after,
                                      size_t i) const {
    const Instruction& op = *after.op;
    const size_t operand = op.opcode == Opcode::kWhile ? 0 : i + 1;
    auto count = [&](size_t at) {
      return after.computation->operand(op, at).shape.Leaves().size();
    };
    size_t first = 0;
    for (size_t at = 0; at < operand; ++at) first += count(at);
    const auto devices = std::ssize(after.values);
    std::vector<Literal> arrays;
    for (const Node* node :
         std::span(after.operands).subspan(first, count(operand))) {
      absl::StatusOr<Literal> array =
          whole_.before.devices > 0 ? Stack(node->values) : node->values[0];
      if (!array.ok() || (devices > 1 && whole_.before.devices == 0))
        return std::nullopt;
      arrays.push_back(*std::move(array));
    }
    Obligation callees = whole_;
    callees.before.module.entry = before.op->called[i];
    callees.after.module.entry = op.called[i];
    return callees.On(arrays);
  }

  Decision OnFreeInputs(const Question& question) {
    if (has_tied_devices_ && question.obligation.before.devices > 0) {
      Decision decision = JudgeOnItsInputs(question, rules_);
      decision.unproved = "it runs on several devices";
      return decision;
    }
    Decision decision = JudgeOnAllInputs(
        question, rules_,
        search_.options_.AllowanceAfter(search_.unproved_tries_));
    if (decision.holds && !IsProof(decision.decided_by))
      ++search_.unproved_tries_;
    return decision;
  }

  Decision JudgeSlice(const Slice& slice, const Claim& claim,
                      bool is_moved_up = false) {
    Question question{slice.obligation, !claim.is_result || is_of_callees_,
                      other_hints_};
    Obligation& obligation = question.obligation;
    std::vector<Literal> arrays = obligation.before.arguments;
    if (obligation.before.devices > 0 && !CommunicatesIn(obligation)) {
      arrays = PartOf(Literal::Tuple(arrays), 0).elements();
      obligation.before.devices = obligation.after.devices = 0;
    }
    for (size_t i = 0; i < arrays.size(); ++i) {
      const auto hint = hints_.find(slice.inputs[i]);
      if (claim.has_refuted_part && hint != hints_.end() &&
          hint->second.dims() == arrays[i].dims())
        arrays[i] = hint->second;
    }
    if (claim.has_refuted_part || is_moved_up) AppendHints(question.hints);
    obligation = obligation.On(arrays);

    const Label key = Labels::Of(absl::StrCat(
        rules_.policy.name, rules_.policy.rewrites, question.is_cut,
        obligation.before.devices, " ", slice.form));
    if (search_.proofs_.contains(key))
      return Decision::Holds(Verdict::kExact, JudgeKind::kSolver);
    const auto known = search_.decisions_.find(key);
    const bool is_known = known != search_.decisions_.end() &&
                          (question.hints.empty() || known->second.is_firm ||
                           known->second.is_refuted());
    Decision decision = is_known ? known->second : OnFreeInputs(question);
    // It would keep the modules alive, and name the first place that had it.
    decision.judgement.computation = nullptr;
    if (decision.decided_by == JudgeKind::kFreedoms)
      decision.decided_by = JudgeKind::kSamples;
    if (!is_known && IsProof(decision.decided_by))
      search_.new_proofs_.push_back(key);
    search_.decisions_[key] = decision;
    for (size_t i = 0; i < decision.witness.size(); ++i)
      hints_[slice.inputs[i]] = decision.witness[i];
    if (decision.is_refuted()) last_witness_ = decision.witness;
    return decision;
  }

  void AppendHints(std::vector<Literal>& hints) const {
    hints.insert(hints.end(), last_witness_.begin(), last_witness_.end());
  }

  // If the slice's inputs are parameters, and the modules fail on its witness.
  std::optional<Decision> Confirmed(const Slice& slice,
                                    const Decision& refutation) {
    if (has_tied_devices_) return std::nullopt;
    std::vector<Literal> arrays =
        Literal::Tuple(whole_.before.arguments).Leaves();
    for (size_t i = 0; i < slice.inputs.size(); ++i) {
      if (slice.inputs[i]->kind != Node::Kind::kInput) return std::nullopt;
      Literal& array = arrays[slice.inputs[i]->index];
      const Literal& value = refutation.witness[i];
      const bool lacks_devices = value.dims().size() < array.dims().size();
      if (value.dims().size() > array.dims().size()) return std::nullopt;
      array = lacks_devices ? *Stack(std::vector(whole_.before.devices, value))
                            : value;
    }
    Decision decision = JudgeOnItsInputs({whole_.On(arrays)}, rules_);
    if (!decision.is_refuted()) return std::nullopt;
    decision.is_elusive = refutation.is_elusive;
    decision.judgement.is_unsafe = refutation.judgement.is_unsafe;
    return decision;
  }

  Decision OfTheWhole() {
    if (!of_the_whole_) {
      Question question{whole_, /*is_cut=*/false, other_hints_};
      AppendHints(question.hints);
      of_the_whole_ = OnFreeInputs(question);
    }
    return *of_the_whole_;
  }

  Decision Excused(Decision decision) const {
    return search_.options_.Excused(std::move(decision), rules_.policy);
  }

  Decision Unconfirmed(const Decision& refutation) const {
    return search_.options_.Unconfirmed(refutation, rules_.policy);
  }

  Search& search_;
  const Obligation& whole_;
  const JudgingRules& rules_;
  bool has_tied_devices_;
  bool is_of_callees_;  // Then other ops go on to use the results.
  // The values that have refuted a claim: by the input that had them, those of
  // the last one, and those in callees.
  absl::flat_hash_map<const Node*, Literal> hints_;
  std::vector<Literal> last_witness_;
  std::vector<Literal> other_hints_;
  absl::flat_hash_map<const Node*, Decision> doubted_callers_;
  std::optional<Decision> of_the_whole_;
};

Decision Search::Run(const Obligation& whole, const JudgingRules& rules,
                     bool has_tied_devices) {
  if (options_.exhausts_modules &&
      ForEveryInput(whole, kWorkOfALongExhaustion,
                    [](const Obligation&) { return false; }) &&
      !whole.before.arguments.empty()) {
    Decision decision = JudgeOnAllInputs(
        {whole}, rules, {kWorkOfALongExhaustion, kDefaultSolverSteps});
    if (decision.is_refuted() || IsProof(decision.decided_by))
      return AsWhole(std::move(decision), whole);
  }
  labels_ = Labels();
  if (HasSameStructure(whole, labels_))
    return AsWhole(Decision::Holds(Verdict::kExact, JudgeKind::kStructure),
                   whole);
  Decision decision = PairDecider(*this, whole, rules, has_tied_devices).Run();
  decision.judgement.all_inputs.reset();
  return decision;
}

absl::StatusOr<Judgement> JudgePass(const Evaluated& before, Evaluated& after,
                                    const JudgingRules& rules, Search* search) {
  ASSIGN_OR_RETURN(Decision run, JudgeRewrite(before, after, rules));
  if (search == nullptr || run.is_refuted()) return std::move(run.judgement);
  const Obligation whole{
      before.program, after.program,
      after.partitioning == before.partitioning ? nullptr : after.partitioning};
  Decision found = search->Run(whole, rules, before.partitioning != nullptr);
  Judgement& own = run.judgement;
  if (found.is_refuted()) {
    own.witness = std::move(found.witness);
    own.is_unsafe = found.judgement.is_unsafe;
    return std::move(own);
  }
  Judgement& all = found.judgement;
  // A proof covers the inputs that left the run undecided.
  if (all.verdict > own.verdict || (!run.holds && all.is_proved())) {
    all.difference = own.difference;
    all.unchecked = std::max(all.unchecked, run.holds ? own.unchecked : 0);
    return std::move(all);
  }
  own.obligations = std::move(all.obligations);
  own.all_inputs = all.all_inputs;
  return std::move(own);
}

}  // namespace hlocheck

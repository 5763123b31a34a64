#include "check/search.h"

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

// The court for one pair of modules, or of computations that they call.
class Search::Bench : public Court {
 public:
  Bench(Search& search, const Obligation& whole, const Terms& terms,
        bool has_tied_devices, bool is_of_callees = false)
      : search_(search),
        whole_(whole),
        terms_(terms),
        has_tied_devices_(has_tied_devices),
        is_of_callees_(is_of_callees) {}

  Ruling Run() {
    absl::StatusOr<Ruling> swept =
        Sweep(whole_, {.limits = terms_.limits}, search_.labels_, *this);
    if (!swept.ok()) return AsWhole(Excused(OfTheWhole()), whole_);
    if (swept->judgement.obligations.empty())
      return AsWhole(*std::move(swept), whole_);
    return *std::move(swept);
  }

  Ruling Hear(const Claim& claim) override {
    std::optional<Slice> slice = claim.cut(0);
    if (!slice) return Ruling::Unknown("a changed value cannot be run alone");
    Ruling ruling = Excused(Decide(*slice, claim));
    if (claim.before.kind != Node::Kind::kElement || !ruling.holds ||
        IsProof(ruling.grounds))
      return ruling;
    const auto doubt = doubted_callers_.find(claim.before.operands[0]);
    return doubt == doubted_callers_.end() ? ruling
                                           : Unconfirmed(doubt->second);
  }

  Ruling Appeal(const Claim& claim, Ruling first) override {
    std::string form;
    Ruling last = first;
    for (const int depth : {0, 1, 2, 4, 8}) {
      std::optional<Slice> slice = claim.cut(depth);
      if (!slice || std::exchange(form, slice->form) == slice->form) break;
      Ruling ruling = Excused(Decide(*slice, claim, depth > 0));
      if (ruling.holds && (IsProof(ruling.grounds) || !last.is_elusive))
        return ruling;
      if (!ruling.is_refuted()) continue;
      ruling.is_elusive |= last.is_elusive;
      last = std::move(ruling);
      if (std::optional<Ruling> confirmed = Confirmed(*slice, last))
        return *std::move(confirmed);
    }
    // Samples that pass say nothing of a value that they hardly ever give.
    Ruling ruling = Excused(OfTheWhole());
    if (ruling.is_refuted() || IsProof(ruling.grounds)) return ruling;
    if (!last.is_refuted()) return last;
    return ruling.holds && !last.is_elusive ? ruling : Unconfirmed(last);
  }

  // A loop corresponds by its state, which is then a free input.
  std::optional<Ruling> HearCallees(const Node& before,
                                    const Node& after) override {
    Ruling all = Ruling::Holds(Verdict::kExact, Grounds::kStructure);
    for (size_t i = 0; i < before.op->called.size(); ++i) {
      const ComputationPtr& was = before.op->called[i];
      const ComputationPtr& is = after.op->called[i];
      if (search_.labels_.Of(*was) == search_.labels_.Of(*is)) continue;
      const std::optional<Obligation> callees = CalleesOf(before, after, i);
      if (!callees) return std::nullopt;
      Ruling ruling = Bench(search_, *callees, terms_, has_tied_devices_,
                            /*is_of_callees=*/true)
                          .Run();
      if (ruling.holds && ruling.judgement.verdict <= Verdict::kRewrite) {
        all.Add(ruling);
        continue;
      }
      other_hints_.insert(other_hints_.end(), ruling.witness.begin(),
                          ruling.witness.end());
      if (ruling.is_refuted() ? ruling.is_elusive : ruling.holds)
        doubted_callers_[&before] = std::move(ruling);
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

  Ruling OnFreeInputs(const Question& question) {
    if (has_tied_devices_ && question.obligation.before.devices > 0) {
      Ruling ruling = JudgeOnItsInputs(question, terms_);
      ruling.unproved = "it runs on several devices";
      return ruling;
    }
    Ruling ruling = JudgeOnAllInputs(
        question, terms_,
        search_.options_.AllowanceAfter(search_.unproved_tries_));
    if (ruling.holds && !IsProof(ruling.grounds)) ++search_.unproved_tries_;
    return ruling;
  }

  Ruling Decide(const Slice& slice, const Claim& claim,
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
      if (claim.is_in_doubt && hint != hints_.end() &&
          hint->second.dims() == arrays[i].dims())
        arrays[i] = hint->second;
    }
    if (claim.is_in_doubt || is_moved_up) AppendHints(question.hints);
    obligation = obligation.On(arrays);

    const Label key = Labels::Of(absl::StrCat(
        terms_.policy.name, terms_.policy.rewrites, question.is_cut,
        obligation.before.devices, " ", slice.form));
    if (search_.proofs_.contains(key))
      return Ruling::Holds(Verdict::kExact, Grounds::kSolver);
    const auto known = search_.rulings_.find(key);
    const bool is_known = known != search_.rulings_.end() &&
                          (question.hints.empty() || known->second.is_firm ||
                           known->second.is_refuted());
    Ruling ruling = is_known ? known->second : OnFreeInputs(question);
    // It would keep the modules alive, and name the first place that had it.
    ruling.judgement.computation = nullptr;
    if (ruling.grounds == Grounds::kFreedoms)
      ruling.grounds = Grounds::kSamples;
    if (!is_known && IsProof(ruling.grounds))
      search_.new_proofs_.push_back(key);
    search_.rulings_[key] = ruling;
    for (size_t i = 0; i < ruling.witness.size(); ++i)
      hints_[slice.inputs[i]] = ruling.witness[i];
    if (ruling.is_refuted()) last_witness_ = ruling.witness;
    return ruling;
  }

  void AppendHints(std::vector<Literal>& hints) const {
    hints.insert(hints.end(), last_witness_.begin(), last_witness_.end());
  }

  // If the slice's inputs are parameters, and the modules fail on its witness.
  std::optional<Ruling> Confirmed(const Slice& slice,
                                  const Ruling& refutation) {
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
    Ruling ruling = JudgeOnItsInputs({whole_.On(arrays)}, terms_);
    if (!ruling.is_refuted()) return std::nullopt;
    ruling.is_elusive = refutation.is_elusive;
    ruling.judgement.is_unsafe = refutation.judgement.is_unsafe;
    return ruling;
  }

  Ruling OfTheWhole() {
    if (!of_the_whole_) {
      Question question{whole_, /*is_cut=*/false, other_hints_};
      AppendHints(question.hints);
      of_the_whole_ = OnFreeInputs(question);
    }
    return *of_the_whole_;
  }

  Ruling Excused(Ruling ruling) const {
    return search_.options_.Excused(std::move(ruling), terms_.policy);
  }

  Ruling Unconfirmed(const Ruling& refutation) const {
    return search_.options_.Unconfirmed(refutation, terms_.policy);
  }

  Search& search_;
  const Obligation& whole_;
  const Terms& terms_;
  bool has_tied_devices_;
  bool is_of_callees_;  // Then other ops go on to use the results.
  // The values that have refuted a claim: by the input that had them, those of
  // the last one, and those in callees.
  absl::flat_hash_map<const Node*, Literal> hints_;
  std::vector<Literal> last_witness_;
  std::vector<Literal> other_hints_;
  absl::flat_hash_map<const Node*, Ruling> doubted_callers_;
  std::optional<Ruling> of_the_whole_;
};

Ruling Search::Run(const Obligation& whole, const Terms& terms,
                   bool has_tied_devices) {
  if (options_.exhausts_modules &&
      ForEveryInput(whole, kWorkOfALongExhaustion,
                    [](const Obligation&) { return false; }) &&
      !whole.before.arguments.empty()) {
    Ruling ruling = JudgeOnAllInputs(
        {whole}, terms, {kWorkOfALongExhaustion, kDefaultSolverSteps});
    if (ruling.is_refuted() || IsProof(ruling.grounds))
      return AsWhole(std::move(ruling), whole);
  }
  labels_ = Labels();
  if (HasSameStructure(whole, labels_))
    return AsWhole(Ruling::Holds(Verdict::kExact, Grounds::kStructure), whole);
  Ruling ruling = Bench(*this, whole, terms, has_tied_devices).Run();
  ruling.judgement.all_inputs.reset();
  return ruling;
}

absl::StatusOr<Judgement> JudgePass(const Evaluated& before, Evaluated& after,
                                    const Terms& terms, Search* search) {
  ASSIGN_OR_RETURN(Ruling run, JudgeRewrite(before, after, terms));
  if (search == nullptr || run.is_refuted()) return std::move(run.judgement);
  const Obligation whole{
      before.program, after.program,
      after.partitioning == before.partitioning ? nullptr : after.partitioning};
  Ruling found = search->Run(whole, terms, before.partitioning != nullptr);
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

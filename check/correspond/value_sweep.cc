// The sweep in which the values of one run propose counterparts.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "check/correspond/sweeper.h"
#include "interpreter/other_choices.h"

namespace hlocheck {
namespace {

class ValueSweeper : public Sweeper {
 public:
  // An op may round to the very bits of another value, as when a loop
  // converges. Unless it `trusts_bits`, such an op is only held against its own
  // counterpart.
  ValueSweeper(const SweepSetup& setup, bool trusts_bits)
      : Sweeper(setup), trusts_bits_(trusts_bits) {}

  bool may_have_met_chance() const { return may_have_met_chance_; }

 private:
  // Or moves what did, and has not been matched since.
  static bool MayRound(const Node& node) {
    const OpFamily family = FamilyOf(node.op->opcode);
    return IsFloat(ComponentType(node.shape->type())) &&
           family != OpFamily::kSource &&
           (family != OpFamily::kMovement ||
            std::ranges::count(node.operands, nullptr, &Node::counterpart) > 0);
  }

  void MergeWithCounterpart(Node& node) {
    for (Node* other :
         graph().FindNear(node, node.origin, /*is_unclaimed=*/true)) {
      if (!may_ask()) break;
      const Decision decision = Ask({&node, other}, /*is_result=*/false);
      if (!decision.holds) continue;
      Add(decision);
      return Merge(node, *other);
    }
  }

  void FindCounterpart(Node& node) override {
    for (const Node* operand : node.operands)
      node.refuted_streak =
          std::max(node.refuted_streak, operand->refuted_streak);
    const bool is_open = IsOpen(node);
    if (!node.shape->is_array()) return;
    if (!trusts_bits_ && !is_open && MayRound(node))
      return MergeWithCounterpart(node);
    if (Node* equal = options().is_for_one_run && !is_open
                          ? graph().ClaimSameBits(node)
                          : nullptr) {
      may_have_met_chance_ |= MayRound(node) && (equal->counterparts > 0 ||
                                                 equal->label != node.label);
      return Merge(node, *equal);
    }
    if (node.op->opcode == Opcode::kConstant) return;

    int refuted_streak = node.refuted_streak;
    for (Node* other : graph().FindNear(node, node.origin)) {
      if (!may_ask()) return;
      if (is_open && other->op->opcode != node.op->opcode) continue;
      const auto [decision, is_inherited] =
          Settle({&node, other}, /*is_result=*/false);
      if (decision.holds ||
          (is_inherited && node.refuted_streak >= kLongestStreak &&
           decision.is_refuted())) {
        Add(decision);
        return Merge(node, *other);
      }
      if (decision.is_refuted() && node.constant_depth == 0)
        refuted_streak = std::max(refuted_streak,
                                  is_inherited ? node.refuted_streak + 1 : 1);
    }
    node.refuted_streak = refuted_streak;
  }

  // Whether a choice has a say in it that the module after makes in another
  // way. Its value is then one of several, and may equal an unrelated one by
  // chance.
  bool IsOpen(const Node& node) {
    const bool is_open =
        options().choosing &&
        (ChoiceIn(*node.computation, *node.op) != nullptr ||
         std::ranges::any_of(node.operands, [&](const Node* it) {
           return it->counterpart == nullptr && open_.contains(it);
         }));
    if (is_open) open_.insert(&node);
    return is_open;
  }

  Decision SettleResult(Pair pair) override {
    return Settle(pair, /*is_result=*/true).decision;
  }

  // If it stays refuted in one run, it is shown at the op where that begins.
  Decision Reconsider(Pair pair, bool is_result, const Decision& first) {
    Decision decision = Ask(pair, is_result, &first);
    if (!decision.is_refuted() || !options().is_for_one_run) return decision;
    const std::optional<Pair> start = FirstChangedOp(*pair.first, *pair.second);
    // An op that was expanded would be held against a step of its expansion.
    if (!start || start->first == pair.first) return decision;
    Decision earlier = Ask(*start, /*is_result=*/false);
    return earlier.is_refuted() ? earlier : decision;
  }

  struct Settlement {
    Decision decision;
    bool is_inherited = false;  // From a claim higher up.
  };

  Settlement Settle(Pair pair, bool is_result) {
    const Decision own = Ask(pair, is_result);
    const bool looks_clean =
        pair.first->refuted_streak == 0 && own.is_identity != false;
    if (own.holds && (own.is_firm || looks_clean)) return {own};
    if (std::optional<Decision> parts = SettleByParts(pair, own, is_result))
      return {*std::move(parts), /*is_inherited=*/true};
    if (own.is_refuted()) refuted_[pair] = own;
    return {own.holds || !is_result ? own : Reconsider(pair, is_result, own)};
  }

  // A claim holds if the differences in it all do. And one that is refuted, or
  // that says little, is placed and decided by the first that is refuted.
  std::optional<Decision> SettleByParts(Pair pair, const Decision& own,
                                        bool is_result) {
    const bool is_last_word =
        is_result || pair.first->refuted_streak >= kLongestStreak;
    const bool is_off =
        own.judgement.verdict >= Verdict::kSuspect || own.is_identity == false;
    const Alignment alignment(*pair.first, *pair.second);
    const std::vector<Pair> differences = alignment.Differences();
    if (alignment.is_empty() || differences.empty()) return std::nullopt;
    Decision all = Decision::Holds(Verdict::kExact, JudgeKind::kStructure);
    // On free inputs, parts that pass their samples do not outweigh a witness.
    bool stands = own.is_refuted() && !options().is_for_one_run;
    for (const Pair& part : differences) {
      const bool is_top = is_result && part == pair;
      const auto known = refuted_.find(part);
      const bool was_refuted = known != refuted_.end();
      Decision decision = was_refuted ? known->second : Ask(part, is_top);
      // A later one may be a pair only by its place, but the first is where the
      // values part, never to meet again.
      const bool starts_it = options().is_for_one_run && is_result &&
                             !own.holds && &part == differences.data();
      if (decision.is_refuted() &&
          (is_off || starts_it || (was_refuted && decision.is_elusive))) {
        if (is_last_word) decision = Reconsider(part, is_top, decision);
        if (decision.is_refuted()) return decision;
        stands = stands && own.is_elusive && !IsProof(decision.decided_by);
      }
      if (!decision.holds) return std::nullopt;
      all.Add(decision);
    }
    return stands ? std::nullopt : std::optional(all);
  }

  bool trusts_bits_;
  bool may_have_met_chance_ = false;
  absl::flat_hash_map<Pair, Decision> refuted_;
  absl::flat_hash_set<const Node*> open_;
};

}  // namespace

absl::StatusOr<Decision> SweepValues(const SweepSetup& setup, bool trusts_bits,
                                     bool& may_have_met_chance) {
  ValueSweeper sweeper(setup, trusts_bits);
  absl::StatusOr<Decision> decision = sweeper.Run();
  may_have_met_chance = sweeper.may_have_met_chance();
  return decision;
}

}  // namespace hlocheck

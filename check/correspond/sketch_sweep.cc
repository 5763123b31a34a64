// The sweep in which sketches propose counterparts, and nothing is run.
//
// Where no claim of a node holds, the same op in the module after is its guess.
// The guesses of its users follow from that one, so a difference that lasts can
// be traced back to the pair where it began.

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "check/correspond/pending_refutation.h"
#include "check/correspond/sweeper.h"
#include "check/correspond/tiles.h"

namespace hlocheck {
namespace {

// After so many ops of arithmetic without a counterpart, the sketches have
// parted.
constexpr int kMostStrays = 3;

// The ops that a node is computed from since the last counterparts, up to a
// few. The same op in a later layer has more of them.
struct LooseOps {
  explicit LooseOps(const Node& root) {
    constexpr int kMostCounted = 8;
    constexpr size_t kMostLookedAt = 256;
    std::vector<const Node*> nodes = {&root};
    absl::flat_hash_set<const Node*> seen;
    for (size_t i = 0; i < std::min(nodes.size(), kMostLookedAt) &&
                       contractions < kMostCounted;
         ++i) {
      const OpFamily family = FamilyOf(nodes[i]->op->opcode);
      contractions += family == OpFamily::kContraction ? 1 : 0;
      are_plain &= family == OpFamily::kElementwise ||
                   family == OpFamily::kMovement || family == OpFamily::kSource;
      for (const Node* it : nodes[i]->operands) {
        if (it->counterpart == nullptr && it->counterparts == 0 &&
            seen.insert(it).second)
          nodes.push_back(it);
      }
    }
  }

  // A pass may make one product of a gather, but not a chain of them.
  bool MayBecome(const LooseOps& other) const {
    return !are_plain || other.contractions <= 1;
  }

  int contractions = 0;
  bool are_plain = true;  // Each element comes from one of each operand.
};

class SketchSweeper : public Sweeper {
 public:
  using Sweeper::Sweeper;

 private:
  // The first pair in a line of guesses.
  struct Start {
    Pair pair;
    Decision decision;
    bool was_reconsidered = false;
    std::vector<Node*> followers{};  // That had no counterpart either.
  };
  // What is known of a node without a counterpart.
  struct Trail {
    int strays = 0;
    std::shared_ptr<Start> start{};
    // Whether its guess is refuted, or only passes on one that is.
    bool surely_differs = false;
  };

  void FindCounterpart(Node& node) override {
    Trail trail = TrailOf(node);
    trails_[&node] = trail;
    if (trail.start != nullptr) trail.start->followers.push_back(&node);
    if (!node.shape->is_array() || node.op->opcode == Opcode::kConstant) return;

    std::optional<Decision> of_guess;
    const LooseOps loose(node);
    for (Node* other : CandidatesFor(node, trail)) {
      if (!may_ask()) return;
      const LooseOps others(*other);
      if (!CanStandFor(*other, node) || !loose.MayBecome(others)) continue;
      Decision decision = Ask({&node, other}, /*is_result=*/false);
      if (decision.holds) return Adopt(node, *other, decision);
      // Only its indices are in doubt, and no larger claim would be easier.
      if (!decision.is_refuted() &&
          decision.decided_by == JudgeKind::kChosenElements) {
        // The chosen elements may have missed a difference that is known.
        if (trail.start != nullptr && trail.start->decision.is_refuted()) {
          if (!PassesOnADifference(node, *other)) continue;
          if (Reconsidered(*trail.start).is_refuted())
            decision = trail.start->decision;
        }
        if (node.counterpart == nullptr)
          Adopt(node, *other, Suspected(node, decision));
        return;
      }
      if (node.guess == nullptr && other->op->opcode == node.op->opcode &&
          other->counterparts == 0 &&
          loose.contractions == others.contractions) {
        node.guess = other;
        of_guess = std::move(decision);
      }
    }
    if (node.guess == nullptr || node.constant_depth > 0) return;
    trails_[&node].surely_differs =
        of_guess->is_refuted() || PassesOnADifference(node, *node.guess);
    if (trail.start == nullptr) {
      trails_[&node].start = std::make_shared<Start>(Pair{&node, node.guess},
                                                     *std::move(of_guess));
      return;
    }
    if (!FollowsAGuess(node, *node.guess) ||
        ++node.refuted_streak < kLongestStreak)
      return;
    const Decision decision = Reconsidered(*trail.start);
    if (!IsCleared(decision))
      Adopt(node, *node.guess, Suspected(node, decision));
  }

  void Adopt(Node& node, Node& counterpart, const Decision& decision) {
    Add(decision);
    Merge(node, counterpart);
  }

  Trail TrailOf(Node& node) {
    Trail trail;
    for (const Node* operand : node.operands) {
      if (operand->counterpart != nullptr) continue;
      const Trail& own = trails_[operand];
      trail.strays = std::max(trail.strays, own.strays);
      if (own.start != nullptr &&
          (trail.start == nullptr ||
           operand->refuted_streak > node.refuted_streak)) {
        trail.start = own.start;
        node.refuted_streak = operand->refuted_streak;
      }
    }
    if (FamilyOf(node.op->opcode) != OpFamily::kMovement &&
        node.op->opcode != Opcode::kConvert)
      ++trail.strays;
    return trail;
  }

  // Whether the line of guesses goes on. A pass may have dropped an op from it.
  static bool FollowsAGuess(const Node& node, const Node& guess) {
    return std::ranges::any_of(node.operands, [&](const Node* operand) {
      return operand->counterpart == nullptr &&
             (operand->guess == nullptr ||
              std::ranges::count(guess.operands, operand->guess) > 0);
    });
  }

  std::vector<Node*> CandidatesFor(const Node& node, const Trail& trail) {
    std::vector<Node*> near = graph().FindNear(node, node.origin);
    if (node.constant_depth > 0) return near;
    const OpFamily family = FamilyOf(node.op->opcode);
    const bool is_lost =
        trail.strays >= kMostStrays || node.op->opcode == Opcode::kGather ||
        (family != OpFamily::kElementwise && family != OpFamily::kMovement);
    std::vector<Node*> alike = graph().FindAlike(node, is_lost);
    if (trail.start != nullptr) std::swap(near, alike);
    for (Node* other : alike) {
      if (std::ranges::count(near, other) == 0) near.push_back(other);
    }
    return near;
  }

  static bool IsCleared(const Decision& decision) {
    return decision.holds && decision.judgement.verdict <= Verdict::kRewrite;
  }

  Decision Reconsider(Pair pair, bool is_result, const Decision& first) {
    Decision decision = Ask(pair, is_result, &first);
    if (decision.judgement.verdict >= Verdict::kSuspect)
      naming().NameChange(*pair.first, *pair.second, decision.judgement);
    return decision;
  }

  // If the pair holds after all, with a higher cut, its two become
  // counterparts.
  const Decision& Reconsidered(Start& start) {
    if (std::exchange(start.was_reconsidered, true)) return start.decision;
    start.decision =
        Reconsider(start.pair, /*is_result=*/false, start.decision);
    if (!IsCleared(start.decision)) return start.decision;
    Adopt(*start.pair.first, *start.pair.second, start.decision);
    for (Node* node : std::exchange(start.followers, {})) {
      if (node->counterpart != nullptr) continue;
      node->guess = nullptr;
      node->refuted_streak = 0;
      Match(*node).IgnoreError();  // A sketch cannot fail.
    }
    return start.decision;
  }

  Decision SettleResult(Pair pair) override {
    Decision own = Ask(pair, /*is_result=*/true);
    if (own.holds) return own;
    const std::shared_ptr<Start> start = trails_[pair.first].start;
    const bool has_start = start != nullptr && start->pair != pair &&
                           !IsCleared(Reconsidered(*start));
    if (pair.first->counterpart == pair.second)
      return Decision::Holds(Verdict::kExact, JudgeKind::kStructure);
    own = Reconsider(pair, /*is_result=*/true, own);
    if (IsCleared(own)) return own;
    if (has_start && start->decision.is_refuted())
      own = own.is_refuted() || PassesOnADifference(*pair.first, *pair.second)
                ? start->decision
                : PendingRefutation::Unconfirmed(start->decision);
    const bool may_make_up =
        own.is_refuted() && pending_ && pending_->Touches(*pair.first);
    return may_make_up ? pending_->Admit(*pair.first, own) : own;
  }

  // Whether it is the same op on counterparts, and on guesses that surely
  // differ.
  bool PassesOnADifference(const Node& node, const Node& other) {
    return node.label == other.label &&
           std::ranges::equal(
               node.operands, other.operands, {},
               [&](const Node* it) -> const Node* {
                 if (it->is_after) return it;
                 return it->counterpart != nullptr   ? it->counterpart
                        : trails_[it].surely_differs ? it->guess
                                                     : nullptr;
               },
               [](const Node* it) { return it; });
  }

  // The sweep goes on as if the claim held, to see whether the rest
  // corresponds.
  Decision Suspected(const Node& node, const Decision& decision) {
    if (!pending_) pending_.emplace(decision);
    return pending_->Admit(node, decision);
  }

  void Placed(const Node& node) override {
    if (pending_) pending_->Follow(node);
    if (pending_ && pending_->IsBorneOut()) ClosePending();
  }

  void Finished(const std::vector<Node*>& wanted,
                const std::vector<Node*>& given) override {
    if (pending_ && pending_->Reaches(wanted, given)) ClosePending();
  }

  void ClosePending() {
    if (pending_->refutation().is_refuted()) Add(pending_->refutation());
    pending_.reset();
  }

  absl::flat_hash_map<const Node*, Trail> trails_;
  std::optional<PendingRefutation> pending_;
};

}  // namespace

absl::StatusOr<Decision> SweepSketches(const SweepSetup& setup) {
  return SketchSweeper(setup).Run();
}

}  // namespace hlocheck

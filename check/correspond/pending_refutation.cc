#include "check/correspond/pending_refutation.h"

#include <algorithm>

namespace hlocheck {
namespace {

// No pass carries another arrangement of a value through so many unchanged.
constexpr int kContractionsToConfirm = 3;

}  // namespace

Decision PendingRefutation::Unconfirmed(Decision refutation) {
  refutation.holds = true;
  refutation.judgement.verdict = Verdict::kSuspect;
  refutation.judgement.reason += "\na later change may make up for it";
  for (Settled& it : refutation.judgement.obligations)
    it.verdict = Verdict::kSuspect;
  return refutation;
}

Decision PendingRefutation::Admit(const Node& node,
                                  const Decision& refutation) {
  // A pass that is wrong in one layer is mostly wrong in the next.
  may_be_made_up_for_ |= refutation.form != refutation_.form && Touches(node);
  if (refutation.form == refutation_.form) contractions_.try_emplace(&node);
  return refutation.is_refuted() ? Unconfirmed(refutation) : refutation;
}

bool PendingRefutation::Touches(const Node& node) const {
  return contractions_.contains(&node) ||
         std::ranges::any_of(node.operands, [&](const Node* operand) {
           return contractions_.contains(operand);
         });
}

void PendingRefutation::Follow(const Node& node) {
  if (!Touches(node)) return;
  int count = 0;
  for (const Node* operand : node.operands) {
    const auto found = contractions_.find(operand);
    if (found != contractions_.end()) count = std::max(count, found->second);
  }
  if (node.counterpart != nullptr &&
      FamilyOf(node.op->opcode) == OpFamily::kContraction)
    ++count;
  contractions_[&node] = count;
  most_contractions_ = std::max(most_contractions_, count);
}

bool PendingRefutation::IsBorneOut() const {
  return !may_be_made_up_for_ && most_contractions_ >= kContractionsToConfirm;
}

bool PendingRefutation::Reaches(std::span<Node* const> wanted,
                                std::span<Node* const> given) const {
  for (size_t i = 0; i < wanted.size() && !may_be_made_up_for_; ++i) {
    if (wanted[i]->counterpart == given[i] && contractions_.contains(wanted[i]))
      return true;
  }
  return false;
}

}  // namespace hlocheck

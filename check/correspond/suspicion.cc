#include "check/correspond/suspicion.h"

#include <algorithm>

namespace hlocheck {
namespace {

// No pass carries another arrangement of a value through so many unchanged.
constexpr int kContractionsToConfirm = 3;

}  // namespace

Ruling Suspicion::Unconfirmed(Ruling refutation) {
  refutation.holds = true;
  refutation.judgement.verdict = Verdict::kSuspect;
  refutation.judgement.reason += "\na later change may make up for it";
  for (Settled& it : refutation.judgement.obligations)
    it.verdict = Verdict::kSuspect;
  return refutation;
}

Ruling Suspicion::Admit(const Node& node, const Ruling& refutation) {
  // A pass that is wrong in one layer is mostly wrong in the next.
  may_be_made_up_for_ |= refutation.form != refutation_.form && Touches(node);
  if (refutation.form == refutation_.form) contractions_.try_emplace(&node);
  return refutation.is_refuted() ? Unconfirmed(refutation) : refutation;
}

bool Suspicion::Touches(const Node& node) const {
  return contractions_.contains(&node) ||
         std::ranges::any_of(node.operands, [&](const Node* operand) {
           return contractions_.contains(operand);
         });
}

void Suspicion::Follow(const Node& node) {
  if (!Touches(node)) return;
  int count = 0;
  for (const Node* operand : node.operands) {
    const auto found = contractions_.find(operand);
    if (found != contractions_.end()) count = std::max(count, found->second);
  }
  if (node.twin != nullptr &&
      FamilyOf(node.op->opcode) == OpFamily::kContraction)
    ++count;
  contractions_[&node] = count;
  most_contractions_ = std::max(most_contractions_, count);
}

bool Suspicion::IsBorneOut() const {
  return !may_be_made_up_for_ && most_contractions_ >= kContractionsToConfirm;
}

bool Suspicion::Reaches(std::span<Node* const> wanted,
                        std::span<Node* const> given) const {
  for (size_t i = 0; i < wanted.size() && !may_be_made_up_for_; ++i) {
    if (wanted[i]->twin == given[i] && contractions_.contains(wanted[i]))
      return true;
  }
  return false;
}

}  // namespace hlocheck

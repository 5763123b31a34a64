// Confirms a refuted claim where the modules are too large to run.
//
// The two values may have been paired wrongly, as when one is the transpose of
// the other, and a later change makes up for that. So the sweep goes on as if
// they were equal. The refutation counts once what follows them has
// corresponded through several contractions, or up to a result. A claim that is
// not decided is followed in the same way, so that nothing is blamed for making
// up for it.

#ifndef CHECK_CORRESPOND_PENDING_REFUTATION_H_
#define CHECK_CORRESPOND_PENDING_REFUTATION_H_

#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "check/correspond/node.h"
#include "check/judges/obligation.h"

namespace hlocheck {

class PendingRefutation {
 public:
  explicit PendingRefutation(Decision refutation)
      : refutation_(std::move(refutation)) {}

  const Decision& refutation() const { return refutation_; }

  // For a node that gets a counterpart in spite of this refutation, or of a
  // later one. Gives what stands in the meantime.
  Decision Admit(const Node& node, const Decision& refutation);
  // For each node of the module before, once it is placed.
  void Follow(const Node& node);

  bool Touches(const Node& node) const;
  bool IsBorneOut() const;
  bool Reaches(std::span<Node* const> wanted,
               std::span<Node* const> given) const;

  static Decision Unconfirmed(Decision refutation);

 private:
  Decision refutation_;
  // For each node that follows from it, how many contractions lie between.
  absl::flat_hash_map<const Node*, int> contractions_;
  int most_contractions_ = 0;
  bool may_be_made_up_for_ = false;
};

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_PENDING_REFUTATION_H_

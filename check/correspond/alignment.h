// Pairs nodes by their place, where their values are too far apart to tell.
//
// Behind a fault, or an open choice that was made in another way, no value of
// one module is that of the other. But the ops that follow are still the same.

#ifndef CHECK_CORRESPOND_ALIGNMENT_H_
#define CHECK_CORRESPOND_ALIGNMENT_H_

#include <optional>
#include <utility>
#include <vector>

#include "check/correspond/node.h"

namespace hlocheck {

// The pairs are counterparts for as long as it lasts.
class Alignment {
 public:
  using Pair = std::pair<Node*, Node*>;

  // Aligns what the two are computed from, as far as it has no counterparts
  // yet.
  Alignment(Node& before, Node& after);
  Alignment(const Alignment&) = delete;
  Alignment& operator=(const Alignment&) = delete;
  ~Alignment();

  bool is_empty() const { return pairs_.empty(); }
  // The pairs that are not the same op on counterparts, in their order. If each
  // of them holds, so does the first pair.
  std::vector<Pair> Differences() const;

 private:
  void Add(Node& before, Node& after);
  void Descend(Node& before, Node& after);
  void Anchor(Node& before, Node& after);

  Pair top_;
  std::vector<Pair> pairs_;  // Without the top.
};

// Where the values of a pair that is refuted may have parted: the first op on
// shared values that has one counterpart, with another opcode, attribute or
// constant. It is a guess, and only good for a report.
std::optional<Alignment::Pair> FirstChangedOp(Node& before, Node& after);

// A guess that needs no values: the nodes from `after` up, as long as the two
// sides have the same op and differ in one operand.
std::vector<const Node*> WayToChange(const Node& before, const Node& after);

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_ALIGNMENT_H_

// The module after a rewrite as nodes, none of them twice, and ways to find the
// one that a node of the module before may have become.

#ifndef CHECK_CORRESPOND_GRAPH_H_
#define CHECK_CORRESPOND_GRAPH_H_

#include <cstdint>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "check/correspond/lockstep.h"
#include "check/correspond/node.h"

namespace hlocheck {

class Graph {
 public:
  // ClaimSameBits needs `knows_bits`.
  Graph(Lockstep& lockstep, bool knows_bits)
      : lockstep_(lockstep), knows_bits_(knows_bits) {}

  absl::StatusOr<Node*> Add(Node node);

  // Those that talk to others, in their order.
  const std::vector<Node*>& talkers() const { return talkers_; }

  // These take a node of the module before. The first needs no values: it looks
  // for the same op on the counterparts of the operands.
  Node* FindSameOp(const Node& node) const;
  // Gives the first with its bits, and counts the others as its counterparts
  // too.
  Node* ClaimSameBits(const Node& node);
  // A few, the likeliest first. The search starts from `origin`, if not null.
  // With `is_unclaimed`, only those that follow it and have no counterpart yet.
  std::vector<Node*> FindNear(const Node& node, Node* origin,
                              bool is_unclaimed = false);
  // For where the sketches have parted: the same op on what one of its operands
  // was taken for. If it `is_lost`, also others that follow `origin`.
  std::vector<Node*> FindAlike(const Node& node, bool is_lost) const;

 private:
  using Key = std::pair<Label, std::vector<const Node*>>;
  // The nodes of one shape. They are sorted when they are first asked for.
  struct Shelf {
    std::vector<Node*> unsorted;
    std::multimap<double, Node*> by_fingerprint;
  };

  static Key KeyOf(const Node& node);

  Lockstep& lockstep_;
  bool knows_bits_;
  std::deque<Node> nodes_;
  std::vector<Node*> talkers_;
  absl::flat_hash_map<Key, Node*> by_op_;
  absl::flat_hash_map<size_t, std::vector<Node*>> by_bits_;
  absl::flat_hash_map<Label, Shelf> shelves_;
};

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_GRAPH_H_

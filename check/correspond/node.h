// One value in a module whose calls, fusions and tuples are unfolded.

#ifndef CHECK_CORRESPOND_NODE_H_
#define CHECK_CORRESPOND_NODE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "check/correspond/labels.h"
#include "hlo/literal.h"
#include "hlo/module.h"
#include "interpreter/devices/tiling.h"

namespace hlocheck {

struct Node {
  enum class Kind : uint8_t {
    kInput,    // Array number `index` of the entry's parameters.
    kOp,       // Its value may be a flat tuple, which only elements then use.
    kElement,  // Array number `index` of its one operand.
  };

  // The value that its users see, for each device.
  const std::vector<Literal>& seen() const {
    return counterpart != nullptr ? counterpart->values : values;
  }

  Kind kind = Kind::kOp;
  int64_t index = 0;
  // Where it comes from; for an element, the op that gave the tuple.
  const Computation* computation = nullptr;
  const Instruction* op = nullptr;
  const Shape* shape = nullptr;
  Label label = 0;
  Label shape_label = 0;
  std::vector<Node*> operands{};  // Their arrays, depth-first.

  int64_t id = 0;  // Operands have smaller ones.
  bool is_after = false;
  std::vector<Literal> values{};  // Or else one sketch.
  // How many ops make it from constants; 0 if it needs an input or many ops.
  int constant_depth = 0;

  // In the module before a rewrite: the node after it that stands for this one.
  Node* counterpart = nullptr;
  // While it has none: the last counterpart that it is computed from, and how
  // many ops in a row have passed on a difference that was refuted.
  Node* origin = nullptr;
  int refuted_streak = 0;
  // Among sketches: the same op in the module after, whose claim did not hold.
  Node* guess = nullptr;
  // Across a partitioner: how its sharding deals it out; null if every device
  // has all of it. In the module after: the first node that it is the
  // counterpart of.
  std::shared_ptr<const Tiling> tiling{};
  const Node* whole = nullptr;
  // In the module after: how many nodes have it as their counterpart.
  int64_t counterparts = 0;
  std::vector<Node*> users{};
};

inline void MakeCounterparts(Node& before, Node& after) {
  before.counterpart = &after;
  ++after.counterparts;
  if (after.whole == nullptr) after.whole = &before;
}

// Of two NaNs or zeros, a maximum or a minimum may give the first.
inline bool IsCommutative(const Node& node) {
  const Opcode opcode = node.op->opcode;
  return node.kind == Node::Kind::kOp &&
         HasTrait(opcode, trait::kReorderable) && opcode != Opcode::kMaximum &&
         opcode != Opcode::kMinimum;
}

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_NODE_H_

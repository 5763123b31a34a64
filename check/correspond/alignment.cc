#include "check/correspond/alignment.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "check/correspond/tiles.h"

namespace hlocheck {
namespace {

bool IsPaired(const Node& node) {
  return node.is_after ? node.counterparts > 0 : node.counterpart != nullptr;
}

// The root and the unpaired nodes that it is computed from, the last first.
std::vector<Node*> Unpaired(Node& root) {
  std::vector<Node*> nodes = {&root};
  absl::flat_hash_set<const Node*> seen;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (Node* operand : nodes[i]->operands) {
      if (!IsPaired(*operand) && seen.insert(operand).second)
        nodes.push_back(operand);
    }
  }
  std::ranges::sort(nodes, std::greater(), &Node::id);
  return nodes;
}

int Likeness(const Node& before, const Node& after) {
  if (before.counterpart != nullptr)
    return before.counterpart == &after ? 2 : 0;
  return before.label == after.label ? 1 : 0;
}

// Those of `after`, in the order of those of `before`.
std::vector<Node*> MatchingOperands(const Node& before, const Node& after) {
  std::vector<Node*> operands = after.operands;
  if (!IsCommutative(after)) return operands;
  auto likeness = [&](size_t first) {
    return Likeness(*before.operands[0], *operands[first]) +
           Likeness(*before.operands[1], *operands[1 - first]);
  };
  if (likeness(1) > likeness(0)) std::swap(operands[0], operands[1]);
  return operands;
}

// On tiles, an op has other shapes.
bool IsSameOp(const Node& before, const Node& after) {
  return (MeetsTiles(before) ? before.op->opcode == after.op->opcode
                             : before.label == after.label) &&
         before.kind == after.kind &&
         before.operands.size() == after.operands.size();
}

// An op whose known operands differ is itself what changed: with a factor that
// is another constant, the other factor need not be the same either.
bool OnlyPassesOnAChange(const Node& before, const Node& after) {
  return IsSameOp(before, after) &&
         std::ranges::equal(before.operands, MatchingOperands(before, after),
                            [](const Node* was, const Node* is) {
                              return was->counterpart != nullptr
                                         ? was->counterpart == is
                                         : was->constant_depth == 0 &&
                                               is->constant_depth == 0;
                            });
}

// If the two are the same op, and differ in just one operand.
std::optional<Alignment::Pair> OnlyChangedOperand(const Node& before,
                                                  const Node& after) {
  if (before.kind != after.kind || before.op->opcode != after.op->opcode ||
      before.operands.size() != after.operands.size() ||
      before.op->attributes.entries() != after.op->attributes.entries())
    return std::nullopt;
  const std::vector<Node*> operands = MatchingOperands(before, after);
  std::vector<Alignment::Pair> changed;
  for (size_t i = 0; i < operands.size(); ++i) {
    Node* own = before.operands[i];
    if (own->counterpart != nullptr) own = own->counterpart;
    if (own != operands[i]) changed.emplace_back(own, operands[i]);
  }
  return changed.size() == 1 ? std::optional(changed[0]) : std::nullopt;
}

// A value that a pass took for a constant, if the ops after it are unchanged.
std::optional<Alignment::Pair> FoldedOperand(const Node& before,
                                             const Node& after) {
  for (auto step = OnlyChangedOperand(before, after); step;
       step = OnlyChangedOperand(*step->first, *step->second)) {
    const auto [was, is] = *step;
    if (was->is_after || was->constant_depth > 0 || !was->shape->is_array() ||
        was->shape_label != is->shape_label)
      break;
    if (is->constant_depth > 0 && !IsSameOp(*was, *is)) return step;
  }
  return std::nullopt;
}

}  // namespace

Alignment::Alignment(Node& before, Node& after) : top_(&before, &after) {
  Descend(before, after);
  Anchor(before, after);
}

Alignment::~Alignment() {
  for (const auto& [before, after] : pairs_) {
    before->counterpart = nullptr;
    if (after->whole == before) after->whole = nullptr;
    --after->counterparts;
  }
}

void Alignment::Add(Node& before, Node& after) {
  MakeCounterparts(before, after);
  pairs_.emplace_back(&before, &after);
}

void Alignment::Descend(Node& before, Node& after) {
  std::vector<Pair> pending = {{&before, &after}};
  while (!pending.empty()) {
    const auto [was, is] = pending.back();
    pending.pop_back();
    if (!OnlyPassesOnAChange(*was, *is)) continue;
    const std::vector<Node*> operands = MatchingOperands(*was, *is);
    for (size_t i = 0; i < operands.size(); ++i) {
      Node* own = was->operands[i];
      // Tuples are judged by their elements, unless their op is the same.
      if (own->counterpart != nullptr ||
          own->shape_label != operands[i]->shape_label ||
          !CanStandFor(*operands[i], *own) ||
          (!own->shape->is_array() &&
           !OnlyPassesOnAChange(*own, *operands[i]))) {
        continue;
      }
      Add(*own, *operands[i]);
      pending.push_back(pairs_.back());
    }
  }
}

// Above another change, an op is known again by an operand that both sides
// share, as a layer is by its weights.
void Alignment::Anchor(Node& before, Node& after) {
  using Mark = std::tuple<Label, size_t, const Node*>;
  auto for_each_mark = [](const Node& node, auto visit) {
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Node* operand = node.operands[i];
      const Node* shared = operand->is_after ? operand : operand->counterpart;
      if (IsPaired(*operand) && shared->constant_depth == 0)
        visit(Mark{node.label, IsCommutative(node) ? 0 : i, shared});
    }
  };
  std::vector<Pair> regions = Differences();
  absl::flat_hash_map<Mark, std::vector<Node*>> marked[2];
  absl::flat_hash_set<const Node*> seen;
  std::vector<Node*> candidates;
  regions.emplace_back(&before, &after);
  for (const auto& [was, is] : regions) {
    for (Node* root : {was, is}) {
      for (Node* node : Unpaired(*root)) {
        if (node == root || !seen.insert(node).second) continue;
        if (!node->is_after) candidates.push_back(node);
        for_each_mark(*node, [&](const Mark& mark) {
          marked[node->is_after ? 1 : 0][mark].push_back(node);
        });
      }
    }
  }
  for (Node* node : candidates) {
    Node* only = nullptr;
    for_each_mark(*node, [&](const Mark& mark) {
      if (marked[0][mark].size() == 1 && marked[1][mark].size() == 1)
        only = marked[1][mark][0];
    });
    if (only == nullptr || IsPaired(*node) || IsPaired(*only) ||
        !node->shape->is_array() || node->shape_label != only->shape_label ||
        !OnlyPassesOnAChange(*node, *only)) {
      continue;
    }
    Add(*node, *only);
    Descend(*node, *only);
  }
}

std::vector<Alignment::Pair> Alignment::Differences() const {
  auto is_congruent = [](const Node& before, const Node& after) {
    return IsSameOp(before, after) && !MeetsTiles(before) &&
           std::ranges::equal(before.operands, MatchingOperands(before, after),
                              {}, &Node::counterpart);
  };
  std::vector<Pair> differences = pairs_;
  differences.push_back(top_);
  std::erase_if(differences, [&](const Pair& pair) {
    return is_congruent(*pair.first, *pair.second);
  });
  std::ranges::sort(differences, {},
                    [](const Pair& pair) { return pair.first->id; });
  return differences;
}

std::optional<Alignment::Pair> FirstChangedOp(Node& before, Node& after) {
  // Its shape and the operands that are no constants, if those are all shared.
  using Place = std::pair<Label, std::vector<const Node*>>;
  auto place_of = [](const Node& node) -> std::optional<Place> {
    Place place{node.shape_label, {}};
    for (const Node* operand : node.operands) {
      const Node* shared =
          operand->counterpart != nullptr ? operand->counterpart : operand;
      if (shared->constant_depth > 0) continue;
      if (!IsPaired(*operand)) return std::nullopt;
      place.second.push_back(shared);
    }
    std::ranges::sort(place.second);
    if (place.second.empty() || !node.shape->is_array()) return std::nullopt;
    return place;
  };
  absl::flat_hash_map<Place, std::vector<Node*>> others;
  for (Node* node : Unpaired(after)) {
    if (const std::optional<Place> place = place_of(*node))
      others[*place].push_back(node);
  }
  std::optional<Alignment::Pair> first;
  for (Node* node : Unpaired(before)) {
    const std::optional<Place> place = place_of(*node);
    if (!place || others[*place].size() != 1) continue;
    Node* other = others[*place][0];
    if (other->op->opcode == node->op->opcode ||
        place->second.size() == node->operands.size())
      first = {node, other};
  }
  return first ? first : FoldedOperand(before, after);
}

std::vector<const Node*> WayToChange(const Node& before, const Node& after) {
  std::vector<const Node*> way = {&after};
  for (auto step = OnlyChangedOperand(before, after); step;
       step = OnlyChangedOperand(*step->first, *step->second))
    way.push_back(step->second);
  return way;
}

}  // namespace hlocheck

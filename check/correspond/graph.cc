#include "check/correspond/graph.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <span>
#include <string_view>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "check/correspond/sketch.h"
#include "check/correspond/tiles.h"
#include "check/report/difference.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

// These only decide what is tried: a pair that is missed is judged as part of a
// larger one.
constexpr size_t kMostNodesNearby = 256;
constexpr int kNeighboursOnAShelf = 4;
constexpr size_t kMostCandidates = 3;
constexpr int64_t kElementsInAFingerprint = 64;

// Of an element's size, or the array's. Products in bf16 come to a hundredth.
double ToleranceOf(ElementType type) {
  return IsFloat(ComponentType(type))
             ? std::clamp(16 * FormatOf(type).UnitRoundoff(), 0.03, 0.3)
             : 0;
}

double Fingerprint(const Literal& x) {
  const int64_t step = x.element_count() / kElementsInAFingerprint + 1;
  double sum = 0;
  double weight = 1;
  for (int64_t i = 0; i < x.element_count(); i += step) {
    const double value = x.GetDouble(i);
    weight = 1 + std::fmod(weight * 1.618, 1);
    if (std::fabs(value) < 1e300) sum += weight * value;
  }
  return sum;
}

double MeanMagnitude(const Literal& x) {
  const int64_t step = x.element_count() / kElementsInAFingerprint + 1;
  double sum = 0;
  double count = 0;
  for (int64_t i = 0; i < x.element_count(); i += step) {
    const double size = std::abs(x.GetComplex(i));
    sum += std::isfinite(size) ? size : 0;
    ++count;
  }
  return sum / std::max(count, 1.0);
}

// The largest relative distance, or infinity if that is past the tolerance.
double Distance(const Node& own, const Node& other) {
  const double tolerance = ToleranceOf(own.shape->type());
  double largest = 0;
  for (size_t device = 0; device < own.values.size(); ++device) {
    const Literal& a = own.values[device];
    const Literal& b = other.values[device];
    if (a == b) continue;
    if (tolerance == 0 || a.dims() != b.dims()) return INFINITY;
    const double typical = MeanMagnitude(a);
    for (int64_t i = 0; i < a.element_count(); ++i) {
      const double distance = DistanceAt(a, b, i);
      if (distance == 0) continue;
      const double share =
          distance / std::fmax(std::abs(a.GetComplex(i)), typical);
      if (!(share <= tolerance)) return INFINITY;
      largest = std::max(largest, share);
    }
  }
  return largest;
}

size_t HashOfBits(const Node& node) {
  size_t hash = node.shape_label;
  for (const Literal& array : node.values) {
    hash = absl::HashOf(
        hash, std::string_view(reinterpret_cast<const char*>(array.data()),
                               array.byte_size()));
  }
  return hash;
}

// `origin`, and what is computed from it that nothing has claimed yet.
std::vector<Node*> Nearby(Node* origin) {
  std::vector<Node*> nodes = {origin};
  absl::flat_hash_set<const Node*> seen;
  size_t looked_at = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (Node* user : nodes[i]->users) {
      if (++looked_at > kMostNodesNearby) return nodes;
      if (user->counterparts == 0 && seen.insert(user).second)
        nodes.push_back(user);
    }
  }
  return nodes;
}

}  // namespace

Graph::Key Graph::KeyOf(const Node& node) {
  Key key{node.label, {}};
  for (const Node* operand : node.operands)
    key.second.push_back(operand->is_after ? operand : operand->counterpart);
  if (IsCommutative(node)) std::ranges::sort(key.second);
  return key;
}

absl::StatusOr<Node*> Graph::Add(Node node) {
  const bool talks = node.kind == Node::Kind::kOp && TalksToOthers(*node.op);
  Key key = KeyOf(node);
  if (const auto found = by_op_.find(key); found != by_op_.end())
    return found->second;
  RETURN_IF_ERROR(lockstep_.Compute(node));
  node.is_after = true;
  node.id = std::ssize(nodes_);
  Node* added = &nodes_.emplace_back(std::move(node));
  for (Node* operand : added->operands) operand->users.push_back(added);
  if (knows_bits_ && added->shape->is_array())
    by_bits_[HashOfBits(*added)].push_back(added);
  if (added->shape->is_array())
    shelves_[added->shape_label].unsorted.push_back(added);
  if (talks) return talkers_.emplace_back(added);
  return by_op_[std::move(key)] = added;
}

Node* Graph::FindSameOp(const Node& node) const {
  const auto found = by_op_.find(KeyOf(node));
  return found == by_op_.end() ? nullptr : found->second;
}

Node* Graph::ClaimSameBits(const Node& node) {
  const auto found = by_bits_.find(HashOfBits(node));
  if (found == by_bits_.end() || found->second[0]->values != node.values)
    return nullptr;
  // Any of them may be the one that goes on to be used.
  for (Node* other : std::span(found->second).subspan(1))
    other->counterparts += other->values == node.values ? 1 : 0;
  found->second.resize(1);
  return found->second[0];
}

std::vector<Node*> Graph::FindNear(const Node& node, Node* origin,
                                   bool is_unclaimed) {
  struct Candidate {
    bool is_remote;
    double distance;
    Node* node;
  };
  std::vector<Candidate> candidates;
  absl::flat_hash_set<const Node*> seen;
  auto consider = [&](Node* other, bool is_remote) {
    if (is_unclaimed && (is_remote || other->counterparts > 0)) return;
    if (other->shape_label != node.shape_label || !seen.insert(other).second)
      return;
    const double distance = lockstep_.sketches() ? SketchDistance(node, *other)
                                                 : Distance(node, *other);
    if (std::isfinite(distance))
      candidates.push_back({is_remote, distance, other});
  };
  if (origin != nullptr) {
    for (Node* other : Nearby(origin)) consider(other, /*is_remote=*/false);
  }
  for (const Node* operand : node.operands) {
    if (operand->counterpart != nullptr)
      consider(operand->counterpart, /*is_remote=*/false);
  }
  Shelf& shelf = shelves_[node.shape_label];
  for (Node* other : std::exchange(shelf.unsorted, {}))
    shelf.by_fingerprint.emplace(Fingerprint(other->values[0]), other);
  auto up = shelf.by_fingerprint.lower_bound(Fingerprint(node.values[0]));
  auto down = up;
  for (int i = 0; i < kNeighboursOnAShelf; ++i) {
    if (up != shelf.by_fingerprint.end()) consider(up++->second, true);
    if (down != shelf.by_fingerprint.begin()) consider((--down)->second, true);
  }
  std::ranges::sort(candidates, {}, [&](const Candidate& it) {
    // Sketches are equal for all that only differs by data movement.
    const bool is_other_op =
        lockstep_.sketches() && it.node->label != node.label;
    return std::tuple(it.distance > 0, it.node->counterparts > 0, it.distance,
                      it.is_remote, is_other_op,
                      lockstep_.sketches() ? it.node->id : -it.node->id);
  });
  std::vector<Node*> nodes;
  for (const Candidate& it : candidates) {
    if (nodes.size() < kMostCandidates) nodes.push_back(it.node);
  }
  return nodes;
}

std::vector<Node*> Graph::FindAlike(const Node& node, bool is_lost) const {
  std::vector<Node*> nodes;
  auto consider = [&](Node* other) {
    if (other->counterparts == 0 && other->shape_label == node.shape_label &&
        nodes.size() < kMostCandidates && std::ranges::count(nodes, other) == 0)
      nodes.push_back(other);
  };
  for (const Node* operand : node.operands) {
    const Node* other =
        operand->counterpart != nullptr ? operand->counterpart : operand->guess;
    if (other == nullptr || other->constant_depth > 0 ||
        other->users.size() > kMostNodesNearby)
      continue;
    for (Node* user : other->users) {
      if (user->op->opcode == node.op->opcode) consider(user);
    }
  }
  if (!is_lost || node.origin == nullptr) return nodes;
  for (Node* other : Nearby(node.origin)) {
    // A partitioner may end an op with a collective.
    if (other->op->opcode == node.op->opcode ||
        (MeetsTiles(node) &&
         FamilyOf(other->op->opcode) == OpFamily::kCollective))
      consider(other);
  }
  return nodes;
}

}  // namespace hlocheck

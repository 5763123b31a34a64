#include "check/correspond/sweeper.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "check/correspond/tiles.h"
#include "check/correspond/unfolding.h"
#include "check/stages/partitioning.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

// Keeps the work on claims that come to nothing linear in the modules.
constexpr int64_t kNodesCutForEachNode = 64;
// What a node takes beside its value.
constexpr int64_t kBytesOfANode = 1024;
constexpr int64_t kMostUnrolledBytes = int64_t{1} << 30;
// The values must leave room for judging them.
constexpr int64_t kShareOfMemory = 2;

bool IsControl(const Instruction& op) {
  return op.opcode == Opcode::kWhile || op.opcode == Opcode::kConditional;
}

absl::flat_hash_set<Label> ControlIn(const Module& module, Labels& labels) {
  absl::flat_hash_set<Label> found;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (IsControl(op)) found.insert(labels.Of(*computation, op));
    }
  }
  return found;
}

const Node* UnstableSortBehind(const Node& node) {
  if (node.kind != Node::Kind::kElement) return nullptr;
  const Instruction& op = *node.operands[0]->op;
  return op.opcode == Opcode::kSort && !op.Get(attr::kIsStable)
             ? node.operands[0]
             : nullptr;
}

absl::Status OtherTalk() {
  return absl::UnimplementedError("the ops that talk to others have changed");
}

void FindOrigin(Node& node) {
  for (const Node* operand : node.operands) {
    Node* origin = operand->counterpart != nullptr ? operand->counterpart
                                                   : operand->origin;
    if (origin != nullptr && origin->constant_depth == 0 &&
        (node.origin == nullptr || origin->id > node.origin->id))
      node.origin = origin;
  }
}

}  // namespace

absl::StatusOr<Decision> Sweeper::Run() {
  const Obligation& whole = setup_.whole;
  const auto was = ControlIn(whole.before.module, setup_.labels);
  const auto is = ControlIn(whole.after.module, setup_.labels);
  // The trips of a loop that an op was expanded into correspond to nothing.
  const bool has_lost_any =
      std::ranges::any_of(was, [&](Label it) { return !is.contains(it); });
  auto unrolls = [&](Label label) {
    const bool does = options().is_for_one_run && has_lost_any &&
                      was.contains(label) != is.contains(label);
    has_unrolled_ |= does;
    return does;
  };
  auto add = [&](Node node) -> absl::StatusOr<Node*> {
    RETURN_IF_ERROR(Charge(node));
    return graph_.Add(std::move(node));
  };
  ASSIGN_OR_RETURN(const std::vector<Node*> given,
                   Unfold(*whole.after.module.entry, setup_.labels,
                          setup_.after, {unrolls, add}));
  absl::StatusOr<std::vector<Node*>> wanted =
      Unfold(*whole.before.module.entry, setup_.labels, setup_.before,
             {unrolls, std::bind_front(&Sweeper::Place, this)});
  if (!total_.is_refuted()) {
    RETURN_IF_ERROR(wanted.status());
    if (talkers_ != graph_.talkers().size()) return OtherTalk();
    if (whole.tiles) DealAsResults(*wanted);
    SettleResults(*wanted, given);
    Finished(*wanted, given);
  }
  return Summary();
}

absl::Status Sweeper::Charge(const Node& node) {
  cutting_budget_ += kNodesCutForEachNode;
  if (options().sketches) return absl::OkStatus();
  bytes_ += kBytesOfANode;
  if (!node.shape->is_array()) return absl::OkStatus();
  bytes_ += node.shape->element_count() * ByteSize(node.shape->type()) *
            setup_.before.topology().devices();
  return bytes_ > std::min(options().limits.max_memory / kShareOfMemory,
                           has_unrolled_ ? kMostUnrolledBytes : INT64_MAX)
             ? absl::ResourceExhaustedError("too many values to keep")
             : absl::OkStatus();
}

absl::StatusOr<Node*> Sweeper::Place(Node given) {
  given.id = std::ssize(nodes_);
  Node& node = nodes_.emplace_back(std::move(given));
  if (const Partitioning* tiles = setup_.whole.tiles.get()) {
    node.kind == Node::Kind::kInput ? Deal(tiles->OfParameter(node.index), node)
                                    : DealAsSharded(node);
  }
  RETURN_IF_ERROR(node.kind == Node::Kind::kOp && TalksToOthers(*node.op)
                      ? PlaceTalker(node)
                      : Match(node));
  Placed(node);
  if (total_.is_refuted()) return absl::CancelledError();
  return &node;
}

absl::Status Sweeper::Match(Node& node) {
  const bool keeps_its_form =
      node.kind == Node::Kind::kInput || !MeetsTiles(node);
  Node* const same = keeps_its_form ? graph_.FindSameOp(node) : nullptr;
  if (same != nullptr && CanStandFor(*same, node)) {
    Merge(node, *same);
  } else if (!keeps_its_form || !MergesByCallees(node)) {
    RETURN_IF_ERROR(Charge(node));
    RETURN_IF_ERROR(setup_.before.Compute(node));
    FindOrigin(node);
    FindCounterpart(node);
  }
  return absl::OkStatus();
}

// What it sends is a result, and what it gets is an input.
absl::Status Sweeper::PlaceTalker(Node& node) {
  if (talkers_ == graph_.talkers().size()) return OtherTalk();
  Node& other = *graph_.talkers()[talkers_++];
  if (node.label != other.label || setup_.whole.tiles) return OtherTalk();
  SettleResults(node.operands, other.operands);
  Merge(node, other);
  return absl::OkStatus();
}

bool Sweeper::MergesByCallees(Node& node) {
  if (node.kind != Node::Kind::kOp || !IsControl(*node.op) ||
      node.operands.empty() || node.operands[0]->counterpart == nullptr)
    return false;
  for (Node* other : node.operands[0]->counterpart->users) {
    if (other->kind != Node::Kind::kOp || !IsControl(*other->op) ||
        !std::ranges::equal(node.operands, other->operands, {},
                            &Node::counterpart) ||
        setup_.labels.OuterOf(*node.computation, *node.op) !=
            setup_.labels.OuterOf(*other->computation, *other->op)) {
      continue;
    }
    if (const std::optional<Decision> decision =
            setup_.decider.DecideCallees(node, *other)) {
      total_.Add(*decision);
      Merge(node, *other);
      return true;
    }
  }
  return false;
}

void Sweeper::Merge(Node& node, Node& counterpart) {
  // Each of its results may be legal alone, and not beside the others.
  const Node* const was = UnstableSortBehind(node);
  const Node* const is = UnstableSortBehind(counterpart);
  if (was != nullptr && is != nullptr &&
      sorts_.try_emplace(was, is).first->second != is) {
    Decision split = Decision::Unknown(
        "an unstable sort was split, and its parts may break ties in different "
        "ways");
    naming_.Name(node, counterpart, /*size=*/1, split);
    total_.Add(split);
  }
  MakeCounterparts(node, counterpart);
  node.values.clear();
  node.refuted_streak = 0;
}

// The entry may deal a result out in another way than the op that gave it.
void Sweeper::DealAsResults(std::vector<Node*>& results) {
  for (size_t i = 0; i < results.size(); ++i) {
    Node result = *results[i];
    Deal(setup_.whole.tiles->OfResult(i), result);
    if (HaveSameTiles(result, *results[i])) continue;
    result.counterpart = nullptr;
    results[i] = &nodes_.emplace_back(std::move(result));
  }
}

void Sweeper::SettleResults(const std::vector<Node*>& wanted,
                            const std::vector<Node*>& given) {
  for (size_t i = 0; i < wanted.size() && !total_.is_refuted(); ++i) {
    Decision same = Decision::Holds(Verdict::kExact, JudgeKind::kStructure);
    same.elements = given[i]->shape->element_count();
    total_.Add(wanted[i]->counterpart == given[i] ||
                       (options().is_for_one_run &&
                        wanted[i]->seen() == given[i]->values)
                   ? same
                   : SettleResult({wanted[i], given[i]}));
  }
}

Decision Sweeper::Ask(Pair pair, bool is_result, const Decision* first) {
  int64_t size = 0;
  auto cut = [&](int depth) {
    std::optional<Slice> slice =
        CutOut(*pair.first, *pair.second, depth, setup_.after, setup_.whole);
    size = slice ? slice->size : size;
    cutting_budget_ -= size;
    return slice;
  };
  auto form = [&] {
    std::string text = FormOf(*pair.first, *pair.second);
    size = std::ranges::count(text, ';');
    cutting_budget_ -= size;
    return text;
  };
  const Claim claim{*pair.first, *pair.second, cut,
                    form,        is_result,    pair.first->refuted_streak > 0};
  Decision decision = first != nullptr
                          ? setup_.decider.Reconsider(claim, *first)
                          : setup_.decider.Decide(claim);
  naming_.Name(*pair.first, *pair.second, size, decision);
  decision.elements = pair.first->shape->element_count();
  return decision;
}

// With the trips of a loop taken together, and the layers of a large model.
Decision Sweeper::Summary() {
  std::vector<Settled> rows;
  std::map<std::tuple<std::string, Verdict, JudgeKind>, size_t> places;
  for (Settled& it : total_.judgement.obligations) {
    const auto [place, is_new] = places.try_emplace(
        {it.form == 0 ? it.instruction : absl::StrCat(it.form), it.verdict,
         it.decided_by},
        rows.size());
    if (is_new) {
      rows.push_back(std::move(it));
    } else {
      rows[place->second].count += it.count;
    }
  }
  total_.judgement.obligations = std::move(rows);
  return std::move(total_);
}

}  // namespace hlocheck

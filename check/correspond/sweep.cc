#include "check/correspond/sweep.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "check/correspond/alignment.h"
#include "check/correspond/graph.h"
#include "check/correspond/lockstep.h"
#include "check/correspond/unfolding.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

// A difference that so many ops in a row pass on is not going to be masked.
constexpr int kMostDoubts = 8;
// Keeps the work on claims that come to nothing linear in the modules.
constexpr int64_t kNodesCutForEachNode = 64;
// What a node takes beside its value.
constexpr int64_t kBytesOfANode = 1024;
constexpr int64_t kMostUnrolledBytes = int64_t{1} << 30;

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

// Neither a parameter nor a constant, whose numbers passes change at will.
bool IsWorthNaming(const Node& node) {
  const Node* source = &node;
  if (node.op->opcode == Opcode::kBroadcast) source = node.operands[0];
  return node.kind != Node::Kind::kInput &&
         source->op->opcode != Opcode::kConstant;
}

class Sweeper {
 public:
  Sweeper(const Obligation& whole, const SweepOptions& options, Labels& labels,
          Court& court, Lockstep& before, Lockstep& after)
      : whole_(whole),
        options_(options),
        labels_(labels),
        court_(court),
        before_(before),
        after_(after),
        graph_(after, options.is_for_one_run) {}

  absl::StatusOr<Ruling> Run() {
    const auto was = ControlIn(whole_.before.module, labels_);
    const auto is = ControlIn(whole_.after.module, labels_);
    auto unrolls = [&](Label label) {
      const bool does =
          options_.is_for_one_run && was.contains(label) != is.contains(label);
      has_unrolled_ |= does;
      return does;
    };
    auto add = [&](Node node) -> absl::StatusOr<Node*> {
      RETURN_IF_ERROR(Charge(node));
      return graph_.Add(std::move(node));
    };
    ASSIGN_OR_RETURN(
        const std::vector<Node*> given,
        Unfold(*whole_.after.module.entry, labels_, after_, {unrolls, add}));
    const absl::StatusOr<std::vector<Node*>> wanted =
        Unfold(*whole_.before.module.entry, labels_, before_,
               {unrolls, std::bind_front(&Sweeper::Place, this)});
    if (!total_.is_refuted()) {
      RETURN_IF_ERROR(wanted.status());
      if (talkers_ != graph_.talkers().size()) return OtherTalk();
      SettleResults(*wanted, given);
    }
    return Summary();
  }

 private:
  using Pair = Alignment::Pair;

  static absl::Status OtherTalk() {
    return absl::UnimplementedError("the ops that talk to others have changed");
  }

  absl::Status Charge(const Node& node) {
    cutting_budget_ += kNodesCutForEachNode;
    bytes_ += kBytesOfANode;
    if (!node.shape->is_array()) return absl::OkStatus();
    bytes_ += node.shape->element_count() * ByteSize(node.shape->type()) *
              before_.topology().devices();
    return bytes_ > std::min(options_.limits.max_memory,
                             has_unrolled_ ? kMostUnrolledBytes : INT64_MAX)
               ? absl::ResourceExhaustedError("too many values to keep")
               : absl::OkStatus();
  }

  absl::StatusOr<Node*> Place(Node given) {
    given.id = std::ssize(nodes_);
    Node& node = nodes_.emplace_back(std::move(given));
    if (node.kind == Node::Kind::kOp && TalksToOthers(*node.op)) {
      RETURN_IF_ERROR(PlaceTalker(node));
    } else if (Node* same = graph_.FindSameOp(node)) {
      Merge(node, *same);
    } else if (!MergesByCallees(node)) {
      RETURN_IF_ERROR(Charge(node));
      RETURN_IF_ERROR(before_.Compute(node));
      FindTwin(node);
    }
    if (total_.is_refuted()) return absl::CancelledError();
    return &node;
  }

  // What it sends is a result, and what it gets is an input.
  absl::Status PlaceTalker(Node& node) {
    if (talkers_ == graph_.talkers().size()) return OtherTalk();
    Node& other = *graph_.talkers()[talkers_++];
    if (node.label != other.label) return OtherTalk();
    SettleResults(node.operands, other.operands);
    Merge(node, other);
    return absl::OkStatus();
  }

  bool MergesByCallees(Node& node) {
    if (node.kind != Node::Kind::kOp || !IsControl(*node.op) ||
        node.operands.empty() || node.operands[0]->twin == nullptr)
      return false;
    for (Node* other : node.operands[0]->twin->users) {
      if (other->kind != Node::Kind::kOp || !IsControl(*other->op) ||
          !std::ranges::equal(node.operands, other->operands, {},
                              &Node::twin) ||
          labels_.OuterOf(*node.computation, *node.op) !=
              labels_.OuterOf(*other->computation, *other->op)) {
        continue;
      }
      if (const std::optional<Ruling> ruling =
              court_.HearCallees(node, *other)) {
        total_.Add(*ruling);
        Merge(node, *other);
        return true;
      }
    }
    return false;
  }

  void FindTwin(Node& node) {
    for (const Node* operand : node.operands) {
      node.doubts = std::max(node.doubts, operand->doubts);
      Node* origin = operand->twin != nullptr ? operand->twin : operand->origin;
      if (origin != nullptr && origin->constant_depth == 0 &&
          (node.origin == nullptr || origin->id > node.origin->id))
        node.origin = origin;
    }
    if (!node.shape->is_array()) return;
    if (Node* equal =
            options_.is_for_one_run ? graph_.ClaimSameBits(node) : nullptr)
      return Merge(node, *equal);
    if (node.op->opcode == Opcode::kConstant) return;
    int doubts = node.doubts;
    for (Node* other : graph_.FindNear(node, node.origin)) {
      if (cutting_budget_ < 0) return;
      const auto [ruling, is_inherited] =
          Settle({&node, other}, /*is_result=*/false);
      if (ruling.holds ||
          (is_inherited && node.doubts >= kMostDoubts && ruling.is_refuted())) {
        total_.Add(ruling);
        return Merge(node, *other);
      }
      if (ruling.is_refuted() && node.constant_depth == 0)
        doubts = std::max(doubts, is_inherited ? node.doubts + 1 : 1);
    }
    node.doubts = doubts;
  }

  static void Merge(Node& node, Node& twin) {
    node.twin = &twin;
    node.values.clear();
    node.doubts = 0;
    ++twin.twins;
  }

  void SettleResults(const std::vector<Node*>& wanted,
                     const std::vector<Node*>& given) {
    for (size_t i = 0; i < wanted.size() && !total_.is_refuted(); ++i) {
      Ruling same = Ruling::Holds(Verdict::kExact, Grounds::kStructure);
      same.elements = given[i]->shape->element_count();
      total_.Add(
          wanted[i]->twin == given[i] || (options_.is_for_one_run &&
                                          wanted[i]->seen() == given[i]->values)
              ? same
              : Settle({wanted[i], given[i]}, /*is_result=*/true).ruling);
    }
  }

  // With `first`, it is an appeal.
  Ruling Ask(Pair pair, bool is_result, const Ruling* first = nullptr) {
    int64_t size = 0;
    auto cut = [&](int depth) {
      std::optional<Slice> slice =
          CutOut(*pair.first, *pair.second, depth, before_.topology(), whole_);
      size = slice ? slice->size : size;
      cutting_budget_ -= size;
      return slice;
    };
    const Claim claim{*pair.first, *pair.second, cut, is_result,
                      pair.first->doubts > 0};
    Ruling ruling =
        first != nullptr ? court_.Appeal(claim, *first) : court_.Hear(claim);
    const bool names_after =
        !IsWorthNaming(*pair.first) && IsWorthNaming(*pair.second);
    const Module& module = (names_after ? whole_.after : whole_.before).module;
    const Instruction& op = *(names_after ? pair.second : pair.first)->op;
    Judgement& judgement = ruling.judgement;
    if (judgement.verdict >= Verdict::kRewrite &&
        ruling.grounds != Grounds::kFreedoms) {
      PointAt(module, op, judgement);
    }
    judgement.obligations = {{.instruction = op.name,
                              .opcode = std::string(NameOf(op.opcode)),
                              .source = module.SourceOf(op),
                              .size = size,
                              .verdict = judgement.verdict,
                              .grounds = ruling.grounds,
                              .unproved = ruling.unproved}};
    ruling.elements = pair.first->shape->element_count();
    return ruling;
  }

  // If it stays refuted in one run, it is shown at the op where that begins.
  Ruling Appeal(Pair pair, bool is_result, const Ruling& first) {
    Ruling ruling = Ask(pair, is_result, &first);
    if (!ruling.is_refuted() || !options_.is_for_one_run) return ruling;
    const std::optional<Pair> start = FirstChangedOp(*pair.first, *pair.second);
    if (!start || *start == pair) return ruling;
    Ruling earlier = Ask(*start, /*is_result=*/false);
    return earlier.is_refuted() ? earlier : ruling;
  }

  struct Settlement {
    Ruling ruling;
    bool is_inherited = false;  // From a claim higher up.
  };

  Settlement Settle(Pair pair, bool is_result) {
    const Ruling own = Ask(pair, is_result);
    const bool looks_clean =
        pair.first->doubts == 0 && own.is_identity != false;
    if (own.holds && (own.is_firm || looks_clean)) return {own};
    if (std::optional<Ruling> parts = SettleByParts(pair, own, is_result))
      return {*std::move(parts), /*is_inherited=*/true};
    if (own.is_refuted()) refuted_[pair] = own;
    return {own.holds || !is_result ? own : Appeal(pair, is_result, own)};
  }

  // A claim holds if the differences in it all do. And one that is refuted, or
  // that says little, is placed and decided by the first that is refuted.
  std::optional<Ruling> SettleByParts(Pair pair, const Ruling& own,
                                      bool is_result) {
    const bool is_last_word = is_result || pair.first->doubts >= kMostDoubts;
    const bool is_off =
        own.judgement.verdict >= Verdict::kSuspect || own.is_identity == false;
    const Alignment alignment(*pair.first, *pair.second);
    const std::vector<Pair> differences = alignment.Differences();
    if (alignment.is_empty() || differences.empty()) return std::nullopt;
    Ruling all = Ruling::Holds(Verdict::kExact, Grounds::kStructure);
    // On free inputs, parts that pass their samples do not outweigh a witness.
    bool stands = own.is_refuted() && !options_.is_for_one_run;
    for (const Pair& part : differences) {
      const bool is_top = is_result && part == pair;
      const auto known = refuted_.find(part);
      const bool was_refuted = known != refuted_.end();
      Ruling ruling = was_refuted ? known->second : Ask(part, is_top);
      // A later one may be a pair only by its place, but the first is where the
      // values part, never to meet again.
      const bool starts_it = options_.is_for_one_run && is_result &&
                             !own.holds && &part == differences.data();
      if (ruling.is_refuted() &&
          (is_off || starts_it || (was_refuted && ruling.is_elusive))) {
        if (is_last_word) ruling = Appeal(part, is_top, ruling);
        if (ruling.is_refuted()) return ruling;
        stands = stands && own.is_elusive && !IsProof(ruling.grounds);
      }
      if (!ruling.holds) return std::nullopt;
      all.Add(ruling);
    }
    return stands ? std::nullopt : std::optional(all);
  }

  // With the trips of a loop taken together.
  Ruling Summary() {
    std::vector<Settled> rows;
    std::map<std::tuple<std::string, Verdict, Grounds>, size_t> places;
    for (Settled& it : total_.judgement.obligations) {
      const auto [place, is_new] = places.try_emplace(
          {it.instruction, it.verdict, it.grounds}, rows.size());
      if (is_new) {
        rows.push_back(std::move(it));
      } else {
        rows[place->second].count += it.count;
      }
    }
    total_.judgement.obligations = std::move(rows);
    return std::move(total_);
  }

  const Obligation& whole_;
  const SweepOptions& options_;
  Labels& labels_;
  Court& court_;
  Lockstep& before_;
  Lockstep& after_;
  Graph graph_;
  std::deque<Node> nodes_;  // Of the module before.
  absl::flat_hash_map<Pair, Ruling> refuted_;
  Ruling total_ = Ruling::Holds(Verdict::kExact, Grounds::kStructure);
  size_t talkers_ = 0;
  int64_t bytes_ = 0;
  int64_t cutting_budget_ = 0;
  bool has_unrolled_ = false;
};

}  // namespace

absl::StatusOr<Ruling> Sweep(const Obligation& whole,
                             const SweepOptions& options, Labels& labels,
                             Court& court) {
  ASSIGN_OR_RETURN(const auto before,
                   Lockstep::For(whole.before, std::nullopt, options.limits));
  ASSIGN_OR_RETURN(
      const auto after,
      Lockstep::For(whole.after, options.choosing, options.limits));
  if (whole.tiles ||
      before->topology().replicas != after->topology().replicas ||
      before->topology().partitions != after->topology().partitions) {
    return absl::UnimplementedError("the two run on other devices");
  }
  labels.AddBorders(before->borders());
  labels.AddBorders(after->borders());
  return Sweeper(whole, options, labels, court, *before, *after).Run();
}

}  // namespace hlocheck

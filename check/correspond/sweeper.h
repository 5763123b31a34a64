// What the sweeps with values and with sketches share: placing each node of the
// module before, in order, and adding up the decisions.

#ifndef CHECK_CORRESPOND_SWEEPER_H_
#define CHECK_CORRESPOND_SWEEPER_H_

#include <cstdint>
#include <deque>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "check/correspond/alignment.h"
#include "check/correspond/graph.h"
#include "check/correspond/lockstep.h"
#include "check/correspond/naming.h"
#include "check/correspond/sweep.h"

namespace hlocheck {

struct SweepSetup {
  const Obligation& whole;
  const SweepOptions& options;
  Labels& labels;
  Decider& decider;
  Lockstep& before;
  Lockstep& after;
};

// Equal bits make counterparts in one run. If that may have been by chance, a
// sweep that does not trust them may clear what the first refuted.
absl::StatusOr<Decision> SweepValues(const SweepSetup& setup, bool trusts_bits,
                                     bool& may_have_met_chance);
absl::StatusOr<Decision> SweepSketches(const SweepSetup& setup);

class Sweeper {
 public:
  explicit Sweeper(const SweepSetup& setup)
      : setup_(setup),
        graph_(setup.after, setup.options.is_for_one_run),
        naming_(setup.whole) {}
  virtual ~Sweeper() = default;

  absl::StatusOr<Decision> Run();

 protected:
  using Pair = Alignment::Pair;

  // A difference that so many ops in a row pass on is not going to be masked.
  static constexpr int kLongestStreak = 8;

  // For a node with a value that is not the same op on counterparts.
  virtual void FindCounterpart(Node& node) = 0;
  // For one that is not the counterpart of the array that takes its place.
  virtual Decision SettleResult(Pair pair) = 0;
  virtual void Placed(const Node& /*node*/) {}
  virtual void Finished(const std::vector<Node*>& /*wanted*/,
                        const std::vector<Node*>& /*given*/) {}

  // Looks for a counterpart, which it may do again once its operands have more.
  absl::Status Match(Node& node);
  // With `first`, the claim is reconsidered.
  Decision Ask(Pair pair, bool is_result, const Decision* first = nullptr);
  bool may_ask() const { return cutting_budget_ >= 0; }
  void Add(const Decision& decision) { total_.Add(decision); }
  void Merge(Node& node, Node& counterpart);

  const SweepOptions& options() const { return setup_.options; }
  Graph& graph() { return graph_; }
  Naming& naming() { return naming_; }

 private:
  absl::Status Charge(const Node& node);
  absl::StatusOr<Node*> Place(Node given);
  absl::Status PlaceTalker(Node& node);
  bool MergesByCallees(Node& node);
  void DealAsResults(std::vector<Node*>& results);
  void SettleResults(const std::vector<Node*>& wanted,
                     const std::vector<Node*>& given);
  Decision Summary();

  const SweepSetup& setup_;
  Graph graph_;
  Naming naming_;
  std::deque<Node> nodes_;  // Of the module before.
  absl::flat_hash_map<const Node*, const Node*> sorts_;  // Before, to after.
  Decision total_ = Decision::Holds(Verdict::kExact, JudgeKind::kStructure);
  size_t talkers_ = 0;
  int64_t bytes_ = 0;
  int64_t cutting_budget_ = 0;
  bool has_unrolled_ = false;
};

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_SWEEPER_H_

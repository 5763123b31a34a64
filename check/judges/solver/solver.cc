#include "check/judges/solver/solver.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "check/judges/solver/encoding/encoder.h"
#include "check/judges/solver/smt/smt.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace solver {
namespace {

// With more kinds of element than this left over, one question about a symbolic
// index is cheaper than one about each.
constexpr size_t kMostPatterns = 24;
// Z3 does not count the making of its formula.
constexpr int64_t kStepsToTranslateATerm = 50;
// A larger counterexample is not made.
constexpr int64_t kMostArgumentBytes = int64_t{1} << 24;

// Both modules as terms, and the claims about their results that are not
// plainly true.
class Attempt {
 public:
  Attempt(const Module& before, const Module& after, const Policy& policy,
          Members members, int64_t steps)
      : policy_(policy),
        terms_(steps, ReadsNanBits(before) || ReadsNanBits(after)),
        encoder_(terms_, policy, members),
        after_(encoder_.EncodeAfter(after)),
        before_(encoder_.EncodeBefore(before)) {}

  Terms& terms() { return terms_; }
  bool met_members() const { return encoder_.met_members(); }

  std::vector<Claim> AtAnyIndex(size_t array) {
    if (after_[array].shape().element_count() == 0) return {};
    return At(array, AnyIndex(terms_, after_[array].dims()));
  }

  // One claim for each pattern among the elements. Nothing if that would take
  // more than half of the steps.
  std::optional<std::vector<Claim>> AtEachIndex(size_t array) {
    const int64_t count = after_[array].shape().element_count();
    const int64_t steps = terms_.steps_left();
    if (count > steps) return std::nullopt;
    TermSet patterns;
    std::vector<Claim> claims;
    for (int64_t i = 0; i < count && terms_.ok(); ++i) {
      const Index index = IndexOf(terms_.Index(i), after_[array].dims());
      for (const Claim& claim : At(array, index)) {
        if (patterns.insert(PatternOf(claim)).second) claims.push_back(claim);
      }
      // The first elements also pay for what all of them share.
      const int64_t spent = steps - terms_.steps_left();
      const bool is_hopeless =
          spent > steps / 2 || terms_.is_half_full() ||
          (spent > steps / 16 && i >= 16 && spent / i > steps / count);
      if ((is_hopeless && i + 1 < count) || claims.size() > kMostPatterns)
        return std::nullopt;
    }
    return claims;
  }

 private:
  std::vector<Claim> At(size_t array, const Index& index) {
    const Term after = after_[array].At(index);
    const Term before = before_[array].At(index);
    std::vector<Claim> claims;
    for (int part = 0; part < LanesPer(after.type()); ++part) {
      Claim claim =
          Claim::Of(PartOf(before, part), PartOf(after, part), policy_);
      if (IsFalse(claim.fails)) continue;
      claim.position = PositionOf(terms_, index, after_[array].dims());
      claims.push_back(claim);
    }
    return claims;
  }

  const Policy& policy_;
  Terms terms_;
  Encoder encoder_;
  Value after_;
  Value before_;
};

// Whether knowing the index would tell nothing: each array is read at one
// position, and the index decides nothing else.
bool IsPointwise(const Claim& claim) {
  absl::flat_hash_map<int64_t, Term> positions;
  for (const Term x : Subterms({&claim.fails, 1},
                               [](Term y) { return !y.Is(Kind::kInput); })) {
    if (x.Is(Kind::kVariable)) return false;
    if (x.Is(Kind::kInput) &&
        positions.try_emplace(x->numbers[0], x[0]).first->second != x[0])
      return false;
  }
  return true;
}

// The claims are all of one attempt.
Outcome Decide(std::span<const Claim> claims, const Policy& policy) {
  std::vector<Claim> left;
  std::optional<Witness> best;
  for (const Claim& claim : claims) {
    Exhaustion all = Exhaust(claim, policy);
    if (all.holds) continue;
    if (KeepClearer(best, Sample(claim, policy)) ||
        KeepClearer(best, std::move(all.witness)))
      return {best};
    left.push_back(claim);
  }
  if (left.empty()) return {};
  // Z3 would only find another difference in the last bit.
  if (best && best->clarity == Clarity::kSlight) return {best};
  Terms& terms = left[0].fails.terms();
  for (const Claim& claim : left)
    terms.Spend(kStepsToTranslateATerm *
                std::ssize(Subterms({&claim.fails, 1})));
  Outcome outcome =
      terms.ok() ? AskZ3(left, policy) : Outcome{.reason = terms.failure()};
  KeepClearer(outcome.witness, std::move(best));
  return outcome;
}

// Adds what is left to prove of one array of the result.
void AddClaims(Attempt& attempt, size_t array, std::vector<Claim> general,
               std::vector<Claim>& claims) {
  if (!std::ranges::all_of(general, IsPointwise)) {
    if (auto each = attempt.AtEachIndex(array)) general = *std::move(each);
  }
  claims.insert(claims.end(), general.begin(), general.end());
}

Outcome Prove(const Module& before, const Module& after, const Policy& policy,
              int64_t steps) {
  Attempt brief(before, after, policy, Members::kAsSeries, steps);
  std::vector<std::pair<size_t, std::vector<Claim>>> open;
  const size_t arrays = after.entry->root().shape.Leaves().size();
  for (size_t array = 0; array < arrays; ++array) {
    std::vector<Claim> claims = brief.AtAnyIndex(array);
    if (!claims.empty()) open.emplace_back(array, std::move(claims));
  }
  if (!brief.terms().ok()) return {.reason = brief.terms().failure()};
  if (open.empty()) return {};

  std::vector<Claim> claims;
  if (brief.met_members()) {
    const int64_t allowed = brief.terms().steps_left() / 4 * 3;
    Attempt unrolled(before, after, policy, Members::kOneByOne, allowed);
    for (const auto& [array, unused] : open)
      AddClaims(unrolled, array, unrolled.AtAnyIndex(array), claims);
    if (unrolled.terms().ok()) return Decide(claims, policy);
    claims.clear();
    brief.terms().Spend(allowed - unrolled.terms().steps_left());
  }
  for (auto& [array, general] : open)
    AddClaims(brief, array, std::move(general), claims);
  if (!brief.terms().ok()) return {.reason = brief.terms().failure()};
  return Decide(claims, policy);
}

// The order of a sort is a function of its keys alone. So two with the same
// keys seem to break their ties alike, whatever else they carry along.
bool HasSeveralUnstableSorts(const Module& module) {
  absl::flat_hash_map<const Computation*, int> counts;
  for (const ComputationPtr& computation : module.Computations()) {
    int count = 0;
    for (const Instruction& op : computation->instructions()) {
      if (op.opcode == Opcode::kSort && op.operands.size() > 1 &&
          !op.Get(attr::kIsStable))
        ++count;
      const int runs =
          op.opcode == Opcode::kWhile || op.opcode == Opcode::kScan ? 2 : 1;
      for (const ComputationPtr& callee : op.called)
        count += runs * counts[callee.get()];
    }
    counts[computation.get()] = std::min(count, 2);
  }
  return counts[module.entry.get()] > 1;
}

std::optional<std::vector<Literal>> ArgumentsOf(
    const Witness& witness, const std::vector<Shape>& shapes) {
  std::vector<Literal> arrays;
  double bytes = 0;
  const std::vector<Shape> leaves = Shape::Tuple(shapes).Leaves();
  for (const Shape& leaf : leaves) {
    bytes += static_cast<double>(leaf.element_count()) * ByteSize(leaf.type());
    if (bytes > kMostArgumentBytes) return std::nullopt;
    // One is in the domain of nearly every op.
    arrays.push_back(
        BroadcastTo({leaf.element_count() * LanesPer(leaf.type())},
                    Literal::FromDoubles(ComponentType(leaf.type()), {}, {1})));
  }
  for (const Witness::Cell& cell : witness.cells) {
    // A branch that is not taken may have read out of range.
    if (cell.array < 0 || cell.position < 0 ||
        cell.position >= leaves[cell.array].element_count())
      continue;
    arrays[cell.array].SetBits(
        cell.position * LanesPer(leaves[cell.array].type()) + cell.part,
        cell.bits);
  }
  for (size_t i = 0; i < leaves.size(); ++i)
    arrays[i] = arrays[i].Reinterpret(leaves[i].type(), leaves[i].dims());
  std::span<const Literal> rest = arrays;
  return Literal::FromLeaves(Shape::Tuple(shapes), rest).elements();
}

}  // namespace
}  // namespace solver

SolverAnswer Solve(const Module& before, const Module& after,
                   const Policy& policy, int64_t steps) {
  const std::vector<Shape> parameters = before.entry->ParameterShapes();
  if (!Compatible(Shape::Tuple(parameters),
                  Shape::Tuple(after.entry->ParameterShapes())) ||
      !Compatible(before.entry->root().shape, after.entry->root().shape)) {
    return {.reason = "the parameters or the results differ in shape"};
  }
  solver::Outcome outcome = solver::Prove(before, after, policy, steps);
  if (outcome.is_proved() && solver::HasSeveralUnstableSorts(after))
    return {.reason = "two sorts may break their ties in different ways"};
  if (outcome.is_proved()) return {SolverAnswer::Kind::kProved};
  if (!outcome.witness) return {.reason = std::move(outcome.reason)};
  std::optional<std::vector<Literal>> arguments =
      solver::ArgumentsOf(*outcome.witness, parameters);
  if (!arguments) {
    return {.reason = "it seems wrong, on inputs too large to run",
            .position = outcome.witness->position};
  }
  return {.kind = SolverAnswer::Kind::kCounterexample,
          .arguments = *std::move(arguments),
          .position = outcome.witness->position};
}

}  // namespace hlocheck

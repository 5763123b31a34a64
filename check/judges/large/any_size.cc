#include "check/judges/large/any_size.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "check/judges/large/cost.h"
#include "check/judges/large/excerpt.h"
#include "check/judges/large/formulas.h"
#include "check/judges/large/lost_terms.h"
#include "check/judges/large/skeleton.h"
#include "check/judges/nan_results.h"
#include "check/judges/samples.h"
#include "check/judges/side_by_side.h"
#include "check/judges/solver/solver.h"
#include "check/report/difference.h"
#include "interpreter/envelope/thresholds.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

// Its dozens of samples then take a fraction of a second.
constexpr double kCostOfASmallOne = 0x1p13;
// And a second.
constexpr double kMostCostOfSamples = 0x1p17;
// One whole run then takes a few seconds.
constexpr double kMostCostOfARun = 0x1p25;

// As many elements are chosen as read no more than this together, or else one.
constexpr int64_t kMostChosen = 64;
constexpr int64_t kElementsInAnExcerpt = int64_t{1} << 13;
constexpr int64_t kMostReadByOne = int64_t{1} << 20;

// A skeleton is asked about only once chosen elements hold, and nothing else
// could clear a large one.
constexpr int64_t kSkeletonPatience = 16;

double CostOfBoth(const Obligation& obligation) {
  return std::max(CostOf(obligation.before.module),
                  CostOf(obligation.after.module));
}

Obligation OnOrdinaryInputs(const Obligation& obligation) {
  return obligation.On(DrawSample(obligation, Sample::kOrdinary, 0, {}));
}

// The last, the first, and then some at random. A fault hides best at a corner,
// so one alone is from the middle.
Dims ChosenPositions(int64_t size, int64_t count) {
  if (size <= count) return DimsExcept(size);
  std::mt19937_64 engine(size);
  Dims positions(count);
  for (int64_t& position : positions) position = engine() % size;
  if (count > 2) {
    positions[0] = size - 1;
    positions[1] = 0;
  }
  return positions;
}

absl::StatusOr<Obligation> Chosen(const Obligation& obligation,
                                  Dims& positions) {
  for (int64_t count = kMostChosen;; count /= 4) {
    positions = ChosenPositions(
        obligation.before.module.entry->root().shape.element_count(), count);
    absl::StatusOr<Obligation> excerpt =
        ExcerptOf(obligation, positions,
                  count > 1 ? kElementsInAnExcerpt : kMostReadByOne);
    if (count == 1 || !absl::IsResourceExhausted(excerpt.status()))
      return excerpt;
  }
}

std::string IndexText(int64_t position, const Dims& dims) {
  Dims index = dims;
  for (size_t d = dims.size(); d-- > 0; position /= dims[d])
    index[d] = position % dims[d];
  return absl::StrCat("[", absl::StrJoin(index, ","), "]");
}

class AnySizeJudge {
 public:
  AnySizeJudge(const Question& question, const JudgingRules& rules,
               const Allowance& allowance)
      : question_(question),
        obligation_(question.obligation),
        shape_(obligation_.before.module.entry->root().shape),
        rules_(rules),
        allowance_(allowance),
        cost_(CostOfBoth(obligation_)) {
    rules_.has_drawn_inputs = true;
    rules_.explains = false;
  }

  Decision Run() {
    if (cost_ <= kCostOfASmallOne) return OnAllInputs(obligation_);
    if (IsElementwise(obligation_))
      return OnAllInputs(SideBySide(obligation_, 1));

    const absl::StatusOr<Obligation> excerpt = Chosen(obligation_, positions_);
    Verdict verdict =
        rules_.policy.exact ? Verdict::kExact : Verdict::kRounding;
    if (excerpt.ok()) {
      const Decision first = OnItsInputs(OnOrdinaryInputs(*excerpt));
      if (first.is_refuted()) return Narrowed(first);
      if (first.holds) verdict = first.judgement.verdict;
      if (const std::optional<Decision> lost = ByLostTerms(*excerpt))
        return Narrowed(*lost);
    }
    const SolverAnswer answer =
        Solve(obligation_.before.module, obligation_.after.module,
              rules_.policy, allowance_.solver_steps);
    if (answer.kind == SolverAnswer::Kind::kProved && !OpensAChoice())
      return Decision::Holds(verdict, JudgeKind::kSolver);
    if (std::optional<Decision> refutation = Confirmed(answer))
      return *refutation;
    if (cost_ <= kMostCostOfSamples) return OnAllInputs(obligation_);

    Decision decision = excerpt.ok() ? ByChosenElements(*excerpt)
                        : cost_ <= kMostCostOfARun
                            ? ByWholeRuns()
                            : TooLarge(excerpt.status().message());
    if (decision.unproved.empty()) decision.unproved = answer.reason;
    return decision;
  }

 private:
  Decision Judged(const Obligation& small, Decision decision) const {
    if (decision.is_refuted()) {
      decision.judgement.excerpt =
          std::make_shared<Obligation>(small.On(decision.witness));
    }
    return decision;
  }

  Decision OnAllInputs(const Obligation& small) const {
    return Judged(small,
                  JudgeOnAllInputs({OnOrdinaryInputs(small), question_.is_cut},
                                   rules_, allowance_));
  }

  Decision OnItsInputs(const Obligation& small) const {
    return Judged(small, JudgeOnItsInputs({small, question_.is_cut}, rules_));
  }

  static Decision TooLarge(std::string_view why) {
    return Decision::Unknown(absl::StrCat(
        "it is too large to run, the solver cannot prove it, and ", why));
  }

  std::optional<Decision> Confirmed(const SolverAnswer& answer) const {
    if (std::optional<Decision> refutation = RefutedAt(answer.position))
      return refutation;
    if (answer.kind != SolverAnswer::Kind::kCounterexample ||
        cost_ > kMostCostOfARun)
      return std::nullopt;
    Decision decision = OnItsInputs(obligation_.On(answer.arguments));
    decision.is_elusive = true;
    return decision.is_refuted() ? std::optional(decision) : std::nullopt;
  }

  // A pass that keeps the reference's bits must not open one either.
  bool OpensAChoice() const {
    return rules_.policy.exact &&
           Solve(obligation_.before.module, obligation_.after.module,
                 HloPolicy(), allowance_.solver_steps)
                   .kind != SolverAnswer::Kind::kProved;
  }

  Decision At(int64_t position, Decision refutation) const {
    refutation.judgement.reason = absl::StrCat(
        "in element ", IndexText(position, shape_.dims()), " of ",
        shape_.ToString(), ", taken by itself: ", refutation.judgement.reason);
    return refutation;
  }

  std::optional<Decision> RefutedAt(std::optional<int64_t> position) const {
    if (!position) return std::nullopt;
    const absl::StatusOr<Obligation> one =
        ExcerptOf(obligation_, {&*position, 1}, kMostReadByOne);
    if (!one.ok()) return std::nullopt;
    const Decision decision = OnAllInputs(*one);
    return decision.is_refuted() ? std::optional(At(*position, decision))
                                 : std::nullopt;
  }

  // To the first of the chosen elements that is wrong.
  Decision Narrowed(const Decision& refutation) const {
    if (positions_.size() == 1) return At(positions_[0], refutation);
    if (refutation.judgement.array == nullptr) return refutation;
    const std::vector<bool>& is_wrong = refutation.judgement.array->is_wrong;
    const size_t first = std::ranges::find(is_wrong, true) - is_wrong.begin();
    if (is_wrong.size() != positions_.size() || first == is_wrong.size())
      return refutation;
    return RefutedAt(positions_[first]).value_or(refutation);
  }

  SolverAnswer SolveSkeletons() const {
    const absl::StatusOr<Module> before = SkeletonOf(obligation_.before.module);
    const absl::StatusOr<Module> after = SkeletonOf(obligation_.after.module);
    if (!before.ok() || !after.ok()) return {};
    return Solve(*before, *after, ExactPolicy(),
                 kSkeletonPatience * allowance_.solver_steps);
  }

  std::optional<Decision> ByLostTerms(const Obligation& small) const {
    for (const std::vector<Literal>& inputs : InputsForLostTerms(small)) {
      Decision decision = OnItsInputs(small.On(inputs));
      decision.is_elusive = true;
      if (decision.is_refuted()) return decision;
    }
    return std::nullopt;
  }

  bool LeavesItsDomain() const {
    const absl::StatusOr<Literal> result =
        Evaluate(OnOrdinaryInputs(obligation_).before, rules_.limits);
    NanResults nan_results;
    if (result.ok()) nan_results.Add(*result);
    return !result.ok() || nan_results.has_seen_nan();
  }

  // One shows all index arithmetic, unless the inputs take part in it.
  Decision ByWholeRuns() const {
    Decision worst = OnItsInputs(OnOrdinaryInputs(obligation_));
    if (worst.holds) worst = ByLostTerms(obligation_).value_or(worst);
    for (const Sample sample :
         {Sample::kInDomain, Sample::kLandmarks, Sample::kOneEdge}) {
      if (!worst.holds) break;
      if (sample == Sample::kInDomain && !LeavesItsDomain()) continue;
      Decision decision =
          OnItsInputs(obligation_.On(DrawSample(obligation_, sample, 1, {})));
      decision.is_elusive |= !IsOrdinary(sample);
      if (decision.is_refuted() ||
          (decision.holds &&
           decision.judgement.verdict > worst.judgement.verdict))
        worst = std::move(decision);
    }
    return worst;
  }

  Decision ByChosenElements(const Obligation& excerpt) const {
    Decision decision = OnAllInputs(excerpt);
    if (!decision.holds)
      return decision.is_refuted() ? Narrowed(decision) : decision;
    const SolverAnswer of_indices = SolveSkeletons();
    if (std::optional<Decision> refutation = RefutedAt(of_indices.position))
      return *refutation;
    if (of_indices.kind != SolverAnswer::Kind::kProved ||
        HasSeveralFormulas(obligation_.before.module) ||
        HasSeveralFormulas(obligation_.after.module)) {
      const Decision whole =
          cost_ > kMostCostOfARun
              ? TooLarge("it may differ where no element was chosen")
              : ByWholeRuns();
      if (whole.is_refuted()) return whole;
      if (whole.judgement.verdict > decision.judgement.verdict)
        decision = whole;
    }
    decision.decided_by = JudgeKind::kChosenElements;
    decision.is_firm = false;
    return decision;
  }

  const Question& question_;
  const Obligation& obligation_;
  const Shape& shape_;
  JudgingRules rules_;
  Allowance allowance_;
  double cost_;
  Dims positions_;  // That were chosen.
};

}  // namespace

bool LooksFalse(const Obligation& obligation, const JudgingRules& rules) {
  // Terms that cancel make one gross difference now and then.
  constexpr uint64_t kDraws = 3;
  const double cost = CostOfBoth(obligation);
  if (CostOf(obligation.before.module) <= kCostOfASmallOne) return false;
  Dims positions;
  absl::StatusOr<Obligation> excerpt = Chosen(obligation, positions);
  if (absl::IsResourceExhausted(excerpt.status()) && cost <= kMostCostOfARun)
    excerpt = obligation;
  for (uint64_t seed = 0; excerpt.ok() && seed < kDraws; ++seed) {
    const Obligation run =
        excerpt->On(DrawSample(*excerpt, Sample::kOrdinary, seed, {}));
    const absl::StatusOr<Literal> was = Evaluate(run.before, rules.limits);
    const absl::StatusOr<Literal> is = Evaluate(run.after, rules.limits);
    if (!was.ok() || !is.ok()) return false;
    int64_t gross = 0;
    for (int64_t i = 0; i < was->element_count(); ++i)
      gross +=
          DistanceAt(*was, *is, i) > kWideShare * std::abs(was->GetComplex(i))
              ? 1
              : 0;
    if (4 * gross < was->element_count() || gross == 0) return false;
  }
  return excerpt.ok();
}

Decision JudgeAtAnySize(const Question& question, const JudgingRules& rules,
                        const Allowance& allowance) {
  return AnySizeJudge(question, rules, allowance).Run();
}

}  // namespace hlocheck

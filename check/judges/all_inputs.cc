#include "check/judges/all_inputs.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "check/judges/branch_coverage.h"
#include "check/judges/exhaustion.h"
#include "check/judges/explanation.h"
#include "check/judges/freedoms.h"
#include "check/judges/large/lost_terms.h"
#include "check/judges/nan_results.h"
#include "check/judges/rewrite.h"
#include "check/judges/samples.h"
#include "check/judges/side_by_side.h"
#include "check/judges/solver/solver.h"
#include "check/judges/trial.h"
#include "hlo/calls/host_callbacks.h"
#include "interpreter/envelope/ops/device_bounds.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

// Enough for each pair of edge values to meet.
constexpr int64_t kInputsSideBySide = 1024;
// For all the pointed samples of one obligation, as WorkOf counts it.
constexpr double kWorkOfSamples = 1e6;
constexpr int kMostRounds = 16;
// A drawn trip count may be huge, and such an input is passed over.
constexpr int64_t kMostLoopSteps = 2000;
constexpr int64_t kMostSkipped = 4;

bool MayBeOpen(const Instruction& op) {
  using enum Opcode;
  return op.Get(attr::kUniqueIndices) || op.Get(attr::kIndicesAreSorted) ||
         op.opcode == kReduce ||
         (IsInteger(op.shape.type()) &&
          (op.opcode == kDivide || op.opcode == kRemainder ||
           op.opcode == kConvert));
}

class AllInputsJudge {
 public:
  AllInputsJudge(const Question& question, const JudgingRules& rules,
                 const Allowance& allowance)
      : question_(question),
        obligation_(question.obligation),
        rules_(rules),
        allowance_(allowance),
        coverage_(obligation_) {
    rules_.explains = false;
  }

  Decision OnItsInputs() {
    Try(obligation_, /*is_ordinary=*/true);
    return refutation_ ? *refutation_ : Conclusion(JudgeKind::kSamples);
  }

  Decision OnAllInputs() {
    if (HasOp(obligation_.before.module, IsHostCallback)) {
      unproved_ = "it calls the host";
      return OnItsInputs();
    }
    Try(obligation_, /*is_ordinary=*/true);
    if (refutation_ && IsOver()) return *refutation_;
    rules_.has_drawn_inputs = true;
    LimitLoops();
    if (IsElementwise(obligation_))
      side_by_side_ = SideBySide(obligation_, kInputsSideBySide);
    for (const auto judge :
         {&AllInputsJudge::ByItsOnlyRun, &AllInputsJudge::ByOrdinarySamples,
          &AllInputsJudge::ByExhaustion, &AllInputsJudge::ByLostTerms,
          &AllInputsJudge::BySolver, &AllInputsJudge::ByPointedSamples}) {
      const std::optional<JudgeKind> proof = (this->*judge)();
      if (refutation_ && (proof || IsOver())) return *refutation_;
      if (proof || IsOver())
        return Conclusion(proof.value_or(JudgeKind::kSamples));
    }
    return refutation_ ? *refutation_ : Conclusion(JudgeKind::kSamples);
  }

 private:
  // Each judge gives its name if it has covered all inputs.

  std::optional<JudgeKind> ByItsOnlyRun() {
    const bool has_no_inputs =
        obligation_.before.arguments.empty() &&
        !obligation_.before.module.entry->has_side_effect() &&
        !obligation_.after.module.entry->has_side_effect();
    return has_no_inputs && has_passed_ ? std::optional(JudgeKind::kNoInputs)
                                        : std::nullopt;
  }

  std::optional<JudgeKind> ByOrdinarySamples() {
    TrySamples({Sample::kDyadic, Sample::kOrdinary}, 1);
    // A proof takes one NaN for another, which the users of a cut may not.
    if (question_.is_cut && side_by_side_)
      TrySamples({Sample::kEdges, Sample::kAnyBits}, 1);
    if (nan_results_.has_seen_nan() || has_seen_unchecked_)
      TrySamples({Sample::kInDomain}, 1);
    return std::nullopt;
  }

  std::optional<JudgeKind> ByExhaustion() {
    bool is_complete = true;
    const std::optional<int64_t> count = ForEveryInput(
        obligation_, allowance_.exhaustion_work, [&](const Obligation& run) {
          is_complete &=
              Try(run, /*is_ordinary=*/false, side_by_side_.has_value());
          return !IsOver() && (is_complete || side_by_side_.has_value());
        });
    if (!count || !is_complete) return std::nullopt;
    worst_.judgement.all_inputs = count;
    return JudgeKind::kExhaustion;
  }

  std::optional<JudgeKind> ByLostTerms() {
    for (const std::vector<Literal>& inputs : InputsForLostTerms(obligation_)) {
      if (!IsOver()) Try(obligation_.On(inputs), /*is_ordinary=*/false);
    }
    return std::nullopt;
  }

  std::optional<JudgeKind> BySolver() {
    if (worst_.judgement.verdict == Verdict::kRewrite) {
      unproved_ = "it is an identity over the reals, and rounds in another way";
      return std::nullopt;
    }
    if (obligation_.before.devices > 0 || obligation_.tiles) {
      unproved_ = "it runs on several devices";
      return std::nullopt;
    }
    SolverAnswer answer =
        Solve(obligation_.before.module, obligation_.after.module,
              rules_.policy, allowance_.solver_steps);
    // A pass that keeps the reference's bits must not open a choice either.
    if (answer.kind == SolverAnswer::Kind::kProved && rules_.policy.exact &&
        HasOp(obligation_.after.module, MayBeOpen))
      answer = Solve(obligation_.before.module, obligation_.after.module,
                     HloPolicy(), allowance_.solver_steps);
    unproved_ = std::move(answer.reason);
    if (answer.kind == SolverAnswer::Kind::kProved && !refutation_)
      return JudgeKind::kSolver;
    if (answer.kind != SolverAnswer::Kind::kCounterexample) return std::nullopt;
    Try(obligation_.On(answer.arguments), /*is_ordinary=*/false);
    unproved_ = "the difference that the solver found is a legal one";
    return std::nullopt;
  }

  std::optional<JudgeKind> ByPointedSamples() {
    using enum Sample;
    constexpr double kKinds = 8;
    const double rounds =
        kWorkOfSamples / kKinds / WorkOf(side_by_side_.value_or(obligation_));
    if (!side_by_side_) {
      const bool is_small = rounds >= 0.25;
      TrySamples({kOneHot}, is_small ? 6 : 3);
      TrySamples({kUniform}, is_small ? kMostRounds : 2);
      TrySamples({kNegative}, 2);
    }
    if (rounds < 0.05) {
      TrySamples({kLandmarks, kOneEdge}, 1);
      return std::nullopt;
    }
    // A scalar, such as a trip count, has one value in each run.
    if (rounds < kMostRounds && !side_by_side_ &&
        std::ranges::count(
            Literal::Tuple(obligation_.before.arguments).Leaves(), 1,
            &Literal::element_count) > 0)
      TrySamples({kLandmarks}, kMostRounds);
    TrySamples({kLandmarks, kDyadicLandmarks, kDyadic, kLarge, kSmall, kOneEdge,
                kEdges, kAnyBits},
               static_cast<int>(std::clamp<double>(
                   rounds, 1, side_by_side_ ? 3 : kMostRounds)));
    return std::nullopt;
  }

  void TrySamples(std::initializer_list<Sample> samples, int rounds) {
    const Obligation& subject = side_by_side_ ? *side_by_side_ : obligation_;
    for (const Sample sample : samples) {
      for (int round = 0; round < rounds && !IsOver(); ++round) {
        Try(subject.On(DrawSample(subject, sample, ++seed_, question_.hints)),
            IsOrdinary(sample), side_by_side_.has_value());
        if (skipped_ > kMostSkipped) break;
      }
    }
  }

  void LimitLoops() {
    rules_.limits.max_loop_steps =
        std::min(rules_.limits.max_loop_steps, kMostLoopSteps);
  }

  bool IsOver() const {
    return (refutation_ && !refutation_->judgement.is_unsafe) ||
           changes_settled_bits_;
  }

  struct Run {
    Evaluated before;
    Evaluated after;
    Decision decision{};
    bool is_out_of_steps = false;  // Only after the rewrite.
  };

  // Nothing if `before` cannot run on these inputs.
  std::optional<Run> RunOf(const Obligation& obligation) const {
    Run run{{obligation.before}, {obligation.after}};
    absl::StatusOr<Literal> expected = Evaluate(
        obligation.before, rules_.limits, nullptr, &run.before.outfeed);
    if (!expected.ok()) return std::nullopt;
    run.before.result = *std::move(expected);
    absl::StatusOr<Decision> decision =
        JudgeRewrite(run.before, run.after, rules_);
    run.is_out_of_steps = absl::IsResourceExhausted(decision.status());
    run.decision = decision.ok()
                       ? *std::move(decision)
                       : Decision{JudgementOfError(decision.status(),
                                                   Verdict::kMiscompile)};
    return run;
  }

  bool Fails(const Obligation& obligation) const {
    const std::optional<Run> run = RunOf(obligation);
    return run && run->decision.is_refuted();
  }

  // A loop that ended soon may now be endless. Any other op may have become a
  // long one.
  void LookForAnEnd(const Obligation& obligation) {
    constexpr int64_t kPatience = 64;
    has_looked_for_an_end_ = true;
    EvaluationLimits limits = rules_.limits;
    limits.max_loop_steps = kPatience * kMostLoopSteps;
    auto runs_on = [&](const Obligation& it) {
      return absl::IsResourceExhausted(Evaluate(it.after, limits).status());
    };
    if (!runs_on(obligation) || runs_on(obligation_)) return;
    undecided_ =
        Decision::Unknown(absl::StrCat("on some inputs that it used to finish "
                                       "on, a loop is still running after ",
                                       limits.max_loop_steps, " steps"));
    undecided_->judgement.verdict = Verdict::kSuspect;
  }

  // Gives whether it passed.
  bool Try(const Obligation& obligation, bool is_ordinary,
           bool is_side_by_side = false) {
    std::optional<Run> run = RunOf(obligation);
    if (!run) {
      ++skipped_;
      return false;
    }
    Decision& decision = run->decision;
    if (run->is_out_of_steps && !has_looked_for_an_end_)
      LookForAnEnd(obligation);
    if (decision.is_refuted()) {
      const std::vector<Literal> witness =
          is_side_by_side
              ? FirstFailure(obligation_, obligation.before.arguments,
                             std::bind_front(&AllInputsJudge::Fails, this))
              : obligation.before.arguments;
      Refute(witness, is_ordinary);
      return false;
    }
    if (!decision.holds) {
      // Edge values often leave little to decide, and noise says nothing there.
      if (is_ordinary && (!undecided_ || decision.judgement.verdict >
                                             undecided_->judgement.verdict))
        undecided_ = std::move(decision);
      return false;
    }
    changes_settled_bits_ |=
        question_.is_cut &&
        ChangesSettledBits(run->before, run->after.result, rules_);
    if (!has_passed_) only_result_ = run->before.result;
    if (only_result_ != run->before.result) only_result_.reset();
    has_passed_ = true;
    has_seen_unchecked_ |= decision.judgement.unchecked > 0;
    nan_results_.Add(run->before.result);
    coverage_.Add(obligation, rules_.limits);
    if (decision.judgement.verdict > worst_.judgement.verdict) {
      worst_.judgement.verdict = decision.judgement.verdict;
      worst_.judgement.reason = decision.judgement.reason;
    }
    return true;
  }

  // On floats without ties, and on integers of any size.
  bool FailsOnMostInputs() const {
    if (HasOp(obligation_.before.module, IsHostCallback)) return false;
    constexpr uint64_t kDraws = 4;
    for (uint64_t seed = 0; seed < kDraws; ++seed) {
      std::vector<Literal> arrays =
          DrawSample(obligation_, Sample::kOrdinary, seed, {});
      const std::vector<Literal> bits =
          DrawSample(obligation_, Sample::kAnyBits, seed, {});
      for (size_t i = 0; i < arrays.size(); ++i) {
        if (IsInteger(arrays[i].type())) arrays[i] = bits[i];
      }
      if (Fails(obligation_.On(arrays))) return true;
    }
    return false;
  }

  void Refute(const std::vector<Literal>& witness, bool is_ordinary) {
    std::optional<Run> run = RunOf(obligation_.On(witness));
    if (!run || !run->decision.is_refuted()) {
      undecided_ = Decision::Unknown("an input that failed did not fail again");
      undecided_->judgement.verdict = Verdict::kSuspect;
      return;
    }
    Decision& decision = run->decision;
    decision.witness = Literal::Tuple(witness).Leaves();
    decision.judgement.is_unsafe =
        (decision.is_identity == true && !is_ordinary) ||
        NeedsExtremes(witness,
                      Literal::Tuple({run->before.result, run->after.result}),
                      [&](const std::vector<Literal>& tame) {
                        return Fails(obligation_.On(tame));
                      });
    LimitLoops();
    // No sample of a larger module would show a loss of accuracy.
    decision.is_elusive =
        WithLessAccuracy(obligation_, rules_.policy) || !FailsOnMostInputs();
    if (!refutation_ || !decision.judgement.is_unsafe)
      refutation_ = std::move(decision);
  }

  Decision Conclusion(JudgeKind decided_by) {
    if (changes_settled_bits_) return Decision::Unknown(kOtherSpecialBits);
    worst_.decided_by = decided_by;
    worst_.is_firm = IsProof(decided_by);
    if (IsProof(decided_by)) return worst_;
    worst_.unproved = unproved_;
    if (undecided_ &&
        (!has_passed_ || undecided_->judgement.verdict == Verdict::kSuspect))
      return *undecided_;
    if (!has_passed_) return Decision::Unknown("it ran on none of the inputs");
    if (std::optional<Judgement> objection =
            nan_results_.Objection(obligation_.before.module))
      return {*std::move(objection)};
    if (only_result_ && only_result_->type() == ElementType::kPred && seed_ > 0)
      return Decision::Unknown("its answer was the same on all the samples");
    if (const std::string name = coverage_.Unreached(); !name.empty()) {
      return Decision::Unknown(
          absl::StrCat("%", name, " has changed, and no input reached it"));
    }
    return worst_;
  }

  const Question& question_;
  const Obligation& obligation_;
  JudgingRules rules_;
  Allowance allowance_;
  std::optional<Obligation> side_by_side_;
  uint64_t seed_ = 0;

  Decision worst_ = Decision::Holds(Verdict::kExact, JudgeKind::kSamples);
  std::optional<Decision> refutation_;
  std::optional<Decision> undecided_;
  std::string unproved_;
  NanResults nan_results_;
  BranchCoverage coverage_;
  int64_t skipped_ = 0;
  bool has_passed_ = false;
  bool has_looked_for_an_end_ = false;
  // The first result, until another differs from it.
  std::optional<Literal> only_result_;
  bool has_seen_unchecked_ = false;
  bool changes_settled_bits_ = false;
};

}  // namespace

Decision JudgeOnAllInputs(const Question& question, const JudgingRules& rules,
                          const Allowance& allowance) {
  return AllInputsJudge(question, rules, allowance).OnAllInputs();
}

Decision JudgeOnItsInputs(const Question& question, const JudgingRules& rules) {
  return AllInputsJudge(question, rules, {}).OnItsInputs();
}

bool CommunicatesIn(const Obligation& obligation) {
  auto communicates = [](const Instruction& op) {
    return CrossesDevices(op) || FamilyOf(op.opcode) == OpFamily::kCollective;
  };
  return HasOp(obligation.before.module, communicates) ||
         HasOp(obligation.after.module, communicates);
}

}  // namespace hlocheck

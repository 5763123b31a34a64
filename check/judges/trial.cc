#include "check/judges/trial.h"

#include <cmath>
#include <complex>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "check/judges/arithmetic.h"
#include "check/judges/explanation.h"
#include "check/judges/reals.h"
#include "check/judges/result.h"
#include "hlo/status_macros.h"
#include "interpreter/envelope/envelope.h"
#include "interpreter/envelope/thresholds.h"

namespace hlocheck {
namespace {

bool HasOtherSpecials(const MarkedArray& array) {
  for (size_t i = 0; i < array.is_wrong.size(); ++i) {
    if (array.is_wrong[i] &&
        std::isinf(DistanceAt(array.expected, array.observed, i)))
      return true;
  }
  return false;
}

// As when a new intermediate value overflows, or underflows to zero.
bool IsFarOff(const MarkedArray& array) {
  const double typical = MedianMagnitude(array.expected);
  for (size_t i = 0; i < array.is_wrong.size(); ++i) {
    const double scale =
        std::fmax(std::abs(array.expected.GetComplex(i)), typical);
    if (array.is_wrong[i] &&
        DistanceAt(array.expected, array.observed, i) > kWideShare * scale)
      return true;
  }
  return HasOtherSpecials(array);
}

class Trial {
 public:
  Trial(const Obligation& obligation, const JudgingRules& rules,
        const TrialOptions& options, const Evaluated& before,
        const Literal& observed)
      : obligation_(obligation),
        rules_(rules),
        options_(options),
        before_(before),
        observed_(observed) {}

  absl::StatusOr<Decision> Run() {
    if (SameResult(before_.result, observed_))
      return Decision::Holds(Verdict::kExact, JudgeKind::kEqualBits);
    if (rules_.policy.exact &&
        !Compatible(before_.result.shape(), observed_.shape()))
      return ByTheResult(JudgeKind::kEqualBits);
    ASSIGN_OR_RETURN(const Assessment tight, AssessUnder(rules_.policy));
    ASSIGN_OR_RETURN(Decision decision, tight.deviation
                                            ? Outside(*tight.deviation)
                                            : Inside(tight));
    decision.is_identity = is_identity_;
    return decision;
  }

 private:
  absl::StatusOr<Assessment> AssessUnder(const Policy& policy) const {
    return Assess(before_.program, observed_, policy, nullptr, rules_.limits);
  }

  absl::StatusOr<Decision> ByTheResult(JudgeKind decided_by) const {
    ASSIGN_OR_RETURN(Judgement judgement,
                     Judge(before_, observed_, rules_.policy,
                           {.explains = rules_.explains}, rules_.limits));
    const bool holds = judgement.verdict <= Verdict::kRewrite;
    return Decision{.judgement = std::move(judgement),
                    .holds = holds,
                    .decided_by = decided_by};
  }

  absl::StatusOr<Decision> Inside(const Assessment& tight) {
    const bool is_wide = tight.counts.unchecked > 0;
    if ((is_wide || options_.wants_firmness) &&
        NarrowingIn(obligation_) == Narrowing::kNo) {
      is_identity_ = IsIdentity(obligation_, rules_, options_.choosing,
                                /*tames=*/false);
      if (is_identity_ == true)
        return Decision::Holds(Verdict::kRounding, JudgeKind::kReals);
    }
    // Without inputs, the result is a folded constant with errors of its own.
    if (is_wide && is_identity_ == false &&
        !before_.program.arguments.empty()) {
      return Decision{{.verdict = Verdict::kSuspect,
                       .unchecked = tight.counts.unchecked_share(),
                       .reason = "the two differ over the reals, though by no "
                                 "more than its wide bounds allow"},
                      false,
                      JudgeKind::kReals};
    }
    if (is_wide || rules_.explains)
      return ByTheResult(is_wide ? JudgeKind::kStatistics : JudgeKind::kBounds);
    Decision decision = Decision::Holds(Verdict::kRounding, JudgeKind::kBounds);
    decision.judgement.unchecked = tight.counts.unchecked_share();
    return decision;
  }

  // A law of a function may hold and yet lose a guard, as exp(x) - 1 does for
  // expm1, so it must also be about as accurate. A regrouping need not be.
  absl::StatusOr<bool> IsAccurateEnough(const Deviation& deviation,
                                        bool is_regrouping) const {
    if (is_regrouping &&
        (rules_.has_drawn_inputs || !IsFarOff(deviation.array)))
      return true;
    Policy loose = rules_.policy;
    loose.algebraic = true;
    ASSIGN_OR_RETURN(const Assessment assessment, AssessUnder(loose));
    return !assessment.deviation;
  }

  absl::StatusOr<Decision> Outside(const Deviation& deviation) {
    Decision decision{.judgement = {.verdict = Verdict::kMiscompile},
                      .is_elusive = true};
    Deviation shown = deviation;
    if (!options_.is_whole) shown.output.reset();
    Locate(before_.program.module, shown, decision.judgement);
    if (options_.choosing && BreaksItsOwnPromise())
      return Decision::Holds(Verdict::kRounding, JudgeKind::kFreedoms);
    const Narrowing narrowing = NarrowingIn(obligation_);
    if (!rules_.policy.rewrites || narrowing == Narrowing::kYes ||
        !IsFloat(ComponentType(deviation.array.expected.type())))
      return decision;
    const bool is_regrouping =
        narrowing == Narrowing::kNo && IsRegrouping(obligation_);
    is_identity_ = IsIdentity(obligation_, rules_, options_.choosing,
                              is_regrouping && rules_.has_drawn_inputs);
    if (is_identity_ == false) return decision;
    ASSIGN_OR_RETURN(
        const bool is_accurate,
        IsAccurateEnough(deviation, is_regrouping && is_identity_));
    if (!is_accurate || (!is_identity_ && HasOtherSpecials(deviation.array)))
      return decision;
    Decision excused =
        is_identity_ ? Decision::Holds(Verdict::kRewrite, JudgeKind::kReals)
                     : Decision{{.verdict = Verdict::kSuspect}};
    excused.judgement.reason = absl::StrCat(
        "it gives ", deviation.observed, " for ", deviation.expected,
        is_identity_
            ? ": the two are the same over the reals, and round in other ways"
            : ", and f64 cannot tell if the two are the same over the reals");
    excused.judgement.array = decision.judgement.array;
    return excused;
  }

  // Then any result is legal, though the bounds keep to the usual one.
  bool BreaksItsOwnPromise() const {
    const absl::StatusOr<Literal> other =
        EvaluateChoosing(before_.program, options_.choosing, rules_.limits);
    if (!other.ok()) return false;
    const absl::StatusOr<Assessment> it =
        Assess(before_.program, *other, rules_.policy, nullptr, rules_.limits);
    return it.ok() && it->deviation &&
           HasOp(before_.program.module, [](const Instruction& op) {
             return op.Get(attr::kIndicesAreSorted) ||
                    op.Get(attr::kUniqueIndices);
           });
  }

  const Obligation& obligation_;
  const JudgingRules& rules_;
  const TrialOptions& options_;
  const Evaluated& before_;
  const Literal& observed_;
  std::optional<bool> is_identity_;
};

absl::StatusOr<Decision> TryOrFail(const Obligation& obligation,
                                   const JudgingRules& rules,
                                   const TrialOptions& options) {
  Evaluated before{obligation.before};
  ASSIGN_OR_RETURN(before.result, EvaluateChoosing(before.program, std::nullopt,
                                                   rules.limits));
  ASSIGN_OR_RETURN(
      const Literal result,
      EvaluateChoosing(obligation.after, options.choosing, rules.limits));
  std::optional<Decision> worst;
  const Literal* last = nullptr;
  for (const Literal& observed : obligation.AsResultsOfBefore(result)) {
    if (last != nullptr && *last == observed) continue;
    last = &observed;
    ASSIGN_OR_RETURN(Decision decision,
                     Trial(obligation, rules, options, before, observed).Run());
    if (decision.holds && options.is_cut &&
        ChangesSettledBits(before, observed, rules)) {
      decision = Decision::Unknown(kOtherSpecialBits);
    }
    if (!worst || decision.judgement.verdict > worst->judgement.verdict)
      worst = std::move(decision);
  }
  for (const Literal& array : before.result.Leaves())
    worst->elements += array.element_count();
  return *std::move(worst);
}

}  // namespace

Decision Try(const Obligation& obligation, const JudgingRules& rules,
             const TrialOptions& options) {
  absl::StatusOr<Decision> decision = TryOrFail(obligation, rules, options);
  return decision.ok()
             ? *std::move(decision)
             : Decision::Unknown(std::string(decision.status().message()));
}

bool ChangesSettledBits(const Evaluated& before, const Literal& observed,
                        const JudgingRules& rules) {
  const Literal& expected = before.result;
  if (!IsFloat(ComponentType(expected.type())) ||
      expected.dims() != observed.dims() || expected == observed)
    return false;
  const int64_t size = ByteSize(expected.type());
  std::vector<Enclosure> legal;
  for (int64_t i = 0; i < expected.element_count(); ++i) {
    if (DistanceAt(expected, observed, i) != 0 ||
        std::memcmp(expected.data() + i * size, observed.data() + i * size,
                    size) == 0) {
      continue;
    }
    if (legal.empty()) {
      absl::StatusOr<std::vector<Enclosure>> each = Enclose(
          before.program, rules.policy.exact ? HloPolicy() : rules.policy,
          rules.limits);
      if (!each.ok()) return true;
      legal = *std::move(each);
    }
    const int64_t count = legal[0].element_count();
    if (legal[i / count].at(i % count).range.pinned) return true;
  }
  return false;
}

}  // namespace hlocheck

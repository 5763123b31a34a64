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
  Trial(const Obligation& obligation, const Terms& terms,
        const TrialOptions& options, const Evaluated& before,
        const Literal& observed)
      : obligation_(obligation),
        terms_(terms),
        options_(options),
        before_(before),
        observed_(observed) {}

  absl::StatusOr<Ruling> Run() {
    if (SameResult(before_.result, observed_))
      return Ruling::Holds(Verdict::kExact, Grounds::kEqualBits);
    if (terms_.policy.exact &&
        !Compatible(before_.result.shape(), observed_.shape()))
      return ByTheResult(Grounds::kEqualBits);
    ASSIGN_OR_RETURN(const Assessment tight, AssessUnder(terms_.policy));
    ASSIGN_OR_RETURN(Ruling ruling, tight.deviation ? Outside(*tight.deviation)
                                                    : Inside(tight));
    ruling.is_identity = is_identity_;
    return ruling;
  }

 private:
  absl::StatusOr<Assessment> AssessUnder(const Policy& policy) const {
    return Assess(before_.program, observed_, policy, nullptr, terms_.limits);
  }

  absl::StatusOr<Ruling> ByTheResult(Grounds grounds) const {
    ASSIGN_OR_RETURN(Judgement judgement,
                     Judge(before_, observed_, terms_.policy,
                           {.explains = terms_.explains}, terms_.limits));
    const bool holds = judgement.verdict <= Verdict::kRewrite;
    return Ruling{
        .judgement = std::move(judgement), .holds = holds, .grounds = grounds};
  }

  absl::StatusOr<Ruling> Inside(const Assessment& tight) {
    const bool is_wide = tight.tally.unchecked > 0;
    if ((is_wide || options_.wants_firmness) &&
        NarrowingIn(obligation_) == Narrowing::kNo) {
      is_identity_ = IsIdentity(obligation_, terms_, options_.choosing,
                                /*tames=*/false);
      if (is_identity_ == true)
        return Ruling::Holds(Verdict::kRounding, Grounds::kReals);
    }
    // Without inputs, the result is a folded constant with errors of its own.
    if (is_wide && is_identity_ == false &&
        !before_.program.arguments.empty()) {
      return Ruling{{.verdict = Verdict::kSuspect,
                     .unchecked = tight.tally.unchecked_share(),
                     .reason = "the two differ over the reals, though by no "
                               "more than its wide bounds allow"},
                    false,
                    Grounds::kReals};
    }
    if (is_wide || terms_.explains)
      return ByTheResult(is_wide ? Grounds::kStatistics : Grounds::kBounds);
    Ruling ruling = Ruling::Holds(Verdict::kRounding, Grounds::kBounds);
    ruling.judgement.unchecked = tight.tally.unchecked_share();
    return ruling;
  }

  // A law of a function may hold and yet lose a guard, as exp(x) - 1 does for
  // expm1, so it must also be about as accurate. A regrouping need not be.
  absl::StatusOr<bool> IsAccurateEnough(const Deviation& deviation,
                                        bool is_regrouping) const {
    if (is_regrouping &&
        (terms_.has_drawn_inputs || !IsFarOff(deviation.array)))
      return true;
    Policy loose = terms_.policy;
    loose.algebraic = true;
    ASSIGN_OR_RETURN(const Assessment assessment, AssessUnder(loose));
    return !assessment.deviation;
  }

  absl::StatusOr<Ruling> Outside(const Deviation& deviation) {
    Ruling ruling{.judgement = {.verdict = Verdict::kMiscompile},
                  .is_elusive = true};
    Deviation shown = deviation;
    if (!options_.is_whole) shown.output.reset();
    Locate(before_.program.module, shown, ruling.judgement);
    if (options_.choosing && BreaksItsOwnPromise())
      return Ruling::Holds(Verdict::kRounding, Grounds::kFreedoms);
    const Narrowing narrowing = NarrowingIn(obligation_);
    if (!terms_.policy.rewrites || narrowing == Narrowing::kYes ||
        !IsFloat(ComponentType(deviation.array.expected.type())))
      return ruling;
    const bool is_regrouping =
        narrowing == Narrowing::kNo && IsRegrouping(obligation_);
    is_identity_ = IsIdentity(obligation_, terms_, options_.choosing,
                              is_regrouping && terms_.has_drawn_inputs);
    if (is_identity_ == false) return ruling;
    ASSIGN_OR_RETURN(
        const bool is_accurate,
        IsAccurateEnough(deviation, is_regrouping && is_identity_));
    if (!is_accurate || (!is_identity_ && HasOtherSpecials(deviation.array)))
      return ruling;
    Ruling excused = is_identity_
                         ? Ruling::Holds(Verdict::kRewrite, Grounds::kReals)
                         : Ruling{{.verdict = Verdict::kSuspect}};
    excused.judgement.reason = absl::StrCat(
        "it gives ", deviation.observed, " for ", deviation.expected,
        is_identity_
            ? ": the two are the same over the reals, and round in other ways"
            : ", and f64 cannot tell if the two are the same over the reals");
    excused.judgement.array = ruling.judgement.array;
    return excused;
  }

  // Then any result is legal, though the bounds keep to the usual one.
  bool BreaksItsOwnPromise() const {
    const absl::StatusOr<Literal> other =
        EvaluateChoosing(before_.program, options_.choosing, terms_.limits);
    if (!other.ok()) return false;
    const absl::StatusOr<Assessment> it =
        Assess(before_.program, *other, terms_.policy, nullptr, terms_.limits);
    return it.ok() && it->deviation &&
           HasOp(before_.program.module, [](const Instruction& op) {
             return op.Get(attr::kIndicesAreSorted) ||
                    op.Get(attr::kUniqueIndices);
           });
  }

  const Obligation& obligation_;
  const Terms& terms_;
  const TrialOptions& options_;
  const Evaluated& before_;
  const Literal& observed_;
  std::optional<bool> is_identity_;
};

absl::StatusOr<Ruling> TryOrFail(const Obligation& obligation,
                                 const Terms& terms,
                                 const TrialOptions& options) {
  Evaluated before{obligation.before};
  ASSIGN_OR_RETURN(before.result, EvaluateChoosing(before.program, std::nullopt,
                                                   terms.limits));
  ASSIGN_OR_RETURN(
      const Literal result,
      EvaluateChoosing(obligation.after, options.choosing, terms.limits));
  std::optional<Ruling> worst;
  const Literal* last = nullptr;
  for (const Literal& observed : obligation.AsResultsOfBefore(result)) {
    if (last != nullptr && *last == observed) continue;
    last = &observed;
    ASSIGN_OR_RETURN(Ruling ruling,
                     Trial(obligation, terms, options, before, observed).Run());
    if (ruling.holds && options.is_cut &&
        ChangesSettledBits(before, observed, terms)) {
      ruling = Ruling::Unknown(kOtherSpecialBits);
    }
    if (!worst || ruling.judgement.verdict > worst->judgement.verdict)
      worst = std::move(ruling);
  }
  for (const Literal& array : before.result.Leaves())
    worst->elements += array.element_count();
  return *std::move(worst);
}

}  // namespace

Ruling Try(const Obligation& obligation, const Terms& terms,
           const TrialOptions& options) {
  absl::StatusOr<Ruling> ruling = TryOrFail(obligation, terms, options);
  return ruling.ok() ? *std::move(ruling)
                     : Ruling::Unknown(std::string(ruling.status().message()));
}

bool ChangesSettledBits(const Evaluated& before, const Literal& observed,
                        const Terms& terms) {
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
          before.program, terms.policy.exact ? HloPolicy() : terms.policy,
          terms.limits);
      if (!each.ok()) return true;
      legal = *std::move(each);
    }
    const int64_t count = legal[0].element_count();
    if (legal[i / count].at(i % count).range.pinned) return true;
  }
  return false;
}

}  // namespace hlocheck

#include "check/judges/reals.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <map>
#include <span>
#include <utility>

#include "check/judges/arithmetic.h"
#include "check/judges/explanation.h"
#include "check/judges/side_by_side.h"
#include "check/judges/widening.h"
#include "check/stages/partitioning.h"
#include "hlo/status_macros.h"
#include "interpreter/envelope/envelope.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

// Of a value: too little for an f32 to show, and far more than f64 loses.
constexpr double kNoGap = 0x1p-40;
// Of an array's typical value, where terms cancel and the bounds allow it.
constexpr double kNoGapBesideOthers = 0x1p-32;
// Where there are no bounds, it must be this small beside its own value too.
constexpr double kNoGapOfItsOwn = 0x1p-10;
// In roundings of the narrowest format: what a folded constant or an expanded
// function may come to, where the bounds allow it.
constexpr double kRoundingsOfAFolding = 64;
constexpr double kWidestFolding = 0.25;
// Sixteen such factors stay within the range of f64.
constexpr int kTameExponent = 60;
constexpr double kSurelyTame = uint64_t{1} << (kTameExponent - 1);

// `infinity` takes the place of one, with its sign.
Literal Tamed(const Literal& array, double infinity) {
  if (!IsFloat(ComponentType(array.type()))) return array;
  Literal parts = array.Reinterpret(ElementType::kF64, {array.byte_size() / 8});
  for (double& value :
       std::span(reinterpret_cast<double*>(parts.mutable_data()),
                 parts.element_count())) {
    if (std::fabs(value) * kSurelyTame > 1 && std::fabs(value) < kSurelyTame)
      continue;
    if (value == 0 && std::isfinite(infinity))
      value = std::copysign(1 / infinity, value);
    int exponent = 0;
    const double fraction = std::frexp(value, &exponent);
    value = std::isinf(value)
                ? std::copysign(infinity, value)
                : std::ldexp(fraction, std::clamp(exponent, -kTameExponent,
                                                  kTameExponent));
  }
  return parts.Reinterpret(array.type(), array.dims());
}

absl::StatusOr<Obligation> Widened(const Obligation& obligation,
                                   const Policy& policy,
                                   std::optional<double> infinity) {
  Obligation wide = obligation;
  for (Program* side : {&wide.before, &wide.after}) {
    ASSIGN_OR_RETURN(side->module,
                     InDoubles(side->module, !policy.excess_precision));
  }
  if (wide.tiles) {
    ASSIGN_OR_RETURN(Partitioning tiles,
                     Partitioning::Of(wide.before.module, wide.after.module));
    wide.tiles = std::make_shared<Partitioning>(std::move(tiles));
  }
  std::vector<Literal> arrays =
      InDoubles(Literal::Tuple(obligation.before.arguments)).Leaves();
  for (Literal& array : arrays)
    array = infinity ? Tamed(array, *infinity) : array;
  return wide.On(arrays);
}

bool IsFloatConstant(const Instruction& op) {
  return op.literal && IsFloat(ComponentType(op.shape.type()));
}

// By their magnitudes, since a sign is moved exactly, with their finest
// formats.
using Constants = std::map<double, const FloatFormat*>;

const FloatFormat* Finer(const FloatFormat* a, const FloatFormat* b) {
  return a == nullptr || b->precision() > a->precision() ? b : a;
}

Constants ConstantsIn(const Module& module) {
  Constants values;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      for (int64_t i = 0; IsFloatConstant(op) && i < op.shape.element_count();
           ++i) {
        const double size = std::abs(op.literal->GetComplex(i));
        if (std::isfinite(size) && size != 0)
          values[size] = Finer(values[size], &FormatOf(op.shape.type()));
      }
    }
  }
  return values;
}

// Gives each constant that a rewrite may have made the reals that it may stand
// for. If one is gone and none is new, it was folded into one that is left.
class Foldings {
 public:
  explicit Foldings(const Obligation& obligation)
      : folded_(ConstantsIn(obligation.after.module)) {
    constexpr int kMostRoundings = 4;
    const Constants old = ConstantsIn(obligation.before.module);
    const FloatFormat* source = nullptr;
    int gone = 0;
    for (const auto& [size, format] : old) {
      if (folded_.contains(size)) continue;
      source = Finer(source, format);
      ++gone;
    }
    roundings_ = std::clamp(gone, 1, kMostRoundings);
    const bool is_absorbed =
        gone > 0 && std::ssize(old) - gone == std::ssize(folded_);
    if (!is_absorbed)
      std::erase_if(folded_,
                    [&](const auto& it) { return old.contains(it.first); });
    for (auto& [size, format] : folded_) format = Finer(source, format);
  }

  bool has_any() const { return !folded_.empty(); }

  void operator()(const Instruction& op, Enclosure& value) const {
    if (!IsFloatConstant(op)) return;
    std::vector<Range> ranges(value.element_count());
    for (size_t i = 0; i < ranges.size(); ++i) {
      const Bounded element = value.at(i);
      const double real = element.center[0].real();
      const auto found = folded_.find(MagnitudeOf(value.type(), element));
      ranges[i] = element.range;
      if (found == folded_.end()) continue;
      const auto [inward, outward] = HalfSteps(found->first, *found->second);
      ranges[i] = IsComplex(value.type())
                      ? Within(value.type(), element.center, 4 * outward)
                  : real < 0 ? Range{real - outward, real + inward}
                             : Range{real - inward, real + outward};
    }
    value = Enclosure(value.center(), std::move(ranges));
  }

 private:
  // Towards zero, and away from it.
  std::pair<double, double> HalfSteps(double size,
                                      const FloatFormat& format) const {
    int exponent = 0;
    const bool is_power = std::frexp(size, &exponent) == 0.5;
    const double step =
        roundings_ * std::ldexp(format.UnitRoundoff(), exponent - 1);
    const double least = format.MinPositive() / 2;
    return {std::max(is_power ? step / 2 : step, least), std::max(step, least)};
  }

  Constants folded_;
  int roundings_;
};

bool HasFunction(const Module& module) {
  return HasOp(module, [](const Instruction& op) {
    return HasTrait(op.opcode, trait::kApproximate);
  });
}

Policy PolicyInDoubles(const Policy& policy) {
  return {.function_error = 4,
          .open_integer_results = policy.open_integer_results,
          .reorders_combiners = policy.reorders_combiners,
          .min_max_drop_nan = policy.min_max_drop_nan,
          .algebraic = true};
}

bool IsFinite(std::complex<double> x) { return std::isfinite(std::abs(x)); }

bool HasNoGap(const Literal& a, const Literal& b, int64_t i, double share,
              bool forgives_poles) {
  if (DistanceAt(a, b, i) == 0) return true;
  if (!IsFloat(ComponentType(a.type()))) return false;
  if (IsFinite(a.GetComplex(i)))
    return DistanceAt(a, b, i) <= share * std::abs(a.GetComplex(i));
  // At a pole, a regrouping may turn an infinity into NaN, or NaN into one.
  const bool has_nan = std::isnan(a.GetDouble(i)) || std::isnan(b.GetDouble(i));
  return forgives_poles && has_nan && !IsFinite(b.GetComplex(i));
}

bool Overlap(ElementType type, const Bounded& a, const Bounded& b, double gap) {
  if (IsComplex(type)) return !(gap > RadiusOf(type, a) + RadiusOf(type, b));
  return (a.range.may_nan && b.range.may_nan) ||
         std::max(a.range.lo, b.range.lo) <= std::min(a.range.hi, b.range.hi);
}

void AppendArrays(const Enclosure& value, std::vector<Enclosure>& arrays) {
  if (!value.is_tuple() && value.center().is_array()) arrays.push_back(value);
  for (const Enclosure& element : value.elements())
    AppendArrays(element, arrays);
}

// The arrays of each device in turn.
std::vector<Literal> Spread(const Literal& result, int64_t devices) {
  if (devices == 0) return result.Leaves();
  std::vector<Literal> parts;
  for (int64_t i = 0; i < devices; ++i) parts.push_back(PartOf(result, i));
  return Literal::Tuple(std::move(parts)).Leaves();
}

class Comparison {
 public:
  Comparison(const Obligation& narrow, const Obligation& wide,
             const JudgingRules& rules, bool forgives_poles)
      : narrow_(narrow),
        wide_(wide),
        rules_(rules),
        forgives_poles_(forgives_poles) {
    const auto formats = FormatsIn(narrow.before.module);
    for (const FloatFormat* format : formats) {
      coarsest_ = std::max(coarsest_, format->UnitRoundoff());
      finest_ = std::min(finest_, format->UnitRoundoff());
    }
  }

  absl::StatusOr<std::optional<bool>> Of(const Literal& expected,
                                         const Literal& observed) {
    if (!Compatible(expected.shape(), observed.shape())) return false;
    const std::vector<Literal> was = Spread(expected, wide_.before.devices);
    const std::vector<Literal> is = Spread(observed, wide_.before.devices);
    const double no_gap = finest_ > kNoGap ? kNoGap : 0;
    std::optional<bool> answer = true;
    for (size_t k = 0; k < was.size(); ++k) {
      std::optional<double> typical;
      for (int64_t i = 0; i < was[k].element_count(); ++i) {
        if (HasNoGap(was[k], is[k], i, no_gap, forgives_poles_)) continue;
        RETURN_IF_ERROR(FindBounds());
        const double gap = DistanceAt(was[k], is[k], i);
        const Bounded after =
            wide_.tiles ? Enclosure(is[k]).at(i) : after_[k].at(i);
        if (!Overlap(was[k].type(), before_[k].at(i), after, gap)) return false;
        if (!typical) typical = MedianMagnitude(was[k]);
        const double size = std::abs(was[k].GetComplex(i));
        const double scale =
            std::fmax(std::isfinite(size) ? size : 0, *typical);
        // Bounds that would admit anything do not show that a gap is rounding.
        const double width = IsFloat(ComponentType(was[k].type()))
                                 ? RadiusOf(was[k].type(), before_[k].at(i)) +
                                       RadiusOf(was[k].type(), after)
                                 : kInfinity;
        // They are of the reference's choices, and the gap may be of others.
        if (gap > 2 * width) return false;
        const bool is_rounding =
            width <= allowed_ * scale ||
            (gap <= kNoGapBesideOthers * scale &&
             (std::isfinite(width) || gap <= kNoGapOfItsOwn * size));
        if (!is_rounding || !std::isfinite(gap)) answer.reset();
      }
    }
    return answer;
  }

 private:
  absl::Status FindBounds() {
    if (!before_.empty()) return absl::OkStatus();
    const Foldings foldings(narrow_);
    const bool has_function =
        HasFunction(narrow_.before.module) && !wide_.tiles;
    allowed_ = kNoGapBesideOthers;
    if (foldings.has_any())
      allowed_ = std::clamp(kRoundingsOfAFolding * coarsest_, allowed_,
                            kWidestFolding);
    Policy policy = PolicyInDoubles(rules_.policy);
    ASSIGN_OR_RETURN(
        const std::vector<Enclosure> is,
        wide_.tiles ? std::vector<Enclosure>()
                    : Enclose(wide_.after, policy, rules_.limits, foldings));
    // Only new constants can approximate a function.
    if (has_function && foldings.has_any() && finest_ > kNoGap)
      policy.function_error = std::ldexp(rules_.policy.function_error, 53 - 24);
    ASSIGN_OR_RETURN(const std::vector<Enclosure> was,
                     Enclose(wide_.before, policy, rules_.limits));
    AppendArrays(Enclosure::Tuple(was), before_);
    AppendArrays(Enclosure::Tuple(is), after_);
    const bool fits =
        wide_.tiles ||
        std::ranges::equal(before_, after_, {}, &Enclosure::element_count,
                           &Enclosure::element_count);
    return fits ? absl::OkStatus() : absl::UnknownError("sizes differ");
  }

  const Obligation& narrow_;
  const Obligation& wide_;
  const JudgingRules& rules_;
  bool forgives_poles_;
  double coarsest_ = 0;
  double finest_ = 1;
  double allowed_ = 0;
  std::vector<Enclosure> before_;
  std::vector<Enclosure> after_;
};

struct Taming {
  // What takes the place of an infinite input. If finite, zeros become tiny
  // too.
  std::optional<double> infinity{};
  bool forgives_poles = false;
  bool has_met_a_pole = false;
};

absl::StatusOr<std::optional<bool>> Compare(const Obligation& obligation,
                                            const JudgingRules& rules,
                                            Choosing choosing, Taming& taming) {
  ASSIGN_OR_RETURN(const Obligation wide,
                   Widened(obligation, rules.policy, taming.infinity));
  ASSIGN_OR_RETURN(const Literal expected,
                   EvaluateChoosing(wide.before, std::nullopt, rules.limits));
  ASSIGN_OR_RETURN(const Literal result,
                   EvaluateChoosing(wide.after, choosing, rules.limits));
  for (const Literal& array : expected.Leaves()) {
    for (int64_t i = 0; taming.infinity && i < array.element_count(); ++i)
      taming.has_met_a_pole |= std::isinf(std::abs(array.GetComplex(i)));
  }
  Comparison comparison(obligation, wide, rules, taming.forgives_poles);
  for (const Literal& observed : wide.AsResultsOfBefore(result)) {
    ASSIGN_OR_RETURN(const std::optional<bool> answer,
                     comparison.Of(expected, observed));
    if (answer != true) return answer;
  }
  return true;
}

// A few elements of a long elementwise one, which refute most that are false.
std::optional<Obligation> FewElementsOf(const Obligation& obligation) {
  constexpr int64_t kFew = 251;
  constexpr int64_t kLong = 16 * kFew;
  const Shape& shape = obligation.before.module.entry->root().shape;
  if (!shape.is_array() || shape.element_count() < kLong || obligation.tiles ||
      obligation.before.devices > 0 || !IsElementwise(obligation))
    return std::nullopt;
  std::vector<Literal> arrays;
  for (const Literal& array : obligation.before.arguments) {
    Dims positions;
    for (int64_t i = 0; i < kFew; ++i)
      positions.push_back(i * array.element_count() / kFew);
    arrays.push_back(TakeElements(array, positions, {kFew}));
  }
  return SideBySide(obligation, kFew).On(arrays);
}

}  // namespace

std::optional<bool> IsIdentity(const Obligation& obligation,
                               const JudgingRules& rules, Choosing choosing,
                               bool tames) {
  if (FormatsIn(obligation.before.module).empty()) return std::nullopt;
  if (const std::optional<Obligation> few = FewElementsOf(obligation);
      few && IsIdentity(*few, rules, choosing, tames) == false)
    return false;
  auto compare = [&](Taming& taming) {
    return Compare(obligation, rules, choosing, taming).value_or(std::nullopt);
  };
  Taming moderate;
  if (tames) moderate.infinity = std::ldexp(1, kTameExponent);
  const std::optional<bool> answer = compare(moderate);
  if (!tames || answer != true) return answer;
  // An infinity must also reach the same results as a NaN, and zeros come back.
  // The poles that they make may be forgiven, but no others.
  Taming poisoned{.infinity = NAN, .forgives_poles = !moderate.has_met_a_pole};
  return compare(poisoned);
}

}  // namespace hlocheck

#include "interpreter/envelope/elements/function_error.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "interpreter/arithmetic/rounding.h"

namespace hlocheck {
namespace {

using enum ElementType;

// An ulp is between 1 and 2 unit roundoffs of the value.
double RelativeError(double ulps, ElementType type) {
  return 2 * ulps * FormatOf(type).UnitRoundoff();
}

// The value of the type that is furthest from `value` on the way to `end`.
double RoundedInward(const FloatFormat& format, long double value,
                     long double end) {
  const double rounded = RoundTo(format, static_cast<double>(end));
  if (!std::isfinite(rounded) ||
      std::fabs(rounded - value) <= std::fabs(end - value) ||
      rounded == RoundTo(format, static_cast<double>(value))) {
    return rounded;
  }
  const double sign = rounded == 0 ? static_cast<double>(value) : rounded;
  const bool grows = sign > 0 ? rounded < value : rounded > value;
  const uint64_t code = format.Encode(std::fabs(rounded));
  return std::copysign(format.Decode(grows ? code + 1 : code - 1), sign);
}

}  // namespace

std::string_view FunctionName(const Kernel& kernel) {
  if (!kernel.gamma) return NameOf(kernel.opcode);
  return kernel.gamma == GammaFunction::kLgamma ? "lgamma" : "digamma";
}

std::vector<std::string> ApproximateFunctions() {
  std::vector<std::string> names = {"digamma", "lgamma"};
  for (const OpInfo& op : AllOps()) {
    if (HasTrait(op.opcode, trait::kApproximate) || IsDivision(op.name))
      names.emplace_back(op.name);
  }
  return names;
}

FunctionError FunctionError::Of(const Policy& policy, std::string_view function,
                                ElementType type, const ResultAccuracy& asked) {
  FunctionError error{.type = type};
  // Below the normal range an ulp no longer shrinks with the value.
  auto add = [&](double relative, ElementType unit) {
    error.relative += relative;
    if (asked.is_tolerance() || !IsDivision(function)) {
      error.absolute +=
          relative * static_cast<long double>(FormatOf(unit).MinNormal());
    }
  };
  if (asked.is_tolerance()) {
    add(asked.RelativeTolerance(type), type);
    error.absolute = std::max<long double>(error.absolute, asked.atol);
    error.may_change_sign = error.includes_rounding = true;
    return error;
  }

  auto row = [&](std::string_view name, ElementType of) {
    std::optional<double> ulps;
    if (asked.mode == ResultAccuracy::Mode::kHighest)
      ulps = FindUlps(policy.highest_function_ulps, name, of);
    return ulps ? ulps : FindUlps(policy.function_ulps, name, of);
  };
  // A narrow type with no row of its own is computed in f32.
  const ElementType wide = type == kF64 ? kF64 : kF32;
  if (const auto ulps = type == wide ? std::nullopt : row(function, type)) {
    add(RelativeError(*ulps, type), type);
    error.includes_rounding = true;
    return error;
  }
  std::optional<double> ulps = row(function, wide);
  if (!ulps && function == "power") {
    ulps = row("exponential", wide);
    error.relative_per_log = RelativeError(row("log", wide).value_or(0), wide);
  }
  const double units =
      IsDivision(function) ? policy.division_error : policy.function_error;
  add(RelativeError(ulps.value_or(units / 2), wide), wide);
  if (type == kF16 && !IsDivision(function))
    add(RelativeError(policy.f16_function_error / 2, kF16), kF16);
  return error;
}

long double FunctionError::At(long double magnitude) const {
  const long double magnified =
      relative_per_log == 0 || magnitude == 0
          ? 0
          : std::expm1(relative_per_log * std::fabs(std::log(magnitude)));
  return std::max(magnitude * (relative + magnified), absolute);
}

void FunctionError::AddAround(long double value, RoundedRange& out) const {
  const long double magnitude = std::fabs(value);
  const long double slack = At(magnitude);
  const long double least =
      may_change_sign ? magnitude - slack : std::max(magnitude - slack, 0.0L);
  for (const long double size : {magnitude + slack, least}) {
    const long double end = std::signbit(value) ? -size : size;
    includes_rounding ? out.Add(RoundedInward(FormatOf(type), value, end))
                      : out.Add(Bracket::Of(end));
  }
  if (includes_rounding) out.Add(Bracket::Of(value));
}

}  // namespace hlocheck

#include "interpreter/envelope/tally.h"

#include <algorithm>
#include <cmath>
#include <complex>

#include "absl/strings/str_format.h"

namespace hlocheck {
namespace {

// -0 and +0 are the same step.
double StepsBetween(const Literal& a, const Literal& b, int64_t i) {
  auto step = [&](const Literal& x) {
    const double value = x.GetDouble(i);
    return std::copysign(
        static_cast<long double>(FormatOf(x.type()).Encode(std::fabs(value))),
        value);
  };
  return static_cast<double>(std::fabs(step(a) - step(b)));
}

}  // namespace

double MedianMagnitude(const Literal& x) {
  std::vector<double> magnitudes;
  for (int64_t i = 0; i < x.element_count(); ++i) {
    const double magnitude = std::abs(x.GetComplex(i));
    if (std::isfinite(magnitude)) magnitudes.push_back(magnitude);
  }
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + std::ssize(magnitudes) / 2;
  std::ranges::nth_element(magnitudes, middle);
  return *middle;
}

Tally& Tally::operator+=(const Tally& other) {
  judged += other.judged;
  unchecked += other.unchecked;
  undecided += other.undecided;
  worst_undecided = std::max(worst_undecided, other.worst_undecided);
  return *this;
}

Deviation DescribeDeviation(const Enclosure& legal, const Literal& observed,
                            int64_t i) {
  const Literal center = legal.center();
  Deviation deviation{
      .array = {center, observed, std::vector<bool>(observed.element_count())},
      .index = observed.dims(),
      .observed = observed.ElementToString(i),
      .expected = center.ElementToString(i)};
  int64_t rest = i;
  for (size_t d = deviation.index.size(); d-- > 0;) {
    deviation.index[d] = rest % observed.dims()[d];
    rest /= observed.dims()[d];
  }
  const Range range = legal.at(i).range;
  if (range.lo < range.hi) {
    const int digits = BitWidth(ComponentType(legal.type())) > 32 ? 17 : 9;
    deviation.legal =
        IsComplex(legal.type())
            ? absl::StrFormat("within %.3g", range.hi)
            : absl::StrFormat("[%.*g, %.*g]%s", digits, range.lo, digits,
                              range.hi, range.may_nan ? " or nan" : "");
  }
  if (IsFloat(legal.type()) && std::isfinite(center.GetDouble(i)) &&
      std::isfinite(observed.GetDouble(i))) {
    deviation.ulps = StepsBetween(center, observed, i);
  }
  return deviation;
}

std::optional<Deviation> Tally::Add(const Enclosure& legal,
                                    const Literal& observed,
                                    const Policy& policy, bool is_output) {
  const ElementType type = legal.type();
  const Literal center = legal.center();
  if (is_output) judged += observed.element_count();
  if (legal.pinned() && center == observed) return std::nullopt;

  std::optional<Deviation> deviation;
  std::optional<double> median;
  const int64_t undecided_before = undecided;
  for (int64_t i = 0; i < observed.element_count(); ++i) {
    const Bounded element = legal.at(i);
    const Range& range = element.range;
    if (!is_output && !range.pinned && !range.is_point()) ++judged;
    Lane value[2];
    LoadLanes(observed, i, 1, value);
    if (SameValue(type, element.center, value)) continue;
    if (!Admits(type, policy, element, value)) {
      if (!deviation) deviation = DescribeDeviation(legal, observed, i);
      deviation->array.is_wrong[i] = true;
      continue;
    }
    if (range.pinned || range.is_point() ||
        center.GetComplex(i) == observed.GetComplex(i)) {
      continue;
    }
    if (!median) median = MedianMagnitude(center);
    const double radius =
        IsComplex(type) ? range.hi : range.hi / 2 - range.lo / 2;
    const double scale = std::fmax(std::abs(center.GetComplex(i)), *median);
    if (range.may_nan || std::isinf(radius) || radius > kWideShare * scale) {
      ++unchecked;
      if (!legal.is_sharp()) ++undecided;
    }
  }
  if (undecided > undecided_before && (is_output || legal.is_unbounded())) {
    worst_undecided = std::max(
        worst_undecided, static_cast<double>(undecided - undecided_before) /
                             static_cast<double>(observed.element_count()));
  }
  return deviation;
}

}  // namespace hlocheck

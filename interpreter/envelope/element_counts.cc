#include "interpreter/envelope/element_counts.h"

#include <algorithm>
#include <cmath>
#include <complex>

#include "absl/strings/str_format.h"
#include "interpreter/envelope/thresholds.h"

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

// Within a range that is not wide, wherever in it the center lies.
bool IsWellInside(const Range& range, double value) {
  return !range.may_nan && range.Covers(value) &&
         range.hi - range.lo <
             kWideShare * std::min(std::fabs(range.lo), std::fabs(range.hi)) &&
         range.lo * range.hi > 0;
}

}  // namespace

double MedianMagnitude(const Literal& x) {
  // A sample of a long array does as well. The step is prime to most sizes.
  constexpr int64_t kMostElements = 1 << 16;
  const int64_t step = x.element_count() / kMostElements | 1;
  std::vector<double> magnitudes;
  for (int64_t i = 0; i < x.element_count(); i += step) {
    const double magnitude = std::abs(x.GetComplex(i));
    if (std::isfinite(magnitude)) magnitudes.push_back(magnitude);
  }
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + std::ssize(magnitudes) / 2;
  std::ranges::nth_element(magnitudes, middle);
  return *middle;
}

bool IsNear(const Literal& expected, const Literal& observed, int64_t i) {
  if (!IsFloat(ComponentType(expected.type()))) return false;
  const double size = std::abs(expected.GetComplex(i));
  const double share = std::min(
      kNearRoundings * FormatOf(expected.type()).UnitRoundoff(), kWideShare);
  return std::isfinite(size) &&
         std::abs(expected.GetComplex(i) - observed.GetComplex(i)) <=
             share * size;
}

ElementCounts& ElementCounts::operator+=(const ElementCounts& other) {
  judged += other.judged;
  unchecked += other.unchecked;
  undecided += other.undecided;
  scrambled += other.scrambled;
  worst_unchecked = std::max(worst_unchecked, other.worst_unchecked);
  worst_scrambled = std::max(worst_scrambled, other.worst_scrambled);
  return *this;
}

ElementCounts ElementCounts::OfOneArray(int64_t size) const {
  const ElementCounts array{.judged = size};
  ElementCounts counts = *this;
  counts.worst_unchecked = array.ShareOf(unchecked);
  counts.worst_scrambled = array.ShareOf(scrambled);
  return counts;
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

std::optional<Deviation> ElementCounts::Add(const Enclosure& legal,
                                            const Literal& observed,
                                            const Policy& policy,
                                            bool is_output,
                                            std::vector<bool>* marks) {
  const ElementType type = legal.type();
  const Literal center = legal.center();
  if (is_output) judged += observed.element_count();
  const size_t first_mark = marks == nullptr ? 0 : marks->size();
  if (marks != nullptr) marks->resize(first_mark + observed.element_count());
  if (legal.pinned() && center == observed) return std::nullopt;

  std::optional<Deviation> deviation;
  std::optional<double> median;
  ElementCounts wide;
  const std::span<const Range> ranges = IsFloat(type) && !policy.exact
                                            ? legal.ranges()
                                            : std::span<const Range>();
  Lane values[kBlock];
  for (int64_t i = 0; i < observed.element_count(); ++i) {
    if (!ranges.empty() && i % kBlock == 0)
      LoadLanes(observed, i, std::min(kBlock, observed.element_count() - i),
                values);
    if (!ranges.empty() && IsWellInside(ranges[i], values[i % kBlock].real())) {
      judged += !is_output && !ranges[i].is_point() ? 1 : 0;
      continue;
    }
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
        (IsFloat(ComponentType(type)) &&
         center.GetComplex(i) == observed.GetComplex(i))) {
      continue;
    }
    if (!median) median = MedianMagnitude(center);
    const double radius =
        IsComplex(type) ? range.hi : range.hi / 2 - range.lo / 2;
    const double scale = std::fmax(std::abs(center.GetComplex(i)), *median);
    if (!range.may_nan && !std::isinf(radius) && radius <= kWideShare * scale)
      continue;
    ++wide.unchecked;
    // Whether one op overflows on the way is up to its order and its formula.
    const bool overflowed = range.basis == Basis::kOneOp &&
                            !std::isfinite(std::abs(observed.GetComplex(i)));
    if (range.is_open() || overflowed || IsNear(center, observed, i)) continue;
    ++wide.undecided;
    wide.scrambled += range.basis == Basis::kGrown ? 1 : 0;
    if (marks != nullptr) (*marks)[first_mark + i] = true;
  }
  *this += is_output || legal.is_unbounded()
               ? wide.OfOneArray(observed.element_count())
               : wide;
  return deviation;
}

}  // namespace hlocheck

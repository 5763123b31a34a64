#include "interpreter/envelope/statistics.h"

#include <cmath>
#include <complex>

#include "absl/strings/str_format.h"
#include "hlo/status_macros.h"
#include "interpreter/envelope/noise.h"
#include "interpreter/envelope/open_factors.h"

namespace hlocheck {
namespace {

constexpr double kSigmas = 8;
// A few runs clear most results. Among many elements their estimate is now and
// then too low, so an alarm is held against more.
constexpr int kFirstRuns = 16;
constexpr int kAllRuns = 80;

// Infinite unless they are the same or both finite.
double Distance(const Literal& a, const Literal& b, int64_t i) {
  Lane x[2];
  Lane y[2];
  LoadLanes(a, i, 1, x);
  LoadLanes(b, i, 1, y);
  if (SameValue(a.type(), x, y)) return 0;
  const double distance = std::abs(a.GetComplex(i) - b.GetComplex(i));
  return std::isfinite(distance) && IsFloat(ComponentType(a.type()))
             ? distance
             : kInfinity;
}

class Spread {
 public:
  explicit Spread(const Literal& expected) : expected_(expected.Leaves()) {
    for (const Literal& array : expected_)
      squares_.emplace_back(array.element_count());
  }

  int runs() const { return runs_; }

  void Add(const std::vector<Literal>& run) {
    ++runs_;
    for (size_t k = 0; k < run.size(); ++k) {
      const bool fits = run[k].dims() == expected_[k].dims();
      for (size_t i = 0; i < squares_[k].size(); ++i) {
        const long double distance =
            fits ? Distance(expected_[k], run[k], i) : kInfinity;
        squares_[k][i] += distance * distance;
      }
    }
  }

  Assessment Judge(const std::vector<Literal>& observed) const {
    Assessment assessment;
    for (size_t k = 0; k < observed.size(); ++k) {
      const int64_t before = assessment.tally.unchecked;
      JudgeArray(k, observed[k], assessment);
      const auto size = static_cast<double>(
          std::max<int64_t>(observed[k].element_count(), 1));
      assessment.tally +=
          {.worst_undecided =
               static_cast<double>(assessment.tally.unchecked - before) / size};
    }
    assessment.tally.undecided = assessment.tally.unchecked;
    return assessment;
  }

 private:
  void JudgeArray(size_t k, const Literal& observed,
                  Assessment& assessment) const {
    const Literal& expected = expected_[k];
    const double median = MedianMagnitude(expected);
    const FloatFormat& format = FormatOf(expected.type());
    const bool rounds = IsFloat(ComponentType(expected.type()));
    std::optional<Deviation>& deviation = assessment.deviation;
    assessment.tally.judged += expected.element_count();
    for (int64_t i = 0; i < expected.element_count(); ++i) {
      const double distance = Distance(expected, observed, i);
      if (distance == 0) continue;
      const double size = std::abs(expected.GetComplex(i));
      const double last_place =
          rounds && std::isfinite(size)
              ? format.UnitRoundoff() * size + format.MinPositive()
              : 0;
      const double sigma =
          std::hypot(static_cast<double>(std::sqrt(squares_[k][i] / runs_)),
                     last_place / 2);
      const bool is_wide =
          !std::isfinite(size) ||
          !(kSigmas * sigma <= kWideShare * std::fmax(size, median));
      // Next to a pole or the edge of a domain, the spread means little.
      if (distance <= kSigmas * sigma || (is_wide && std::isinf(distance))) {
        assessment.tally.unchecked +=
            is_wide && distance > last_place * kSigmas ? 1 : 0;
        continue;
      }
      if (!deviation) {
        deviation = DescribeDeviation(Enclosure(expected), observed, i);
        deviation->output = k;
        deviation->legal =
            absl::StrFormat("likely within %.3g", kSigmas * sigma);
      }
      if (deviation->output == k) deviation->array.is_wrong[i] = true;
    }
  }

  std::vector<Literal> expected_;
  std::vector<std::vector<long double>> squares_;
  int runs_ = 0;
};

}  // namespace

absl::StatusOr<Assessment> AssessStatistically(const Program& program,
                                               const Literal& expected,
                                               const Literal& observed,
                                               const Policy& policy,
                                               const EvaluationLimits& limits) {
  auto judge = [&](Spread& spread, int runs,
                   Factors factors) -> absl::StatusOr<Assessment> {
    while (spread.runs() < runs) {
      ASSIGN_OR_RETURN(const Literal noisy,
                       EvaluateWithNoise(program, policy, spread.runs() + 1,
                                         factors, limits));
      spread.Add(noisy.Leaves());
    }
    return spread.Judge(observed.Leaves());
  };
  // A result with the reference's signs and orders can be held much closer.
  if (HasOpenFactors(program.module)) {
    Spread narrow(expected);
    ASSIGN_OR_RETURN(Assessment alike,
                     judge(narrow, kFirstRuns, Factors::kAsTheReference));
    if (!alike.deviation) return alike;
  }
  Spread spread(expected);
  ASSIGN_OR_RETURN(Assessment first, judge(spread, kFirstRuns, Factors::kAny));
  if (!first.deviation) return first;
  return judge(spread, kAllRuns, Factors::kAny);
}

}  // namespace hlocheck

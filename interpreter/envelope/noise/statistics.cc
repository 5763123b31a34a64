#include "interpreter/envelope/noise/statistics.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>

#include "absl/strings/str_format.h"
#include "hlo/status_macros.h"
#include "interpreter/envelope/linear_algebra/factor_recovery.h"
#include "interpreter/envelope/linear_algebra/open_factors.h"
#include "interpreter/envelope/memory_check.h"
#include "interpreter/envelope/noise/noise.h"
#include "interpreter/envelope/noise/rows.h"
#include "interpreter/envelope/thresholds.h"

namespace hlocheck {
namespace {

bool IsFinite(std::complex<double> x) {
  return std::isfinite(x.real()) && std::isfinite(x.imag());
}

// How element `i` differs from the reference's.
struct Departure {
  Departure(const Literal& expected, const Literal& other, int64_t i) {
    Lane x[2];
    Lane y[2];
    LoadLanes(expected, i, 1, x);
    LoadLanes(other, i, 1, y);
    if (SameValue(expected.type(), x, y)) return;
    const std::complex<double> from = expected.GetComplex(i);
    const std::complex<double> to = other.GetComplex(i);
    leaves_numbers = !IsFinite(to);
    finds_number = !IsFinite(from) && IsFinite(to);
    if (!leaves_numbers) distance = std::abs(finds_number ? to : to - from);
    // Large integers may be equal as doubles.
    if (!IsFloat(ComponentType(expected.type())))
      distance = std::max(distance, 1.0);
  }

  Departure(double from, double to) : distance(std::fabs(to - from)) {}

  bool is_finite() const { return !leaves_numbers && !finds_number; }

  double distance = 0;  // From zero, if the reference's is no number.
  bool leaves_numbers = false;
  bool finds_number = false;
};

Dims UnequalPositions(const Literal& a, const Literal& b) {
  const int64_t size = ByteSize(a.type());
  Dims positions;
  for (int64_t i = 0; i < a.element_count(); ++i) {
    if (std::memcmp(a.data() + i * size, b.data() + i * size, size) != 0)
      positions.push_back(i);
  }
  return positions;
}

// Visits each with its place in the list, and the reference's magnitude.
template <typename Visit>
void ForEachDeparture(const Literal& expected, const Literal& other,
                      const Dims& positions, Visit visit) {
  Lane from[2 * kBlock];
  Lane to[2 * kBlock];
  const bool is_real = IsFloat(expected.type());
  for (int64_t first = 0; first < std::ssize(positions); first += kBlock) {
    const int64_t count = std::min(kBlock, std::ssize(positions) - first);
    GatherLanes(expected, 0, &positions[first], count, from);
    GatherLanes(other, 0, &positions[first], count, to);
    for (int64_t j = 0; j < count; ++j) {
      const int64_t i = positions[first + j];
      is_real&& std::isfinite(to[j].real() - from[j].real())
          ? visit(first + j, Departure(from[j].real(), to[j].real()),
                  std::fabs(from[j].real()))
          : visit(first + j, Departure(expected, other, i),
                  std::abs(expected.GetComplex(i)));
    }
  }
}

// What the noisy runs did to one element.
struct Scatter {
  void Add(const Departure& run) {
    const long double distance = run.distance;
    squares += run.is_finite() ? distance * distance : kInfinity;
    farthest = std::max(farthest, run.distance);
    left_numbers |= run.leaves_numbers;
    found_number |= run.finds_number;
  }

  // So few runs often move an element less than they move its row.
  void Pool(double row_error, int runs) {
    squares = std::max<long double>(squares, runs * row_error * row_error);
    farthest = std::max(farthest, kSigmas / kNoiseReach * row_error);
  }

  bool Reaches(const Departure& observed) const {
    if (observed.leaves_numbers) return left_numbers;
    return (found_number || !observed.finds_number) &&
           observed.distance <= kNoiseReach * farthest;
  }

  long double squares = 0;
  double farthest = 0;
  bool left_numbers = false;
  bool found_number = false;
};

// Then it is not for a low estimate, and more runs would not clear it.
bool IsWidespread(const Deviation& deviation) {
  constexpr double kWidespreadShare = 0.01;
  const std::vector<bool>& is_wrong = deviation.array.is_wrong;
  return static_cast<double>(std::ranges::count(is_wrong, true)) >
         kWidespreadShare * static_cast<double>(is_wrong.size()) + kShortestRow;
}

class Statistics {
 public:
  Statistics(const Program& program, const Literal& expected,
             const Policy& policy, const Factors& factors,
             const EvaluationLimits& limits, bool is_costly = false)
      : program_(program),
        expected_(expected.Leaves()),
        policy_(policy),
        factors_(factors),
        limits_(limits),
        is_costly_(is_costly),
        row_errors_(expected_.size()) {}

  absl::StatusOr<Assessment> Judge(const Literal& observed,
                                   const Assessment& bounds) {
    const std::vector<Literal> arrays = observed.Leaves();
    for (size_t k = 0; k < arrays.size(); ++k)
      unequal_.push_back(UnequalPositions(expected_[k], arrays[k]));
    RETURN_IF_ERROR(Forget());
    Assessment assessment;
    if (!bounds.met_open_choice &&
        std::ranges::any_of(expected_, RowLengthOf)) {
      ASSIGN_OR_RETURN(assessment.deviation, JudgeRows(observed));
      if (assessment.deviation) return assessment;
      for (size_t k = 0; is_costly_ && k < arrays.size(); ++k)
        JudgeArray(k, arrays[k], bounds, assessment);
      if (is_costly_ && !assessment.deviation &&
          assessment.counts.undecided == 0)
        return assessment;
      RETURN_IF_ERROR(Forget());
    }
    for (const int runs : {kFirstNoisyRuns, kAllNoisyRuns}) {
      while (runs_ < runs)
        RETURN_IF_ERROR(RunOnceMore(Shaking::kFully).status());
      assessment = {};
      for (size_t k = 0; k < arrays.size(); ++k)
        JudgeArray(k, arrays[k], bounds, assessment);
      if (!assessment.deviation && assessment.counts.undecided == 0) break;
      if (is_costly_ && assessment.deviation &&
          IsWidespread(*assessment.deviation))
        break;
    }
    return assessment;
  }

 private:
  absl::Status Forget() {
    runs_ = 0;
    scatters_.clear();
    for (const Dims& positions : unequal_) {
      RETURN_IF_ERROR(CheckFitsInMemory(
          static_cast<int64_t>(positions.size() * sizeof(Scatter)), limits_));
      scatters_.emplace_back(positions.size());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<Deviation>> JudgeRows(const Literal& observed) {
    ASSIGN_OR_RETURN(
        RowStatistics rows,
        RowStatistics::For(program_, Literal::Tuple(expected_), limits_));
    while (runs_ < kRunsForRows) {
      ASSIGN_OR_RETURN(const Literal noisy,
                       RunOnceMore(Shaking::kAsLittleAsRounding));
      rows.Add(noisy);
      const std::vector<Literal> run = noisy.Leaves();
      for (size_t k = 0; runs_ == 1 && k < run.size(); ++k)
        row_errors_[k] = RowErrors(expected_[k], run[k]);
    }
    return rows.Judge(observed);
  }

  absl::StatusOr<Literal> RunOnceMore(Shaking shaking) {
    ASSIGN_OR_RETURN(Literal noisy,
                     EvaluateWithNoise(program_, policy_, ++runs_, factors_,
                                       limits_, shaking));
    const std::vector<Literal> run = noisy.Leaves();
    for (size_t k = 0; k < run.size(); ++k) {
      if (run[k].dims() != expected_[k].dims()) {
        for (Scatter& it : scatters_[k]) it.squares = kInfinity;
        continue;
      }
      ForEachDeparture(expected_[k], run[k], unequal_[k],
                       [&](size_t j, const Departure& departure, double) {
                         scatters_[k][j].Add(departure);
                       });
    }
    return noisy;
  }

  void JudgeArray(size_t k, const Literal& observed, const Assessment& bounds,
                  Assessment& assessment) const {
    const Literal& expected = expected_[k];
    const double median = MedianMagnitude(expected);
    const FloatFormat& format = FormatOf(expected.type());
    const bool rounds = IsFloat(ComponentType(expected.type()));
    const int64_t row_length = RowLengthOf(expected);
    std::optional<Deviation>& deviation = assessment.deviation;
    ElementCounts counts{.judged = expected.element_count()};
    auto judge = [&](size_t j, const Departure& departure, double size) {
      const int64_t i = unequal_[k][j];
      const bool was_undecided = bounds.undecided[k][i];
      if (bounds.met_open_choice && !was_undecided) return;
      if (departure.is_finite() && departure.distance == 0) return;
      Scatter scatter = scatters_[k][j];
      const double row_error =
          row_errors_[k].empty() ? kInfinity : row_errors_[k][i / row_length];
      if (runs_ <= kRunsForRows && !row_errors_[k].empty())
        scatter.Pool(row_error, runs_);
      const double last_place =
          rounds && std::isfinite(size)
              ? format.UnitRoundoff() * size + format.MinPositive()
              : 0;
      const double likely =
          kSigmas *
          std::hypot(static_cast<double>(std::sqrt(scatter.squares / runs_)),
                     last_place / 2);
      const bool is_wide = !std::isfinite(size) ||
                           !(likely <= kWideShare * std::fmax(size, median) ||
                             (row_error <= kNoisiestRow * median &&
                              likely <= 2 * kSigmas * row_error));
      const bool is_reached = scatter.Reaches(departure);
      // Next to a pole or the edge of a domain, the spread means little.
      const bool is_likely =
          is_reached ||
          (departure.is_finite() ? departure.distance <= likely : is_wide);
      if (is_likely && (!is_wide || IsNear(expected, observed, i))) return;
      const bool is_clear = !rounds || !departure.is_finite() ||
                            departure.distance > kWideShare * size;
      // Noise does not speak for the slack of the algebraic envelope.
      const bool is_explained =
          is_likely && !policy_.algebraic && (is_reached || !is_clear);
      ++counts.unchecked;
      counts.scrambled += was_undecided ? 1 : 0;
      counts.undecided += was_undecided && !is_explained ? 1 : 0;
      if (is_likely || bounds.met_open_choice) return;
      if (!deviation) {
        deviation = DescribeDeviation(Enclosure(expected), observed, i);
        deviation->output = k;
        deviation->legal = absl::StrFormat("likely within %.3g", likely);
      }
      if (deviation->output == k) deviation->array.is_wrong[i] = true;
    };
    ForEachDeparture(expected, observed, unequal_[k], judge);
    assessment.counts += counts.OfOneArray(expected.element_count());
  }

  const Program& program_;
  std::vector<Literal> expected_;
  const Policy& policy_;
  Factors factors_;
  const EvaluationLimits& limits_;
  bool is_costly_;
  // For each array, where the result is not the reference's, and the noise
  // there.
  std::vector<Dims> unequal_;
  std::vector<std::vector<Scatter>> scatters_;
  std::vector<std::vector<double>> row_errors_;  // Of one noisy run.
  int runs_ = 0;
};

}  // namespace

absl::StatusOr<Assessment> AssessStatistically(
    const Program& program, const Literal& expected, const Literal& observed,
    const Policy& policy, const Assessment& bounds,
    const EvaluationLimits& limits, bool is_costly) {
  if (!HasOpenFactors(program.module))
    return Statistics(program, expected, policy, {}, limits, is_costly)
        .Judge(observed, bounds);
  const FittedFactors fit = FitFactors(program, expected, observed, limits);
  ASSIGN_OR_RETURN(
      Assessment fitted,
      Statistics(program, fit.result, policy, {.models = fit.factors}, limits)
          .Judge(observed, bounds));
  if (!fitted.deviation) return fitted;
  // The fit may have failed, so only what no signs and orders explain is
  // suspect. Random ones clear nothing.
  ASSIGN_OR_RETURN(
      const Assessment with_any,
      Statistics(program, expected, policy, {.are_random = true}, limits)
          .Judge(observed, bounds));
  fitted.deviation = with_any.deviation;
  return fitted;
}

}  // namespace hlocheck

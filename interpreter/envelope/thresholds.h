// The thresholds by which a result is judged, each with its reason. The sizes
// of rounding errors are no thresholds, and stand beside the bounds of each op.

#ifndef INTERPRETER_ENVELOPE_THRESHOLDS_H_
#define INTERPRETER_ENVELOPE_THRESHOLDS_H_

#include <cstdint>

namespace hlocheck {

// A range is wide if its radius is over this share of both the value and its
// array's median. It then admits an error that anyone would see in a plot. A
// difference of this share of the value is clear.
inline constexpr double kWideShare = 0.1;

// A value within so many roundings of the reference's is near, and needs no
// bound to speak for it: one function may be that far off under most policies.
// A clear difference is never near, however narrow the type.
inline constexpr double kNearRoundings = 8;

// With more than this share unchecked, a trace and statistics are worth their
// cost even if every difference is near.
inline constexpr double kNegligibleShare = 0.01;

// If noise scrambles more than this share of a result, or of one of its arrays,
// a wrong result would look like a right one, and neither passes.
inline constexpr double kMostScrambled = 0.1;
inline constexpr double kMostScrambledInAnArray = 0.5;

// A normal error is this many standard deviations off once in 10^15 times,
// which leaves room for heavy tails and for an estimate from few runs.
inline constexpr double kSigmas = 8;

// A few noisy runs clear most results. Among many elements their estimate is
// now and then too low, so a doubt is held against more.
inline constexpr int kFirstNoisyRuns = 16;
inline constexpr int kAllNoisyRuns = 80;

// Before those, a result with long rows is held against so many, and each of
// its elements against the noise of its row. Most large ones need no more.
inline constexpr int kRunsForRows = 3;
// From this length on, the error of a row is a steady number.
inline constexpr int64_t kShortestRow = 64;
// A row is suspect with this many times the error of the worst legal run. The
// first is for bf16 and f16, where that is mostly rounding, and right results
// of XLA come to 1. The second leaves room for other ways to sum.
inline constexpr double kSteadyRowRatio = 1.4;
inline constexpr double kRowRatio = 8;
// A row whose noise is within this share of its array's median is checked as a
// whole, since a fault of a tenth would stand out of that.
inline constexpr double kNoisiestRow = 0.04;
// With this many rows, their spread is known so badly that it counts twice.
inline constexpr double kFewRows = 8;

// Noise explains a clear difference of up to this many times the farthest that
// it moved the element. With 1, a run like the noisy ones would be the farthest
// in one element of 81.
inline constexpr double kNoiseReach = 2;

// A factorization holds if its residual is within this many roundings for each
// row or column. LAPACK's own tests allow 30 ulps, which are 60 roundings.
inline constexpr double kRoundingsPerOrder = 60;

// An eigenvalue that comes without its vector takes two eliminations to check.
inline constexpr int64_t kMostEigenvaluesAlone = 128;

// Fitting the sign of a factor takes an evaluation, and its phase three.
inline constexpr int64_t kMostFactorsToFit = 128;

// Naming the freedoms that a result needs takes an assessment for each.
inline constexpr int64_t kMostElementsToExplain = 100'000;

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_THRESHOLDS_H_

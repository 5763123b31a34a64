// Holding observed arrays against their enclosures.

#ifndef INTERPRETER_ENVELOPE_TALLY_H_
#define INTERPRETER_ENVELOPE_TALLY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hlo/literal.h"
#include "hlo/module.h"
#include "interpreter/envelope/enclosure.h"

namespace hlocheck {

struct MarkedArray {
  Literal expected{};
  Literal observed{};
  std::vector<bool> is_wrong{};  // For each element.
};

// An array with elements that no legal execution gives.
struct Deviation {
  // Null unless the array was computed from operands that were all observed or
  // bounded in the same run. Owned by the module.
  const Instruction* instruction = nullptr;
  std::optional<int64_t> output{};  // Its place among the result's arrays.
  MarkedArray array{};

  // The first wrong element.
  Dims index{};
  std::string observed{};
  std::string expected{};
  std::string legal{};           // Empty if only the expected value is.
  std::optional<double> ulps{};  // Between the two, if they are finite floats.
};

struct Tally {
  // Counts the elements, and gives the deviation if there is one. For an
  // intermediate value, elements with a single legal value do not count: they
  // would only dilute the share that is unchecked.
  std::optional<Deviation> Add(const Enclosure& legal, const Literal& observed,
                               const Policy& policy, bool is_output);

  double unchecked_share() const { return ShareOf(unchecked); }
  double ShareOf(int64_t count) const {
    return count == 0
               ? 0
               : static_cast<double>(count) / static_cast<double>(judged);
  }
  Tally& operator+=(const Tally& other);

  int64_t judged = 0;
  // Different from the reference's value, within a range too wide to say much:
  // its radius is over a tenth of the value and of the array's median, or it
  // holds both numbers and NaN.
  int64_t unchecked = 0;
  // Of those, the ones whose range is not known to be legal throughout.
  int64_t undecided = 0;
  // The largest share of those in any one output, or in the result of an op
  // that has no bounds at all. One wrong array must not hide among many right
  // ones.
  double worst_undecided = 0;
};

// Of the finite elements' magnitudes; 0 if there are none.
double MedianMagnitude(const Literal& x);
// A range is wide if its radius is over this share of the value and the median.
inline constexpr double kWideShare = 0.1;

// For element `i`, which is not yet marked as wrong.
Deviation DescribeDeviation(const Enclosure& legal, const Literal& observed,
                            int64_t i);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_TALLY_H_

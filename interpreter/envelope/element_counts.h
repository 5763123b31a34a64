// Compares observed arrays with their enclosures. It finds the first element
// that is not legal, and counts those whose range is too wide to check them.

#ifndef INTERPRETER_ENVELOPE_ELEMENT_COUNTS_H_
#define INTERPRETER_ENVELOPE_ELEMENT_COUNTS_H_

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
  bool is_fed_out = false;          // Then among the arrays that are fed out.
  // What is wrong, if it is not one element.
  std::string flaw{};
  MarkedArray array{};

  // The first wrong element.
  Dims index{};
  std::string observed{};
  std::string expected{};
  std::string legal{};           // Empty if only the expected value is.
  std::optional<double> ulps{};  // Between the two, if they are finite floats.
};

struct ElementCounts {
  // Counts the elements, and gives the deviation if there is one. For an
  // intermediate value, elements with a single legal value do not count: they
  // would only dilute the share that is unchecked. `marks` is extended by
  // whether each element is undecided.
  std::optional<Deviation> Add(const Enclosure& legal, const Literal& observed,
                               const Policy& policy, bool is_output,
                               std::vector<bool>* marks = nullptr);

  double unchecked_share() const { return ShareOf(unchecked); }
  double ShareOf(int64_t count) const {
    return count == 0
               ? 0
               : static_cast<double>(count) / static_cast<double>(judged);
  }
  ElementCounts& operator+=(const ElementCounts& other);
  // With the worst shares set, for an array of that size.
  ElementCounts OfOneArray(int64_t size) const;

  int64_t judged = 0;
  // Different from the reference's value, within a range too wide to say much:
  // its radius is over a tenth of the value and of the array's median, or it
  // holds both numbers and NaN.
  int64_t unchecked = 0;
  // Of those, the ones that nothing speaks for: the range is not open, and the
  // value is not near the reference's. A result with one has not passed.
  int64_t undecided = 0;
  // Of those, the ones whose range has grown through several ops.
  int64_t scrambled = 0;
  // The largest shares in any one output, or in the result of an op that has no
  // bounds at all. One wrong array must not hide among many right ones.
  double worst_unchecked = 0;
  double worst_scrambled = 0;
};

// Of the finite elements' magnitudes; 0 if there are none.
double MedianMagnitude(const Literal& x);
// Whether element `i` differs by a few roundings at most.
bool IsNear(const Literal& expected, const Literal& observed, int64_t i);

// For element `i`, which is not yet marked as wrong.
Deviation DescribeDeviation(const Enclosure& legal, const Literal& observed,
                            int64_t i);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_ELEMENT_COUNTS_H_

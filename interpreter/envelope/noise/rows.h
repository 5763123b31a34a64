// Judges the errors of a result's rows, each taken together.
//
// One element of a deep model in bf16 is so noisy that a small fault hides in
// it. But the noise of a long row is steady from one legal run to the next, and
// a fault adds to it.

#ifndef INTERPRETER_ENVELOPE_NOISE_ROWS_H_
#define INTERPRETER_ENVELOPE_NOISE_ROWS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "interpreter/envelope/element_counts.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"

namespace hlocheck {

// How many elements make a row of the array: its last dimensions, as many as
// give enough. 0 if it has too few, or no floats.
int64_t RowLengthOf(const Literal& array);

// One rounding may move all of a row alike, as it does the logits of a trained
// model. What is left beside that offset is steadier.
enum class Offset : uint8_t { kCounts, kIsLeftOut };

// For each row, the root mean square of the finite distances.
std::vector<double> RowErrors(const Literal& center, const Literal& other,
                              Offset offset = Offset::kCounts);

class RowStatistics {
 public:
  // `expected` is the reference's result.
  static absl::StatusOr<RowStatistics> For(const Program& program,
                                           const Literal& expected,
                                           const EvaluationLimits& limits);

  // A legal run, that errs about as much as rounding does.
  void Add(const Literal& result);
  std::optional<Deviation> Judge(const Literal& observed) const;

 private:
  std::optional<Deviation> JudgeArray(size_t k, const Literal& observed,
                                      Offset offset) const;

  std::vector<Literal> expected_;
  std::vector<Literal> centers_;  // Errors are measured from these.
  // By array and offset, then by run and row.
  std::map<std::pair<size_t, Offset>, std::vector<std::vector<double>>> errors_;
};

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_NOISE_ROWS_H_

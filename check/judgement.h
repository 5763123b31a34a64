// What a judge concludes about one stage.

#ifndef CHECK_JUDGEMENT_H_
#define CHECK_JUDGEMENT_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "check/report/difference.h"
#include "check/verdict.h"
#include "hlo/module.h"
#include "interpreter/envelope/tally.h"
#include "interpreter/program.h"

namespace hlocheck {

class Partitioning;

struct Judgement {
  Verdict verdict = Verdict::kExact;
  double unchecked = 0;  // The share of the elements, from 0 to 1.
  std::string reason{};

  // The first wrong instruction, where that is known.
  std::string instruction{};
  std::string opcode{};
  std::string source{};
  ComputationPtr computation{};  // That holds it.
  // Its value, or else the output that is wrong.
  std::shared_ptr<const MarkedArray> array{};

  Difference difference{};  // Of the whole result.
};

// A program, and what the reference makes of it.
struct Evaluated {
  Program program;
  Literal result{};
  std::vector<Literal> outfeed{};
  // If it comes from a program on whole arrays.
  std::shared_ptr<const Partitioning> partitioning{};
};

// Bit for bit, except that any NaN equals any other.
bool SameResult(const Literal& a, const Literal& b);

// For a stage that gave no result, though the one before it did.
Judgement JudgementOfError(const absl::Status& error, Verdict otherwise);

}  // namespace hlocheck

#endif  // CHECK_JUDGEMENT_H_

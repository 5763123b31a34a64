// What the judges conclude about one stage: its verdict, the instruction at
// fault, and for a pass, which judge settled each change. A report is a list of
// these.

#ifndef CHECK_JUDGEMENT_H_
#define CHECK_JUDGEMENT_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "check/report/difference.h"
#include "check/verdict.h"
#include "hlo/module.h"
#include "interpreter/envelope/element_counts.h"
#include "interpreter/program.h"

namespace hlocheck {

class Partitioning;
struct Obligation;

// The judge that settled an obligation. The last four speak of all inputs.
enum class JudgeKind : uint8_t {
  kEqualBits,
  kBounds,
  kStatistics,
  kReals,
  kFreedoms,
  kSamples,
  kChosenElements,
  kNoInputs,
  kExhaustion,
  kSolver,
  kStructure,
};

std::string_view NameOf(JudgeKind decided_by);
inline bool IsProof(JudgeKind decided_by) {
  return decided_by >= JudgeKind::kNoInputs;
}

// One change that a pass made, and what became of it.
struct Settled {
  std::string instruction{};  // Before the pass; empty for the whole module.
  std::string opcode{};
  std::string source{};
  int64_t size = 0;   // The ops on both sides.
  int64_t count = 1;  // How often it came up, as in the trips of a loop.
  Verdict verdict = Verdict::kExact;
  JudgeKind decided_by = JudgeKind::kEqualBits;
  std::string unproved{};  // Why, if a proof was looked for.
  uint64_t form = 0;       // If not 0, the same for those that are equal.
};

struct Judgement {
  // Whether a pass is right for all inputs.
  bool is_proved() const;

  Verdict verdict = Verdict::kExact;
  double unchecked = 0;  // The share of the elements, from 0 to 1.
  std::string reason{};

  // The first wrong instruction, where that is known.
  std::string instruction{};
  std::string opcode{};
  std::string source{};
  std::string op_name{};
  ComputationPtr computation{};  // That holds it.
  // Its value, or else the output that is wrong.
  std::shared_ptr<const MarkedArray> array{};

  Difference difference{};  // Of the whole result.

  std::vector<Settled> obligations{};  // Of a pass.
  // How many inputs there are, if every one was tried.
  std::optional<int64_t> all_inputs{};
  // With `suspect`: other arrays for the parameters, on which the pass fails.
  std::optional<std::vector<Literal>> witness{};
  // Whether only infinities, NaNs, signed zeros or extremes make it fail.
  bool is_unsafe = false;
  // For a failure of a large module: a small part of it, with inputs that fail.
  std::shared_ptr<const Obligation> excerpt{};
};

// A program, and what the reference makes of it.
struct Evaluated {
  // The stages of a large module are only run if they must be.
  enum class Run : uint8_t { kOwn, kOfAnEarlierStage, kNone };

  Program program;
  Literal result{};
  std::vector<Literal> outfeed{};
  // If it comes from a program on whole arrays.
  std::shared_ptr<const Partitioning> partitioning{};
  // With other choices than the reference's, once that was needed.
  mutable std::optional<Literal> other_result{};
  Run run = Run::kOwn;  // That gave the result.
};

// Bit for bit, except that any NaN equals any other.
bool SameResult(const Literal& a, const Literal& b);

// Names the instruction, which is in the module.
void PointAt(const Module& module, const Instruction& op, Judgement& judgement);

// The same, if its computation is known.
void PointAt(const Module& module, ComputationPtr computation,
             const Instruction& op, Judgement& judgement);

// For a stage that gave no result, though the one before it did.
Judgement JudgementOfError(const absl::Status& error, Verdict otherwise);

}  // namespace hlocheck

#endif  // CHECK_JUDGEMENT_H_

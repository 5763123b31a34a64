// Says whether a result is one that a module may legally give. The set of those
// results is the module's envelope.
//
//   ASSIGN_OR_RETURN(const Assessment it, Assess(program, observed, policy));
//   if (it.deviation) use(it.deviation->index);  // The first wrong element.
//
// The module is evaluated on intervals that hold every value that a policy
// allows. Through a deep program they grow until they say nothing, so with a
// trace of the run under judgement each instruction is held against the
// operands that it really had, and the intervals start afresh from its value.
//
// elements/ bounds the elementwise ops, linear_algebra/ the factorizations, and
// ops/ the rest. noise/ has the statistics for where bounds say nothing.

#ifndef INTERPRETER_ENVELOPE_ENVELOPE_H_
#define INTERPRETER_ENVELOPE_ENVELOPE_H_

#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/literal.h"
#include "hlo/module.h"
#include "hlo/trace.h"
#include "interpreter/envelope/element_counts.h"
#include "interpreter/envelope/policy.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"

namespace hlocheck {

struct Assessment {
  std::optional<Deviation> deviation;  // The first.
  ElementCounts counts;
  // Whether an op had a choice that is no matter of rounding: a random number,
  // a tie, a quotient by zero.
  bool met_open_choice = false;
  // For each array of the result, and then each that is fed out, which of its
  // elements are undecided.
  std::vector<std::vector<bool>> undecided{};
};

// What else is known of the run under judgement.
struct Observations {
  // As Evaluate gives it. Null if it is not to be judged.
  const std::vector<Literal>* outfeed = nullptr;
  // For each factorization that the run made, in order, the arrays of its
  // result. An empty tuple stands for one that is not known.
  std::vector<std::vector<Literal>> factors{};
};

// `observed` must have the result's form. The trace may be sparse. Fails as
// Evaluate does.
absl::StatusOr<Assessment> Assess(const Program& program,
                                  const Literal& observed, const Policy& policy,
                                  const TraceFrame* trace = nullptr,
                                  const EvaluationLimits& limits = {},
                                  const Observations& observations = {});

// May replace the enclosure of any instruction's value.
using Adjustment = std::function<void(const Instruction&, Enclosure&)>;

// The legal results, for each device whose result counts.
absl::StatusOr<std::vector<Enclosure>> Enclose(const Program& program,
                                               const Policy& policy,
                                               const EvaluationLimits& limits,
                                               const Adjustment& adjust = {});

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_ENVELOPE_H_

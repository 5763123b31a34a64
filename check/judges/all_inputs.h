// Judges an obligation on free inputs. The judges take turns, cheapest first,
// until one proves or refutes it: ordinary samples, exhaustion, the solver, and
// pointed samples. Whatever input one of them proposes is then judged as any
// run is.

#ifndef CHECK_JUDGES_ALL_INPUTS_H_
#define CHECK_JUDGES_ALL_INPUTS_H_

#include <cstdint>
#include <vector>

#include "check/judges/obligation.h"

namespace hlocheck {

struct Allowance {
  double exhaustion_work = 0;  // As WorkOf counts it.
  int64_t solver_steps = 0;
};

struct Question {
  // Its arguments are tried first.
  Obligation obligation;
  bool is_cut = false;           // Whether other ops go on to use the value.
  std::vector<Literal> hints{};  // Values that have refuted a part of it.
};

// A refutation by ordinary values goes before one that needs extremes.
Decision JudgeOnAllInputs(const Question& question, const JudgingRules& rules,
                          const Allowance& allowance);
// On its own arguments alone.
Decision JudgeOnItsInputs(const Question& question, const JudgingRules& rules);

// Whether it needs its other devices.
bool CommunicatesIn(const Obligation& obligation);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_ALL_INPUTS_H_

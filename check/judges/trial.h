// Judges an obligation on its own arguments: by the bounds of `before`, then
// over the reals, then by statistics.

#ifndef CHECK_JUDGES_TRIAL_H_
#define CHECK_JUDGES_TRIAL_H_

#include "check/judges/obligation.h"
#include "interpreter/other_choices.h"

namespace hlocheck {

struct TrialOptions {
  Choosing choosing{};  // For `after`.
  // Whether to look for an identity even if the bounds hold.
  bool wants_firmness = false;
  // Whether other ops go on to use the value.
  bool is_cut = false;
  // Whether its result is that of the modules, and not of one instruction.
  bool is_whole = false;
};

Decision Try(const Obligation& obligation, const JudgingRules& rules,
             const TrialOptions& options);

// Why a claim is unknown that ChangesSettledBits.
inline constexpr char kOtherSpecialBits[] = "a zero or a NaN has other bits";

// A result may have another zero or NaN than `before` must give. But a
// reciprocal or a bitcast would see that, so such a value must be judged with
// its users.
bool ChangesSettledBits(const Evaluated& before, const Literal& observed,
                        const JudgingRules& rules);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_TRIAL_H_

// A rewrite is wrong if it leaves a backend a choice which its input did not.
// The reference cannot show that alone, since it makes the same choice in both.
// So the module after is run again with other choices.

#ifndef CHECK_JUDGES_FREEDOMS_H_
#define CHECK_JUDGES_FREEDOMS_H_

#include <optional>

#include "check/judges/obligation.h"
#include "interpreter/other_choices.h"

namespace hlocheck {

Freedoms FreedomsOf(const Policy& policy);

// What `after` gives with other choices, unless that is a result that either
// module is already known to give.
std::optional<Literal> NewResultOfOtherChoices(const Evaluated& before,
                                               const Evaluated& after,
                                               const JudgingRules& rules);

// If `after` asks for less accuracy than `before` did, by a dot's precision or
// a function's tolerance: a form of it that makes use of that.
std::optional<Module> WithLessAccuracy(const Obligation& whole,
                                       const Policy& policy);

// For an obligation that only other choices refute: says where the choice is.
void BlameTheChoice(const Obligation& obligation, Decision& decision);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_FREEDOMS_H_

// Values for the instructions that a pass removed.
//
// A wrong rewrite shows only at the next instruction that is still in use under
// its name, which may be lines away. But XLA leaves the users of what it
// replaced behind, with the replacement as their operand.

#ifndef CHECK_LEFTOVERS_H_
#define CHECK_LEFTOVERS_H_

#include <map>
#include <string>
#include <string_view>

#include "hlo/literal.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"

namespace hlocheck {

// For instructions of the entry of `before` that lead to `wrong` and are gone
// from `after`: by name, the value that took their place. It is a guess, fit to
// locate a failure and not to show one.
std::map<std::string, Literal, std::less<>> ReplacedValues(
    const Module& before, Program after, std::string_view wrong,
    const EvaluationLimits& limits);

}  // namespace hlocheck

#endif  // CHECK_LEFTOVERS_H_

// Whether a rewrite is an identity in the field of the reals.
//
// Both sides are run in f64 on the obligation's inputs. Two different analytic
// functions agree almost nowhere, so equal results show a regrouping, or a law
// of exp or sqrt, at any depth and with no list of patterns. A constant that
// only `after` has may have been folded, and stands for any real that rounds to
// it.

#ifndef CHECK_JUDGES_REALS_H_
#define CHECK_JUDGES_REALS_H_

#include <optional>

#include "check/judges/obligation.h"
#include "interpreter/other_choices.h"

namespace hlocheck {

// Nothing if rounding in f64 could hide the difference. With `tames`, extreme
// and infinite inputs are made moderate.
std::optional<bool> IsIdentity(const Obligation& obligation,
                               const JudgingRules& rules, Choosing choosing,
                               bool tames);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_REALS_H_

// How hard a search for failing inputs tries, and what it makes of a failure
// that it cannot confirm.

#ifndef CHECK_SEARCH_SEARCH_OPTIONS_H_
#define CHECK_SEARCH_SEARCH_OPTIONS_H_

#include <cstdint>

#include "check/judges/all_inputs.h"
#include "check/judges/obligation.h"

namespace hlocheck {

// As WorkOf counts it: a few seconds.
inline constexpr double kWorkOfALongExhaustion = 0x1p28;

struct SearchOptions {
  // What becomes of a rewrite that fails only on infinities, NaNs, signed zeros
  // or extremes, where the policy allows rewrites.
  enum class Unsafe : uint8_t {
    kFails,         // And is `suspect` if the parameters cannot show it.
    kFailsIfShown,  // And is `rewrite` if they cannot.
    kIsARewrite,
  };

  // For the next obligation, once so many have held without a proof.
  Allowance AllowanceAfter(int64_t unproved) const;
  // The decision, unless it refutes an unsafe rewrite that is allowed.
  Decision Excused(Decision decision, const Policy& policy) const;
  // For a refutation that the modules' own parameters have not shown.
  Decision Unconfirmed(const Decision& refutation, const Policy& policy) const;

  Unsafe unsafe = Unsafe::kFails;
  bool tries_harder = false;
  // Whether the solver keeps its budget, however often that has run out.
  bool is_patient = false;
  // Whether to try every input of the whole modules, if that takes seconds.
  bool exhausts_modules = false;
};

}  // namespace hlocheck

#endif  // CHECK_SEARCH_SEARCH_OPTIONS_H_

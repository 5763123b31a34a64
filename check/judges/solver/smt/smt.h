// Asks Z3 about claims, in a child process.

#ifndef CHECK_JUDGES_SOLVER_SMT_SMT_H_
#define CHECK_JUDGES_SOLVER_SMT_SMT_H_

#include <optional>
#include <span>
#include <string>

#include "check/judges/solver/deciding/search.h"

namespace hlocheck::solver {

// Proved if it has neither.
struct Outcome {
  std::optional<Witness> witness{};
  std::string reason{};

  bool is_proved() const { return !witness && reason.empty(); }
};

// Whether all of them hold, within the steps that their terms have left.
Outcome AskZ3(std::span<const Claim> claims, const Policy& policy);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_SMT_SMT_H_

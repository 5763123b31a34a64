// Proves that a rewrite is right for all inputs, or finds one that breaks it.
//
//   const SolverAnswer answer =
//       Solve(before, after, HloPolicy(), kDefaultSolverSteps);
//
// docs/proofs.md says how, and what a proof assumes.

#ifndef CHECK_JUDGES_SOLVER_SOLVER_H_
#define CHECK_JUDGES_SOLVER_SOLVER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hlo/literal.h"
#include "hlo/module.h"
#include "interpreter/envelope/policy.h"

namespace hlocheck {

struct SolverAnswer {
  enum class Kind : uint8_t {
    // For all inputs, every result that `after` may legally give is one that
    // `before` may legally give.
    kProved,
    // Only a proposal, until the reference has confirmed it.
    kCounterexample,
    kUnknown,
  };

  Kind kind = Kind::kUnknown;
  std::vector<Literal> arguments{};  // Of a counterexample.
  std::string reason{};              // Why it is unknown.
  // Which element of an array seems wrong, even if the inputs are too large.
  std::optional<int64_t> position{};
};

// What is too hard gives up within about 0.2 s, and about 10 s.
inline constexpr int64_t kDefaultSolverSteps = 2'000'000;
inline constexpr int64_t kProvingSolverSteps = 100'000'000;

// The modules must be valid. The same question has the same answer on any
// machine. It may fork, so the process must have no other threads.
SolverAnswer Solve(const Module& before, const Module& after,
                   const Policy& policy, int64_t steps);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_SOLVER_SOLVER_H_

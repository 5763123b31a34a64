// Inputs on which a claim fails, found by computing its terms.

#ifndef CHECK_JUDGES_SOLVER_DECIDING_SEARCH_H_
#define CHECK_JUDGES_SOLVER_DECIDING_SEARCH_H_

#include <optional>
#include <vector>

#include "check/judges/solver/deciding/claim.h"

namespace hlocheck::solver {

struct Witness {
  struct Cell {
    int64_t array;
    int64_t position;
    int64_t part;
    uint64_t bits;
  };

  // The elements that the claim reads. The others may be anything.
  std::vector<Cell> cells;
  // Whether the difference is too large for rounding or flushing to excuse.
  bool is_glaring = false;
};

// Values for some of a claim's variables and inputs.
using Model = absl::flat_hash_map<Term, Lane>;

// Nothing unless the claim really fails there.
std::optional<Witness> Confirm(const Claim& claim, const Policy& policy,
                               const Model& model);

// Tries a few inputs: ordinary ones, edges, and those near the claim's
// constants.
std::optional<Witness> Sample(const Claim& claim, const Policy& policy);

struct Exhaustion {
  bool holds = false;
  std::optional<Witness> witness{};
};
// Tries every input, if there are few and the claim has nothing open.
Exhaustion Exhaust(const Claim& claim, const Policy& policy);

// Whether the policy lets it become zero.
bool MayFlush(ElementType type, const Policy& policy);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_DECIDING_SEARCH_H_

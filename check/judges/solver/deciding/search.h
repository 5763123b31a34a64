// Inputs on which a claim fails, found by computing its terms.

#ifndef CHECK_JUDGES_SOLVER_DECIDING_SEARCH_H_
#define CHECK_JUDGES_SOLVER_DECIDING_SEARCH_H_

#include <optional>
#include <vector>

#include "check/judges/solver/deciding/claim.h"

namespace hlocheck::solver {

// How unlikely the policy is to excuse a difference.
enum class Clarity : uint8_t {
  kDoubtful,  // It has a subnormal that may be flushed, or is a zero's sign.
  kSlight,    // It is a few roundings.
  kGlaring,
};

struct Witness {
  struct Cell {
    int64_t array;
    int64_t position;
    int64_t part;
    uint64_t bits;
  };

  // The elements that the claim reads. The others may be anything.
  std::vector<Cell> cells;
  Clarity clarity = Clarity::kGlaring;
  int64_t position = 0;  // Of the element that is wrong, in its array.
};

// Keeps the clearer of the two, and says whether that is glaring.
bool KeepClearer(std::optional<Witness>& best, std::optional<Witness> other);

// Values for some of a claim's variables and inputs.
using Model = absl::flat_hash_map<Term, Lane>;

// Nothing unless the claim really fails there.
std::optional<Witness> Confirm(const Claim& claim, const Policy& policy,
                               const Model& model);

// Tries some inputs: ordinary ones, edges, and those near the claim's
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

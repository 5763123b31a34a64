// Makes a small obligation of a large one: some elements of its result, from
// just the elements of the parameters that those read.
//
// So an array that no machine could hold is never made, and the other judges
// can take the excerpt as they take any obligation.

#ifndef CHECK_JUDGES_LARGE_EXCERPT_H_
#define CHECK_JUDGES_LARGE_EXCERPT_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "check/judges/large/known_indices.h"
#include "check/judges/obligation.h"

namespace hlocheck {

// The modules have no calls and run on one device. Their parameters and their
// result are arrays. A parameter that decides an index gets ordinary values,
// and becomes a constant. The excerpt has no arguments.
// ResourceExhausted if a side would compute more than `most_elements`.
absl::StatusOr<Obligation> ExcerptOf(const Obligation& obligation,
                                     std::span<const int64_t> positions,
                                     int64_t most_elements);

// For each parameter, the positions that those elements of the result read.
absl::StatusOr<std::vector<Dims>> PositionsRead(
    const Module& module, const KnownIndices& known,
    std::span<const int64_t> positions, int64_t most_elements);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_LARGE_EXCERPT_H_

// Values for the indices of an obligation's gathers, scatters and dynamic
// slices, without which nobody could say what an element reads.

#ifndef CHECK_JUDGES_LARGE_KNOWN_INDICES_H_
#define CHECK_JUDGES_LARGE_KNOWN_INDICES_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "check/judges/obligation.h"

namespace hlocheck {

class KnownIndices {
 public:
  // Draws the parameters that an index depends on, on either side.
  static absl::StatusOr<KnownIndices> For(const Obligation& obligation);

  // Null if no index depends on it.
  const Literal* OfParameter(size_t i) const {
    return parameters_[i] ? &*parameters_[i] : nullptr;
  }
  // Those of a movement op or a scatter.
  absl::StatusOr<std::vector<Literal>> Of(const Computation& entry,
                                          const Instruction& op) const;

 private:
  std::vector<std::optional<Literal>> parameters_;
};

}  // namespace hlocheck

#endif  // CHECK_JUDGES_LARGE_KNOWN_INDICES_H_

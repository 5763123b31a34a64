// What an obligation on several devices says about the result of one of them,
// as an obligation on one. Each collective becomes plain ops on the values of
// its group.

#ifndef CHECK_JUDGES_LARGE_ONE_DEVICE_H_
#define CHECK_JUDGES_LARGE_ONE_DEVICE_H_

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "check/judges/obligation.h"
#include "interpreter/devices/tiling.h"

namespace hlocheck {

struct DeviceView {
  Obligation obligation;
  // Whether each device rounds its part of a sum to a type narrower than f32.
  // The view leaves those roundings out.
  bool rounds_partial_sums = false;
};

// The modules are as ExcerptOf takes them, but for their devices. Without
// `tilings`, each parameter becomes one for each device. With them, `before`
// runs on whole arrays, and `after` on their tiles. There is one for each
// parameter and then one for the result, and null stands for a whole array.
absl::StatusOr<DeviceView> SeenFrom(int64_t device,
                                    const Obligation& obligation,
                                    std::span<const Tiling* const> tilings);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_LARGE_ONE_DEVICE_H_

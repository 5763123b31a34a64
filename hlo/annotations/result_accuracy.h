// How accurate a function's result must be, as the instruction asks:
//
//   tanh(%x), result_accuracy={mode=highest}
//   tanh(%x), result_accuracy={tolerance={atol=1e-4,rtol=0,ulps=2}}

#ifndef HLO_ANNOTATIONS_RESULT_ACCURACY_H_
#define HLO_ANNOTATIONS_RESULT_ACCURACY_H_

#include <cstdint>
#include <optional>

#include "hlo/module.h"

namespace hlocheck {

struct ResultAccuracy {
  enum class Mode : uint8_t { kDefault, kHighest, kTolerance };

  // Nothing for text that we cannot read.
  static std::optional<ResultAccuracy> Of(const Instruction& op);

  bool is_tolerance() const { return mode == Mode::kTolerance; }
  // An error is tolerated if it is at most this share of the value, or `atol`.
  double RelativeTolerance(ElementType type) const;

  Mode mode = Mode::kDefault;
  double atol = 0;
  double rtol = 0;
  double ulps = 0;
};

}  // namespace hlocheck

#endif  // HLO_ANNOTATIONS_RESULT_ACCURACY_H_

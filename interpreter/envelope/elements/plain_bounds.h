// Vectorized bounds for the common ops in f32, and for converts among f32, bf16
// and f16, on elements whose ranges have ordinary numbers at both ends.
//
// They are those of BoundElement, which takes all other elements.

#ifndef INTERPRETER_ENVELOPE_ELEMENTS_PLAIN_BOUNDS_H_
#define INTERPRETER_ENVELOPE_ELEMENTS_PLAIN_BOUNDS_H_

#include <bitset>
#include <cstdint>
#include <optional>
#include <span>

#include "interpreter/arithmetic/kernel.h"
#include "interpreter/envelope/enclosure.h"

namespace hlocheck {

class PlainBounds {
 public:
  static std::optional<PlainBounds> For(const Kernel& kernel,
                                        const Policy& policy);

  // Bounds up to kBlock elements from `first` on. Gives those that it left.
  // Operands that are one value must be one pointer.
  std::bitset<kBlock> Run(std::span<const Enclosure* const> operands,
                          const Literal& center, int64_t first,
                          std::span<Range> ranges) const;

 private:
  Opcode opcode_;
  ElementType result_type_;
  double relative_error_ = 0;
  bool may_stay_unrounded_ = false;
};

// Whether every element is zero or a normal number, even as an f32.
bool HasOnlyPlainValues(const Literal& x);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_ELEMENTS_PLAIN_BOUNDS_H_

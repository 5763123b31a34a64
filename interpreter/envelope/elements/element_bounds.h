// Interval arithmetic for elementwise ops.

#ifndef INTERPRETER_ENVELOPE_ELEMENTS_ELEMENT_BOUNDS_H_
#define INTERPRETER_ENVELOPE_ELEMENTS_ELEMENT_BOUNDS_H_

#include <span>

#include "interpreter/arithmetic/kernel.h"
#include "interpreter/envelope/enclosure.h"
#include "interpreter/envelope/range.h"

namespace hlocheck {

// One element of an op. Operands that are one value must be one pointer.
struct ElementOp {
  const Range& range(int i) const { return operands[i]->range; }
  bool all_pinned() const;

  const Kernel& kernel;
  const Policy& policy;
  std::span<const Bounded* const> operands;
  const Lane* center;  // Of the result.
};

Range BoundElement(const ElementOp& op);

// The parts of BoundElement, by the type that the op computes in.
Range BoundFloatOp(const ElementOp& op);
Range BoundFunction(const ElementOp& op);
Range BoundIntegerOp(const ElementOp& op);
Range BoundComplexOp(const ElementOp& op);
Range BoundComparison(const ElementOp& op);
Range BoundConversion(const ElementOp& op);

// `center` is the reference's result. A scalar operand stands for an array.
Enclosure BoundElementwise(const Kernel& kernel, const Policy& policy,
                           std::span<const Enclosure* const> operands,
                           Literal center, int threads = 1);
// Its element `i`, by BoundElement.
Range BoundOne(const Kernel& kernel, const Policy& policy,
               std::span<const Enclosure* const> operands,
               const Literal& center, int64_t i);
Enclosure BoundConverted(ElementType type, const Policy& policy,
                         const Enclosure& x);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_ELEMENTS_ELEMENT_BOUNDS_H_

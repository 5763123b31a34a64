// Ops that rearrange elements, written once for elements of any size.

#ifndef INTERPRETER_MOVEMENT_H_
#define INTERPRETER_MOVEMENT_H_

#include <cstdint>
#include <span>

#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

// How many of a movement op's operands hold elements. The rest are indices.
int64_t DataOperandCount(const Instruction& op);

// Any movement op but the two bitcasts. The result has the type of the data
// operands, whatever `op` declares. May take over the operands' storage.
Literal Move(const Instruction& op, std::span<Literal> operands);

// Reads the memory of an array of shape `from` as one of shape `to`. The result
// must not need more bits than there are.
Literal Bitcast(const Literal& x, const Shape& from, const Shape& to);
// The bits that an element takes in memory, which packing may bring below 8.
int MemoryBits(const Shape& shape);
// A pred takes a byte, and any byte but zero is true.
Literal BitcastConvert(const Literal& x, const Shape& to);

Literal BroadcastTo(const Dims& dims, const Literal& x,
                    const Dims& positions = {});
Literal Transposed(const Literal& x, const Dims& order);
// Of a dynamic slice or update with these sizes, in an array with `dims`.
Dims ClampedStarts(std::span<const Literal> starts, const Dims& dims,
                   const Dims& sizes);
Literal SliceAt(const Literal& x, const Dims& starts, const Dims& sizes);
void UpdateSliceAt(Literal& x, const Literal& update, const Dims& starts);
Literal Concatenated(std::span<const Literal> parts, int64_t dimension);
// The elements of arrays of one type, one array after another.
Literal EndToEnd(std::span<const Literal> arrays);
// Element i of the result is element positions[i] of `x`.
Literal TakeElements(const Literal& x, std::span<const int64_t> positions,
                     const Dims& dims);
// The same, into `to` from element `first` on.
void CopyElements(const Literal& x, std::span<const int64_t> positions,
                  Literal& to, int64_t first);

}  // namespace hlocheck

#endif  // INTERPRETER_MOVEMENT_H_

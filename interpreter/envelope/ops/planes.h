// An enclosure as plain arrays, so that any op that only moves elements, within
// a device or between devices, moves their ranges too.

#ifndef INTERPRETER_ENVELOPE_OPS_PLANES_H_
#define INTERPRETER_ENVELOPE_OPS_PLANES_H_

#include <array>

#include "interpreter/envelope/enclosure.h"

namespace hlocheck {

// Two values of the enclosure's form, whose arrays have these types: the ends
// of each range, and its flags.
inline constexpr ElementType kPlaneTypes[] = {ElementType::kC128,
                                              ElementType::kU8};
using Planes = std::array<Literal, 2>;

Planes PlanesOf(const Enclosure& value);

// What an element is that the op filled in with zero bits.
enum class Filling : uint8_t { kZero, kOpen };

// `center` and the planes have been through the same op.
Enclosure FromPlanes(const Literal& center, const Planes& planes,
                     Filling filling = Filling::kZero);

// The shape with each array in the type of that plane.
Shape ShapeOfPlane(const Shape& shape, int plane);

// `x` after `move`, which gives `center` for the center of `x`.
template <typename Move>
Enclosure Moved(const Enclosure& x, const Literal& center, Move move,
                Filling filling = Filling::kZero) {
  const Planes planes = PlanesOf(x);
  return FromPlanes(center, {move(planes[0]), move(planes[1])}, filling);
}

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_OPS_PLANES_H_

// The tiles of a layout, as in f32[16,256]{1,0:T(8,128)}, which TPUs use. They
// move elements in memory, and so only a bitcast can see them.

#ifndef HLO_ANNOTATIONS_TILES_H_
#define HLO_ANNOTATIONS_TILES_H_

#include "hlo/shape.h"

namespace hlocheck {

// Whether the tiles of both layouts surely move the elements alike, so that a
// bitcast between them gives what it would give with no tiles at all.
bool TilesCancel(const Shape& from, const Shape& to);

}  // namespace hlocheck

#endif  // HLO_ANNOTATIONS_TILES_H_

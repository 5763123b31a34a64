// How values correspond across a partitioner: the counterpart of a node holds,
// on each device, the tile that the node's sharding gives to that device.

#ifndef CHECK_CORRESPOND_TILES_H_
#define CHECK_CORRESPOND_TILES_H_

#include "check/correspond/node.h"
#include "interpreter/devices/tiling.h"

namespace hlocheck {

// Gives a node of the module before its tiling, and the shape label of a tile.
void Deal(const Tiling& tiling, Node& node);
// By the sharding of its op. Without one that we read, it stays whole.
void DealAsSharded(Node& node);

// Whether it, or one of its operands, is dealt out.
bool MeetsTiles(const Node& node);
// Whether the two are dealt out alike.
bool HaveSameTiles(const Node& a, const Node& b);
// A node after the partitioner holds the tiles of only one kind of array.
inline bool CanStandFor(const Node& after, const Node& before) {
  return after.whole == nullptr || HaveSameTiles(*after.whole, before);
}

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_TILES_H_

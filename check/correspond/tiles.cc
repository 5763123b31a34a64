#include "check/correspond/tiles.h"

#include <algorithm>
#include <memory>
#include <vector>

namespace hlocheck {

void Deal(const Tiling& tiling, Node& node) {
  Dims dims = node.shape->dims();
  const bool is_dealt = !tiling.tiles.empty() &&
                        tiling.counts.size() == dims.size() &&
                        Product(tiling.counts) > 1;
  node.tiling =
      is_dealt
          ? std::make_shared<Tiling>(Tiling{tiling.counts, tiling.tiles, {}})
          : nullptr;
  for (size_t d = 0; is_dealt && d < dims.size(); ++d)
    dims[d] = (dims[d] + tiling.counts[d] - 1) / tiling.counts[d];
  node.shape_label = Labels::Of(Shape(node.shape->type(), dims));
}

void DealAsSharded(Node& node) {
  if (!node.shape->is_array() || node.shape->is_dynamic()) return;
  const absl::StatusOr<std::vector<Tiling>> tilings =
      TilingsOfValue(*node.computation, *node.op);
  if (tilings.ok() && node.index < std::ssize(*tilings))
    Deal((*tilings)[node.index], node);
}

bool MeetsTiles(const Node& node) {
  return node.tiling || std::ranges::any_of(node.operands, [](const Node* it) {
           return it->tiling != nullptr;
         });
}

bool HaveSameTiles(const Node& a, const Node& b) {
  if (!a.tiling || !b.tiling) return a.tiling == b.tiling;
  return a.shape->dims() == b.shape->dims() &&
         a.tiling->counts == b.tiling->counts &&
         a.tiling->tiles == b.tiling->tiles;
}

}  // namespace hlocheck

// Device meshes, and replica groups in each of XLA's notations, expanded to
// plain lists.

#ifndef HLO_IO_TEXT_GROUPS_TEXT_H_
#define HLO_IO_TEXT_GROUPS_TEXT_H_

#include <string_view>
#include <vector>

#include "hlo/attributes.h"
#include "hlo/io/text/scanner.h"

namespace hlocheck {

// mesh['x'=2,'y'=2], device_ids=(3,2,1,0)
struct Mesh {
  std::vector<std::string_view> names;
  Dims sizes;
  Dims devices;  // Empty if they are in order.
};
Mesh ReadMesh(Scanner& in);

// 'x', or 'x':(2)4 for the 4 positions that come after a major part of 2.
struct MeshAxis {
  int64_t index = 0;
  int64_t pre_size = 1;
  int64_t size = 1;
};
MeshAxis ReadMeshAxis(Scanner& in, const Mesh& mesh);

// {{0,2},{1,3}}, [2,2]<=[2,2]T(1,0), or mesh['x'=2,'y'=2] {'x'}.
Groups ReadGroups(Scanner& in);

}  // namespace hlocheck

#endif  // HLO_IO_TEXT_GROUPS_TEXT_H_

#include "hlo/io/text/groups_text.h"

#include <algorithm>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/limits.h"
#include "hlo/io/text/value_text.h"

namespace hlocheck {
namespace {

int64_t DeviceCount(Scanner& in, const Dims& sizes) {
  in.Check(in.offset(), in.budget().CheckRank(std::ssize(sizes)));
  int64_t count = 1;
  for (int64_t size : sizes) {
    if (size < 1 || size > kMaxGridDevices / count) {
      in.Fail(absl::StrCat("a device grid must have from 1 to ",
                           kMaxGridDevices, " devices"));
      return 1;
    }
    count *= size;
  }
  return count;
}

// 0, 1, 2... laid out as `sizes`, transposed by `order`, and flattened.
Dims TransposedIota(Scanner& in, const Dims& sizes, const Dims& order) {
  Dims ids(DeviceCount(in, sizes));
  if (in.ok() &&
      !std::ranges::is_permutation(order, DimsExcept(std::ssize(sizes)))) {
    in.Fail("the axes must be distinct axes of the device grid");
  }
  if (!in.ok()) return {};
  const Dims strides = RowMajorStrides(sizes);
  for (size_t i = 0; i < ids.size(); ++i) {
    int64_t rest = i;
    for (size_t axis = order.size(); axis-- > 0;) {
      ids[i] += rest % sizes[order[axis]] * strides[order[axis]];
      rest /= sizes[order[axis]];
    }
  }
  return ids;
}

// [2,2]T(1,0)
Dims ReadIota(Scanner& in) {
  const Dims sizes = ReadDims(in, "[", "]");
  const bool transposed = in.Touches('T') && in.Accept("T");
  return TransposedIota(
      in, sizes,
      transposed ? ReadDims(in, "(", ")") : DimsExcept(std::ssize(sizes)));
}

Groups Split(Scanner& in, const Dims& ids, int64_t group_size) {
  Groups groups;
  for (auto first = ids.begin(); in.ok() && first != ids.end();
       first += group_size) {
    groups.emplace_back(first, first + group_size);
  }
  return groups;
}

std::string_view ReadAxisName(Scanner& in) {
  return in.PeekWord().empty() ? in.RawString() : in.Word();
}

// The devices that differ only along the listed axes form a group.
Groups ReadMeshGroups(Scanner& in) {
  const Mesh mesh = ReadMesh(in);
  // An axis, or a part of one, is a range of the products of the major sizes.
  Dims products = {1};
  for (int64_t size : mesh.sizes) products.push_back(products.back() * size);
  std::vector<std::pair<int64_t, int64_t>> ranges;
  std::set<int64_t> cut_set(products.begin(), products.end());
  in.List("{", "}", [&] {
    const MeshAxis axis = ReadMeshAxis(in, mesh);
    const int64_t first = products[axis.index] * axis.pre_size;
    ranges.emplace_back(first, first * axis.size);
    cut_set.insert({first, first * axis.size});
    in.Check(in.offset(), in.budget().CheckRank(std::ssize(ranges)));
  });
  const Dims cuts(cut_set.begin(), cut_set.end());
  Dims sizes;
  for (size_t i = 1; i < cuts.size(); ++i) {
    if (cuts[i] % cuts[i - 1] != 0) in.Fail("the parts of an axis overlap");
    sizes.push_back(cuts[i] / cuts[i - 1]);
  }
  Dims axes;
  for (const auto& [first, last] : ranges) {
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (first <= cuts[i] && cuts[i] < last) axes.push_back(i);
    }
  }
  Dims order = DimsExcept(std::ssize(sizes), axes);
  order.insert(order.end(), axes.begin(), axes.end());
  const Dims ids = TransposedIota(in, sizes, order);
  if (!in.ok()) return {};
  return Split(in, mesh.devices.empty() ? ids : Pick(mesh.devices, ids),
               Product(Pick(sizes, axes)));
}

}  // namespace

Mesh ReadMesh(Scanner& in) {
  Mesh mesh;
  in.Expect("mesh");
  in.List("[", "]", [&] {
    mesh.names.push_back(ReadAxisName(in));
    in.Expect("=");
    mesh.sizes.push_back(in.Integer());
  });
  const int64_t count = DeviceCount(in, mesh.sizes);
  const size_t start = in.offset();
  if (in.Accept(",") && in.AcceptWord("device_ids")) {
    in.Expect("=");
    const size_t list = in.offset();
    const bool is_iota = in.Accept("(") && in.Peek() == '[';
    if (!is_iota) in.Rewind(list);
    mesh.devices = is_iota ? ReadIota(in) : ReadDims(in, "(", ")");
    if (is_iota) in.Expect(")");
    if (std::ssize(mesh.devices) != count) {
      in.FailAt(list, "device_ids must fill the mesh");
    }
  } else {
    in.Rewind(start);
  }
  return in.ok() ? mesh : Mesh();
}

MeshAxis ReadMeshAxis(Scanner& in, const Mesh& mesh) {
  const size_t start = in.offset();
  const std::string_view name = ReadAxisName(in);
  MeshAxis axis{.index =
                    std::ranges::find(mesh.names, name) - mesh.names.begin()};
  // An axis may also go by its number.
  if (axis.index == std::ssize(mesh.names) &&
      (!absl::SimpleAtoi(name, &axis.index) || axis.index < 0 ||
       axis.index >= std::ssize(mesh.names))) {
    in.FailAt(start, "the mesh has no such axis");
    return {};
  }
  const int64_t whole = axis.size = mesh.sizes[axis.index];
  if (in.Accept(":")) {
    in.Expect("(");
    axis.pre_size = in.Integer();
    in.Expect(")");
    axis.size = in.Integer();
    if (whole % DeviceCount(in, {axis.pre_size, axis.size}) != 0) {
      in.FailAt(start, "the part does not divide its axis");
    }
  }
  return in.ok() ? axis : MeshAxis();
}

Groups ReadGroups(Scanner& in) {
  if (in.PeekWord() == "mesh") return ReadMeshGroups(in);
  if (in.Peek() == '[') {
    const size_t start = in.offset();
    const Dims grid = ReadDims(in, "[", "]");
    in.Expect("<=");
    const Dims ids = ReadIota(in);
    if (grid.size() != 2 || DeviceCount(in, grid) != std::ssize(ids)) {
      in.FailAt(
          start,
          "expected [groups,size] with as many devices as the grid after it");
      return {};
    }
    return Split(in, ids, grid[1]);
  }
  Groups groups;
  in.List("{", "}", [&] { groups.push_back(ReadDims(in)); });
  return groups;
}

}  // namespace hlocheck

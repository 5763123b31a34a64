#include "fuzz/generate/mesh.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hlo/io/text/annotation_text.h"

namespace hlocheck {
namespace {

std::string AxisName(int64_t axis) {
  return {'"', static_cast<char>('a' + axis), '"'};
}

std::string AxisNames(const Dims& axes) {
  return absl::StrJoin(axes, ", ", [](std::string* out, int64_t axis) {
    *out += AxisName(axis);
  });
}

std::string PerValue(std::string_view sharding) {
  return Quote(absl::StrCat("#sdy.sharding_per_value<[", sharding, "]>"));
}

Annotations::value_type Frontend(std::string_view fields) {
  return {"frontend_attributes", absl::StrCat("{", fields, "}")};
}

}  // namespace

Mesh Mesh::Draw(Choices& choose) {
  Mesh mesh;
  mesh.sizes_ = choose.OneOf<Dims>({{2},
                                    {2},
                                    {2, 2},
                                    {2, 2},
                                    {4},
                                    {3},
                                    {2, 3},
                                    {4, 2},
                                    {2, 2, 2},
                                    {8},
                                    {5},
                                    {7}});
  mesh.is_shardy_ = choose.OneIn(2);
  if (choose.OneIn(3) && !mesh.is_shardy_)
    mesh.order_ = choose.Permutation(mesh.devices());
  return mesh;
}

Placement Mesh::Place(Choices& choose, const Dims& dims, Tiles tiles) const {
  const int64_t rank = std::ssize(dims);
  Placement placement(rank);
  Dims counts(rank, 1);
  for (const int64_t axis : choose.Permutation(std::ssize(sizes_))) {
    const bool cuts = choose.Below(4) > 0 || tiles == Tiles::kAllAxes;
    const int64_t first = choose.Below(rank);
    for (int64_t i = 0; cuts && i < rank; ++i) {
      const int64_t d = (first + i) % rank;
      const int64_t count = counts[d] * sizes_[axis];
      if (dims[d] == 0 || (tiles == Tiles::kEven && dims[d] % count != 0))
        continue;
      counts[d] = count;
      placement[d].push_back(axis);
      break;
    }
  }
  return placement;
}

Dims Mesh::Counts(const Placement& placement) const {
  Dims counts;
  for (const Dims& axes : placement)
    counts.push_back(Product(Pick(sizes_, axes)));
  return counts;
}

std::string Mesh::Sharding(const Placement& placement) const {
  Dims counts = Counts(placement);
  const int64_t copies = devices() / Product(counts);
  if (copies == devices()) return "{replicated}";
  if (copies > 1) counts.push_back(copies);
  Dims axes;
  for (const Dims& own : placement) axes = Joined(axes, own);
  axes = Joined(axes, DimsExcept(std::ssize(sizes_), axes));

  std::string devices_text =
      absl::StrCat("<=[", absl::StrJoin(sizes_, ","), "]");
  // XLA wants the order just if there are several axes.
  if (axes.size() > 1)
    absl::StrAppend(&devices_text, "T(", absl::StrJoin(axes, ","), ")");
  if (!order_.empty()) {
    const Dims strides = RowMajorStrides(sizes_);
    Dims positions = {0};
    for (const int64_t axis : axes) {
      Dims finer;
      for (const int64_t position : positions) {
        for (int64_t i = 0; i < sizes_[axis]; ++i)
          finer.push_back(position + i * strides[axis]);
      }
      positions = std::move(finer);
    }
    devices_text = absl::StrJoin(Pick(order_, positions), ",");
  }
  return absl::StrCat("{devices=[", absl::StrJoin(counts, ","), "]",
                      devices_text,
                      copies > 1 ? " last_tile_dim_replicate}" : "}");
}

std::string Mesh::ShardyText(const Placement& placement) const {
  return absl::StrCat("<@mesh, [",
                      absl::StrJoin(placement, ", ",
                                    [](std::string* out, const Dims& axes) {
                                      absl::StrAppend(out, "{", AxisNames(axes),
                                                      "}");
                                    }),
                      "]>");
}

Annotations Mesh::OfModule() const {
  Annotations header = {{"num_partitions", std::to_string(devices())}};
  if (!is_shardy_) return header;
  std::vector<std::string> axes;
  for (int64_t axis = 0; axis < std::ssize(sizes_); ++axis)
    axes.push_back(absl::StrCat(AxisName(axis), "=", sizes_[axis]));
  header.push_back(Frontend(absl::StrCat("xla.sdy.meshes={mesh = #sdy.mesh<[",
                                         absl::StrJoin(axes, ", "), "]>}")));
  return header;
}

Annotations Mesh::OfParameter(const Placement& placement) const {
  Annotations all = {{"sharding", Sharding(placement)}};
  if (is_shardy_) {
    all.push_back(Frontend("xla.sdy.sharding=" +
                           Quote("#sdy.sharding" + ShardyText(placement))));
  }
  return all;
}

Annotations Mesh::OfValue(const Placement& placement) const {
  Annotations all = {{"sharding", Sharding(placement)}};
  if (is_shardy_) all.push_back(OfResult(placement)[0]);
  return all;
}

Annotations Mesh::OfResult(const Placement& placement) const {
  return {Frontend("xla.sdy.sharding=" + PerValue(ShardyText(placement)))};
}

Annotations Mesh::OfBorder(const Placement& placement,
                           std::string_view end) const {
  const std::string manual = absl::StrCat(
      "#sdy<manual_axes{", AxisNames(DimsExcept(std::ssize(sizes_))), "}>");
  return {Frontend(absl::StrCat("xla.sdy.", end,
                                "_shardings=", PerValue(ShardyText(placement)),
                                ",xla.sdy.manual_axes=", Quote(manual)))};
}

}  // namespace hlocheck

#include "backends/plan/manual_regions.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/groups_text.h"
#include "hlo/io/text/scanner.h"
#include "hlo/io/text/value_text.h"

namespace hlocheck {
namespace {

// An annotation from the end of `mark` on, unescaped. Empty if there is none.
std::string TextAfter(const Annotations& annotations, std::string_view name,
                      std::initializer_list<std::string_view> marks) {
  const std::string* quoted = FindAnnotation(annotations, name);
  if (quoted == nullptr) return "";
  std::string text = absl::StrReplaceAll(*quoted, {{"\\", ""}});
  for (std::string_view mark : marks) {
    const size_t at = text.find(mark);
    if (at == std::string::npos) return "";
    text.erase(0, at + mark.size());
  }
  return text;
}

// The devices as an array, and which of its axes do what.
struct Arrangement {
  // Fails `in` unless it has each device once.
  DeviceTiles Deal(Scanner& in, int64_t count) const {
    double places = 1;
    for (int64_t size : sizes) places *= std::max<int64_t>(size, 0);
    if (places != static_cast<double>(count) ||
        !std::ranges::is_permutation(devices, DimsExcept(count))) {
      in.Fail("other devices");
    }
    if (!in.ok()) return {};
    const Dims strides = RowMajorStrides(sizes);
    auto number = [&](int64_t place, const Dims& axes, int64_t outer) {
      for (int64_t axis : axes)
        outer = outer * sizes[axis] + place / strides[axis] % sizes[axis];
      return outer;
    };
    DeviceTiles dealt{.tiles = Dims(count), .teams = Dims(count)};
    for (const Dims& axes : cuts)
      dealt.counts.push_back(Product(Pick(sizes, axes)));
    for (int64_t place = 0; place < count; ++place) {
      int64_t& tile = dealt.tiles[devices[place]];
      for (const Dims& axes : cuts) tile = number(place, axes, tile);
      dealt.teams[devices[place]] = number(place, team_axes, 0);
    }
    return dealt;
  }

  Dims sizes;
  Dims devices;
  std::vector<Dims> cuts;  // The axes that cut each dimension of the array.
  Dims team_axes;
};

std::vector<std::string> ReadAxisNames(Scanner& in) {
  std::vector<std::string> names;
  in.List("{", "}", [&] {
    if (!in.Accept("?")) names.push_back(in.QuotedString());
  });
  return names;
}

// <@mesh, [{"i"}, {}]>, where the mesh is <["i"=2], device_ids=[1, 0]> and may
// stand in place of its name.
DeviceTiles ReadShardy(Scanner& in, const Module& module,
                       const std::vector<std::string>& manual, int64_t count) {
  in.Expect("<");
  const bool is_named = in.Accept("@");
  const std::string word(in.Word());
  // The whole name, since "empty_mesh" may come before "mesh".
  std::string definition;
  for (const char* before : {"{", " "}) {
    if (!definition.empty()) break;
    definition = TextAfter(module.annotations, "frontend_attributes",
                           {before + word + " ", "sdy.mesh"});
  }
  Scanner elsewhere("mesh", definition);
  Scanner& mesh = is_named ? elsewhere : in;
  Arrangement grid{.sizes = {}, .devices = DimsExcept(count)};
  std::vector<std::string> axes;
  mesh.Expect("<");
  mesh.List("[", "]", [&] {
    axes.push_back(mesh.QuotedString());
    mesh.Expect("=");
    grid.sizes.push_back(mesh.Integer());
    if (std::ranges::count(manual, axes.back()) == 0)
      grid.team_axes.push_back(axes.size() - 1);
  });
  if (mesh.Accept(",") && mesh.AcceptWord("device_ids") && mesh.Accept("="))
    grid.devices = ReadDims(mesh, "[", "]");
  mesh.Expect(">");
  in.Check(0, mesh.status());
  in.Expect(",");
  in.List("[", "]", [&] {
    Dims& cut = grid.cuts.emplace_back();
    for (const std::string& name : ReadAxisNames(in)) {
      const auto axis = std::ranges::find(axes, name);
      if (axis == axes.end() || std::ranges::count(manual, name) == 0) continue;
      if (std::ranges::count(cut, axis - axes.begin()) > 0) in.Fail("a repeat");
      cut.push_back(axis - axes.begin());
    }
  });
  if (in.Accept(",") && in.AcceptWord("replicated") && in.Accept("="))
    ReadAxisNames(in);
  in.Expect(">");
  return grid.Deal(in, count);
}

// [2,1,2]<=[2,2]T(1,0) last_tile_dims={manual}, or with a list of devices.
DeviceTiles ReadGspmd(Scanner& in, size_t rank, int64_t count) {
  if (in.AtEnd()) return {};
  Arrangement grid;
  const size_t start = in.offset();
  grid.sizes = ReadDims(in, "[", "]");
  if (in.Accept("<=")) {
    // The same notation as that of replica groups, once it has two sizes.
    const size_t iota = in.offset();
    ReadDims(in, "[", "]");
    if (in.Accept("T")) ReadDims(in, "(", ")");
    const std::string text = absl::StrCat("[1,", count, "]<=", in.Since(iota));
    Scanner listed("sharding", text);
    const Groups groups = ReadGroups(listed);
    in.Check(start, listed.status());
    if (in.ok()) grid.devices = groups[0];
  } else {
    do {
      grid.devices.push_back(in.Integer());
    } while (in.Accept(","));
  }
  if (grid.sizes.size() < rank) in.Fail("too few dimensions");
  size_t axis = 0;
  for (; axis < rank; ++axis) grid.cuts.push_back({static_cast<int64_t>(axis)});
  if (in.AcceptWord("last_tile_dims") && in.Accept("=")) {
    in.List("{", "}", [&] {
      if (in.Word() == "manual" && axis < grid.sizes.size())
        grid.team_axes.push_back(axis);
      ++axis;
    });
  }
  return grid.Deal(in, count);
}

}  // namespace

bool OpensManualRegion(const Instruction& op) {
  const std::string& name = op.Get(attr::kCustomCallTarget);
  return name == "xla.sdy.GlobalToLocalShape" || name == "SPMDFullToShardShape";
}

bool ClosesManualRegion(const Instruction& op) {
  const std::string& name = op.Get(attr::kCustomCallTarget);
  return name == "xla.sdy.LocalToGlobalShape" || name == "SPMDShardToFullShape";
}

bool HasManualRegion(const Module& module) {
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (OpensManualRegion(op) || ClosesManualRegion(op)) return true;
    }
  }
  return false;
}

absl::StatusOr<std::vector<DeviceTiles>> ReadDeviceTiles(
    const Module& module, const Computation& parent, const Instruction& op,
    int64_t devices) {
  std::vector<DeviceTiles> all;
  if (op.operands.empty()) return all;
  const bool opens = OpensManualRegion(op);
  const bool is_shardy = op.Get(attr::kCustomCallTarget).starts_with("xla.sdy");
  const std::string text =
      is_shardy ? TextAfter(op.annotations, "frontend_attributes",
                            {"_shardings", "sharding_per_value<"})
                : TextAfter((opens ? parent.operand(op, 0) : op).annotations,
                            "sharding", {"devices="});
  Scanner in("sharding", text);
  if (is_shardy) {
    const std::string listed =
        TextAfter(op.annotations, "frontend_attributes", {"<manual_axes"});
    Scanner axes("manual_axes", listed);
    const std::vector<std::string> manual = ReadAxisNames(axes);
    in.Check(0, axes.status());
    in.List("[", "]",
            [&] { all.push_back(ReadShardy(in, module, manual, devices)); });
  } else {
    all.push_back(ReadGspmd(in, op.shape.rank(), devices));
  }

  const std::vector<Shape> results = op.shape.Leaves();
  bool fits = in.ok() && all.size() == op.operands.size() &&
              all.size() == results.size();
  for (size_t i = 0; fits && i < all.size(); ++i) {
    const Shape& operand = parent.operand(op, i).shape;
    Dims whole = (opens ? results[i] : operand).dims();
    if (all[i].tiles.empty()) all[i].counts.assign(whole.size(), 1);
    fits = operand.is_array() && all[i].counts.size() == whole.size();
    for (size_t d = 0; fits && d < whole.size(); ++d)
      whole[d] *= all[i].counts[d];
    fits = fits && whole == (opens ? operand : results[i]).dims();
  }
  if (fits) return all;
  return absl::UnimplementedError(absl::StrCat("the sharding of %", op.name));
}

}  // namespace hlocheck

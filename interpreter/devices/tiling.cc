#include "interpreter/devices/tiling.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/scanner.h"
#include "hlo/io/text/value_text.h"
#include "hlo/status_macros.h"
#include "interpreter/devices/device.h"
#include "interpreter/devices/sharding_parts.h"
#include "interpreter/index_space.h"

namespace hlocheck {
namespace {

// Without the escapes that it has when it is quoted.
std::string AnnotationText(const Annotations& annotations,
                           std::string_view name) {
  const std::string* text = FindAnnotation(annotations, name);
  return text == nullptr ? "" : absl::StrReplaceAll(*text, {{"\\", ""}});
}

// Empty if `mark` does not occur.
std::string_view After(std::string_view text, std::string_view mark) {
  const size_t at = text.find(mark);
  return at == text.npos ? "" : text.substr(at + mark.size());
}

// Devices laid out as an array.
struct Grid {
  bool IsValid() const {
    Dims sorted = devices;
    std::ranges::sort(sorted);
    return sorted == DimsExcept(Product(sizes));
  }

  std::vector<std::string> axes;  // For a mesh.
  Dims sizes;
  Dims devices;
};

bool IsSmall(const Dims& sizes) {
  int64_t count = 1;
  return std::ranges::all_of(sizes, [&](int64_t size) {
    return size > 0 && size <= kMaxDevices && (count *= size) <= kMaxDevices;
  });
}

// place(position) gives the tile and the team of the device at that position.
template <typename Place>
Tiling Deal(const Grid& grid, Dims counts, Place place) {
  Tiling tiling{std::move(counts), std::vector<Dims>(grid.devices.size()),
                grid.devices};
  Dims position(grid.sizes.size());
  for (int64_t device : grid.devices) {
    std::tie(tiling.tiles[device], tiling.teams[device]) = place(position);
    NextIndex(grid.sizes, position);
  }
  return tiling;
}

int64_t Linear(const Dims& position, const Dims& sizes, const Dims& axes) {
  int64_t linear = 0;
  for (int64_t axis : axes) linear = linear * sizes[axis] + position[axis];
  return linear;
}

// ["i"=2, "j"=2]
Grid ReadMeshAxes(Scanner& in) {
  Grid mesh;
  in.List("[", "]", [&] {
    mesh.axes.push_back(in.QuotedString());
    in.Expect("=");
    mesh.sizes.push_back(in.Integer());
  });
  if (!IsSmall(mesh.sizes)) in.Fail("too many devices");
  return mesh;
}

// [2,2]T(1,0), or 0,2,1,3. Empty if that is no order of devices.
Dims ReadDevices(Scanner& in, bool is_iota) {
  if (!is_iota) {
    Dims devices;
    do {
      devices.push_back(in.Integer());
    } while (in.Accept(","));
    return devices;
  }
  const Dims iota = ReadDims(in, "[", "]");
  const Dims order =
      in.Accept("T") ? ReadDims(in, "(", ")") : DimsExcept(iota.size());
  return IsSmall(iota) &&
                 std::ranges::is_permutation(order, DimsExcept(iota.size()))
             ? OffsetsAlong(iota, order)
             : Dims();
}

// <["i"=2, "j"=2], device_ids=[3, 2, 1, 0]>
Grid ReadMesh(Scanner& in) {
  in.Expect("<");
  Grid mesh = ReadMeshAxes(in);
  if (in.Accept(",")) {
    in.Word();
    in.Expect("=");
    mesh.devices = ReadDims(in, "[", "]");
  } else if (in.ok()) {
    mesh.devices = DimsExcept(Product(mesh.sizes));
  }
  in.Expect(">");
  if (in.ok() && !mesh.IsValid()) in.Fail("bad device ids");
  return mesh;
}

// {"i", "j", ?}, less the axes that the mesh lacks.
Dims ReadAxes(Scanner& in, const Grid& mesh) {
  Dims axes;
  in.List("{", "}", [&] {
    if (in.Accept("?")) return;
    const auto axis = std::ranges::find(mesh.axes, in.QuotedString());
    if (axis != mesh.axes.end()) axes.push_back(axis - mesh.axes.begin());
  });
  return axes;
}

// `cuts` has the mesh's axes for each dimension. Only manual ones cut an array.
absl::StatusOr<Tiling> DealAlong(const Grid& mesh, const Dims& manual,
                                 std::vector<Dims> cuts) {
  Dims counts;
  for (Dims& axes : cuts) {
    std::erase_if(axes, [&](int64_t axis) {
      return std::ranges::count(manual, axis) == 0;
    });
    if (!IsSmall(Pick(mesh.sizes, axes)))
      return absl::InvalidArgumentError("too many tiles");
    counts.push_back(Product(Pick(mesh.sizes, axes)));
  }
  const Dims others = DimsExcept(mesh.sizes.size(), manual);
  return Deal(mesh, counts, [&](const Dims& position) {
    Dims tile;
    for (const Dims& axes : cuts)
      tile.push_back(Linear(position, mesh.sizes, axes));
    return std::pair(tile, Linear(position, mesh.sizes, others));
  });
}

// <@mesh, [{"i"}, {}]>. With no list of manual axes, all cut the array.
absl::StatusOr<Tiling> ReadShardy(Scanner& in, std::string_view meshes,
                                  std::optional<std::string_view> manual_axes) {
  in.Expect("<");
  Grid mesh;
  if (in.Accept("@")) {
    // One name may end in another, as empty_mesh does in mesh.
    const std::string spaced = absl::StrReplaceAll(meshes, {{"{", " "}});
    Scanner named(
        "mesh",
        After(After(spaced, absl::StrCat(" ", in.Word(), " ")), "sdy.mesh"));
    mesh = ReadMesh(named);
    RETURN_IF_ERROR(named.status());
  } else {
    in.Word();
    mesh = ReadMesh(in);
  }
  Scanner listed("manual_axes", manual_axes.value_or(""));
  const Dims manual =
      manual_axes ? ReadAxes(listed, mesh) : DimsExcept(mesh.sizes.size());
  std::vector<Dims> cuts;
  in.Expect(",");
  in.List("[", "]", [&] { cuts.push_back(ReadAxes(in, mesh)); });
  // Axes that hold partial sums would need a reduction here.
  if (in.Accept(",") && in.AcceptWord("replicated") && in.Accept("="))
    ReadAxes(in, mesh);
  in.Expect(">");
  RETURN_IF_ERROR(listed.status());
  RETURN_IF_ERROR(in.status());
  return DealAlong(mesh, manual, std::move(cuts));
}

absl::StatusOr<std::vector<Tiling>> ShardyTilings(const Module& module,
                                                  const Instruction& op) {
  const std::string meshes =
      AnnotationText(module.annotations, "frontend_attributes");
  const std::string own = AnnotationText(op.annotations, "frontend_attributes");
  Scanner in("shardings",
             After(After(own, "_shardings"), "sharding_per_value<"));
  std::vector<Tiling> tilings;
  in.List("[", "]", [&] {
    absl::StatusOr<Tiling> tiling =
        ReadShardy(in, meshes, After(own, "<manual_axes"));
    in.Check(in.offset(), tiling.status());
    if (tiling.ok()) tilings.push_back(*std::move(tiling));
  });
  RETURN_IF_ERROR(in.status());
  return tilings;
}

// What newer XLA writes in place of Shardy's attributes:
// {mesh['i'=2,'j'=2], device_ids=(3,1,2,0), [{'i'}, {?}], manual={'j'}}
struct NamedSharding {
  Grid mesh;
  std::vector<Dims> cuts{};  // None for a replicated array.
  Dims manual{};
};

NamedSharding ReadNamedSharding(Scanner& in) {
  NamedSharding it{ReadMeshAxes(in)};
  if (in.ok()) it.mesh.devices = DimsExcept(Product(it.mesh.sizes));
  while (in.ok() && in.Accept(",")) {
    if (in.AcceptWord("device_ids")) {
      in.Expect("=");
      in.Expect("(");
      it.mesh.devices = ReadDevices(in, in.Peek() == '[');
      in.Expect(")");
    } else if (in.AcceptWord("manual")) {
      it.manual = in.Accept("=") ? ReadAxes(in, it.mesh)
                                 : DimsExcept(it.mesh.sizes.size());
    } else if (in.AcceptWord("replicated")) {
      if (in.Accept("=")) ReadAxes(in, it.mesh);
    } else {
      in.List("[", "]", [&] { it.cuts.push_back(ReadAxes(in, it.mesh)); });
    }
  }
  in.Expect("}");
  if (in.ok() && !it.mesh.IsValid()) in.Fail("bad device ids");
  return it;
}

// That of the array numbered `leaf` in the value of `op`.
absl::StatusOr<NamedSharding> NamedShardingOf(const Computation& computation,
                                              const Instruction& op,
                                              int64_t leaf) {
  const std::string text = absl::StrReplaceAll(
      AnnotationText(op.annotations, "sharding"), {{"'", "\""}});
  if (text.empty() && op.opcode == Opcode::kGetTupleElement) {
    return NamedShardingOf(computation, computation.operand(op, 0),
                           op.Get(attr::kIndex));
  }
  if (text == "{replicated}") return NamedSharding{};
  std::string_view rest = text;
  for (int64_t i = 0; i <= leaf; ++i) rest = After(rest, "{mesh");
  Scanner in("sharding", rest);
  NamedSharding sharding = ReadNamedSharding(in);
  RETURN_IF_ERROR(in.status());
  return sharding;
}

// The whole array's sharding says how it is cut, and the tile's along which
// axes.
absl::StatusOr<Tiling> NamedTiling(const Computation& computation,
                                   const Instruction& op, int64_t i) {
  const Instruction& operand = computation.operand(op, i);
  ASSIGN_OR_RETURN(NamedSharding whole,
                   NamedShardingOf(computation, operand, 0));
  ASSIGN_OR_RETURN(NamedSharding tile, NamedShardingOf(computation, op, i));
  if (LeavesManualRegion(op)) std::swap(whole, tile);
  if (!whole.cuts.empty() && whole.mesh.axes != tile.mesh.axes)
    return absl::InvalidArgumentError("meshes");
  // Those of a region around this one have cut it already.
  std::erase_if(tile.manual, [&](int64_t axis) {
    return std::ranges::count(whole.manual, axis) > 0;
  });
  if (whole.cuts.empty() && operand.shape.is_array())
    whole.cuts.resize(operand.shape.rank());
  return DealAlong(tile.mesh, tile.manual, std::move(whole.cuts));
}

// devices=[2,1,2]<=[2,2]T(1,0) last_tile_dims={manual}. No tiles if it is not
// cut at all.
absl::StatusOr<Tiling> GspmdTiling(std::string_view text, size_t rank) {
  Scanner in("sharding", After(text, "devices="));
  if (in.AtEnd()) return Tiling{};
  Grid grid;
  grid.sizes = ReadDims(in, "[", "]");
  grid.devices = ReadDevices(in, in.Accept("<="));
  Dims manual;
  if (in.AcceptWord("last_tile_dims") && in.Accept("=")) {
    size_t axis = rank;
    in.List("{", "}", [&] {
      if (in.Word() == "manual" && axis < grid.sizes.size())
        manual.push_back(axis);
      ++axis;
    });
  }
  if (!IsSmall(grid.sizes) || !grid.IsValid() || grid.sizes.size() < rank) {
    in.Fail("bad tile assignment");
  }
  RETURN_IF_ERROR(in.status());
  const Dims array_axes = DimsExcept(rank);
  return Deal(grid, Pick(grid.sizes, array_axes), [&](const Dims& position) {
    return std::pair(Pick(position, array_axes),
                     Linear(position, grid.sizes, manual));
  });
}

absl::StatusOr<std::vector<Tiling>> TilingsOf(const Module& module,
                                              const Computation& computation,
                                              const Instruction& op) {
  const std::vector<Shape> before = computation.OperandShapes(op);
  const std::vector<Shape> after = op.shape.Leaves();
  if (before.size() != after.size())
    return absl::InvalidArgumentError("results");
  if (before.empty()) return std::vector<Tiling>();
  const bool enters = EntersManualRegion(op);
  std::vector<Tiling> tilings;
  const bool is_shardy =
      op.Get(attr::kCustomCallTarget).starts_with("xla.sdy.");
  const Instruction& own = enters ? op : computation.operand(op, 0);
  const bool is_named =
      is_shardy
          ? After(AnnotationText(op.annotations, "frontend_attributes"),
                  "_shardings")
                .empty()
          : AnnotationText(own.annotations, "sharding").starts_with("{mesh");
  if (is_named) {
    for (int64_t i = 0; i < std::ssize(before); ++i) {
      ASSIGN_OR_RETURN(tilings.emplace_back(), NamedTiling(computation, op, i));
    }
  } else if (is_shardy) {
    ASSIGN_OR_RETURN(tilings, ShardyTilings(module, op));
  } else {
    const Instruction& whole = enters ? computation.operand(op, 0) : op;
    ASSIGN_OR_RETURN(tilings.emplace_back(),
                     GspmdTiling(AnnotationText(whole.annotations, "sharding"),
                                 whole.shape.rank()));
  }
  if (tilings.size() != before.size())
    return absl::InvalidArgumentError("count");
  for (size_t i = 0; i < tilings.size(); ++i) {
    const Shape& part = enters ? after[i] : before[i];
    Dims whole = part.dims();
    const Dims& counts = tilings[i].counts;
    for (size_t d = 0; d < std::min(counts.size(), whole.size()); ++d)
      whole[d] *= counts[d];
    if (!part.is_array() ||
        (!tilings[i].tiles.empty() && counts.size() != whole.size()) ||
        !Compatible(Shape(part.type(), whole), enters ? before[i] : after[i])) {
      return absl::InvalidArgumentError("tiles");
    }
  }
  return tilings;
}

// Tokens too, since a sharding has a part for each.
void AddLeaves(const Shape& shape, std::vector<Shape>& leaves) {
  if (!shape.is_tuple()) leaves.push_back(shape);
  for (const Shape& element : shape.elements()) AddLeaves(element, leaves);
}

absl::StatusOr<Tiling> TilingOfArray(std::string_view text, size_t rank) {
  if (text.starts_with("{mesh")) {
    Scanner in("sharding", After(text, "{mesh"));
    NamedSharding named = ReadNamedSharding(in);
    RETURN_IF_ERROR(in.status());
    if (named.cuts.empty() && named.manual.empty()) return Tiling{};
    named.cuts.resize(rank);
    return DealAlong(named.mesh, DimsExcept(named.mesh.sizes.size()),
                     std::move(named.cuts));
  }
  if (!text.starts_with("{replicated") &&
      (!text.starts_with("{devices") || absl::StrContains(text, "manual") ||
       absl::StrContains(text, "unreduced"))) {
    return absl::InvalidArgumentError(text);
  }
  return GspmdTiling(text, rank);
}

}  // namespace

absl::StatusOr<std::vector<Tiling>> TilingsOfValue(
    const Computation& computation, const Instruction& op) {
  const std::string text = absl::StrReplaceAll(
      AnnotationText(op.annotations, "sharding"), {{"'", "\""}});
  std::vector<Tiling> tilings;
  if (text.empty()) {
    if (op.opcode != Opcode::kTuple) return tilings;
    for (InstructionId id : op.operands) {
      ASSIGN_OR_RETURN(const std::vector<Tiling> own,
                       TilingsOfValue(computation, computation.at(id)));
      tilings.insert(tilings.end(), own.begin(), own.end());
    }
    if (tilings.size() != op.shape.Leaves().size()) tilings.clear();
    return tilings;
  }
  std::vector<Shape> leaves;
  AddLeaves(op.shape, leaves);
  const std::vector<std::string_view> parts = PartsOfSharding(text);
  bool is_read = parts.size() == 1 || parts.size() == leaves.size();
  for (size_t i = 0; is_read && i < leaves.size(); ++i) {
    if (!leaves[i].is_array()) continue;
    const absl::StatusOr<Tiling> tiling =
        TilingOfArray(parts[i % parts.size()], leaves[i].rank());
    is_read = tiling.ok();
    if (is_read) tilings.push_back(*tiling);
  }
  if (is_read) return tilings;
  return absl::UnimplementedError(absl::StrCat(
      "the reference does not support the sharding of %", op.name));
}

std::vector<Tiling> ShardyTilingsOfValue(const Module& module,
                                         const Instruction& op) {
  std::vector<const Instruction*> marks;
  if (op.opcode != Opcode::kTuple) marks = {&op};
  for (size_t i = 0; op.opcode == Opcode::kTuple && i < op.operands.size(); ++i)
    marks.push_back(&module.entry->operand(op, i));
  const std::string meshes =
      AnnotationText(module.annotations, "frontend_attributes");
  std::vector<Tiling> tilings;
  for (const Instruction* mark : marks) {
    const bool is_result =
        mark->opcode == Opcode::kCustomCall &&
        mark->Get(attr::kCustomCallTarget) == "xla.sdy.FuncResultSharding";
    const std::string own =
        AnnotationText(mark->annotations, "frontend_attributes");
    if ((!is_result && (mark != &op || op.opcode != Opcode::kParameter)) ||
        absl::StrContains(own, "?"))
      return {};
    Scanner in("sharding", After(own, is_result ? "#sdy.sharding_per_value<["
                                                : "#sdy.sharding"));
    absl::StatusOr<Tiling> tiling = ReadShardy(in, meshes, std::nullopt);
    if (!tiling.ok()) return {};
    tilings.push_back(*std::move(tiling));
  }
  return tilings;
}

Dims Corner(const Dims& tile, const Dims& tile_sizes) {
  Dims corner = tile;
  for (size_t d = 0; d < corner.size(); ++d) corner[d] *= tile_sizes[d];
  return corner;
}

bool EntersManualRegion(const Instruction& op) {
  const std::string& target = op.Get(attr::kCustomCallTarget);
  return target == "xla.sdy.GlobalToLocalShape" ||
         target == "SPMDFullToShardShape";
}

bool LeavesManualRegion(const Instruction& op) {
  const std::string& target = op.Get(attr::kCustomCallTarget);
  return target == "xla.sdy.LocalToGlobalShape" ||
         target == "SPMDShardToFullShape";
}

absl::StatusOr<ManualBorders> ManualBorders::Of(const Module& module) {
  ManualBorders borders;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (!EntersManualRegion(op) && !LeavesManualRegion(op)) continue;
      const auto tilings = TilingsOf(module, *computation, op);
      bool fits = tilings.ok();
      for (const Tiling& tiling : tilings.value_or(std::vector<Tiling>())) {
        if (tiling.tiles.empty()) continue;
        fits &=
            borders.devices == 1 || borders.devices == std::ssize(tiling.tiles);
        borders.devices = std::ssize(tiling.tiles);
      }
      if (!fits) {
        return absl::UnimplementedError(absl::StrCat(
            "the reference does not support the sharding of %", op.name));
      }
      borders.tilings[&op] = *tilings;
    }
  }
  return borders;
}

}  // namespace hlocheck

#include "hlo/io/proto/devices.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hlo/io/proto/values.h"
#include "hlo/io/text/groups_text.h"
#include "hlo/io/text/joined_text.h"
#include "hlo/io/text/value_text.h"

namespace hlocheck {
namespace {

using Numbers = google::protobuf::RepeatedField<int64_t>;
using Axes = google::protobuf::RepeatedPtrField<pb::MeshAxis>;

// [2,2]T(1,0)
std::string IotaText(const Numbers& sizes, const Numbers& order) {
  return absl::StrCat("[", absl::StrJoin(sizes, ","), "]",
                      std::ranges::is_sorted(order)
                          ? ""
                          : absl::StrCat("T(", absl::StrJoin(order, ","), ")"));
}

std::string AxisName(const pb::Mesh& mesh, int64_t index) {
  const bool exists = index >= 0 && index < mesh.axes_size();
  return absl::StrCat("'", exists ? absl::CEscape(mesh.axes(index).name()) : "",
                      "'");
}

std::string MeshText(const pb::Mesh& mesh) {
  std::string text = "mesh[";
  for (int i = 0; i < mesh.axes_size(); ++i) {
    absl::StrAppend(&text, i == 0 ? "" : ",", AxisName(mesh, i), "=",
                    mesh.axes(i).size());
  }
  text += "]";
  if (mesh.has_iota_transform()) {
    const pb::Mesh::Iota& iota = mesh.iota_transform();
    absl::StrAppend(&text, ", device_ids=(",
                    IotaText(iota.reshape_dims(), iota.transpose_perm()), ")");
  } else if (!mesh.device_ids().empty()) {
    absl::StrAppend(&text, ", device_ids=(",
                    absl::StrJoin(mesh.device_ids(), ","), ")");
  }
  return text;
}

// By number if its name is long, or a small file could repeat it into a huge
// text.
std::string AxesText(const pb::Mesh& mesh, const Axes& axes) {
  return JoinText(axes, ", ", [&](const pb::MeshAxis& axis) {
    constexpr size_t kLongName = 64;
    const int64_t index = axis.mesh_axis_index();
    const bool by_name = index >= 0 && index < mesh.axes_size() &&
                         mesh.axes(index).name().size() < kLongName;
    const pb::MeshAxis::Part& part = axis.sub_axis_info();
    return absl::StrCat(
        by_name ? AxisName(mesh, index) : absl::StrCat("'", index, "'"),
        axis.has_sub_axis_info()
            ? absl::StrCat(":(", part.pre_size(), ")", part.size())
            : "");
  });
}

std::string NamedShardingText(const pb::NamedSharding& sharding) {
  const pb::Mesh& mesh = sharding.mesh();
  if (mesh.axes().empty() && mesh.device_ids_size() == 1) {
    return absl::StrCat("{maximal_mesh[device_id=", mesh.device_ids(0), "]}");
  }
  std::string text = absl::StrCat(
      "{", MeshText(mesh), ", [",
      JoinText(sharding.dim_shardings(), ", ",
               [&](const auto& dim) {
                 const char* open = dim.axes().empty() ? "?" : ", ?";
                 return absl::StrCat("{", AxesText(mesh, dim.axes()),
                                     dim.is_closed() ? "" : open, "}");
               }),
      "]");
  auto append = [&](std::string_view lead, const Axes& axes) {
    if (!axes.empty()) {
      absl::StrAppend(&text, ", ", lead, "{", AxesText(mesh, axes), "}");
    }
  };
  append("replicated=", sharding.replicated_axes());
  append(sharding.reduction_op() == pb::NamedSharding::MAX   ? "unreduced=max"
         : sharding.reduction_op() == pb::NamedSharding::MIN ? "unreduced=min"
                                                             : "unreduced=",
         sharding.unreduced_axes());
  append("manual=", sharding.manual_axes());
  return text + "}";
}

void ReadAxis(Scanner& in, const Mesh& mesh, Axes& axes) {
  const MeshAxis axis = ReadMeshAxis(in, mesh);
  if (!in.ok()) return;
  pb::MeshAxis& proto = *axes.Add();
  proto.set_mesh_axis_index(axis.index);
  if (axis.size == mesh.sizes[axis.index]) return;
  proto.mutable_sub_axis_info()->set_pre_size(axis.pre_size);
  proto.mutable_sub_axis_info()->set_size(axis.size);
}

// "manual={'x'}", or a bare "manual" for all the axes.
void ReadAxisRole(Scanner& in, const Mesh& mesh, pb::NamedSharding& sharding) {
  const std::string_view role = in.Word();
  in.Accept("=");
  if (role == "metadata") {
    in.Balanced();
    return;
  }
  if (role != "replicated" && role != "unreduced" && role != "manual") {
    in.Fail("expected replicated, unreduced or manual before this");
  }
  in.AcceptWord("sum");
  if (in.AcceptWord("max")) sharding.set_reduction_op(pb::NamedSharding::MAX);
  if (in.AcceptWord("min")) sharding.set_reduction_op(pb::NamedSharding::MIN);
  Axes& axes = role == "manual"      ? *sharding.mutable_manual_axes()
               : role == "unreduced" ? *sharding.mutable_unreduced_axes()
                                     : *sharding.mutable_replicated_axes();
  if (in.Peek() == '{') {
    in.List("{", "}", [&] { ReadAxis(in, mesh, axes); });
  } else if (role != "replicated") {
    for (size_t i = 0; i < mesh.sizes.size(); ++i) {
      axes.Add()->set_mesh_axis_index(i);
    }
  }
}

void ReadNamedSharding(Scanner& in, pb::NamedSharding& sharding) {
  Mesh mesh;
  if (in.AcceptWord("maximal_mesh")) {
    for (const char* token : {"[", "device_id", "="}) in.Expect(token);
    mesh.devices = {in.Integer()};
    in.Expect("]");
  } else {
    mesh = ReadMesh(in);
  }
  Assign(mesh.devices, sharding.mutable_mesh()->mutable_device_ids());
  for (size_t i = 0; i < mesh.sizes.size(); ++i) {
    pb::Mesh::Axis& axis = *sharding.mutable_mesh()->add_axes();
    axis.set_name(mesh.names[i]);
    axis.set_size(mesh.sizes[i]);
  }
  while (in.ok() && in.Peek() != '}') {
    in.Accept(",");
    if (in.Peek() != '[') {
      ReadAxisRole(in, mesh, sharding);
      continue;
    }
    in.List("[", "]", [&] {
      pb::NamedSharding::Dimension& dim = *sharding.add_dim_shardings();
      dim.set_is_closed(true);
      in.List("{", "}", [&] {
        if (in.Accept("?")) {
          dim.set_is_closed(false);
        } else {
          ReadAxis(in, mesh, *dim.mutable_axes());
        }
      });
    });
  }
}

std::string KindText(int kind) {
  return absl::AsciiStrToLower(pb::Sharding::Kind_Name(kind));
}

pb::Sharding::Kind ReadKind(Scanner& in) {
  pb::Sharding::Kind kind = pb::Sharding::REPLICATED;
  if (!pb::Sharding::Kind_Parse(absl::AsciiStrToUpper(in.PeekWord()), &kind)) {
    in.FailExpecting("a kind of sharding");
  }
  in.Word();
  return kind;
}

// [2,1]0,1 or [2,1]<=[2]
void ReadTiles(Scanner& in, pb::Sharding& sharding) {
  sharding.set_type(pb::Sharding::OTHER);
  Assign(ReadDims(in, "[", "]"), sharding.mutable_tile_assignment_dimensions());
  if (!in.Accept("<=")) {
    do {
      sharding.add_tile_assignment_devices(in.Integer());
    } while (in.Accept(","));
    return;
  }
  const Dims sizes = ReadDims(in, "[", "]");
  Assign(sizes, sharding.mutable_iota_reshape_dims());
  Assign(in.AcceptWord("T") ? ReadDims(in, "(", ")")
                            : DimsExcept(std::ssize(sizes)),
         sharding.mutable_iota_transpose_perm());
}

void ReadShardingPart(Scanner& in, pb::Sharding& sharding) {
  auto accept_key = [&](std::string_view key) {
    return in.AcceptWord(key) && in.Accept("=");
  };
  const std::string_view word = in.PeekWord();
  if (word == "mesh" || word == "maximal_mesh") {
    ReadNamedSharding(in, *sharding.mutable_named_sharding());
  } else if (word == "shard_as" || word == "shard_like") {
    sharding.set_is_shard_group(true);
    sharding.set_shard_group_type(in.Word() == "shard_as" ? pb::Sharding::AS
                                                          : pb::Sharding::LIKE);
    sharding.set_shard_group_id(in.Integer());
  } else if (accept_key("devices")) {
    ReadTiles(in, sharding);
  } else if (accept_key("device")) {
    sharding.add_tile_assignment_devices(in.Integer());
  } else if (accept_key("last_tile_dims")) {
    in.List("{", "}", [&] { sharding.add_last_tile_dims(ReadKind(in)); });
  } else if (accept_key("metadata")) {
    in.Balanced();
  } else if (in.AcceptWord("last_tile_dim_replicate")) {
    sharding.set_replicate_on_last_tile_dim(true);
  } else {
    sharding.set_type(ReadKind(in));
  }
}

}  // namespace

std::string ShardingText(const pb::Sharding& sharding) {
  if (sharding.has_named_sharding()) {
    return NamedShardingText(sharding.named_sharding());
  }
  if (sharding.type() == pb::Sharding::TUPLE) {
    return absl::StrCat(
        "{", JoinText(sharding.tuple_shardings(), ", ", ShardingText), "}");
  }
  const std::string devices =
      absl::StrJoin(sharding.tile_assignment_devices(), ",");
  std::string text = KindText(sharding.type());
  if (sharding.type() == pb::Sharding::MAXIMAL) {
    absl::StrAppend(&text, " device=", devices);
  }
  if (sharding.type() == pb::Sharding::OTHER) {
    text = absl::StrCat(
        "devices=[", absl::StrJoin(sharding.tile_assignment_dimensions(), ","),
        "]",
        sharding.iota_reshape_dims().empty()
            ? devices
            : "<=" + IotaText(sharding.iota_reshape_dims(),
                              sharding.iota_transpose_perm()));
  }
  if (sharding.replicate_on_last_tile_dim()) text += " last_tile_dim_replicate";
  if (!sharding.last_tile_dims().empty()) {
    absl::StrAppend(&text, " last_tile_dims={",
                    JoinText(sharding.last_tile_dims(), ", ", KindText), "}");
  }
  if (sharding.is_shard_group()) {
    absl::StrAppend(&text,
                    sharding.shard_group_type() == pb::Sharding::AS
                        ? " shard_as "
                        : " shard_like ",
                    sharding.shard_group_id());
  }
  return absl::StrCat("{", text, "}");
}

void ReadSharding(Scanner& in, pb::Sharding& sharding) {
  const size_t start = in.offset();
  in.Expect("{");
  if (in.Peek() == '{' || in.Peek() == '}') {
    in.Rewind(start);
    sharding.set_type(pb::Sharding::TUPLE);
    in.List("{", "}",
            [&] { ReadSharding(in, *sharding.add_tuple_shardings()); });
    return;
  }
  while (in.ok() && !in.Accept("}")) ReadShardingPart(in, sharding);
}

std::string ReplicaGroupsText(const pb::Instruction& op) {
  if (op.has_mesh_axes_replica_group_list()) {
    const auto& groups = op.mesh_axes_replica_group_list();
    return absl::StrCat(MeshText(groups.mesh()), " {",
                        AxesText(groups.mesh(), groups.axes()), "}");
  }
  const pb::Instruction::GroupList& list = op.collective_device_list();
  if (op.has_iota_collective_device_list() ||
      list.has_iota_replica_group_list()) {
    const auto& iota = op.has_iota_collective_device_list()
                           ? op.iota_collective_device_list()
                           : list.iota_replica_group_list();
    return absl::StrCat(
        "[", iota.num_replica_groups(), ",", iota.num_devices_per_group(),
        "]<=", IotaText(iota.iota_reshape_dims(), iota.iota_transpose_perm()));
  }
  return absl::StrCat(
      "{",
      JoinText(op.replica_groups().empty() ? list.replica_groups()
                                           : op.replica_groups(),
               ",",
               [](const pb::ReplicaGroup& group) {
                 return ListText(group.replica_ids());
               }),
      "}");
}

}  // namespace hlocheck

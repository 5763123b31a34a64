#include "check/stages/partitioning.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/value_text.h"
#include "hlo/status_macros.h"
#include "interpreter/devices/device.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

Shape SignatureOf(const Module& module) {
  return Shape::Tuple(
      Shape::Tuple({Shape::Tuple(module.entry->ParameterShapes()),
                    module.entry->root().shape})
          .Leaves());
}

bool IsTileOf(const Shape& whole, const Tiling& tiling, const Shape& tile,
              int64_t devices) {
  Dims dims = whole.dims();
  for (size_t d = 0; d < tiling.counts.size(); ++d)
    dims[d] = (dims[d] + tiling.counts[d] - 1) / tiling.counts[d];
  return (tiling.tiles.empty() || std::ssize(tiling.tiles) == devices) &&
         Compatible(Shape(whole.type(), dims), tile);
}

// Padding may hold anything, and any one value is the identity of some op that
// would then need no mask.
Literal Junk(const Shape& shape, uint64_t kind) {
  const ElementType type = ComponentType(shape.type());
  kind %= Partitioning::kKindsOfPadding;
  Literal junk(shape.type(), {});
  if (IsFloat(type)) {
    const double most = FormatOf(type).MaxFinite();
    junk.SetDouble(0, std::array{std::nan(""), -most, most}[kind]);
  } else if (type == ElementType::kPred) {
    junk.SetBits(0, kind != 1);
  } else {
    junk.SetBits(0, std::array<uint64_t, 3>{
                        MaxInteger(type),
                        static_cast<uint64_t>(MinInteger(type)), 1}[kind]);
  }
  return BroadcastTo(shape.dims(), junk);
}

// For each array of the result, whether a shard_map's results go into it.
std::vector<bool> BehindAShardMap(const Module& module) {
  absl::flat_hash_set<const Computation*> with_one;
  std::vector<bool> is_behind;
  for (const ComputationPtr& computation : module.Computations()) {
    is_behind.clear();
    for (const Instruction& op : computation->instructions()) {
      is_behind.push_back(
          (op.opcode == Opcode::kCustomCall && LeavesManualRegion(op)) ||
          std::ranges::any_of(
              op.operands, [&](InstructionId id) { return is_behind[id]; }) ||
          std::ranges::any_of(op.called, [&](const ComputationPtr& callee) {
            return with_one.contains(callee.get());
          }));
    }
    if (is_behind[computation->root_id()]) with_one.insert(computation.get());
  }
  const Computation& entry = *module.entry;
  std::vector<bool> results;
  for (const InstructionId id : entry.root().opcode == Opcode::kTuple
                                    ? entry.root().operands
                                    : std::vector{entry.root_id()}) {
    results.insert(results.end(), entry.at(id).shape.Leaves().size(),
                   is_behind[id]);
  }
  return results;
}

}  // namespace

int64_t PartitionsOf(const Module& module) {
  int64_t count = 1;
  const std::string* stated =
      FindAnnotation(module.annotations, "num_partitions");
  if (stated != nullptr && absl::SimpleAtoi(*stated, &count)) return count;
  for (const Instruction& op : module.entry->instructions()) {
    const std::string* sharding = FindAnnotation(op.annotations, "sharding");
    const size_t at =
        sharding == nullptr ? std::string::npos : sharding->find("devices=[");
    if (at == std::string::npos) continue;
    Scanner in("sharding",
               std::string_view(*sharding).substr(sharding->find('[', at)));
    double tiles = 1;
    for (int64_t size : ReadDims(in, "[", "]"))
      tiles *= static_cast<double>(size);
    if (tiles <= kMaxDevices)
      count = std::max(count, static_cast<int64_t>(tiles));
  }
  return count;
}

bool Partitioning::Separates(const Program& sharded, const Module& other) {
  if (sharded.devices > 0 || PartitionsOf(other) <= 1) return false;
  return !Compatible(SignatureOf(sharded.module), SignatureOf(other)) ||
         absl::IsInvalidArgument(Topology::Of({other}).status());
}

absl::StatusOr<Partitioning> Partitioning::Of(const Module& sharded,
                                              const Module& partitioned) {
  Partitioning it;
  it.devices_ = PartitionsOf(partitioned);
  if (it.devices_ > kMaxDevices) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the limit is ", kMaxDevices, " devices"));
  }
  it.copies_may_differ_ = BehindAShardMap(sharded);
  const Computation& was = *sharded.entry;
  const Computation& is = *partitioned.entry;
  if (was.parameters().size() != is.parameters().size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the entry has ", is.parameters().size(),
                     " parameters in place of ", was.parameters().size()));
  }
  for (size_t i = 0; i < was.parameters().size(); ++i) {
    RETURN_IF_ERROR(it.Deal(sharded, was.at(was.parameters()[i]), is,
                            is.at(is.parameters()[i]), it.parameters_));
  }
  RETURN_IF_ERROR(it.Deal(sharded, was.root(), is, is.root(), it.results_));
  return it;
}

absl::Status Partitioning::Deal(const Module& sharded, const Instruction& whole,
                                const Computation& partitioned,
                                const Instruction& tile,
                                std::vector<Dealt>& arrays) const {
  if (whole.shape.is_dynamic())
    return absl::UnimplementedError("a partitioned entry with dynamic shapes");
  const std::vector<Shape> wholes = whole.shape.Leaves();
  const std::vector<Shape> tiles = tile.shape.Leaves();
  ASSIGN_OR_RETURN(std::vector<Tiling> tilings,
                   TilingsOfValue(*sharded.entry, whole));
  if (tilings.empty()) tilings = ShardyTilingsOfValue(sharded, whole);
  if (tilings.empty()) {
    ASSIGN_OR_RETURN(tilings, TilingsOfValue(partitioned, tile));
  }
  tilings.resize(wholes.size());
  for (size_t i = 0; i < std::max(wholes.size(), tiles.size()); ++i) {
    if (wholes.size() != tiles.size() ||
        (!tilings[i].tiles.empty() &&
         tilings[i].counts.size() != wholes[i].dims().size()) ||
        !IsTileOf(wholes[i], tilings[i], tiles[i], devices_)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the entry has ", tile.shape.ToString(), " in place of ",
          whole.shape.ToString(), ", and no sharding makes that a tile of it"));
    }
    arrays.push_back({wholes[i], tiles[i], std::move(tilings[i])});
  }
  return absl::OkStatus();
}

int64_t Partitioning::Dealt::CopyOn(int64_t device) const {
  if (tiling.tiles.empty()) return device;
  return std::count(tiling.tiles.begin(), tiling.tiles.begin() + device,
                    tiling.tiles[device]);
}

Dims Partitioning::Dealt::CornerOn(int64_t device) const {
  return tiling.tiles.empty() ? Dims(tile.rank())
                              : Corner(tiling.tiles[device], tile.dims());
}

Dims Partitioning::Dealt::SizesOn(int64_t device) const {
  Dims sizes = CornerOn(device);
  for (int64_t d = 0; d < tile.rank(); ++d)
    sizes[d] = std::clamp<int64_t>(whole.dim(d) - sizes[d], 0, tile.dim(d));
  return sizes;
}

void Partitioning::Dealt::Write(const Literal& array, int64_t device,
                                Literal& tiles) const {
  Dims sizes = SizesOn(device);
  if (Product(sizes) == 0) return;
  const Literal part = SliceAt(array, CornerOn(device), sizes);
  sizes.insert(sizes.begin(), 1);
  Dims starts(sizes.size());
  starts[0] = device;
  UpdateSliceAt(tiles, part.Reinterpret(part.type(), sizes), starts);
}

Literal Partitioning::CutArguments(const Literal& wholes, int turn) const {
  // So that many inputs meet each kind of padding.
  uint64_t kind = turn;
  for (const Literal& array : wholes.Leaves()) {
    if (array.byte_size() > 0) kind += std::to_integer<int>(array.data()[0]);
  }
  std::vector<Literal> all;
  for (const Literal& array : wholes.Leaves()) {
    const Dealt& dealt = parameters_[all.size()];
    Literal& tiles =
        all.emplace_back(Junk(WithDeviceAxis(dealt.tile, devices_), kind));
    for (int64_t device = 0; device < devices_; ++device)
      dealt.Write(array, device, tiles);
  }
  return Literal::Tuple(std::move(all));
}

Literal Partitioning::CutResult(const Literal& wholes,
                                const Literal& rest) const {
  const std::vector<Literal> arrays = wholes.Leaves();
  std::vector<Literal> all = rest.Leaves();
  for (size_t i = 0; i < all.size(); ++i) {
    for (int64_t device = 0; device < devices_; ++device) {
      if (results_[i].CopyOn(device) == 0)
        results_[i].Write(arrays[i], device, all[i]);
    }
  }
  return Literal::Tuple(std::move(all));
}

std::vector<Literal> Partitioning::JoinResult(const Literal& tiles) const {
  const std::vector<Literal> arrays = tiles.Leaves();
  std::vector<Literal> wholes;
  for (const Dealt& dealt : results_) wholes.emplace_back(dealt.whole);
  std::vector<Literal> copies;
  for (int64_t copy = 0; copy < devices_; ++copy) {
    for (size_t i = 0; i < wholes.size(); ++i) {
      if (copy > 0 && copies_may_differ_[i]) continue;
      const Dealt& dealt = results_[i];
      for (int64_t device = 0; device < devices_; ++device) {
        const Dims sizes = dealt.SizesOn(device);
        if (dealt.CopyOn(device) != copy || Product(sizes) == 0) continue;
        UpdateSliceAt(
            wholes[i],
            SliceAt(PartOf(arrays[i], device), Dims(sizes.size()), sizes),
            dealt.CornerOn(device));
      }
    }
    if (copies.empty() || copies.back().elements() != wholes)
      copies.push_back(Literal::Tuple(wholes));
  }
  return copies;
}

}  // namespace hlocheck

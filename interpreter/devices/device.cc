#include "interpreter/devices/device.h"

#include <algorithm>
#include <future>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/status_macros.h"
#include "interpreter/arithmetic/functions.h"
#include "interpreter/devices/network.h"
#include "interpreter/devices/tiling.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

// 0 if the header does not say.
int64_t Stated(const Module& module, std::string_view name) {
  const std::string* text = FindAnnotation(module.annotations, name);
  int64_t count = 0;
  return text != nullptr && absl::SimpleAtoi(*text, &count) && count > 1 &&
                 count <= INT32_MAX
             ? count
             : 0;
}

struct Needs {
  explicit Needs(const Module& module) {
    for (const ComputationPtr& computation : module.Computations()) {
      for (const Instruction& op : computation->instructions()) {
        if (FamilyOf(op.opcode) != OpFamily::kCollective &&
            op.opcode != Opcode::kSend && op.opcode != Opcode::kRecv) {
          continue;
        }
        other_devices |= !op.Get(attr::kIsHostTransfer);
        partitions |= op.opcode == Opcode::kPartitionId ||
                      (FamilyOf(op.opcode) == OpFamily::kCollective &&
                       op.Get(attr::kChannelId) > 0);
        // With a channel and without global ids, these groups name replicas.
        const bool could_be_global =
            TakesAttribute(op.opcode, AttributeId::kUseGlobalDeviceIds);
        replicas |= op.opcode == Opcode::kReplicaId ||
                    (could_be_global && !op.Get(attr::kUseGlobalDeviceIds) &&
                     std::ranges::any_of(op.Get(attr::kReplicaGroups),
                                         [](const Dims& group) {
                                           return std::ranges::max(group) > 0;
                                         }));
      }
    }
  }

  bool other_devices = false;
  bool partitions = false;
  bool replicas = false;
};

}  // namespace

absl::StatusOr<Topology> Topology::Of(const Program& program) {
  const int64_t given = program.devices;
  ASSIGN_OR_RETURN(const ManualBorders borders,
                   ManualBorders::Of(program.module));
  const int64_t replicas = Stated(program.module, "replica_count");
  const int64_t partitions = Stated(program.module, "num_partitions");
  if (!borders.tilings.empty()) {
    // With nothing cut into tiles, only the header tells.
    const int64_t count = borders.devices > 1
                              ? borders.devices
                              : std::clamp<int64_t>(partitions, 1, kMaxDevices);
    if (given == 0) return Topology{.partitions = count};
    return absl::InvalidArgumentError(
        "the module is not yet partitioned, so it takes whole arrays and no "
        "--devices");
  }
  const int64_t stated =
      std::max<int64_t>(replicas, 1) * std::max<int64_t>(partitions, 1);
  const Needs needs(program.module);
  if (given == 0 && (stated == 1 || !needs.other_devices)) return Topology{};
  if (given == 0 || given % stated != 0 ||
      (replicas > 0 && partitions > 0 && given != stated)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the module is for ", stated, " devices; pass --devices ", stated));
  }
  if (given > kMaxDevices) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the limit is ", kMaxDevices, " devices"));
  }
  if (partitions > 0) return Topology{given / partitions, partitions};
  if (replicas > 0) return Topology{replicas, given / replicas};
  return needs.partitions && !needs.replicas ? Topology{.partitions = given}
                                             : Topology{.replicas = given};
}

absl::Status RunOnDevices(
    const Program& program, const Topology& topology,
    absl::FunctionRef<absl::Status(Device&, std::vector<Literal>)> work) {
  ASSIGN_OR_RETURN(const ManualBorders borders,
                   ManualBorders::Of(program.module));
  for (const Literal& array : program.infeed) {
    if (program.devices > 0 &&
        (array.dims().empty() || array.dims()[0] != program.devices)) {
      return absl::InvalidArgumentError(
          "each array to feed in needs a leading device axis");
    }
  }
  Network network(topology.devices());
  auto run = [&](int64_t id) {
    const absl::Cleanup leave = [&] {
      network.Leave();
      if (id != 0) FreeThreadCaches();
    };
    auto own = [&](const std::vector<Literal>& values) {
      return program.devices == 0
                 ? values
                 : PartOf(Literal::Tuple(values), id).elements();
    };
    Device device{topology, id, &network, &borders, own(program.infeed)};
    std::ranges::reverse(device.infeed);
    return work(device, own(program.arguments));
  };
  std::vector<std::future<absl::Status>> others;
  for (int64_t id = 1; id < topology.devices(); ++id) {
    others.push_back(std::async(std::launch::async, run, id));
  }
  absl::Status status = run(0);
  for (std::future<absl::Status>& other : others) {
    // One device's error leaves the others waiting in vain.
    const absl::Status next = other.get();
    if (status.ok() || (absl::IsFailedPrecondition(status) && !next.ok() &&
                        !absl::IsFailedPrecondition(next))) {
      status = next;
    }
  }
  return status;
}

Literal PartOf(const Literal& stacked, int64_t device) {
  if (!stacked.is_array()) {
    Literal part = stacked;
    for (Literal& element : part.mutable_elements())
      element = PartOf(element, device);
    return part;
  }
  Dims sizes = stacked.dims();
  sizes[0] = 1;
  return SliceAt(stacked, {device}, sizes)
      .Reinterpret(stacked.type(), {sizes.begin() + 1, sizes.end()});
}

absl::StatusOr<Literal> Stack(std::span<const Literal> parts) {
  const Shape shape = parts[0].shape();
  for (const Literal& part : parts) {
    if (Compatible(part.shape(), shape)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("one device has ", shape.ToString(), " where another has ",
                     part.shape().ToString()));
  }
  std::vector<std::vector<Literal>> columns(shape.Leaves().size());
  for (const Literal& part : parts) {
    auto column = columns.begin();
    for (const Literal& leaf : part.Leaves()) {
      (column++)->push_back(leaf.Reinterpret(
          leaf.type(), WithDeviceAxis(leaf.shape(), 1).dims()));
    }
  }
  std::vector<Literal> stacked;
  for (const std::vector<Literal>& column : columns)
    stacked.push_back(Concatenated(column, 0));
  std::span<const Literal> leaves = stacked;
  return Literal::FromLeaves(shape, leaves);
}

}  // namespace hlocheck

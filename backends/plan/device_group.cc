#include "backends/plan/device_group.h"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "backends/plan/manual_regions.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

Literal RowOf(const Literal& stacked, int64_t row) {
  Literal part(stacked.type(),
               {stacked.dims().begin() + 1, stacked.dims().end()});
  std::memcpy(part.mutable_data(), stacked.data() + row * part.byte_size(),
              part.byte_size());
  return part;
}

}  // namespace

absl::StatusOr<Literal> DeviceGroup::Run(std::span<const Literal> arguments,
                                         TraceRecorder* trace) {
  for (const Literal& array : options_.infeed) {
    if (options_.has_device_axis &&
        (array.dims().empty() || array.dims()[0] != std::ssize(devices_))) {
      return absl::InvalidArgumentError(
          "each array to feed in needs a leading device axis");
    }
  }
  const std::vector<Literal> arrays =
      Literal::Tuple({arguments.begin(), arguments.end()}).Leaves();
  DeviceQueues queues(devices_.size());
  std::vector<absl::Status> statuses(devices_.size());
  auto run = [&](size_t id) {
    statuses[id] = devices_[id]->Run(
        {Deal(arrays, id), Deal(options_.infeed, id),
         options_.compile.max_loop_steps, &queues, id == 0 ? trace : nullptr});
    queues.SignOff();
  };
  {
    std::vector<std::jthread> others;
    for (size_t id = 1; id < devices_.size(); ++id)
      others.emplace_back(run, id);
    run(0);
  }
  // A deadlock may be only the result of another device's error.
  RETURN_IF_ERROR(std::ranges::max(statuses, {}, [](const absl::Status& s) {
    return s.ok() ? 0 : absl::IsFailedPrecondition(s) ? 1 : 2;
  }));
  ASSIGN_OR_RETURN(const std::vector<Literal> results,
                   Gather(&DeviceRunner::results));
  std::span<const Literal> leaves = results;
  return Literal::FromLeaves(result_shape_, leaves);
}

absl::StatusOr<std::vector<Literal>> DeviceGroup::Outfeed() const {
  return Gather(&DeviceRunner::outfeed);
}

std::vector<Literal> DeviceGroup::Deal(std::span<const Literal> arrays,
                                       size_t id) const {
  std::vector<Literal> own;
  for (const Literal& array : arrays)
    own.push_back(options_.has_device_axis ? RowOf(array, id) : array);
  return own;
}

absl::StatusOr<std::vector<Literal>> DeviceGroup::Gather(
    const std::vector<Literal>& (DeviceRunner::*arrays_of)() const) const {
  std::vector<Literal> all = (*devices_[0].*arrays_of)();
  if (!options_.has_device_axis) return all;
  for (const auto& device : devices_) {
    if (!std::ranges::equal(all, (*device.*arrays_of)(), {}, &Literal::shape,
                            &Literal::shape)) {
      return absl::InvalidArgumentError("the devices feed out unlike arrays");
    }
  }
  for (size_t k = 0; k < all.size(); ++k) {
    Dims dims = all[k].dims();
    dims.insert(dims.begin(), devices_.size());
    all[k] = Literal(all[k].type(), std::move(dims));
    std::byte* next = all[k].mutable_data();
    for (const auto& device : devices_) {
      const Literal& own = (*device.*arrays_of)()[k];
      next = std::copy_n(own.data(), own.byte_size(), next);
    }
  }
  return all;
}

absl::StatusOr<PlanOptions> DevicesOfRun(const Module& module,
                                         const RunOptions& options) {
  const Computation& entry = *module.entry;
  if (options.has_device_axis &&
      (entry.root().shape.is_dynamic() ||
       Shape::Tuple(entry.ParameterShapes()).is_dynamic())) {
    return absl::UnimplementedError(
        "dynamic arguments or results with --devices");
  }
  if (options.has_device_axis || HasManualRegion(module))
    return PlanOptions{options.replicas, options.partitions};
  // Shardings are only hints, and one device has whole arrays.
  return PlanOptions{};
}

PlanOptions StatedDevices(const Module& module) {
  constexpr int64_t kMaxStatedDevices = 4096;
  auto stated = [&](std::string_view name) {
    const std::string* text = FindAnnotation(module.annotations, name);
    uint32_t count = 1;
    return text != nullptr && absl::SimpleAtoi(*text, &count)
               ? std::clamp<int64_t>(count, 1, kMaxStatedDevices)
               : 1;
  };
  return {stated("replica_count"), stated("num_partitions")};
}

absl::Status Receive(DeviceQueues& queues, const ReceiveStep& step, int64_t id,
                     size_t i, std::span<std::byte> bytes) {
  const int64_t from = step.senders[id][i];
  if (from == ReceiveStep::kZeros) {
    std::ranges::fill(bytes, std::byte{0});
  } else if (!queues.Receive(from, id, step.channel, bytes)) {
    return absl::FailedPreconditionError(
        absl::StrCat("deadlock: at %", step.name, ", device ", id,
                     " waits for device ", from));
  }
  return absl::OkStatus();
}

}  // namespace hlocheck

#include "backends/plan/device_queues.h"

#include <algorithm>

namespace hlocheck {

void DeviceQueues::Send(int64_t from, int64_t to, const Channel& channel,
                        std::span<const std::byte> bytes) {
  std::vector<std::byte> parcel(bytes.begin(), bytes.end());
  const std::scoped_lock lock(mutex_);
  Device& receiver = devices_[to];
  Queue& queue = receiver.inbox[{from, channel}];
  queue.push_back(std::move(parcel));
  if (receiver.awaited != &queue) return;
  receiver.awaited = nullptr;
  ++active_;
  receiver.wakes.notify_one();
}

bool DeviceQueues::Receive(int64_t from, int64_t to, const Channel& channel,
                           std::span<std::byte> bytes) {
  std::unique_lock lock(mutex_);
  Device& self = devices_[to];
  Queue& queue = self.inbox[{from, channel}];
  if (queue.empty()) {
    self.awaited = &queue;
    BecomeIdle();
    self.wakes.wait(lock, [&] { return is_deadlocked_ || !queue.empty(); });
  }
  if (queue.empty() || queue.front().size() != bytes.size()) return false;
  std::ranges::copy(queue.front(), bytes.begin());
  queue.pop_front();
  return true;
}

void DeviceQueues::SignOff() {
  const std::scoped_lock lock(mutex_);
  BecomeIdle();
}

void DeviceQueues::BecomeIdle() {
  if (--active_ > 0) return;
  is_deadlocked_ = true;
  for (Device& device : devices_) device.wakes.notify_one();
}

}  // namespace hlocheck

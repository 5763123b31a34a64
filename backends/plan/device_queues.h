// Carries arrays between devices, each of which is a thread.

#ifndef BACKENDS_PLAN_DEVICE_QUEUES_H_
#define BACKENDS_PLAN_DEVICE_QUEUES_H_

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <span>
#include <tuple>
#include <vector>

#include "backends/plan/plan.h"

namespace hlocheck {

class DeviceQueues {
 public:
  explicit DeviceQueues(int64_t devices)
      : devices_(devices), active_(devices) {}

  void Send(int64_t from, int64_t to, const Channel& channel,
            std::span<const std::byte> bytes);
  // Waits. False if no device is left that could send it, or if what came has
  // another size.
  bool Receive(int64_t from, int64_t to, const Channel& channel,
               std::span<std::byte> bytes);
  // Each device calls this when it is done.
  void SignOff();

 private:
  using Queue = std::deque<std::vector<std::byte>>;
  struct Device {
    std::map<std::pair<int64_t, Channel>, Queue> inbox;
    const Queue* awaited = nullptr;
    std::condition_variable wakes;
  };

  void BecomeIdle();

  std::mutex mutex_;
  std::vector<Device> devices_;
  int64_t active_;  // Neither waiting nor done.
  bool is_deadlocked_ = false;
};

}  // namespace hlocheck

#endif  // BACKENDS_PLAN_DEVICE_QUEUES_H_

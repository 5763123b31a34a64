// Carries values between devices, each of which is a thread, through first-in
// first-out queues.

#ifndef INTERPRETER_DEVICES_NETWORK_H_
#define INTERPRETER_DEVICES_NETWORK_H_

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "hlo/literal.h"
#include "hlo/opcode.h"

namespace hlocheck {

// Values on one route arrive in the order in which they were posted, so what a
// device receives does not depend on timing.
struct Route {
  int64_t from;
  int64_t to;
  Opcode opcode;
  int64_t channel;

  auto operator<=>(const Route&) const = default;
};

class Network {
 public:
  explicit Network(int64_t devices) : running_(devices) {}

  // Never waits.
  void Post(const Route& route, Literal value);
  // Nothing if every device that is left is waiting too.
  std::optional<Literal> Take(const Route& route);
  // Each device calls this once, when it is done.
  void Leave();

 private:
  void StopRunning();

  std::mutex mutex_;
  std::map<Route, std::deque<Literal>> queues_;
  std::map<Route, std::condition_variable*> awaited_;
  int64_t running_;
  bool stuck_ = false;
};

}  // namespace hlocheck

#endif  // INTERPRETER_DEVICES_NETWORK_H_

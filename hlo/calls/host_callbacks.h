// Calls from a module into the Python that lowered it: jax.debug.print,
// pure_callback, io_callback and their like.
//
// The module holds only a callback's number. The Python API serves the
// functions on the socket that $HLOCHECK_CALLBACKS names, and remembers their
// answers, so that every stage and backend sees the same ones
// (python/hlocheck/_callbacks.py). Without it, a callback that gives no array
// does nothing, and any other is Unimplemented once a run reaches it.

#ifndef HLO_CALLS_HOST_CALLBACKS_H_
#define HLO_CALLS_HOST_CALLBACKS_H_

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

std::span<const std::string_view> HostCallbackTargets();
bool IsHostCallback(const Instruction& op);

// The callbacks of one run, on one device.
class HostCallbacks {
 public:
  // Which functions may be run on operands that they have not had before. The
  // others are Unimplemented then.
  enum class Runs : uint8_t { kNone, kPureOnes, kAll };

  explicit HostCallbacks(int64_t device, Runs runs = Runs::kAll)
      : device_(device), runs_(runs) {}

  // From the arrays of the operands to those of the result. Cancelled if the
  // function raised.
  absl::StatusOr<std::vector<Literal>> Call(const Instruction& op,
                                            std::span<const Literal> arrays);

  // As Runs::kNone for all later runs of this process. For the reducer, whose
  // candidates no longer have the shapes that the functions were written for.
  static void RunNoMore();

 private:
  absl::StatusOr<std::string> Ask(const std::string& request);

  int64_t device_;
  Runs runs_;
  // Python wants those that give nothing from the first run alone.
  bool skips_reports_ = false;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> socket_{nullptr, std::fclose};
};

}  // namespace hlocheck

#endif  // HLO_CALLS_HOST_CALLBACKS_H_

// A backend is a way to run a module other than the reference: our CPU and GPU
// compilers, or XLA in another process. It shares no arithmetic with the
// reference, since a shared bug would cancel out. registry.h finds one by its
// name.
//
//   ASSIGN_OR_RETURN(const RunOutcome outcome,
//                    backend.Run(module, arguments, {.timeout_seconds = 10}));
//   use(outcome.result);
//
// A backend only runs what it is given. check/checker.h applies its pipeline,
// and judges the results.

#ifndef BACKENDS_BACKEND_H_
#define BACKENDS_BACKEND_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "backends/pass_log.h"
#include "hlo/literal.h"
#include "hlo/module.h"
#include "hlo/trace.h"
#include "passes/pass.h"

namespace hlocheck {

struct CompileOptions {
  int64_t max_memory = INT64_MAX;
  int64_t max_loop_steps = INT64_MAX;
  // Surrounds buffers with guards and fills them with poison, so that a write
  // out of bounds, or a missing one, shows.
  bool checks_buffers = false;
  PassLog* passes = nullptr;  // To count or limit the code generator's.
};

struct RunOptions {
  CompileOptions compile{};
  double timeout_seconds = 0;  // 0 for none.
  int repeats = 1;  // With 0, another compiler stops before it generates code.
  // For a caller that is itself disposable: no fork, so no timeout and no
  // shelter from a crash, and compiled kernels are kept for later runs.
  bool in_process = false;
  int threads = 1;  // For all devices together. None outlives the run.

  int64_t replicas = 1;
  int64_t partitions = 1;
  bool has_device_axis = false;  // In the arguments and the result.
  std::vector<Literal> infeed{};

  // If the result has other bits, a backend that can do so cheaply runs again
  // with a trace.
  const Literal* expected = nullptr;
  int64_t max_trace_bytes = INT64_MAX;
  // Where a backend with passes of its own leaves the module after each.
  std::string dump_folder{};
  bool dumps_unchanged_stages = false;
  bool dumps_last_stage_only = false;  // Only with `repeats` of 0.
};

struct RunOutcome {
  Literal result;
  // Only from a run that gave this very result.
  std::unique_ptr<TraceFrame> trace;
  std::vector<Literal> outfeed{};
  double compile_ms = 0;
  double run_ms = 0;  // The best of the repeats.
};

class Backend {
 public:
  struct Description {
    std::string name{};
    std::string summary{};
    std::string policy{};  // The freedoms that its code takes.
    std::vector<std::string> pipeline{};
    Target target{};
    // Whether it is another program, which optimizes as it likes.
    bool is_external = false;
    // What it always declines, and the fuzzer need not try.
    std::vector<Opcode> lacking_ops{};
    std::vector<ElementType> lacking_types{};
    // If it compiles for a GPU that is only described, and so can run no code:
    // XLA's GpuTargetConfigProto, as text.
    std::string card{};
  };

  explicit Backend(Description description)
      : description_(std::move(description)) {}
  virtual ~Backend() = default;

  const Description& description() const { return description_; }
  std::string_view name() const { return description_.name; }

  // Does the set-up that every run needs, and gives the version of what runs.
  virtual absl::StatusOr<std::string> Prepare() const = 0;

  // What the version that runs lacks beside the description's lists: opcodes,
  // types, custom-call targets, or forms such as "order=WEAK".
  virtual std::vector<std::string> Lacks() const { return {}; }

  // Takes the module as it is, whichever passes have run. Unimplemented names
  // what the backend lacks, and Aborted means that it died or ran out of time.
  // The calling process must have no other threads.
  virtual absl::StatusOr<RunOutcome> Run(const Module& module,
                                         std::span<const Literal> arguments,
                                         const RunOptions& options) const = 0;

  // Whether it makes code from this module without optimizing it first.
  virtual bool RunsAsItIs(const Module& /*module*/) const { return true; }

  // The same backend with its code generator's optimizations off, or null.
  virtual const Backend* Unoptimized() const { return nullptr; }

  // The generated code as text, in a format such as "llvm" or "asm".
  virtual absl::StatusOr<std::string> Emit(const Module& module,
                                           std::string_view format) const = 0;

 private:
  Description description_;
};

}  // namespace hlocheck

#endif  // BACKENDS_BACKEND_H_

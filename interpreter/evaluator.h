// The reference: what a module means.
//
// Each op is correctly rounded to its type, with subnormals kept. A sum, dot or
// convolution is the exact value rounded once, so it has no order.
// docs/semantics.md lists the choices made where HLO leaves one.

#ifndef INTERPRETER_EVALUATOR_H_
#define INTERPRETER_EVALUATOR_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/literal.h"
#include "hlo/module.h"
#include "hlo/trace.h"
#include "interpreter/devices/device.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"
#include "interpreter/scalar_function.h"
#include "interpreter/walk/schedule.h"

namespace hlocheck {

// No instruction has this name.
inline constexpr std::string_view kEachDevice = "(device)";

// The module must be valid. Fails as CheckEvaluable does, or with
// ResourceExhausted if its loops run too long, or with FailedPrecondition if
// one is proven never to end.
// On several devices, the trace has a call of kEachDevice for each. `outfeed`
// gets the arrays that are fed out or sent to the host.
absl::StatusOr<Literal> Evaluate(const Program& program,
                                 const EvaluationLimits& limits = {},
                                 TraceRecorder* trace = nullptr,
                                 std::vector<Literal>* outfeed = nullptr);

// Evaluates parts of a module that has passed CheckEvaluable, and that outlives
// it. Not for several threads at once.
class Evaluator {
 public:
  Evaluator(const EvaluationLimits& limits, Device& device,
            TraceRecorder* trace = nullptr);

  absl::StatusOr<Literal> Call(const Computation& computation,
                               std::vector<Literal> arguments);
  // Any op but a parameter, even on operands that are dynamically short. May
  // take over the operands' storage.
  absl::StatusOr<Literal> Apply(const Computation& computation,
                                const Instruction& op,
                                std::span<Literal> operands);
  // The same for an op that is not walked, and that is narrowed if need be.
  absl::StatusOr<Literal> Dispatch(const Computation& computation,
                                   const Instruction& op,
                                   std::span<Literal> operands);

  // Takes the place of Apply for the ops on arrays in each computation.
  using Interceptor = std::function<absl::StatusOr<Literal>(
      const Computation&, const Instruction&, std::span<Literal>)>;
  void set_interceptor(Interceptor interceptor) {
    interceptor_ = std::move(interceptor);
  }

  const std::vector<ScheduledOp>& ScheduleOf(const Computation& computation);
  ScalarFunction& Prepared(const Computation& computation);
  absl::Status CountLoopStep(std::string_view kind, std::string_view name);

 private:
  class Values;  // The domain of the walk.

  absl::StatusOr<Literal> WithScalarFunctions(const Instruction& op,
                                              std::span<Literal> operands);

  EvaluationLimits limits_;
  Device& device_;
  TraceRecorder* trace_;
  Interceptor interceptor_;
  int untraced_depth_ = 0;
  int combiner_depth_ = 0;
  int64_t loop_steps_ = 0;
  std::unordered_map<const Computation*, std::vector<ScheduledOp>> schedules_;
  std::unordered_map<const Computation*, ScalarFunction> functions_;
};

// Runs the program with an interceptor that `make` gives for each device.
absl::StatusOr<Literal> EvaluateIntercepted(
    const Program& program, const EvaluationLimits& limits,
    absl::FunctionRef<Evaluator::Interceptor(Evaluator&)> make);

}  // namespace hlocheck

#endif  // INTERPRETER_EVALUATOR_H_

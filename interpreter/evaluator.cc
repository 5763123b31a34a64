#include "interpreter/evaluator.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "hlo/calls/host_callbacks.h"
#include "hlo/status_macros.h"
#include "interpreter/calls/custom_calls.h"
#include "interpreter/contraction.h"
#include "interpreter/devices/communication.h"
#include "interpreter/devices/tiling.h"
#include "interpreter/dynamic_shapes.h"
#include "interpreter/elementwise.h"
#include "interpreter/lane_loop.h"
#include "interpreter/movement.h"
#include "interpreter/numeric/numeric.h"
#include "interpreter/random.h"
#include "interpreter/reduction.h"
#include "interpreter/scatter_sums.h"
#include "interpreter/sort.h"
#include "interpreter/support.h"
#include "interpreter/walk/walk.h"

namespace hlocheck {
namespace {

Literal Rearrange(const Computation& computation, const Instruction& op,
                  std::span<Literal> operands) {
  if (op.opcode == Opcode::kBitcastConvert) {
    return BitcastConvert(operands[0], op.shape);
  }
  if (op.opcode == Opcode::kBitcast) {
    return Bitcast(operands[0], computation.operand(op, 0).shape, op.shape);
  }
  for (Literal& data : operands.first(DataOperandCount(op))) {
    data = ConvertTo(op.shape.type(), std::move(data));
  }
  return Move(op, operands);
}

Literal Carry(const Instruction& op, std::span<Literal> operands) {
  switch (op.opcode) {
    case Opcode::kGetTupleElement:
      return operands[0].elements()[op.Get(attr::kIndex)];
    case Opcode::kAfterAll:
      return Literal(op.shape);
    default:
      return WithTypesOf(op.shape, std::move(operands[0]));
  }
}

Literal MapElements(ScalarFunction& function, std::span<Literal> operands) {
  Literal result(function.result_type(0), operands[0].dims());
  for (size_t k = 0; k < operands.size(); ++k) {
    operands[k] = ConvertTo(function.parameter_type(k), operands[k]);
  }
  for (int64_t first = 0; first < result.element_count(); first += kBlock) {
    const int64_t n = std::min(kBlock, result.element_count() - first);
    for (size_t k = 0; k < operands.size(); ++k) {
      LoadLanes(operands[k], first, n, function.argument(k));
    }
    function.Run(n);
    StoreLanes(function.result(0), first, n, result);
  }
  return result;
}

absl::StatusOr<Literal> CallHost(Device& device, const Instruction& op,
                                 std::span<const Literal> operands) {
  if (device.host == nullptr)
    device.host = std::make_shared<HostCallbacks>(device.id);
  ASSIGN_OR_RETURN(
      const std::vector<Literal> arrays,
      device.host->Call(
          op, Literal::Tuple({operands.begin(), operands.end()}).Leaves()));
  std::span<const Literal> leaves = arrays;
  return Literal::FromLeaves(op.shape, leaves);
}

void RecordCall(std::string_view caller, const TraceFrame& frame,
                TraceRecorder& trace) {
  trace.Enter(caller);
  for (const auto& [name, value] : frame.values) trace.Record(name, value);
  for (const auto& [name, calls] : frame.calls) {
    for (const auto& call : calls) RecordCall(name, *call, trace);
  }
  trace.Leave();
}

}  // namespace

absl::StatusOr<Literal> Evaluate(const Program& program,
                                 const EvaluationLimits& limits,
                                 TraceRecorder* trace,
                                 std::vector<Literal>* outfeed) {
  ASSIGN_OR_RETURN(const Topology topology,
                   CheckEvaluable(program, limits.max_memory));
  RETURN_IF_ERROR(CheckArguments(program));
  // For each device, its result and what it fed out.
  std::vector<Literal> outputs(topology.devices());
  EvaluationLimits shared = limits;
  shared.threads = std::max<int64_t>(1, limits.threads / topology.devices());
  std::vector<TraceRecorder> own_traces;
  for (int64_t id = 0;
       trace != nullptr && topology.devices() > 1 && id < topology.devices();
       ++id)
    own_traces.emplace_back(TraceRecorder::kDefaultBudgetBytes /
                            topology.devices());
  RETURN_IF_ERROR(RunOnDevices(
      program, topology, [&](Device& device, std::vector<Literal> arguments) {
        Evaluator evaluator(
            shared, device,
            own_traces.empty() ? trace : &own_traces[device.id]);
        const absl::StatusOr<Literal> result =
            evaluator.Call(*program.module.entry, std::move(arguments));
        if (result.ok())
          outputs[device.id] =
              Literal::Tuple({*result, Literal::Tuple(device.outfeed)});
        return result.status();
      }));
  for (const TraceRecorder& own : own_traces)
    RecordCall(kEachDevice, own.trace(), *trace);
  ASSIGN_OR_RETURN(const Literal all,
                   program.devices == 0 ? outputs[0] : Stack(outputs));
  if (outfeed != nullptr) *outfeed = all.elements()[1].elements();
  return all.elements()[0];
}

absl::StatusOr<Literal> EvaluateIntercepted(
    const Program& program, const EvaluationLimits& limits,
    absl::FunctionRef<Evaluator::Interceptor(Evaluator&)> make) {
  ASSIGN_OR_RETURN(const Topology topology,
                   CheckEvaluable(program, limits.max_memory));
  std::vector<Literal> results(topology.devices());
  RETURN_IF_ERROR(RunOnDevices(
      program, topology, [&](Device& device, std::vector<Literal> arguments) {
        // Operands that no real run had must not reach the outside world.
        device.host = std::make_shared<HostCallbacks>(
            device.id, HostCallbacks::Runs::kPureOnes);
        Evaluator evaluator(limits, device);
        evaluator.set_interceptor(make(evaluator));
        const absl::StatusOr<Literal> result =
            evaluator.Call(*program.module.entry, std::move(arguments));
        results[device.id] = result.value_or(Literal());
        return result.status();
      }));
  return program.devices == 0 ? results[0] : Stack(results);
}

Evaluator::Evaluator(const EvaluationLimits& limits, Device& device,
                     TraceRecorder* trace)
    : limits_(limits), device_(device), trace_(trace) {}

const std::vector<ScheduledOp>& Evaluator::ScheduleOf(
    const Computation& computation) {
  std::vector<ScheduledOp>& schedule = schedules_[&computation];
  if (schedule.empty()) schedule = Schedule(computation);
  return schedule;
}

ScalarFunction& Evaluator::Prepared(const Computation& computation) {
  auto call = [this, &computation](
                  std::vector<Literal> arguments) -> absl::StatusOr<Literal> {
    // Reductions in combiners multiply their work, as loops in loops do.
    if (combiner_depth_ > 0)
      RETURN_IF_ERROR(CountLoopStep("nested computation", computation.name()));
    ++combiner_depth_;
    ++untraced_depth_;
    absl::StatusOr<Literal> result = Call(computation, std::move(arguments));
    --untraced_depth_;
    --combiner_depth_;
    return result;
  };
  return functions_.try_emplace(&computation, computation, call).first->second;
}

absl::Status Evaluator::CountLoopStep(std::string_view kind,
                                      std::string_view name) {
  if (++loop_steps_ <= limits_.max_loop_steps) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat(kind, " %", name, " is still running after ",
                   limits_.max_loop_steps, " loop steps (--max-loop-steps)"));
}

class Evaluator::Values {
 public:
  using Value = Literal;

  explicit Values(Evaluator& evaluator) : e_(evaluator) {}

  absl::StatusOr<Literal> Apply(const Computation& computation,
                                const ScheduledOp& step,
                                std::span<Literal> operands) {
    const Instruction& op = computation.at(step.id);
    if (e_.interceptor_) return e_.interceptor_(computation, op, operands);
    if (step.kernel && !NeedsNarrowing(computation, op, operands))
      return ApplyKernel(*step.kernel, operands, op.shape.dims(),
                         e_.limits_.threads);
    return e_.Apply(computation, op, operands);
  }

  std::optional<absl::StatusOr<Literal>> SkipLoop(const Instruction& loop,
                                                  const Literal& state) {
    if (is_tracing() || e_.interceptor_) return std::nullopt;
    return RunInLanes(loop, state,
                      [&] { return e_.CountLoopStep("while", loop.name); });
  }

  void Observe(const Computation& computation, InstructionId id,
               const Literal& value) {
    if (is_tracing() && value.is_array())
      e_.trace_->Record(computation.at(id).name, value);
  }
  void Enter(const Instruction& caller, int64_t /*i*/, bool /*is_certain*/) {
    e_.untraced_depth_ += caller.opcode == Opcode::kFusion ? 1 : 0;
    if (is_tracing()) e_.trace_->Enter(caller.name);
  }
  void Leave(const Instruction& caller) {
    if (is_tracing()) e_.trace_->Leave();
    e_.untraced_depth_ -= caller.opcode == Opcode::kFusion ? 1 : 0;
  }

  static Literal Center(const Literal& value) { return value; }
  static bool IsCertain(const Literal& /*value*/) { return true; }
  static Literal Uncertain(Literal value) { return value; }
  static Literal Typed(const Shape& shape, Literal value) {
    return WithTypesOf(shape, std::move(value));
  }
  static Literal Take(std::span<const Literal> arrays, const Dims& positions,
                      const Dims& dims) {
    return TakeElements(EndToEnd(arrays), positions, dims);
  }

 private:
  bool is_tracing() const {
    return e_.trace_ != nullptr && e_.untraced_depth_ == 0;
  }

  Evaluator& e_;
};

absl::StatusOr<Literal> Evaluator::Call(const Computation& computation,
                                        std::vector<Literal> arguments) {
  Values values(*this);
  return Walk(*this, values).Call(computation, std::move(arguments));
}

absl::StatusOr<Literal> Evaluator::Apply(const Computation& computation,
                                         const Instruction& op,
                                         std::span<Literal> operands) {
  if (IsWalked(op.opcode)) {
    Values values(*this);
    return Walk(*this, values).Follow(computation, op, operands);
  }
  if (!NeedsNarrowing(computation, op, operands))
    return Dispatch(computation, op, operands);
  ASSIGN_OR_RETURN(const Instruction narrowed,
                   Narrowed(computation, op, operands));
  return Dispatch(computation, narrowed, operands);
}

absl::StatusOr<Literal> Evaluator::Dispatch(const Computation& computation,
                                            const Instruction& op,
                                            std::span<Literal> operands) {
  switch (FamilyOf(op.opcode)) {
    case OpFamily::kSource:
      if (op.opcode == Opcode::kConstant) return *op.literal;
      return MakeIota(op.shape, op.Get(attr::kIotaDimension));
    case OpFamily::kElementwise:
      return ApplyKernel(*KernelFor(computation, op), operands, op.shape.dims(),
                         limits_.threads);
    case OpFamily::kMovement:
      return Rearrange(computation, op, operands);
    case OpFamily::kStructure:
      return Carry(op, operands);
    case OpFamily::kControl:
      return WithScalarFunctions(op, operands);
    case OpFamily::kOrdering:
      if (op.opcode == Opcode::kSort) return WithScalarFunctions(op, operands);
      return AsResultOf(
          op, TakeTopK(operands[0], op.Get(attr::kK), op.Get(attr::kLargest)));
    case OpFamily::kReduction:
      return WithScalarFunctions(op, operands);
    case OpFamily::kContraction:
      return Contract(op, operands, limits_.threads);
    case OpFamily::kNumeric:
      return ApplyNumeric(op, operands);
    case OpFamily::kRandom:
      // Partitions draw alike, so that a replicated value stays one value.
      return ApplyRandom(op, operands, device_.replica(),
                         device_.random_counter);
    case OpFamily::kDynamicShape:
      return ApplyDynamicShapeOp(computation, op, operands);
    case OpFamily::kCollective: {
      ASSIGN_OR_RETURN(
          Literal result,
          ApplyCollective(
              device_, op, operands,
              op.called.empty() ? nullptr : &Prepared(*op.called[0])));
      return WithTypesOf(op.shape, std::move(result));
    }
    case OpFamily::kTransfer:
      return ApplyTransfer(device_, op, operands);
    case OpFamily::kAsync:
      return StrayAsyncOp(op);
    case OpFamily::kCustom:
      if (IsHostCallback(op)) return CallHost(device_, op, operands);
      return EntersManualRegion(op) || LeavesManualRegion(op)
                 ? CrossManualBorder(device_, op, operands)
                 : ApplyCustomCall(op, operands);
  }
}

absl::StatusOr<Literal> Evaluator::WithScalarFunctions(
    const Instruction& op, std::span<Literal> operands) {
  ScalarFunction& first = Prepared(*op.called.front());
  ScalarFunction& last = Prepared(*op.called.back());
  std::vector<Literal> arrays;
  if (op.opcode == Opcode::kMap) {
    arrays.push_back(MapElements(first, operands));
  } else if (op.opcode == Opcode::kSort) {
    arrays = SortArrays(operands, op.Get(attr::kDimensions)[0], first);
  } else if (std::optional<Literal> sums = TryScatterSums(op, operands, last)) {
    arrays.push_back(*std::move(sums));
  } else {
    arrays = Fold(op, operands, GroupsOf(op, operands, &first), last);
  }
  RETURN_IF_ERROR(first.status());
  RETURN_IF_ERROR(last.status());
  return AsResultOf(op, std::move(arrays));
}

}  // namespace hlocheck

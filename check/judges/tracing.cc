#include "check/judges/tracing.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "backends/exposed_module.h"
#include "interpreter/evaluator.h"
#include "interpreter/walk/control_flow.h"

namespace hlocheck {
namespace {

// Each is a round trip to the backend. A longer loop is traced in part.
constexpr int kMaxRuns = 400;

using Frames = std::vector<std::unique_ptr<TraceFrame>>;
using Values = std::vector<std::optional<Literal>>;

std::optional<Literal> OnEachDevice(const Literal& value,
                                    const RunOptions& options) {
  if (!options.has_device_axis) return value;
  absl::StatusOr<Literal> copies =
      Stack(std::vector(options.replicas * options.partitions, value));
  return copies.ok() ? std::optional(*std::move(copies)) : std::nullopt;
}

// One run cannot follow devices that go different ways.
bool IsUniform(const Literal& selectors) {
  for (int64_t i = 1; i < selectors.element_count(); ++i) {
    if (selectors.GetBits(i) != selectors.GetBits(0)) return false;
  }
  return true;
}

std::unique_ptr<TraceFrame> FrameOf(const TraceFrame& stacked, int64_t device) {
  auto part = std::make_unique<TraceFrame>();
  for (const auto& [name, value] : stacked.values)
    part->values[name] = PartOf(value, device);
  for (const auto& [caller, calls] : stacked.calls) {
    for (const auto& call : calls)
      part->calls[caller].push_back(FrameOf(*call, device));
  }
  return part;
}

// With a device axis, each value has one, and so does the trace.
class Tracer {
 public:
  Tracer(const Backend& backend, const Module& module,
         const RunOptions& options)
      : backend_(backend), module_(module), options_(options) {}

  // Adds a frame, and gives the result.
  std::optional<Literal> Call(const Computation& computation,
                              const std::vector<Literal>& arguments,
                              Frames& frames) {
    if (++runs_ > kMaxRuns) return std::nullopt;
    auto [entry, is_new] = exposed_.try_emplace(&computation);
    ExposedModule& exposed = entry->second;
    auto run_exposed = [&] {
      return backend_.Run(exposed.module, Literal::Tuple(arguments).Leaves(),
                          options_);
    };
    if (is_new) exposed = Expose(module_, computation, Showing::kAll);
    const bool needs_barriers = is_new && !backend_.RunsAsItIs(exposed.module);
    if (needs_barriers)
      exposed = Expose(module_, computation, Showing::kAllBehindBarriers);
    absl::StatusOr<RunOutcome> run = run_exposed();
    if (needs_barriers && absl::IsUnimplemented(run.status())) {
      exposed = Expose(module_, computation, Showing::kAllBare);
      run = run_exposed();
    }
    if (!run.ok()) return std::nullopt;
    const std::vector<Literal> arrays = run->result.Leaves();
    std::span<const Literal> rest = arrays;
    Literal result = Literal::FromLeaves(computation.root().shape, rest);

    TraceFrame& frame = *frames.emplace_back(std::make_unique<TraceFrame>());
    Values values(computation.size());
    for (InstructionId id : exposed.shown) {
      const Instruction& op = computation.at(id);
      values[id] = frame.values[op.name] = Literal::FromLeaves(op.shape, rest);
    }
    const Instruction& root = computation.root();
    values[computation.root_id()] = frame.values[root.name] = result;
    for (size_t i = 0;
         root.opcode == Opcode::kTuple && i < root.operands.size(); ++i) {
      values[root.operands[i]] =
          frame.values[computation.operand(root, i).name] =
              result.elements()[i];
    }
    for (InstructionId id = 0; id < computation.size(); ++id) {
      const Instruction& op = computation.at(id);
      std::vector<Literal> operands;
      for (InstructionId operand : op.operands) {
        if (values[operand]) operands.push_back(*values[operand]);
      }
      if (operands.size() < op.operands.size()) continue;
      Frames calls;
      const std::optional<Literal> value = Redo(op, arguments, operands, calls);
      if (value && !Agrees(computation, id, *value, values)) continue;
      if (value) values[id] = value;
      if (!calls.empty()) frame.calls[op.name] = std::move(calls);
    }
    return result;
  }

 private:
  // With what the whole run showed of the instruction or of its elements.
  static bool Agrees(const Computation& computation, InstructionId id,
                     const Literal& value, const Values& values) {
    if (values[id]) return *values[id] == value;
    for (InstructionId user = id + 1;
         value.is_tuple() && user < computation.size(); ++user) {
      const Instruction& op = computation.at(user);
      if (op.opcode == Opcode::kGetTupleElement && op.operands[0] == id &&
          !Agrees(computation, user, value.elements()[op.Get(attr::kIndex)],
                  values)) {
        return false;
      }
    }
    return true;
  }

  std::optional<Literal> Redo(const Instruction& op,
                              const std::vector<Literal>& arguments,
                              std::vector<Literal> operands, Frames& calls) {
    switch (op.opcode) {
      case Opcode::kParameter:
        return arguments[op.parameter_number];
      case Opcode::kConstant:
        return op.literal ? OnEachDevice(*op.literal, options_) : std::nullopt;
      case Opcode::kTuple:
        return Literal::Tuple(std::move(operands));
      case Opcode::kGetTupleElement:
        return operands[0].elements()[op.Get(attr::kIndex)];
      case Opcode::kCall:
        return Call(*op.called[0], operands, calls);
      case Opcode::kConditional: {
        if (!IsUniform(operands[0])) return std::nullopt;
        const int64_t branch = ChosenBranch(op, operands[0]);
        return Call(*op.called[branch], {operands[branch + 1]}, calls);
      }
      case Opcode::kWhile:
        while (const std::optional<Literal> goes_on =
                   Call(*op.called[0], operands, calls)) {
          if (!IsUniform(*goes_on)) break;
          if (goes_on->GetBits(0) == 0) return operands[0];
          std::optional<Literal> next = Call(*op.called[1], operands, calls);
          if (!next) break;
          operands[0] = *std::move(next);
        }
        return std::nullopt;
      default:
        return std::nullopt;
    }
  }

  const Backend& backend_;
  const Module& module_;
  const RunOptions& options_;
  std::map<const Computation*, ExposedModule> exposed_;
  int runs_ = 0;
};

}  // namespace

std::unique_ptr<TraceFrame> TraceThroughResults(const Backend& backend,
                                                const Program& program,
                                                const Literal& result,
                                                RunOptions options) {
  options.expected = nullptr;
  options.dump_folder.clear();
  const absl::StatusOr<Topology> topology = Topology::Of(program);
  if (!topology.ok()) return nullptr;
  const int64_t devices = topology->devices();
  // Inside a shard_map each device has values of its own, which only a device
  // axis can show. Another compiler would partition the module first.
  const bool adds_axis = devices > 1 && !options.has_device_axis;
  if (adds_axis && backend.description().is_external) return nullptr;
  options.has_device_axis |= adds_axis;
  std::optional<Literal> arguments = Literal::Tuple(program.arguments);
  if (adds_axis) arguments = OnEachDevice(*arguments, options);
  if (!arguments) return nullptr;

  Frames frames;
  const std::optional<Literal> again =
      Tracer(backend, program.module, options)
          .Call(*program.module.entry, arguments->elements(), frames);
  if (!again ||
      (adds_axis ? PartOf(*again, 0) : *again).Leaves() != result.Leaves())
    return nullptr;
  if (!options.has_device_axis) return std::move(frames[0]);
  if (devices == 1) return FrameOf(*frames[0], 0);
  auto trace = std::make_unique<TraceFrame>();
  for (int64_t device = 0; device < devices; ++device)
    trace->calls[std::string(kEachDevice)].push_back(
        FrameOf(*frames[0], device));
  return trace;
}

}  // namespace hlocheck

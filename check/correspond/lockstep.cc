#include "check/correspond/lockstep.h"

#include <future>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "check/correspond/sketch.h"
#include "hlo/calls/host_callbacks.h"
#include "hlo/status_macros.h"
#include "interpreter/arithmetic/functions.h"
#include "interpreter/devices/network.h"
#include "interpreter/support.h"
#include "interpreter/walk/control_flow.h"

namespace hlocheck {

absl::StatusOr<std::unique_ptr<Lockstep>> Lockstep::For(
    const Program& program, Choosing choosing, const EvaluationLimits& limits) {
  ASSIGN_OR_RETURN(const Topology topology,
                   CheckEvaluable(program, limits.max_memory));
  auto it = std::make_unique<Lockstep>();
  it->choosing_ = choosing;
  ASSIGN_OR_RETURN(it->borders_, ManualBorders::Of(program.module));
  it->devices_.resize(topology.devices());
  it->inputs_.resize(topology.devices());
  RETURN_IF_ERROR(RunOnDevices(
      program, topology, [&](Device& device, std::vector<Literal> arguments) {
        it->devices_[device.id] = device;
        it->inputs_[device.id] = Literal::Tuple(std::move(arguments)).Leaves();
        return absl::OkStatus();
      }));
  for (Device& device : it->devices_) {
    device.borders = &it->borders_;
    // Operands that no real run had must not reach the outside world.
    device.host = std::make_shared<HostCallbacks>(
        device.id, HostCallbacks::Runs::kPureOnes);
    Evaluator& evaluator = it->evaluators_.emplace_back(limits, device);
    if (choosing) evaluator.set_interceptor(OtherChoices(evaluator, *choosing));
  }
  return it;
}

absl::StatusOr<std::unique_ptr<Lockstep>> Lockstep::Sketching(
    const Program& program) {
  auto it = std::make_unique<Lockstep>();
  it->sketches_ = true;
  Device& device = it->devices_.emplace_back();
  ASSIGN_OR_RETURN(device.topology, Topology::Of(program));
  ASSIGN_OR_RETURN(it->borders_, ManualBorders::Of(program.module));
  it->evaluators_.emplace_back(EvaluationLimits(), device);
  return it;
}

absl::StatusOr<Literal> Lockstep::ComputeOn(size_t device, const Node& node) {
  if (node.kind == Node::Kind::kInput) return inputs_[device][node.index];
  if (node.kind == Node::Kind::kElement)
    return node.operands[0]->seen()[device].elements()[node.index];
  std::vector<Literal> arrays;
  for (const Node* operand : node.operands)
    arrays.push_back(operand->seen()[device]);
  std::span<const Literal> rest = arrays;
  std::vector<Literal> operands;
  for (const InstructionId id : node.op->operands)
    operands.push_back(
        Literal::FromLeaves(node.computation->at(id).shape, rest));
  Evaluator& evaluator = evaluators_[device];
  return choosing_ && !IsWalked(node.op->opcode)
             ? OtherChoices(evaluator, *choosing_)(*node.computation, *node.op,
                                                   operands)
             : evaluator.Apply(*node.computation, *node.op, operands);
}

absl::Status Lockstep::Compute(Node& node) {
  if (sketches_) {
    node.values = {SketchOf(node, topology())};
    return absl::OkStatus();
  }
  const bool may_wait = node.kind == Node::Kind::kOp &&
                        (HasSideEffect(*node.op) || !node.op->called.empty() ||
                         node.op->opcode == Opcode::kCustomCall);
  Network network(std::ssize(devices_));
  node.values.resize(devices_.size());
  auto compute = [&](size_t device) {
    devices_[device].network = &network;
    const absl::Cleanup leave = [&] {
      network.Leave();
      if (may_wait && device != 0) FreeThreadCaches();
    };
    ASSIGN_OR_RETURN(const Literal value, ComputeOn(device, node));
    node.values[device] =
        value.is_array() ? value : Literal::Tuple(value.Leaves());
    return absl::OkStatus();
  };
  std::vector<std::future<absl::Status>> others;
  for (size_t device = 1; device < devices_.size(); ++device) {
    others.push_back(
        std::async(may_wait ? std::launch::async : std::launch::deferred,
                   compute, device));
  }
  absl::Status status = compute(0);
  for (std::future<absl::Status>& other : others) status.Update(other.get());
  return status;
}

}  // namespace hlocheck

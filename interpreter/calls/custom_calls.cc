#include "interpreter/calls/custom_calls.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "hlo/annotations/meaning.h"
#include "hlo/calls/host_callbacks.h"
#include "hlo/io/stand_ins.h"
#include "interpreter/calls/linear_algebra_calls.h"
#include "interpreter/devices/tiling.h"
#include "interpreter/dynamic_shapes.h"
#include "interpreter/elementwise.h"
#include "interpreter/sort.h"

namespace hlocheck {
namespace {

using Arrays = std::vector<Literal>;
using Operands = std::span<const Literal>;
using Results = CallTarget::Results;

Results LargestK(const Instruction& op, Operands in) {
  const std::vector<Shape> results = op.shape.Leaves();
  if (results.empty() || results[0].rank() == 0 || in[0].dims().empty() ||
      IsComplex(in[0].type()) ||
      results[0].dims().back() > in[0].dims().back()) {
    return std::nullopt;
  }
  return TakeTopK(in[0], results[0].dims().back(), /*largest=*/true,
                  OrderOfTopK(op));
}

Results PadToStatic(const Instruction& op, Operands in) {
  const std::vector<Shape> results = op.shape.Leaves();
  if (results.empty() || results[0].dims().size() != in[0].dims().size())
    return std::nullopt;
  Arrays arrays = {Resized(in[0], results[0].dims())};
  for (int64_t size : in[0].dims())
    arrays.push_back(Literal::FromIntegers(ElementType::kS32, {}, {size}));
  return arrays;
}

Results SliceToDynamic(const Instruction& /*op*/, Operands in) {
  if (in.empty() || !in[0].is_array() || in.size() != in[0].dims().size() + 1)
    return std::nullopt;
  Dims dims = in[0].dims();
  for (size_t d = 0; d < dims.size(); ++d) {
    if (!Compatible(in[d + 1].shape(), Shape(ElementType::kS32)))
      return std::nullopt;
    dims[d] = std::clamp<int64_t>(in[d + 1].GetInteger(0), 0, dims[d]);
  }
  return Arrays{Resized(in[0], dims)};
}

Results Gamma(const Instruction& op, Operands in) {
  const std::optional<Kernel> kernel = Kernel::For(op, {{in[0].type()}});
  if (!kernel || op.shape.type() != in[0].type()) return std::nullopt;
  Literal x = in[0];
  return Arrays{ApplyKernel(*kernel, {&x, 1}, in[0].dims())};
}

Results Same(const Instruction& /*op*/, Operands in) {
  return Literal::Tuple({in.begin(), in.end()}).Leaves();
}

Results Zeros(const Instruction& op, Operands /*in*/) {
  return Literal(op.shape).Leaves();
}

// XLA draws a new one for each run, which is never 0.
Results RngSeed(const Instruction& /*op*/, Operands /*in*/) {
  return Arrays{Literal::FromIntegers(ElementType::kU64, {}, {1})};
}

CallTargets MakeTargets() {
  CallTargets targets = {{"AllocateBuffer", {0, Zeros}},
                         {"GetRngSeed", {0, RngSeed}},
                         {"PadToStatic", {1, PadToStatic}},
                         {"SliceToDynamic", {kVariadic, SliceToDynamic}},
                         {"TopK", {1, LargestK}},
                         {"dce_sink", {kVariadic, Zeros}},
                         {"xla.sdy.ShardingGroup", {kVariadic, Zeros}}};
  for (const char* marker :
       {"LayoutConstraint", "MoveToDevice", "MoveToHost", "Sharding",
        "annotate_device_placement", "xla.sdy.FuncResultSharding",
        "xla.sdy.PropagationBarrier", "xla.sdy.GlobalToLocalShape",
        "xla.sdy.LocalToGlobalShape", "SPMDFullToShardShape",
        "SPMDShardToFullShape"}) {
    targets[marker] = {kVariadic, Same};
  }
  for (const auto& [name, function] : kGammaTargets)
    targets[std::string(name)] = {1, Gamma};
  targets.insert(LinearAlgebraTargets().begin(), LinearAlgebraTargets().end());
  return targets;
}

const CallTargets& Targets() {
  static const auto* const kTargets = new auto(MakeTargets());
  return *kTargets;
}

}  // namespace

std::vector<std::string> KnownCustomCallTargets() {
  std::vector<std::string> names;
  for (const auto& [name, target] : Targets()) names.push_back(name);
  names.insert(names.end(), HostCallbackTargets().begin(),
               HostCallbackTargets().end());
  for (const std::string_view name : TargetsWithStandIns())
    names.emplace_back(name);
  std::ranges::sort(names);
  return names;
}

bool IsKnownCustomCall(const Instruction& op) {
  return Targets().contains(op.Get(attr::kCustomCallTarget)) ||
         IsHostCallback(op);
}

bool IsMarker(const Instruction& op) {
  const auto target = Targets().find(op.Get(attr::kCustomCallTarget));
  return target != Targets().end() && target->second.apply == Same &&
         !EntersManualRegion(op) && !LeavesManualRegion(op);
}

bool IsUnspecified(const Instruction& op) {
  const std::string& target = op.Get(attr::kCustomCallTarget);
  return (target == "AllocateBuffer" || target == "GetRngSeed") &&
         op.shape.is_array() && op.shape.element_count() > 0;
}

absl::StatusOr<Literal> ApplyCustomCall(const Instruction& op,
                                        std::span<const Literal> operands) {
  const std::string& name = op.Get(attr::kCustomCallTarget);
  const CallTarget& target = Targets().at(name);
  const bool takes_them = target.arrays == kVariadic ||
                          (target.arrays == std::ssize(operands) &&
                           std::ranges::all_of(operands, &Literal::is_array));
  const Results results =
      takes_them ? target.apply(op, operands) : std::nullopt;
  if (results && FitsIn(Shape::Tuple(op.shape.Leaves()),
                        Literal::Tuple(*results).shape())) {
    std::span<const Literal> leaves = *results;
    return Literal::FromLeaves(op.shape, leaves);
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "custom-call %", op.name, ": ", name, " cannot give ",
      op.shape.ToString(), " from ",
      Literal::Tuple({operands.begin(), operands.end()}).shape().ToString()));
}

}  // namespace hlocheck

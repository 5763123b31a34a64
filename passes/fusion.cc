// Gathers instructions into shared loops, so that what lies between them needs
// no memory. fusion_groups.cc says which.

#include <map>

#include "hlo/builder/ops.h"
#include "passes/builtin.h"
#include "passes/fusion_groups.h"
#include "passes/rewriter.h"

namespace hlocheck {
namespace {

using enum Opcode;

Op BuildFusion(const Computation& computation, const FusionGroup& group,
               Rewriter& rewriter) {
  Builder body(rewriter.builder(), "fused_computation");
  std::map<InstructionId, Op> inside;
  Ops arguments;
  bool has_own_loops = false;
  for (InstructionId id : group.members) {
    const Instruction& op = computation.at(id);
    Ops operands;
    for (InstructionId operand : op.operands) {
      Op& value = inside[operand];
      if (!value.valid()) {
        value = body.Copy({.opcode = kParameter,
                           .shape = computation.at(operand).shape,
                           .parameter_number = std::ssize(arguments)},
                          {});
        arguments.push_back(rewriter.NewValue(operand));
      }
      operands.push_back(value);
    }
    inside[id] = body.Copy(op, operands);
    has_own_loops |= FamilyOf(op.opcode) == OpFamily::kReduction;
  }
  Ops outputs;
  for (InstructionId id : group.outputs) outputs.push_back(inside[id]);
  const Op root = outputs.size() == 1 ? outputs[0] : Tuple(body, outputs);
  Instruction fusion{.opcode = kFusion, .shape = root.shape()};
  fusion.called = {body.BuildForParent(root)};
  fusion.attributes.Set(attr::kFusionKind,
                        {has_own_loops ? "kInput" : "kLoop"});
  return rewriter.builder().Copy(std::move(fusion), arguments);
}

absl::StatusOr<ComputationPtr> FuseIn(const ComputationPtr& computation) {
  Rewriter rewriter(computation);
  for (const FusionGroup& group : FindFusionGroups(*computation)) {
    if (group.members.size() == 1) {
      rewriter.Keep(group.members[0]);
      continue;
    }
    rewriter.Begin(group.outputs.back());
    const Op fusion = BuildFusion(*computation, group, rewriter);
    if (group.outputs.size() == 1) {
      rewriter.Replace(group.outputs[0], fusion);
      continue;
    }
    for (size_t k = 0; k < group.outputs.size(); ++k) {
      rewriter.Begin(group.outputs[k]);
      rewriter.Replace(group.outputs[k], GetTupleElement(fusion, k));
    }
  }
  return rewriter.Finish();
}

}  // namespace

absl::StatusOr<Module> FuseLoops(const Module& module,
                                 const Target& /*target*/) {
  return RewriteComputations(module, /*ordinary_only=*/true, FuseIn);
}

}  // namespace hlocheck

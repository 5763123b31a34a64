#include "backends/pjrt/signature.h"

#include <algorithm>

#include "backends/exposed_module.h"

namespace hlocheck::pjrt {
namespace {

bool IsPlain(const Computation& entry) {
  const Shape& result = entry.root().shape;
  return std::ranges::all_of(entry.ParameterShapes(), &Shape::is_array) &&
         !result.is_token() &&
         std::ranges::all_of(result.elements(), &Shape::is_array);
}

// Expose drops what a parameter says, so a copy of it has to say that.
Module WithParametersCopied(Module module) {
  const Computation& entry = *module.entry;
  std::vector<Instruction> body;
  std::vector<InstructionId> new_id;
  for (Instruction op : entry.instructions()) {
    for (InstructionId& operand : op.operands) operand = new_id[operand];
    for (InstructionId& earlier : op.control_predecessors)
      earlier = new_id[earlier];
    if (op.opcode == Opcode::kParameter && !op.annotations.empty()) {
      body.push_back({.name = op.name + ".whole",
                      .shape = op.shape,
                      .parameter_number = op.parameter_number});
      std::erase_if(op.annotations,
                    [](const auto& it) { return it.first != "sharding"; });
      op.opcode = Opcode::kCopy;
      op.parameter_number = 0;
      op.operands = {static_cast<InstructionId>(body.size() - 1)};
    }
    new_id.push_back(static_cast<InstructionId>(body.size()));
    body.push_back(std::move(op));
  }
  module.entry = std::make_shared<Computation>(entry.name(), std::move(body),
                                               new_id[entry.root_id()]);
  return module;
}

}  // namespace

Module WithPlainSignature(const Module& module, bool is_sharded) {
  if (!is_sharded && IsPlain(*module.entry)) return module;
  // Parameters and results that have no sharding are replicated.
  const Module inner = is_sharded ? WithParametersCopied(module) : module;
  return Expose(inner, *inner.entry, Showing::kResult).module;
}

}  // namespace hlocheck::pjrt

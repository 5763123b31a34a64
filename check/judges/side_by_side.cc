#include "check/judges/side_by_side.h"

#include <algorithm>
#include <utility>

#include "hlo/builder/builder.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

bool IsUniform(const Literal& array) {
  const int64_t size = ByteSize(array.type());
  return array.element_count() > 0 &&
         std::equal(array.data() + size, array.data() + array.byte_size(),
                    array.data());
}

bool KeepsElementsApart(const Computation& entry, const Instruction& op) {
  if (op.shape.element_count() == 0 || op.shape.is_dynamic()) return false;
  switch (op.opcode) {
    case Opcode::kParameter:
    case Opcode::kCopy:
      return op.shape.is_array();
    case Opcode::kConstant:
      return op.shape.is_array() && op.literal && IsUniform(*op.literal);
    case Opcode::kBroadcast:
      return entry.operand(op, 0).shape.is_scalar();
    case Opcode::kBitcastConvert:
      return entry.operand(op, 0).shape.dims() == op.shape.dims();
    case Opcode::kTuple:
      return &op == &entry.root();
    default:
      return FamilyOf(op.opcode) == OpFamily::kElementwise;
  }
}

bool IsElementwise(const Module& module) {
  return std::ranges::all_of(module.entry->instructions(),
                             [&](const Instruction& op) {
                               return KeepsElementsApart(*module.entry, op);
                             });
}

Module OfLength(Module module, int64_t length) {
  const Computation& entry = *module.entry;
  Builder b(entry.name());
  Ops values;
  for (Instruction op : entry.instructions()) {
    Ops operands;
    for (const InstructionId id : op.operands) operands.push_back(values[id]);
    op.control_predecessors.clear();
    if (op.opcode == Opcode::kTuple) {
      values.push_back(b.Add(std::move(op), operands));
      continue;
    }
    op.shape = Shape(op.shape.type(), {length});
    if (op.opcode == Opcode::kBroadcast) {
      op = {.name = op.name, .opcode = Opcode::kCopy, .shape = op.shape};
    } else if (op.opcode == Opcode::kConstant) {
      Literal scalar(op.shape.type(), {});
      std::copy_n(op.literal->data(), scalar.byte_size(),
                  scalar.mutable_data());
      operands = {b.Constant(scalar)};
      op = {.name = op.name, .opcode = Opcode::kBroadcast, .shape = op.shape};
    }
    values.push_back(b.Copy(std::move(op), operands));
  }
  module.entry = b.Build(values[entry.root_id()]).value();
  return module;
}

std::vector<Literal> Part(std::vector<Literal> arrays, int64_t first,
                          int64_t count) {
  for (Literal& array : arrays) array = SliceAt(array, {first}, {count});
  return arrays;
}

}  // namespace

bool IsElementwise(const Obligation& obligation) {
  return obligation.before.devices == 0 && !obligation.tiles &&
         !obligation.before.module.entry->parameters().empty() &&
         IsElementwise(obligation.before.module) &&
         IsElementwise(obligation.after.module);
}

Obligation SideBySide(const Obligation& obligation, int64_t length) {
  return {{OfLength(obligation.before.module, length)},
          {OfLength(obligation.after.module, length)}};
}

std::vector<Literal> FirstFailure(
    const Obligation& obligation, std::vector<Literal> arrays,
    absl::FunctionRef<bool(const Obligation&)> fails) {
  for (int64_t count = 0; (count = arrays[0].element_count()) > 1;) {
    std::vector<Literal> front = Part(arrays, 0, count / 2);
    arrays = fails(SideBySide(obligation, count / 2).On(front))
                 ? std::move(front)
                 : Part(arrays, count / 2, count - count / 2);
  }
  const std::vector<Shape> shapes =
      obligation.before.module.entry->ParameterShapes();
  for (size_t i = 0; i < arrays.size(); ++i) {
    arrays[i] = BroadcastTo(shapes[i].dims(),
                            arrays[i].Reinterpret(arrays[i].type(), {}));
  }
  return arrays;
}

}  // namespace hlocheck

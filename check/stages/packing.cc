#include "check/stages/packing.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "check/stages/partitioning.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/value_text.h"

namespace hlocheck {
namespace {

constexpr std::string_view kAliases = "input_output_alias";

bool IsStaticArray(const Shape& shape) {
  return shape.is_array() && !shape.is_dynamic();
}

bool GoesInAPack(const Program& program) {
  const Computation& entry = *program.module.entry;
  const Instruction& root = entry.root();
  const std::vector<Shape> results = root.opcode == Opcode::kTuple
                                         ? entry.OperandShapes(root)
                                         : std::vector{root.shape};
  return program.devices == 0 && PartitionsOf(program.module) == 1 &&
         !entry.has_side_effect() && root.control_predecessors.empty() &&
         std::ranges::all_of(results, IsStaticArray) &&
         std::ranges::all_of(entry.ParameterShapes(), IsStaticArray) &&
         std::ranges::all_of(program.module.annotations, [](const auto& it) {
           return it.first == kAliases;
         });
}

// "{0}: (1, {}, may-alias)" for a module whose results and parameters start
// further on.
void ShiftAliases(const Module& module, int64_t result, int64_t parameter,
                  std::vector<std::string>& aliases) {
  const std::string* text = FindAnnotation(module.annotations, kAliases);
  if (text == nullptr) return;
  Scanner in("", *text);
  in.List("{", "}", [&] {
    const Dims path = ReadDims(in);
    in.Expect(":");
    in.Expect("(");
    const int64_t number = in.Integer();
    for (const char* rest : {",", "{", "}", ",", "may-alias", ")"})
      in.Expect(rest);
    aliases.push_back(absl::StrCat("{", result + (path.empty() ? 0 : path[0]),
                                   "}: (", parameter + number,
                                   ", {}, may-alias)"));
  });
}

ComputationPtr EntryGiving(std::vector<Instruction> instructions,
                           std::vector<InstructionId> results, bool as_tuple) {
  InstructionId root = as_tuple ? std::ssize(instructions) : results[0];
  if (as_tuple) {
    std::vector<Shape> shapes;
    for (const InstructionId id : results)
      shapes.push_back(instructions[id].shape);
    instructions.push_back({.name = "results_of_pack",
                            .opcode = Opcode::kTuple,
                            .shape = Shape::Tuple(std::move(shapes)),
                            .operands = std::move(results)});
  }
  return std::make_shared<Computation>("pack", std::move(instructions), root);
}

}  // namespace

std::optional<int> Pack::Add(const Program& program) {
  if (!GoesInAPack(program)) return std::nullopt;
  const Computation& entry = *program.module.entry;
  const InstructionId start = std::ssize(instructions_);
  for (Instruction op : entry.instructions()) {
    op.name = absl::StrCat("m", size(), "_", op.name);
    for (InstructionId& id : op.operands) id += start;
    for (InstructionId& id : op.control_predecessors) id += start;
    if (op.opcode == Opcode::kParameter) op.parameter_number += parameters_;
    instructions_.push_back(std::move(op));
  }
  const bool gives_a_tuple = entry.root().opcode == Opcode::kTuple;
  const std::vector<InstructionId> results =
      gives_a_tuple ? entry.root().operands : std::vector{entry.root_id()};
  ShiftAliases(program.module, std::ssize(results_), parameters_, aliases_);
  members_.push_back({parameters_, std::ssize(entry.parameters()),
                      std::ssize(results_), std::ssize(results),
                      gives_a_tuple});
  for (const InstructionId id : results) results_.push_back(start + id);
  parameters_ += std::ssize(entry.parameters());
  return size() - 1;
}

Module Pack::Whole() const {
  Module whole{"pack", EntryGiving(instructions_, results_, /*as_tuple=*/true)};
  if (!aliases_.empty()) {
    whole.annotations.emplace_back(
        kAliases, absl::StrCat("{ ", absl::StrJoin(aliases_, ", "), " }"));
  }
  return whole;
}

std::optional<Module> Pack::PartOf(const Module& optimized, int member) const {
  const Member& it = members_[member];
  const Computation& entry = *optimized.entry;
  const Instruction& root = entry.root();
  if (root.opcode != Opcode::kTuple || entry.has_side_effect() ||
      root.operands.size() != results_.size() ||
      std::ssize(entry.parameters()) != parameters_)
    return std::nullopt;
  std::vector<InstructionId> results(
      root.operands.begin() + it.first_result,
      root.operands.begin() + it.first_result + it.results);

  std::vector<bool> is_needed(entry.size());
  for (const InstructionId id : results) is_needed[id] = true;
  for (int64_t i = 0; i < it.parameters; ++i)
    is_needed[entry.parameters()[it.first_parameter + i]] = true;
  for (InstructionId id = entry.size(); id-- > 0;) {
    if (!is_needed[id]) continue;
    for (const InstructionId operand : entry.at(id).operands)
      is_needed[operand] = true;
  }

  std::vector<Instruction> kept;
  std::vector<InstructionId> new_id(entry.size());
  for (InstructionId id = 0; id < entry.size(); ++id) {
    if (!is_needed[id]) continue;
    new_id[id] = std::ssize(kept);
    Instruction& op = kept.emplace_back(entry.at(id));
    std::erase_if(op.control_predecessors,
                  [&](InstructionId other) { return !is_needed[other]; });
    for (InstructionId& other : op.operands) other = new_id[other];
    for (InstructionId& other : op.control_predecessors) other = new_id[other];
    if (op.opcode != Opcode::kParameter) continue;
    op.parameter_number -= it.first_parameter;
    if (op.parameter_number < 0 || op.parameter_number >= it.parameters)
      return std::nullopt;
  }
  for (InstructionId& id : results) id = new_id[id];
  return Module{optimized.name, EntryGiving(std::move(kept), std::move(results),
                                            it.gives_a_tuple)};
}

}  // namespace hlocheck

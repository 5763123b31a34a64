#include "hlo/module.h"

#include <algorithm>
#include <unordered_set>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"

namespace hlocheck {
namespace {

void CollectPostOrder(const ComputationPtr& computation,
                      std::unordered_set<const Computation*>& seen,
                      std::vector<ComputationPtr>& order) {
  if (!seen.insert(computation.get()).second) return;
  for (const Instruction& instruction : computation->instructions()) {
    for (const ComputationPtr& callee : instruction.called) {
      CollectPostOrder(callee, seen, order);
    }
  }
  order.push_back(computation);
}

template <typename T>
const T* FindById(const std::vector<T>& table, int64_t id) {
  return id >= 1 && id <= std::ssize(table) ? &table[id - 1] : nullptr;
}

}  // namespace

Computation::Computation(std::string name,
                         std::vector<Instruction> instructions,
                         InstructionId root, Annotations annotations)
    : name_(std::move(name)),
      instructions_(std::move(instructions)),
      root_(root),
      annotations_(std::move(annotations)) {
  CHECK(root_ >= 0 && root_ < size());
  for (InstructionId id = 0; id < size(); ++id) {
    if (at(id).opcode == Opcode::kParameter) parameters_.push_back(id);
    has_side_effect_ |= HasSideEffect(at(id));
  }
  std::ranges::sort(parameters_, {},
                    [&](InstructionId id) { return at(id).parameter_number; });
}

Computation::~Computation() = default;

std::vector<Shape> Computation::ParameterShapes() const {
  std::vector<Shape> shapes;
  shapes.reserve(parameters_.size());
  for (InstructionId id : parameters_) shapes.push_back(at(id).shape);
  return shapes;
}

std::vector<Shape> Computation::OperandShapes(const Instruction& user) const {
  std::vector<Shape> shapes;
  shapes.reserve(user.operands.size());
  for (InstructionId id : user.operands) shapes.push_back(at(id).shape);
  return shapes;
}

bool HasSideEffect(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  const OpFamily family = FamilyOf(opcode);
  // Other devices wait for a collective even if this one drops the result.
  const bool communicates =
      family == OpFamily::kTransfer ||
      (family == OpFamily::kCollective && !instruction.operands.empty());
  // The steps of an async op stand or fall together.
  return communicates || family == OpFamily::kAsync ||
         HasTrait(opcode, trait::kStateful) ||
         instruction.Get(attr::kHasSideEffect) ||
         std::ranges::any_of(instruction.called, &Computation::has_side_effect);
}

std::vector<bool> FindLive(const Computation& computation) {
  std::vector<bool> live(computation.size());
  live[computation.root_id()] = true;
  for (InstructionId id = computation.size(); id-- > 0;) {
    const Instruction& instruction = computation.at(id);
    if (!live[id] && !HasSideEffect(instruction)) continue;
    live[id] = true;
    for (InstructionId operand : instruction.operands) live[operand] = true;
  }
  return live;
}

std::vector<ComputationPtr> Module::Computations() const {
  std::unordered_set<const Computation*> seen;
  std::vector<ComputationPtr> order;
  CollectPostOrder(entry, seen, order);
  return order;
}

int64_t Module::InstructionCount() const {
  int64_t count = 0;
  for (const ComputationPtr& computation : Computations()) {
    count += computation->size();
  }
  return count;
}

std::string Module::SourceOf(const Instruction& instruction) const {
  const Metadata& metadata = instruction.metadata;
  if (!metadata.source_file.empty()) {
    return absl::StrCat(metadata.source_file, ":", metadata.source_line);
  }
  if (stack_frames == nullptr) return "";
  const auto* frame = FindById(stack_frames->frames, metadata.stack_frame_id);
  if (frame == nullptr) return "";
  const auto* location =
      FindById(stack_frames->locations, frame->file_location_id);
  if (location == nullptr) return "";
  const auto* file = FindById(stack_frames->file_names, location->file_name_id);
  return file == nullptr ? "" : absl::StrCat(*file, ":", location->line);
}

}  // namespace hlocheck

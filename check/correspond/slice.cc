#include "check/correspond/slice.h"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"

namespace hlocheck {
namespace {

using NodeSet = absl::flat_hash_set<const Node*>;

// How far up two inputs are looked at for a common source, and how often the
// cut is moved for one.
constexpr int kKinship = 4;
constexpr int kMostMoves = 12;

bool CanBeOpened(const Node* node) {
  return node->kind != Node::Kind::kInput && !TalksToOthers(*node->op);
}

// One side of a slice. A shared value is known by its node after the rewrite.
class Cone {
 public:
  Cone(const Node& root, const NodeSet& opened) : opened_(opened) {
    root_ = CanBeOpened(&root) ? &root : Resolve(&root);
    std::vector<const Node*> pending = {root_};
    NodeSet seen = {root_};
    while (!pending.empty()) {
      const Node* node = pending.back();
      pending.pop_back();
      (IsInput(node) ? inputs_ : nodes_).push_back(node);
      if (IsInput(node)) continue;
      for (const Node* operand : node->operands) {
        if (seen.insert(Resolve(operand)).second)
          pending.push_back(Resolve(operand));
      }
    }
    auto order = [](const Node* it) {
      return std::pair(!it->is_after, it->id);
    };
    std::ranges::sort(nodes_, {}, order);
  }

  // What stands for an operand here. Once a shared value is opened, each side
  // computes it in its own way.
  const Node* Resolve(const Node* node) const {
    const Node* counterpart = node->counterpart;
    if (counterpart == nullptr) return node;
    if (!CanBeOpened(counterpart)) return counterpart;
    if (counterpart->constant_depth > 0)
      return node->tiling ? node : counterpart;
    return IsOpen(counterpart) || IsBroadcast(node) ? node : counterpart;
  }

  const Node* root() const { return root_; }
  const std::vector<const Node*>& nodes() const { return nodes_; }
  const std::vector<const Node*>& inputs() const { return inputs_; }

 private:
  static bool IsBroadcast(const Node* node) {
    return node->op->opcode == Opcode::kBroadcast;
  }

  bool IsOpen(const Node* node) const {
    return opened_.contains(node) || node->constant_depth > 0 ||
           !node->shape->is_array() || IsBroadcast(node);
  }

  bool IsInput(const Node* node) const {
    return node->is_after &&
           (!CanBeOpened(node) || (node->counterparts > 0 && !IsOpen(node)));
  }

  const NodeSet& opened_;
  const Node* root_;
  std::vector<const Node*> nodes_;  // In their order.
  std::vector<const Node*> inputs_;
};

void AddSources(const Node* node, int depth, NodeSet& sources) {
  if (node->constant_depth > 0 || !sources.insert(node).second || depth == 0)
    return;
  for (const Node* operand : node->operands)
    AddSources(operand, depth - 1, sources);
}

std::vector<const Node*> InputsOf(const Cone& a, const Cone& b) {
  std::vector<const Node*> inputs = a.inputs();
  inputs.insert(inputs.end(), b.inputs().begin(), b.inputs().end());
  std::ranges::sort(inputs, {}, &Node::id);
  inputs.erase(std::ranges::unique(inputs).begin(), inputs.end());
  return inputs;
}

// If one side reads a value that the other does not, the rewrite may have
// looked through it, or through a value that is computed from it. Gives the
// last such.
const Node* LookedThrough(const Cone& before, const Cone& after) {
  const NodeSet was(before.inputs().begin(), before.inputs().end());
  const NodeSet is(after.inputs().begin(), after.inputs().end());
  if (was == is) return nullptr;
  const std::vector<const Node*> inputs = InputsOf(before, after);
  NodeSet sources_before;
  NodeSet sources_after;
  for (const Node* input : was) AddSources(input, kKinship, sources_before);
  for (const Node* input : is) AddSources(input, kKinship, sources_after);
  for (size_t i = inputs.size(); i-- > 0;) {
    const Node* input = inputs[i];
    if (!CanBeOpened(input)) continue;
    NodeSet own;
    AddSources(input, kKinship, own);
    own.erase(input);
    const bool is_kin = std::ranges::any_of(own, [&](const Node* source) {
      if (was.contains(input) && is.contains(input))
        return was.contains(source) != is.contains(source);
      return was.contains(input) ? sources_after.contains(source) &&
                                       !sources_after.contains(input)
                                 : sources_before.contains(source) &&
                                       !sources_before.contains(input);
    });
    const NodeSet& other = was.contains(input) ? is : was;
    if (is_kin || (!other.contains(input) &&
                   std::ranges::any_of(own, [&](const Node* source) {
                     return other.contains(source);
                   }))) {
      return input;
    }
  }
  return nullptr;
}

class Writer {
 public:
  Writer(const Cone& cone, std::span<const Node* const> inputs,
         bool is_before) {
    for (const Node* input : inputs) {
      const bool is_whole = is_before && input->whole != nullptr;
      ids_[input] = Append({.name = input->op->name,
                            .shape = *(is_whole ? input->whole : input)->shape,
                            .parameter_number = std::ssize(body_)});
    }
    for (const Node* node : cone.nodes()) {
      std::vector<InstructionId> arrays;
      for (const Node* operand : node->operands)
        arrays.push_back(ids_.at(cone.Resolve(operand)));
      ids_[node] = node->kind == Node::Kind::kElement
                       ? Element(arrays[0], node->index)
                       : Op(*node, arrays);
    }
    root_ = ids_.at(cone.root());
  }

  Module Finish(const Topology& topology) && {
    Module module{.name = "slice",
                  .entry = std::make_shared<Computation>(
                      "slice", std::move(body_), root_)};
    if (topology.replicas > 1)
      module.annotations.emplace_back("replica_count",
                                      absl::StrCat(topology.replicas));
    if (topology.partitions > 1)
      module.annotations.emplace_back("num_partitions",
                                      absl::StrCat(topology.partitions));
    return module;
  }

 private:
  InstructionId Append(Instruction op) {
    if (op.name.empty()) op.name = NameOf(op.opcode);
    while (!names_.insert(op.name).second)
      absl::StrAppend(&op.name, ".", body_.size());
    body_.push_back(std::move(op));
    return std::ssize(body_) - 1;
  }

  InstructionId Op(const Node& node, std::span<const InstructionId> arrays) {
    Instruction op = *node.op;
    op.control_predecessors.clear();
    for (InstructionId& id : op.operands)
      id = Operand(node.computation->at(id).shape,
                   op.opcode == Opcode::kBitcast, arrays);
    return Append(std::move(op));
  }

  // In the shape that its user was written for.
  InstructionId Operand(const Shape& shape, bool needs_layout,
                        std::span<const InstructionId>& arrays) {
    if (shape.is_array()) {
      const InstructionId id = arrays.front();
      arrays = arrays.subspan(1);
      const Shape& has = body_[id].shape;
      const bool fits = needs_layout
                            ? has == shape
                            : has.type() == shape.type() &&
                                  has.is_dynamic() == shape.is_dynamic();
      return fits ? id
                  : Append({.opcode = Opcode::kCopy,
                            .shape = shape,
                            .operands = {id}});
    }
    Instruction whole{
        .opcode = shape.is_tuple() ? Opcode::kTuple : Opcode::kAfterAll,
        .shape = shape};
    for (const Shape& element : shape.elements())
      whole.operands.push_back(Operand(element, needs_layout, arrays));
    return Append(std::move(whole));
  }

  InstructionId Element(InstructionId tuple, int64_t index) {
    while (body_[tuple].shape.is_tuple()) {
      const Shape& shape = body_[tuple].shape;
      int64_t i = 0;
      for (; index >= std::ssize(shape.element(i).Leaves()); ++i)
        index -= std::ssize(shape.element(i).Leaves());
      Instruction element{.opcode = Opcode::kGetTupleElement,
                          .shape = shape.element(i),
                          .operands = {tuple}};
      element.attributes.Set(attr::kIndex, i);
      tuple = Append(std::move(element));
    }
    return tuple;
  }

  std::vector<Instruction> body_;
  absl::flat_hash_set<std::string> names_;
  absl::flat_hash_map<const Node*, InstructionId> ids_;
  InstructionId root_;
};

// Both sides of a slice.
struct Cones {
  Cones(const Node& before, const Node& after, int depth) {
    auto grow = [&] {
      was.emplace(before, opened);
      is.emplace(after, opened);
    };
    grow();
    for (int level = 0; level < depth; ++level) {
      const size_t count = opened.size();
      for (const Node* input : InputsOf(*was, *is)) {
        if (CanBeOpened(input)) opened.insert(input);
      }
      if (opened.size() == count) break;
      grow();
    }
    for (int moves = 0; moves < kMostMoves; ++moves) {
      const Node* node = LookedThrough(*was, *is);
      if (node == nullptr) break;
      opened.insert(node);
      grow();
    }
    inputs = InputsOf(*was, *is);
    for (const Node* input : inputs)
      tilings.push_back(input->whole ? input->whole->tiling.get() : nullptr);
    tilings.push_back(before.tiling.get());
  }

  std::string Form() const {
    std::string form;
    absl::flat_hash_map<const Node*, size_t> numbers;
    for (const Node* input : inputs) {
      absl::StrAppend(&form, input->shape_label, " ");
      numbers.emplace(input, numbers.size());
    }
    for (const Tiling* tiling : tilings) {
      if (tiling != nullptr) absl::StrAppend(&form, Labels::Of(*tiling));
      form += '/';
    }
    for (const Cone* cone : {&*was, &*is}) {
      size_t next = inputs.size();
      for (const Node* node : cone->nodes()) {
        absl::StrAppend(&form, ";", node->label);
        for (const Node* operand : node->operands)
          absl::StrAppend(&form, ",", numbers.at(cone->Resolve(operand)));
        numbers[node] = next++;
      }
      absl::StrAppend(&form, "=", numbers.at(cone->root()));
    }
    return form;
  }

  NodeSet opened;
  std::optional<Cone> was;
  std::optional<Cone> is;
  std::vector<const Node*> inputs;
  std::vector<const Tiling*> tilings;
};

}  // namespace

std::string FormOf(const Node& before, const Node& after) {
  return Cones(before, after, /*depth=*/0).Form();
}

std::optional<Slice> CutOut(const Node& before, const Node& after, int depth,
                            const Lockstep& lockstep, const Obligation& whole) {
  const Cones cones(before, after, depth);
  if (!std::ranges::all_of(cones.was->nodes(), CanBeOpened))
    return std::nullopt;

  Slice slice{
      .obligation = {},
      .inputs = cones.inputs,
      .form = cones.Form(),
      .size = std::ssize(cones.was->nodes()) + std::ssize(cones.is->nodes())};
  if (whole.tiles) slice.tilings = cones.tilings;
  const Topology& topology = lockstep.topology();
  Program& program = slice.obligation.before;
  program.devices = topology.devices() > 1 ? topology.devices() : 0;
  for (const Node* input : slice.inputs) {
    if (!input->shape->is_array()) return std::nullopt;
    if (lockstep.sketches()) continue;
    absl::StatusOr<Literal> value =
        program.devices > 0 ? Stack(input->values) : input->values[0];
    if (!value.ok()) return std::nullopt;
    program.arguments.push_back(*std::move(value));
  }
  slice.obligation.after = program;
  program.module =
      Writer(*cones.was, slice.inputs, /*is_before=*/true).Finish(topology);
  slice.obligation.after.module =
      Writer(*cones.is, slice.inputs, /*is_before=*/false).Finish(topology);
  program.module.stack_frames = whole.before.module.stack_frames;
  slice.obligation.after.module.stack_frames = whole.after.module.stack_frames;
  return slice;
}

}  // namespace hlocheck

#include "check/correspond/unfolding.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "hlo/status_macros.h"
#include "interpreter/calls/custom_calls.h"
#include "interpreter/walk/walk.h"

namespace hlocheck {
namespace {

using enum Opcode;

// A rewrite may rely on a constant, so one of so few ops is never cut off.
constexpr int kDeepestConstant = 5;
// A large model has several copies of tables such as masks and angles, and no
// values to show that those are equal.
constexpr int kDeepestSketchedConstant = 20;

// An array, or a tuple of parts. A token is the empty tuple.
struct Part {
  static Part Tuple(std::vector<Part> elements) {
    return {nullptr, std::move(elements)};
  }
  std::vector<Part>& mutable_elements() { return elements; }

  void AppendTo(std::vector<Node*>& arrays) const {
    if (node != nullptr) arrays.push_back(node);
    for (const Part& element : elements) element.AppendTo(arrays);
  }

  Node* node = nullptr;
  std::vector<Part> elements{};
};

bool OnlyHandsOn(const Computation& computation, const Instruction& op) {
  const bool carries =
      (FamilyOf(op.opcode) == OpFamily::kStructure && op.opcode != kAfterAll) ||
      (op.opcode == kCustomCall && op.operands.size() == 1 && IsMarker(op));
  return carries &&
         computation.operand(op, 0).shape.ToString() == op.shape.ToString();
}

bool Draws(const Instruction& op) {
  return op.opcode == kRng || op.opcode == kRngGetAndUpdateState ||
         std::ranges::any_of(op.called, [](const ComputationPtr& callee) {
           return callee->has_side_effect() &&
                  std::ranges::any_of(callee->instructions(), Draws);
         });
}

int ConstantDepthOf(const Node& node, int deepest) {
  const OpFamily family = FamilyOf(node.op->opcode);
  if (family != OpFamily::kSource && family != OpFamily::kMovement &&
      family != OpFamily::kElementwise) {
    return 0;
  }
  int depth = 1;
  for (const Node* operand : node.operands) {
    const int own =
        (operand->counterpart ? operand->counterpart : operand)->constant_depth;
    if (own == 0 || own == deepest) return 0;
    depth = std::max(depth, own + 1);
  }
  return depth;
}

// The domain of nodes, for the walk.
class Unfolder {
 public:
  using Value = Part;

  Unfolder(Labels& labels, const UnfoldingHooks& hooks, bool sketches)
      : labels_(labels), hooks_(hooks), sketches_(sketches) {}

  // Makes a node like `model` for each array of the shape.
  absl::StatusOr<Part> Arrays(const Shape& shape, Node& model) {
    Part part;
    for (const Shape& element : shape.elements()) {
      ASSIGN_OR_RETURN(part.elements.emplace_back(), Arrays(element, model));
    }
    if (!shape.is_array()) return part;
    Node array = model;
    ++model.index;
    array.shape = &shape;
    array.shape_label = Labels::Of(shape);
    array.label = Labels::Of(absl::StrCat("array ", array.index));
    ASSIGN_OR_RETURN(part.node, hooks_.place(std::move(array)));
    return part;
  }

  bool Follows(const Computation& computation, const Instruction& op) {
    if (op.opcode == kWhile || op.opcode == kConditional)
      return hooks_.unrolls(labels_.Of(computation, op));
    return op.opcode == kTuple || op.opcode == kCall || op.opcode == kFusion;
  }

  absl::StatusOr<Part> Apply(const Computation& computation,
                             const ScheduledOp& step,
                             std::span<Part> operands) {
    const Instruction& op = computation.at(step.id);
    if (op.opcode == kAfterAll) return Part{};
    if (OnlyHandsOn(computation, op)) return std::move(operands[0]);
    Node node{.computation = &computation,
              .op = &op,
              .shape = &op.shape,
              .label = labels_.Of(computation, op),
              .shape_label = Labels::Of(op.shape)};
    for (const Part& operand : operands) operand.AppendTo(node.operands);
    if (Draws(op) && !TalksToOthers(op))
      node.label =
          Labels::Of(absl::StrCat(node.label, " draw ", draws_[node.label]++));
    // Without values, only the op itself says what range a device's id has.
    const bool is_an_id = op.opcode == kPartitionId || op.opcode == kReplicaId;
    node.constant_depth =
        sketches_ && is_an_id
            ? 1
            : ConstantDepthOf(node, sketches_ ? kDeepestSketchedConstant
                                              : kDeepestConstant);
    ASSIGN_OR_RETURN(Node* const placed, hooks_.place(std::move(node)));
    if (op.shape.is_array()) return Part{placed};
    Node element{.kind = Node::Kind::kElement,
                 .computation = &computation,
                 .op = &op,
                 .operands = {placed}};
    return Arrays(op.shape, element);
  }

  void Observe(const Computation& /*computation*/, InstructionId /*id*/,
               const Part& /*value*/) {}
  void Enter(const Instruction& /*caller*/, int64_t /*i*/,
             bool /*is_certain*/) {}
  void Leave(const Instruction& /*caller*/) {}

  static Literal Center(const Part& part) {
    std::vector<Node*> nodes;
    part.AppendTo(nodes);
    std::vector<Literal> arrays;
    for (const Node* node : nodes) arrays.push_back(node->seen()[0]);
    return part.node != nullptr ? arrays[0] : Literal::Tuple(std::move(arrays));
  }
  static bool IsCertain(const Part& selector) {
    const std::vector<Literal>& values = selector.node->seen();
    return std::ranges::count(values, values[0]) == std::ssize(values);
  }
  Part Uncertain(Part part) {
    has_diverged_ = true;
    return part;
  }

  bool has_diverged() const { return has_diverged_; }

 private:
  Labels& labels_;
  const UnfoldingHooks& hooks_;
  bool sketches_;
  absl::flat_hash_map<Label, int64_t> draws_;
  bool has_diverged_ = false;
};

}  // namespace

absl::StatusOr<std::vector<Node*>> Unfold(const Computation& entry,
                                          Labels& labels, Lockstep& lockstep,
                                          const UnfoldingHooks& hooks) {
  Unfolder unfolder(labels, hooks, lockstep.sketches());
  std::vector<Part> arguments;
  Node input{.kind = Node::Kind::kInput, .computation = &entry};
  for (const InstructionId id : entry.parameters()) {
    input.op = &entry.at(id);
    ASSIGN_OR_RETURN(arguments.emplace_back(),
                     unfolder.Arrays(input.op->shape, input));
  }
  ASSIGN_OR_RETURN(
      const Part result,
      Walk(lockstep.evaluator(), unfolder).Call(entry, std::move(arguments)));
  if (unfolder.has_diverged())
    return absl::UnimplementedError("the devices take different paths");
  std::vector<Node*> arrays;
  result.AppendTo(arrays);
  return arrays;
}

}  // namespace hlocheck

#include "backends/exposed_module.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "hlo/io/text/annotation_text.h"

namespace hlocheck {
namespace {

Shape RowMajor(Shape array) {
  array.set_layout(Layout{Shape(array.type(), array.dims()).MinorToMajor(),
                          array.layout() ? array.layout()->details : ""});
  return array;
}

// A constant is known, and the tuples of other ops show in their elements.
bool CanShow(const Instruction& op) {
  if (op.opcode == Opcode::kConstant || op.shape.is_dynamic() ||
      !(op.shape.is_array() || op.opcode == Opcode::kCustomCall)) {
    return false;
  }
  const std::vector<Shape> arrays = op.shape.Leaves();
  return !arrays.empty() && std::ranges::all_of(arrays, [](const Shape& array) {
    return !array.is_buffer() &&
           (array.type() == ElementType::kPred || BitWidth(array.type()) >= 8);
  });
}

class Wrapper {
 public:
  Wrapper(const Computation& inner, bool copies) : copies_(copies) {
    // It may have been exposed already.
    for (const Instruction& op : inner.instructions()) {
      while (op.name.starts_with(prefix_)) prefix_ += "x.";
    }
  }

  InstructionId Append(Instruction op) {
    if (op.name.empty()) op.name = absl::StrCat(prefix_, body_.size());
    body_.push_back(std::move(op));
    return std::ssize(body_) - 1;
  }

  InstructionId TakeIn(const Shape& shape) {
    if (shape.is_token())
      return Append({.opcode = Opcode::kAfterAll, .shape = shape});
    if (shape.is_array()) {
      const InstructionId given =
          Append({.shape = RowMajor(shape), .parameter_number = parameters_++});
      return Copy(given, shape);
    }
    Instruction tuple{.opcode = Opcode::kTuple, .shape = shape};
    for (const Shape& element : shape.elements())
      tuple.operands.push_back(TakeIn(element));
    return Append(std::move(tuple));
  }

  void GiveOut(InstructionId id, std::vector<InstructionId>& outputs) {
    const Shape shape = body_[id].shape;
    if (shape.is_array()) {
      outputs.push_back(Copy(id, RowMajor(shape)));
    }
    for (int64_t i = 0; i < std::ssize(shape.elements()); ++i) {
      Instruction element{.opcode = Opcode::kGetTupleElement,
                          .shape = shape.element(i),
                          .operands = {id}};
      element.attributes.Set(attr::kIndex, i);
      GiveOut(Append(std::move(element)), outputs);
    }
  }

  ComputationPtr Finish(const std::vector<InstructionId>& outputs) && {
    std::vector<Shape> shapes;
    for (InstructionId id : outputs) shapes.push_back(body_[id].shape);
    // jaxlib unwraps a tuple of one.
    const InstructionId root = outputs.size() == 1
                                   ? outputs[0]
                                   : Append({.opcode = Opcode::kTuple,
                                             .shape = Shape::Tuple(shapes),
                                             .operands = outputs});
    return std::make_shared<Computation>("exposed", std::move(body_), root);
  }

 private:
  InstructionId Copy(InstructionId id, const Shape& shape) {
    if (!copies_ && body_[id].shape.MinorToMajor() == shape.MinorToMajor())
      return id;
    return Append({.opcode = Opcode::kCopy, .shape = shape, .operands = {id}});
  }

  bool copies_;
  std::string prefix_ = "exposed.";
  std::vector<Instruction> body_;
  int64_t parameters_ = 0;
};

}  // namespace

bool IsOptimized(const Module& module) {
  const std::string* scheduled =
      FindAnnotation(module.annotations, "is_scheduled");
  if (scheduled != nullptr && *scheduled == "true") return true;
  return std::ranges::any_of(
      module.Computations(), [](const ComputationPtr& computation) {
        return std::ranges::any_of(computation->instructions(),
                                   [](const Instruction& op) {
                                     return op.opcode == Opcode::kFusion ||
                                            op.opcode == Opcode::kBitcast;
                                   });
      });
}

ExposedModule Expose(const Module& module, const Computation& computation,
                     Showing showing) {
  ExposedModule exposed{module, {}};
  std::erase_if(exposed.module.annotations, [](const auto& annotation) {
    return annotation.first != "is_scheduled" &&
           annotation.first != "replica_count" &&
           annotation.first != "num_partitions";
  });
  Wrapper wrapper(computation, /*copies=*/showing <= Showing::kAll);
  std::vector<InstructionId> new_id(computation.size());
  for (InstructionId id : computation.parameters())
    new_id[id] = wrapper.TakeIn(computation.at(id).shape);
  std::vector<InstructionId> shown;
  std::vector<bool> is_a_result(computation.size());
  is_a_result[computation.root_id()] = true;
  for (const InstructionId id : computation.root().operands) {
    if (computation.root().opcode == Opcode::kTuple) is_a_result[id] = true;
  }
  for (InstructionId id = 0; id < computation.size(); ++id) {
    Instruction op = computation.at(id);
    if (op.opcode == Opcode::kParameter) continue;
    for (InstructionId& operand : op.operands) operand = new_id[operand];
    for (InstructionId& earlier : op.control_predecessors)
      earlier = new_id[earlier];
    const bool shows = showing != Showing::kResult && CanShow(op);
    new_id[id] = wrapper.Append(std::move(op));
    if (!shows) continue;
    if (showing == Showing::kAllBehindBarriers) {
      new_id[id] = wrapper.Append({.opcode = Opcode::kOptBarrier,
                                   .shape = computation.at(id).shape,
                                   .operands = {new_id[id]}});
    }
    if (is_a_result[id]) continue;
    exposed.shown.push_back(id);
    wrapper.GiveOut(new_id[id], shown);
  }
  std::vector<InstructionId> outputs;
  wrapper.GiveOut(new_id[computation.root_id()], outputs);
  outputs.insert(outputs.end(), shown.begin(), shown.end());
  exposed.module.entry = std::move(wrapper).Finish(outputs);
  return exposed;
}

}  // namespace hlocheck

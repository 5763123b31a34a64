#include "check/reduce/resizing.h"

#include <algorithm>
#include <utility>

#include "hlo/shape_inference.h"
#include "hlo/status_macros.h"
#include "interpreter/movement.h"
#include "passes/rewriter.h"

namespace hlocheck {
namespace {

// `shape`, with its types and layouts, at the sizes of `sized`.
Shape AtSizesOf(const Shape& sized, const Shape& shape) {
  if (!shape.is_tuple()) {
    Shape array(shape.type(), sized.dims());
    array.set_layout(shape.layout());
    return array;
  }
  std::vector<Shape> elements;
  for (const Shape& element : shape.elements())
    elements.push_back(AtSizesOf(sized.element(elements.size()), element));
  return Shape::Tuple(std::move(elements));
}

class Resizer {
 public:
  Resizer(int64_t from, int64_t to, bool keeps_last)
      : from_(from), to_(to), keeps_last_(keeps_last) {}

  Literal Cut(Literal value) const {
    for (Literal& element : value.mutable_elements()) element = Cut(element);
    if (!value.is_array()) return value;
    const Dims sizes = Cut(value.dims());
    Dims starts(sizes.size());
    for (size_t d = 0; keeps_last_ && d < sizes.size(); ++d)
      starts[d] = value.dims()[d] - sizes[d];
    return SliceAt(value, starts, sizes);
  }

  absl::StatusOr<ComputationPtr> Cut(const Computation& computation) const {
    std::vector<Instruction> body = computation.instructions();
    for (Instruction& op : body) {
      std::vector<Shape> operands;
      for (InstructionId id : op.operands) operands.push_back(body[id].shape);
      op.shape = AtSizesOf(Cut(op.shape), op.shape);
      if (op.literal) op.literal = Cut(*op.literal);
      if (!operands.empty()) CutAttributes(operands, op);
      ASSIGN_OR_RETURN(const Shape inferred, InferShape(op, operands));
      op.shape = AtSizesOf(inferred, op.shape);
    }
    return std::make_shared<Computation>(computation.name(), std::move(body),
                                         computation.root_id(),
                                         computation.annotations());
  }

 private:
  Dims Cut(Dims dims) const {
    std::ranges::replace(dims, from_, to_);
    return dims;
  }

  Shape Cut(const Shape& shape) const {
    if (!shape.is_tuple()) return Shape(shape.type(), Cut(shape.dims()));
    std::vector<Shape> elements;
    for (const Shape& element : shape.elements())
      elements.push_back(Cut(element));
    return Shape::Tuple(std::move(elements));
  }

  static void CutAttributes(const std::vector<Shape>& operands,
                            Instruction& op) {
    const Dims& bounds = operands[0].dims();
    for (const auto key : {attr::kDynamicSliceSizes, attr::kSliceSizes}) {
      if (!op.attributes.Has(key.id)) continue;
      Dims sizes = op.Get(key);
      for (size_t d = 0; d < sizes.size(); ++d)
        sizes[d] = std::min(sizes[d], bounds[d]);
      op.attributes.Set(key, sizes);
    }
    if (op.opcode == Opcode::kSlice) {
      SliceBounds slice = op.Get(attr::kSlice);
      for (size_t d = 0; d < slice.size(); ++d) {
        const int64_t excess = std::max<int64_t>(slice[d].limit - bounds[d], 0);
        slice[d].limit -= excess;
        if (slice[d].start >= slice[d].limit)
          slice[d].start = std::max<int64_t>(slice[d].start - excess, 0);
      }
      op.attributes.Set(attr::kSlice, slice);
    }
    if (op.opcode == Opcode::kBroadcast) {
      Dims dims = op.shape.dims();
      for (size_t d = 0; d < bounds.size(); ++d)
        dims[op.Get(attr::kDimensions)[d]] = bounds[d];
      op.shape = AtSizesOf(Shape(op.shape.type(), dims), op.shape);
    }
    if (op.opcode == Opcode::kReshape && op.shape.rank() == 1) {
      op.shape = AtSizesOf(Shape(op.shape.type(), {Product(bounds)}), op.shape);
    }
    if (op.opcode == Opcode::kTopK)
      op.attributes.Set(attr::kK, std::min(op.Get(attr::kK), bounds.back()));
  }

  int64_t from_;
  int64_t to_;
  bool keeps_last_;
};

}  // namespace

std::optional<Program> Resize(const Program& program, int64_t from, int64_t to,
                              bool keeps_last) {
  if (program.devices > 0) return std::nullopt;
  const Resizer resizer(from, to, keeps_last);
  absl::StatusOr<Module> module =
      RewriteComputations(program.module, /*ordinary_only=*/false,
                          [&](const ComputationPtr& computation) {
                            return resizer.Cut(*computation);
                          });
  if (!module.ok()) return std::nullopt;
  Program smaller = program;
  smaller.module = *std::move(module);
  for (Literal& argument : smaller.arguments) argument = resizer.Cut(argument);
  return smaller;
}

}  // namespace hlocheck

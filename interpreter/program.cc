#include "interpreter/program.h"

#include <utility>

namespace hlocheck {

Shape WithDeviceAxis(const Shape& shape, int64_t devices) {
  if (devices == 0 || shape.is_token()) return shape;
  if (shape.is_tuple()) {
    std::vector<Shape> elements;
    for (const Shape& element : shape.elements()) {
      elements.push_back(WithDeviceAxis(element, devices));
    }
    return Shape::Tuple(std::move(elements));
  }
  Dims dims = shape.dims();
  dims.insert(dims.begin(), devices);
  Shape stacked(shape.type(), dims);
  for (int64_t d = 0; d < shape.rank(); ++d) {
    stacked.set_dynamic_dim(d + 1, shape.is_dynamic_dim(d));
  }
  return stacked;
}

ComputationPtr OuterSignature(const Computation& entry, int64_t devices) {
  std::vector<Instruction> parameters;
  for (InstructionId id : entry.parameters()) {
    const Instruction& own = entry.at(id);
    parameters.push_back({.name = own.name,
                          .shape = WithDeviceAxis(own.shape, devices),
                          .parameter_number = own.parameter_number,
                          .metadata = own.metadata});
  }
  parameters.push_back({.opcode = Opcode::kTuple});
  return std::make_shared<Computation>(entry.name(), std::move(parameters),
                                       entry.parameters().size());
}

}  // namespace hlocheck

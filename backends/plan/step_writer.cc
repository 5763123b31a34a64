#include "backends/plan/step_writer.h"

#include <algorithm>

#include "backends/plan/kernel_form.h"
#include "backends/plan/kernel_key.h"

namespace hlocheck {
namespace {

using enum Opcode;

constexpr double kMinDivisibleWork = 256;

// A reduction with few results has no other way to be divided. This depends on
// sizes alone, so that the result does not depend on the threads.
int64_t PartsFor(const Computation& body) {
  constexpr int64_t kParts = 16;
  constexpr int64_t kMinElements = 1 << 15;
  const Instruction* reduce = FirstReduce(body);
  const Dims& domain = DomainOf(body);
  if (reduce == nullptr || Product(domain) < kMinElements) return 1;
  for (InstructionId id : RootsOf(body)) {
    const Instruction& root = body.at(id);
    if (root.opcode != kReduce) continue;
    const ElementType type = root.called[0]->root().shape.type();
    if (!ReorderableOpOf(*root.called[0]) || type != root.shape.type() ||
        IsNarrowFloat(type)) {
      return 1;
    }
  }
  const bool is_by_rows =
      std::ranges::count(reduce->Get(attr::kDimensions), domain.size() - 1) > 0;
  const int64_t results = reduce->shape.element_count();
  return results <= (is_by_rows ? 4 : 1024) &&
                 Product(domain) / results >= 16 * kParts
             ? kParts
             : 1;
}

}  // namespace

PlannedArray StepWriter::Constant(const Literal& array) {
  plan_.constants.push_back(array);
  return buffers_.Given(Buffer::Space::kConstant, plan_.constants.size() - 1,
                        array.shape());
}

PlannedArray StepWriter::Zeros(const Shape& shape) {
  PlannedArray zero = Constant(Literal(shape.type(), {}));
  if (shape.is_scalar()) return zero;
  return LaunchOp({.opcode = kBroadcast, .shape = shape}, {zero})[0];
}

PlannedArray StepWriter::DeviceId() {
  return buffers_.Given(Buffer::Space::kDeviceId, 0, Shape(ElementType::kS32));
}

void StepWriter::Copy(const PlannedArray& from, const PlannedArray& to) {
  if (from.id() != to.id() && from.bytes() > 0)
    Append(CopyStep{from.id(), to.id(), from.bytes()});
}

PlannedArray StepWriter::MakeExpendable(PlannedArray x) {
  // A bitcast may see only the start of its buffer.
  if (x.is_expendable() && x.bytes() == plan_.buffers[x.id()].bytes) return x;
  PlannedArray copy = Allocate(x.shape);
  Copy(x, copy);
  return copy;
}

PlannedArray StepWriter::Converted(PlannedArray x, ElementType type) {
  if (x.type() == type) return x;
  Instruction convert{.opcode = kConvert, .shape = x.shape.WithType(type)};
  return LaunchElementwise(std::move(convert), Only(std::move(x)));
}

PlannedArray StepWriter::Transposed(PlannedArray x, const Dims& order) {
  Instruction transpose{.opcode = kTranspose,
                        .shape = Shape(x.type(), Pick(x.dims(), order))};
  Dims moved = order;
  std::erase_if(moved, [&](int64_t d) { return x.dims()[d] == 1; });
  if (std::ranges::is_sorted(moved))
    return Viewed(std::move(x), transpose.shape);
  transpose.attributes.Set(attr::kDimensions, order);
  return LaunchOp(std::move(transpose), Only(std::move(x)))[0];
}

int StepWriter::KernelFor(KernelSpec spec) {
  spec.key = KeyOf(spec);
  const auto [entry, is_new] =
      kernels_by_key_.try_emplace(spec.key, plan_.kernels.size());
  if (is_new) {
    const Opcode root = spec.body->root().opcode;
    spec.work = WorkOf(*spec.body);
    spec.is_divisible = spec.work >= kMinDivisibleWork && root != kScatter &&
                        root != kSelectAndScatter;
    plan_.kernels.push_back(std::move(spec));
  }
  plan_.kernels[entry->second].launches += repeats_;
  return entry->second;
}

PlannedArray StepWriter::CombineParts(const Instruction& reduce,
                                      PlannedArray parts) {
  Instruction last{
      .opcode = kReduce, .shape = reduce.shape, .called = reduce.called};
  last.attributes.Set(attr::kDimensions, {0});
  PlannedArray identity = Constant(
      NeutralElementOf(*ReorderableOpOf(*reduce.called[0]), parts.type()));
  return LaunchOp(std::move(last), {std::move(parts), std::move(identity)})[0];
}

PlannedArrays StepWriter::Launch(const ComputationPtr& body,
                                 PlannedArrays operands) {
  KernelSpec spec{.body = body, .parts = PartsFor(*body)};
  // The operand whose memory array k of a root can have.
  auto find_host = [&](const Instruction& root, size_t k, const Shape& shape) {
    if (k < UpdatedOperandCount(root)) {
      const int i = body->operand(root, k).parameter_number;
      operands[i] = MakeExpendable(std::move(operands[i]));
      return i;
    }
    for (int i = 0; IsElemental(root) && i < std::ssize(operands); ++i) {
      if (operands[i].is_expendable() &&
          ByteSize(operands[i].type()) == ByteSize(shape.type()) &&
          operands[i].bytes() == plan_.buffers[operands[i].id()].bytes &&
          IsReadInStep(*body, body->parameters()[i])) {
        return i;
      }
    }
    return KernelSpec::kFresh;
  };
  PlannedArrays results;
  for (InstructionId id : RootsOf(*body)) {
    const Instruction& root = body->at(id);
    const std::vector<Shape> shapes = root.shape.Leaves();
    for (size_t k = 0; k < shapes.size(); ++k) {
      Shape shape = shapes[k];
      if (root.opcode == kReduce && spec.parts > 1)
        shape = Shape(shape.type(), Joined({{spec.parts}, shape.dims()}));
      const int host = spec.overwritten.emplace_back(find_host(root, k, shape));
      results.push_back(host == KernelSpec::kFresh
                            ? Allocate(shape)
                            : Viewed(operands[host], shape));
    }
  }
  if (std::ranges::count(results, 0, &PlannedArray::bytes) ==
      std::ssize(results))
    return results;

  PlannedArrays scratch;
  for (size_t k = 0; body->root().opcode == kSort && k < results.size(); ++k)
    scratch.push_back(Allocate(results[k].shape));
  const bool is_in_parts = spec.parts > 1;
  Append(LaunchStep{source_, KernelFor(std::move(spec)), IdsOf(operands),
                    IdsOf(results), IdsOf(scratch)});
  for (size_t k = 0; is_in_parts && k < results.size(); ++k) {
    const Instruction& root = body->at(RootsOf(*body)[k]);
    if (root.opcode == kReduce)
      results[k] = CombineParts(root, std::move(results[k]));
  }
  return results;
}

PlannedArrays StepWriter::LaunchOp(Instruction op, PlannedArrays operands) {
  std::vector<Instruction> instructions(operands.size());
  op.operands.clear();
  op.control_predecessors.clear();
  for (size_t i = 0; i < operands.size(); ++i) {
    instructions[i].shape = operands[i].shape;
    instructions[i].parameter_number = i;
    op.operands.push_back(i);
  }
  instructions.push_back(std::move(op));
  const auto body = std::make_shared<const Computation>(
      "kernel", std::move(instructions), operands.size());
  return Launch(body, std::move(operands));
}

PlannedArray StepWriter::LaunchElementwise(Instruction op,
                                           PlannedArrays operands) {
  Shape shape = op.shape;
  auto flatten = [&](Shape& s) {
    s = Shape(s.type(), s.rank() == 0 ? Dims{} : Dims{s.element_count()});
  };
  flatten(op.shape);
  for (PlannedArray& operand : operands) flatten(operand.shape);
  return Viewed(LaunchOp(std::move(op), std::move(operands))[0],
                std::move(shape));
}

PlannedArrays StepWriter::CallLibrary(Routine routine, RoutineOptions options,
                                      const PlannedArrays& operands,
                                      const std::vector<Shape>& results) {
  PlannedArrays arrays;
  std::vector<Shape> shapes = ShapesOf(operands);
  for (const Shape& shape : results) {
    arrays.push_back(Allocate(shape));
    shapes.push_back(shape);
  }
  Append(LibraryStep{source_, routine, std::move(options), std::move(shapes),
                     IdsOf(operands), IdsOf(arrays)});
  return arrays;
}

}  // namespace hlocheck

#include "backends/plan/static_shapes.h"

#include <algorithm>
#include <cstring>

#include "backends/plan/sized_array.h"
#include "hlo/builder/ops.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

using enum Opcode;

// Calls are inlined, which nesting can make exponential.
constexpr InstructionId kMaxInstructions = 1'000'000;

// An array, a token, or a tuple of such values.
struct SizedValue {
  bool is_dynamic() const {
    return array.is_dynamic() ||
           std::ranges::any_of(elements, &SizedValue::is_dynamic);
  }

  SizedArray array;
  std::vector<SizedValue> elements;
};
using SizedValues = std::vector<SizedValue>;

// `shape`, dynamic also where the value is.
Shape Covering(Shape shape, const SizedValue& value) {
  for (int64_t d = 0; d < shape.rank(); ++d) {
    if (value.array.is_dynamic(d)) shape.set_dynamic_dim(d, true);
  }
  if (!shape.is_tuple()) return shape;
  std::vector<Shape> elements;
  for (const Shape& element : shape.elements())
    elements.push_back(Covering(element, value.elements[elements.size()]));
  return Shape::Tuple(std::move(elements));
}

Shape PackedShape(const Shape& shape) {
  if (!shape.is_dynamic()) return shape;
  std::vector<Shape> parts;
  for (const Shape& element : shape.elements())
    parts.push_back(PackedShape(element));
  if (shape.is_array()) parts.push_back(WithoutDynamicDims(shape));
  for (int64_t d = 0; d < shape.rank(); ++d) {
    if (shape.is_dynamic_dim(d)) parts.emplace_back(ElementType::kS32);
  }
  return Shape::Tuple(std::move(parts));
}

Op Pack(Builder& b, const Shape& shape, const SizedValue& value) {
  if (!b.status().ok()) return b.Fail(b.status());
  Ops parts;
  for (const Shape& element : shape.elements())
    parts.push_back(Pack(b, element, value.elements[parts.size()]));
  if (shape.is_tuple()) return Tuple(b, parts);
  if (!shape.is_array()) return value.array.data;
  // With the declared layout, which a bitcast reads.
  parts.push_back(b.Copy({.opcode = kCopy, .shape = WithoutDynamicDims(shape)},
                         {value.array.data}));
  for (int64_t d = 0; d < shape.rank(); ++d) {
    if (shape.is_dynamic_dim(d)) {
      parts.push_back(value.array.Size(d));
    } else if (value.array.is_dynamic(d)) {
      return b.Fail(absl::UnimplementedError(
          "a dynamic size where the shape or the op is static"));
    }
  }
  return parts.size() == 1 ? parts[0] : Tuple(b, parts);
}

SizedValue Unpack(const Shape& shape, Op packed) {
  SizedValue value;
  for (const Shape& element : shape.elements()) {
    value.elements.push_back(
        Unpack(element, GetTupleElement(packed, value.elements.size())));
  }
  if (shape.is_tuple()) return value;
  int64_t next = 0;
  value.array.data =
      shape.is_dynamic() ? GetTupleElement(packed, next++) : packed;
  for (int64_t d = 0; d < shape.rank(); ++d) {
    value.array.sizes.push_back(
        shape.is_dynamic_dim(d) ? GetTupleElement(packed, next++) : Op());
  }
  return value;
}

SizedValue Inline(Builder& b, const Computation& computation,
                  const SizedValues& arguments);

Op BuildBody(Builder& b, const Computation& computation,
             const std::vector<Shape>& parameters, const Shape& result) {
  SizedValues arguments;
  for (const Shape& shape : parameters)
    arguments.push_back(Unpack(shape, b.Parameter(PackedShape(shape))));
  return Pack(b, result, Inline(b, computation, arguments));
}

ComputationPtr Callee(Builder& parent, const Computation& computation,
                      const Shape& parameter, const Shape& result) {
  Builder b(parent, computation.name());
  return b.BuildForParent(BuildBody(b, computation, {parameter}, result));
}

SizedValue OnArrays(Builder& b, const Instruction& op, const SizedValues& in) {
  SizedArrays operands;
  for (const SizedValue& value : in) {
    if (!value.array.data.valid() || !value.array.data.shape().is_array()) {
      b.Fail(absl::UnimplementedError("dynamic sizes beside a tuple or token"));
      return {};
    }
    operands.push_back(value.array);
  }
  SizedArrays arrays = ApplyAtSizes(b, op, std::move(operands));
  const std::vector<Shape> shapes =
      op.shape.is_tuple() ? op.shape.elements() : std::vector{op.shape};
  if (b.status().ok() &&
      !std::ranges::equal(arrays, shapes,
                          [](const SizedArray& x, const Shape& s) {
                            return s.is_array() && x.data.dims() == s.dims();
                          })) {
    b.Fail(
        absl::UnimplementedError("the sizes that %" + op.name + " declares"));
  }
  if (!b.status().ok()) return {};
  SizedValue value;
  for (size_t k = 0; k < arrays.size(); ++k) {
    value.elements.push_back(
        {{Convert(arrays[k].data, shapes[k].type()), arrays[k].sizes}, {}});
  }
  return op.shape.is_tuple() ? value : value.elements[0];
}

SizedValue Translate(Builder& b, const Computation& parent,
                     const Instruction& op, const SizedValues& in) {
  const std::vector<Shape> given = parent.OperandShapes(op);
  switch (op.opcode) {
    case kTuple:
      return {{}, in};
    case kGetTupleElement:
      return in[0].elements[op.Get(attr::kIndex)];
    case kAddDependency:
    case kCopy:
    case kDomain:
    case kOptBarrier:
      return Unpack(Covering(op.shape, in[0]),
                    Pack(b, Covering(op.shape, in[0]), in[0]));
    case kCall:
    case kFusion:
      return Inline(b, *op.called[0], in);
    case kWhile: {
      const Shape state = Covering(op.shape, in[0]);
      const ComputationPtr condition =
          Callee(b, *op.called[0], state, Shape(ElementType::kPred));
      const ComputationPtr body = Callee(b, *op.called[1], state, state);
      return Unpack(state, While(condition, body, Pack(b, state, in[0])));
    }
    case kConditional: {
      std::vector<ComputationPtr> branches;
      Ops arguments;
      for (size_t i = 1; i < in.size(); ++i) {
        const Shape shape = Covering(given[i], in[i]);
        branches.push_back(Callee(b, *op.called[i - 1], shape, op.shape));
        arguments.push_back(Pack(b, shape, in[i]));
      }
      return Unpack(op.shape,
                    Conditional(in[0].array.data, branches, arguments));
    }
    default:
      break;
  }
  if (WorksOnSizes(op) || std::ranges::any_of(in, &SizedValue::is_dynamic))
    return OnArrays(b, op, in);
  Ops operands;
  for (size_t i = 0; i < in.size(); ++i)
    operands.push_back(Pack(b, WithoutDynamicDims(given[i]), in[i]));
  Instruction whole = op;
  whole.control_predecessors.clear();
  const Shape shape = whole.shape = WithoutDynamicDims(op.shape);
  if (op.literal && !Compatible(op.literal->shape(), shape))
    b.Fail(absl::UnimplementedError("constants of dynamic sizes"));
  return Unpack(shape, b.Copy(std::move(whole), operands));
}

SizedValue Inline(Builder& b, const Computation& computation,
                  const SizedValues& arguments) {
  const std::vector<bool> live = FindLive(computation);
  SizedValues values(computation.size());
  for (InstructionId id = 0; id < computation.size() && b.status().ok(); ++id) {
    if (b.size() > kMaxInstructions)
      b.Fail(absl::UnimplementedError("so many calls with dynamic sizes"));
    if (!live[id]) continue;
    const Instruction& op = computation.at(id);
    SizedValues operands;
    for (InstructionId operand : op.operands)
      operands.push_back(values[operand]);
    values[id] = op.opcode == kParameter
                     ? arguments[op.parameter_number]
                     : Translate(b, computation, op, operands);
  }
  return values[computation.root_id()];
}

// Cut, or filled up with zeros.
Literal Refitted(const Literal& x, const Dims& dims) {
  if (x.dims() == dims) return x;
  Literal y(x.type(), dims);
  if (x.element_count() == 0 || y.element_count() == 0) return y;
  const Dims from = RowMajorStrides(x.dims());
  const Dims to = RowMajorStrides(dims);
  const int64_t size = ByteSize(x.type());
  auto copy = [&](auto& self, size_t d, const std::byte* in,
                  std::byte* out) -> void {
    const int64_t count = std::min(dims[d], x.dims()[d]);
    if (d + 1 == dims.size()) return void(std::memcpy(out, in, count * size));
    for (int64_t i = 0; i < count; ++i)
      self(self, d + 1, in + i * from[d] * size, out + i * to[d] * size);
  };
  copy(copy, 0, x.data(), y.mutable_data());
  return y;
}

}  // namespace

bool HasDynamicSizes(const Module& module) {
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (op.shape.is_dynamic() || WorksOnSizes(op)) return true;
    }
  }
  return false;
}

absl::StatusOr<Module> WithStaticShapes(const Module& module) {
  if (!HasDynamicSizes(module)) return module;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      for (const Shape& leaf : op.shape.Leaves()) {
        if (std::ranges::count(leaf.dims(), Shape::kUnbounded) > 0)
          return absl::UnimplementedError("dynamic sizes without a bound");
      }
    }
  }
  const Computation& entry = *module.entry;
  Builder b(entry.name());
  const Op root =
      BuildBody(b, entry, entry.ParameterShapes(), entry.root().shape);
  RETURN_IF_ERROR(b.status());
  Module result = module;
  ASSIGN_OR_RETURN(result.entry, b.Build(root));
  return result;
}

std::vector<Literal> ToBounds(const Shape& shape,
                              std::span<const Literal> arrays) {
  std::vector<Literal> padded;
  auto next = arrays.begin();
  for (const Shape& leaf : shape.Leaves()) {
    const Literal& array = *next++;
    padded.push_back(Refitted(array, leaf.dims()));
    for (int64_t d = 0; d < leaf.rank(); ++d) {
      if (!leaf.is_dynamic_dim(d)) continue;
      padded.push_back(
          Literal::FromIntegers(ElementType::kS32, {}, {array.dims()[d]}));
    }
  }
  return padded;
}

std::vector<Literal> FromBounds(const Shape& shape,
                                std::span<const Literal> arrays) {
  std::vector<Literal> cut;
  auto next = arrays.begin();
  for (const Shape& leaf : shape.Leaves()) {
    const Literal& array = *next++;
    Dims dims = leaf.dims();
    for (int64_t d = 0; d < leaf.rank(); ++d) {
      if (leaf.is_dynamic_dim(d))
        dims[d] = std::clamp<int64_t>((next++)->GetInteger(0), 0, dims[d]);
    }
    cut.push_back(Refitted(array, dims));
  }
  return cut;
}

}  // namespace hlocheck

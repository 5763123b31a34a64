#include "hlo/shape_inference.h"

#include <algorithm>
#include <tuple>

#include "hlo/shape_rules/rules.h"

namespace hlocheck {
namespace {

bool TakesOnlyArrays(OpFamily family) {
  using enum OpFamily;
  return family == kElementwise || family == kMovement ||
         family == kReduction || family == kOrdering ||
         family == kContraction || family == kNumeric ||
         family == kDynamicShape;
}

absl::Status CheckAgainstOpTable(const Instruction& op,
                                 std::span<const Shape> operands) {
  const OpInfo& info = InfoOf(op.opcode);
  REQUIRE(info.arity == kVariadic || info.arity == std::ssize(operands),
          "takes ", info.arity, " operands, not ", operands.size());
  REQUIRE(info.callees == kVariadic || info.callees == std::ssize(op.called),
          "calls ", info.callees, " computations, not ", op.called.size());
  for (AttributeId id : info.required_attributes) {
    REQUIRE(op.attributes.Has(id), "needs the attribute ", NameOf(id));
  }
  for (const Shape& operand : operands) {
    REQUIRE(std::ranges::count(operand.dims(), Shape::kUnbounded) == 0,
            "needs a bound on each size of ", operand.ToString());
  }
  if (!TakesOnlyArrays(info.family)) return absl::OkStatus();
  REQUIRE(!operands.empty(), "needs an operand");
  if (shape_rules::IsPackedConvolution(op)) return absl::OkStatus();
  for (const Shape& operand : operands) {
    REQUIRE(operand.is_array(), "takes arrays, not ", operand.ToString());
  }
  return absl::OkStatus();
}

absl::StatusOr<Shape> InferSource(const Instruction& op) {
  if (op.opcode == Opcode::kConstant && op.literal) return op.literal->shape();
  if (op.opcode == Opcode::kIota) {
    REQUIRE(op.shape.type() != ElementType::kPred, "cannot count in pred");
    RETURN_IF_ERROR(shape_rules::CheckDims(
        "iota_dimension", {op.Get(attr::kIotaDimension)}, op.shape.rank()));
  }
  return op.shape;
}

}  // namespace

absl::StatusOr<Shape> InferShape(const Instruction& instruction,
                                 std::span<const Shape> operands) {
  RETURN_IF_ERROR(CheckAgainstOpTable(instruction, operands));
  switch (FamilyOf(instruction.opcode)) {
    case OpFamily::kSource:
      return InferSource(instruction);
    case OpFamily::kElementwise:
      return shape_rules::Elementwise(instruction, operands);
    case OpFamily::kMovement:
      return shape_rules::Movement(instruction, operands);
    case OpFamily::kStructure:
      return shape_rules::Structure(instruction, operands);
    case OpFamily::kControl:
      return shape_rules::Control(instruction, operands);
    case OpFamily::kReduction:
      return shape_rules::Reduction(instruction, operands);
    case OpFamily::kOrdering:
      return shape_rules::Ordering(instruction, operands);
    case OpFamily::kContraction:
      return shape_rules::Contraction(instruction, operands);
    case OpFamily::kNumeric:
      return shape_rules::Numeric(instruction, operands);
    case OpFamily::kRandom:
      return shape_rules::Random(instruction, operands);
    case OpFamily::kDynamicShape:
      return shape_rules::DynamicShape(instruction, operands);
    case OpFamily::kCollective:
      return shape_rules::Collective(instruction, operands);
    case OpFamily::kTransfer:
      return shape_rules::Transfer(instruction, operands);
    case OpFamily::kAsync:
      return shape_rules::Async(instruction, operands);
    case OpFamily::kCustom:
      break;
  }
  if (instruction.Get(attr::kCustomCallTarget) == "GetRngSeed") {
    REQUIRE(operands.empty(), "GetRngSeed takes no operands");
    return Shape(ElementType::kU64);
  }
  return instruction.shape;
}

bool CompatibleIgnoringPrecision(const Shape& a, const Shape& b) {
  return shape_rules::SameTypeIgnoringPrecision(a.type(), b.type()) &&
         a.dims() == b.dims() &&
         std::ranges::equal(a.elements(), b.elements(),
                            CompatibleIgnoringPrecision);
}

ElementType WiderFloat(ElementType a, ElementType b) {
  if (!IsFloat(a) || !IsFloat(b)) return a;
  auto rank = [](ElementType type) {
    return std::tuple(FormatOf(type).exponent_bits,
                      FormatOf(type).mantissa_bits);
  };
  return rank(b) > rank(a) ? b : a;
}

absl::Status ValidateShape(const Shape& shape) {
  for (const Shape& element : shape.elements()) {
    RETURN_IF_ERROR(ValidateShape(element));
  }
  // Zeros are left out, so that every stride fits as well as the byte size.
  int64_t bytes = ByteSize(shape.type());
  for (int64_t size : shape.dims()) {
    if (size == Shape::kUnbounded || size == 0) continue;
    REQUIRE(size > 0, shape.ToString(), " has a negative size");
    REQUIRE(!__builtin_mul_overflow(bytes, size, &bytes), shape.ToString(),
            " takes more than 2^63 bytes");
  }
  REQUIRE(shape.is_array() || shape.rank() == 0, NameOf(shape.type()),
          " cannot have dimensions");
  if (!shape.layout()) return absl::OkStatus();
  const Dims& order = shape.layout()->minor_to_major;
  REQUIRE(std::ssize(order) == shape.rank(), "the layout of ",
          shape.ToStringWithLayout(), " must list every dimension");
  return shape_rules::CheckDims("layout", order, shape.rank());
}

}  // namespace hlocheck

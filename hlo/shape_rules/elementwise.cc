
#include "hlo/shape_rules/rules.h"

namespace hlocheck::shape_rules {
namespace {

using enum Opcode;

bool AcceptsType(Opcode opcode, ElementType type) {
  if (opcode == kComplex)
    return type == ElementType::kF32 || type == ElementType::kF64;
  return (InfoOf(opcode).takes & KindsOf(KindOf(type))) != 0;
}

absl::Status CheckComparisonType(const Instruction& op, ElementType type) {
  const std::string& word = op.Get(attr::kComparisonType).word;
  const char* natural = IsFloat(type) || IsComplex(type) ? "FLOAT"
                        : IsSigned(type)                 ? "SIGNED"
                                                         : "UNSIGNED";
  REQUIRE(word.empty() || word == natural ||
              (word == "TOTALORDER" && IsFloat(type)),
          "cannot compare ", NameOf(type), " as type=", word);
  const std::string& order = op.Get(attr::kComparisonOrder).word;
  REQUIRE(order.empty() || (order == "WEAK" && word.empty() && IsFloat(type)),
          "cannot compare ", NameOf(type), " in order=", order);
  return absl::OkStatus();
}

absl::Status CheckAttributes(const Instruction& op, ElementType type) {
  if (op.opcode == kCompare) return CheckComparisonType(op, type);
  REQUIRE(op.opcode != kReducePrecision || (op.Get(attr::kExponentBits) >= 1 &&
                                            op.Get(attr::kMantissaBits) >= 0),
          "needs exponent_bits >= 1 and mantissa_bits >= 0");
  return absl::OkStatus();
}

absl::StatusOr<ElementType> TypeOfResult(const Instruction& op,
                                         ElementType type) {
  if (op.opcode == kComplex)
    return type == ElementType::kF32 ? ElementType::kC64 : ElementType::kC128;
  if (op.opcode == kConvert) {
    ASSIGN_OR_RETURN(const Shape declared, DeclaredArray(op));
    return declared.type();
  }
  const OpResult gives = InfoOf(op.opcode).gives;
  if (gives == OpResult::kPred) return ElementType::kPred;
  return gives == OpResult::kComponent ? ComponentType(type) : type;
}

Result StochasticConvert(const Instruction& op, Operands operands) {
  RETURN_IF_ERROR(CheckSameDims(operands));
  REQUIRE(IsFloat(operands[0].type()) && IsUnsigned(operands[1].type()) &&
              BitWidth(operands[0].type()) == BitWidth(operands[1].type()),
          "takes a float and unsigned random bits of the same width");
  ASSIGN_OR_RETURN(const Shape declared, DeclaredArray(op));
  return Shape(declared.type(), operands[0].dims());
}

}  // namespace

Result Elementwise(const Instruction& op, Operands operands) {
  if (op.opcode == kStochasticConvert) return StochasticConvert(op, operands);
  const bool ternary = operands.size() == 3;
  const Shape& main = operands[ternary ? 1 : 0];
  ElementType type = main.type();
  for (size_t i = 0; i < operands.size(); ++i) {
    const Shape& operand = operands[i];
    const bool is_predicate = op.opcode == kSelect && i == 0;
    const bool may_be_scalar = is_predicate || op.opcode == kClamp;
    if (!may_be_scalar || !operand.is_scalar()) {
      RETURN_IF_ERROR(CheckSameDims({{main, operand}}));
    }
    if (is_predicate) {
      REQUIRE(operand.type() == ElementType::kPred, "selects by pred, not by ",
              operand.ToString());
      continue;
    }
    REQUIRE(SameTypeIgnoringPrecision(type, operand.type()), "operands ",
            main.ToString(), " and ", operand.ToString(), " differ in type");
    type = WiderFloat(type, operand.type());
  }
  REQUIRE(AcceptsType(op.opcode, type), "does not take ", NameOf(type));
  RETURN_IF_ERROR(CheckAttributes(op, type));
  ASSIGN_OR_RETURN(type, TypeOfResult(op, type));
  return main.WithType(type);
}

}  // namespace hlocheck::shape_rules

#include "hlo/shape_rules/rules.h"

namespace hlocheck::shape_rules {
namespace {

Result Broadcast(const Instruction& op, const Shape& operand) {
  ASSIGN_OR_RETURN(const Shape declared, DeclaredArray(op));
  const Dims& dims = op.Get(attr::kDimensions);
  RETURN_IF_ERROR(CheckDims("dimensions", dims, declared.rank()));
  REQUIRE(Pick(declared.dims(), dims) == operand.dims(), "dimensions ",
          ToString(dims), " of ", declared.ToString(),
          " do not match the operand ", operand.ToString());
  return Shape(operand.type(), declared.dims());
}

Result Reshape(const Instruction& op, const Shape& operand) {
  ASSIGN_OR_RETURN(const Shape declared, DeclaredArray(op));
  REQUIRE(declared.element_count() == operand.element_count(),
          operand.ToString(), " and ", declared.ToString(),
          " differ in their number of elements");
  return Shape(operand.type(), declared.dims());
}

// A wide element splits along a new last dimension, and narrow ones join.
Result BitcastConvert(const Instruction& op, const Shape& operand) {
  ASSIGN_OR_RETURN(const Shape declared, DeclaredArray(op));
  auto stored_bits = [](ElementType type) {
    return type == ElementType::kPred ? 8 : BitWidth(type);
  };
  const int from = stored_bits(operand.type());
  const int to = stored_bits(declared.type());
  REQUIRE(IsComplex(operand.type()) == IsComplex(declared.type()) &&
              (from % to == 0 || to % from == 0),
          "cannot reinterpret ", NameOf(operand.type()), " as ",
          NameOf(declared.type()));
  Dims dims = operand.dims();
  if (from > to) dims.push_back(from / to);
  if (from < to) {
    REQUIRE(!dims.empty() && dims.back() == to / from, "the last dimension of ",
            operand.ToString(), " must be ", to / from);
    dims.pop_back();
  }
  return Shape(declared.type(), dims);
}

Result Transpose(const Instruction& op, const Shape& operand) {
  const Dims& order = op.Get(attr::kDimensions);
  RETURN_IF_ERROR(CheckDims("dimensions", order, operand.rank()));
  REQUIRE(std::ssize(order) == operand.rank(), ToString(order),
          " is no permutation of the dimensions of ", operand.ToString());
  return Shape(operand.type(), Pick(operand.dims(), order));
}

Result Concatenate(const Instruction& op, Operands operands) {
  const Shape& first = operands[0];
  ASSIGN_OR_RETURN(const int64_t axis, SoleDimension(op, first.rank()));
  const Dims others = DimsExcept(first.rank(), {{axis}});
  ElementType type = first.type();
  __int128 total = 0;
  for (const Shape& operand : operands) {
    REQUIRE(operand.rank() == first.rank() &&
                Pick(operand.dims(), others) == Pick(first.dims(), others) &&
                SameTypeIgnoringPrecision(type, operand.type()),
            "cannot join ", first.ToString(), " and ", operand.ToString(),
            " along dimension ", axis);
    type = WiderFloat(type, operand.type());
    total += operand.dim(axis);
  }
  Dims dims = first.dims();
  ASSIGN_OR_RETURN(dims[axis], NarrowSize(total));
  return Shape(type, dims);
}

Result Slice(const Instruction& op, const Shape& operand) {
  const SliceBounds& bounds = op.Get(attr::kSlice);
  REQUIRE(std::ssize(bounds) == operand.rank(),
          "needs a range for each dimension of ", operand.ToString());
  Dims dims;
  for (int64_t i = 0; i < operand.rank(); ++i) {
    const auto [start, limit, stride] = bounds[i];
    REQUIRE(
        0 <= start && start <= limit && limit <= operand.dim(i) && stride > 0,
        "[", start, ":", limit, ":", stride, "] does not fit dimension ", i,
        " of ", operand.ToString());
    dims.push_back(start == limit ? 0 : (limit - start - 1) / stride + 1);
  }
  return Shape(operand.type(), dims);
}

Result Pad(const Instruction& op, const Shape& operand, const Shape& value) {
  const Padding& padding = op.Get(attr::kPadding);
  REQUIRE(value.is_scalar() &&
              SameTypeIgnoringPrecision(operand.type(), value.type()),
          "cannot pad ", operand.ToString(), " with ", value.ToString());
  REQUIRE(std::ssize(padding) == operand.rank(),
          "needs padding for each dimension of ", operand.ToString());
  Dims dims(operand.rank());
  for (int64_t i = 0; i < operand.rank(); ++i) {
    const auto [low, high, interior] = padding[i];
    REQUIRE(interior >= 0, "interior padding cannot be negative");
    const __int128 size = operand.dim(i);
    const __int128 inner = size + (size == 0 ? 0 : (size - 1) * interior);
    for (const __int128 extent :
         {inner, __int128{low}, __int128{high}, __int128{interior}}) {
      REQUIRE(extent < INT64_MAX / 4 && extent > INT64_MIN / 4,
              "the padding is too large");
    }
    ASSIGN_OR_RETURN(dims[i], NarrowSize(inner + low + high));
  }
  return Shape(WiderFloat(operand.type(), value.type()), dims);
}

absl::Status CheckDynamicWindow(const Shape& operand, const Dims& sizes,
                                Operands starts) {
  // The old form, one vector of start indices, is still valid.
  const bool one_vector =
      starts.size() == 1 && starts[0].dims() == Dims{operand.rank()};
  REQUIRE(one_vector || std::ssize(starts) == operand.rank(),
          "needs a start index for each dimension of ", operand.ToString());
  for (const Shape& start : starts) {
    REQUIRE((one_vector || start.is_scalar()) && IsInteger(start.type()) &&
                start.type() == starts[0].type(),
            "start indices must be integer scalars of one type, not ",
            start.ToString());
  }
  REQUIRE(std::ssize(sizes) == operand.rank(), "sizes ", ToString(sizes),
          " do not have the rank of ", operand.ToString());
  for (int64_t i = 0; i < operand.rank(); ++i) {
    REQUIRE(sizes[i] >= 0 && sizes[i] <= operand.dim(i), "sizes ",
            ToString(sizes), " do not fit in ", operand.ToString());
  }
  return absl::OkStatus();
}

}  // namespace

Result Movement(const Instruction& op, Operands operands) {
  const Shape& operand = operands[0];
  switch (op.opcode) {
    case Opcode::kBitcastConvert:
      return BitcastConvert(op, operand);
    case Opcode::kBroadcast:
      return Broadcast(op, operand);
    case Opcode::kConcatenate:
      return Concatenate(op, operands);
    case Opcode::kDynamicSlice: {
      const Dims& sizes = op.Get(attr::kDynamicSliceSizes);
      RETURN_IF_ERROR(CheckDynamicWindow(operand, sizes, operands.subspan(1)));
      return Shape(operand.type(), sizes);
    }
    case Opcode::kDynamicUpdateSlice:
      REQUIRE(operands.size() >= 2 &&
                  SameTypeIgnoringPrecision(operand.type(), operands[1].type()),
              "needs an update of the operand's type");
      RETURN_IF_ERROR(
          CheckDynamicWindow(operand, operands[1].dims(), operands.subspan(2)));
      return operand;
    case Opcode::kGather:
      return Gather(op, operands);
    case Opcode::kPad:
      return Pad(op, operand, operands[1]);
    case Opcode::kReshape:
      return Reshape(op, operand);
    case Opcode::kShuffle:
      RETURN_IF_ERROR(CheckKeyword(op, attr::kShuffleMode, {"rotate"}));
      REQUIRE(op.Get(attr::kShifts).size() == op.Get(attr::kDimensions).size(),
              "needs a shift for each of its dimensions");
      [[fallthrough]];
    case Opcode::kReverse:
      RETURN_IF_ERROR(
          CheckDims("dimensions", op.Get(attr::kDimensions), operand.rank()));
      return operand;
    case Opcode::kSlice:
      return Slice(op, operand);
    case Opcode::kTranspose:
      return Transpose(op, operand);
    default:  // bitcast, whose sizes only mean something once layouts are
              // final.
      return DeclaredArray(op);
  }
}

}  // namespace hlocheck::shape_rules

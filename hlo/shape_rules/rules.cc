#include "hlo/shape_rules/rules.h"

#include <algorithm>

#include "absl/strings/str_join.h"

namespace hlocheck::shape_rules {

std::string ToString(std::span<const int64_t> dims) {
  return absl::StrCat("{", absl::StrJoin(dims, ","), "}");
}

Shape TupleIfSeveral(std::vector<Shape> shapes) {
  return shapes.size() == 1 ? shapes[0] : Shape::Tuple(std::move(shapes));
}

std::vector<Shape> ScalarsOf(Operands shapes) {
  std::vector<Shape> scalars;
  for (const Shape& shape : shapes) scalars.emplace_back(shape.type());
  return scalars;
}

bool SameTypeIgnoringPrecision(ElementType a, ElementType b) {
  return a == b || (IsFloat(a) && IsFloat(b));
}

bool HasAnnotation(const Instruction& op, std::string_view name) {
  return std::ranges::count(op.annotations, name,
                            &Annotations::value_type::first) > 0;
}

absl::Status CheckKeyword(const Instruction& op, AttributeKey<Keyword> key,
                          std::initializer_list<std::string_view> words) {
  REQUIRE(!op.attributes.Has(key.id) ||
              std::ranges::count(words, op.Get(key).word) > 0,
          NameOf(key.id), " must be one of ", absl::StrJoin(words, ", "));
  return absl::OkStatus();
}

Shape TupleAsDeclared(const Instruction& op, Shape result) {
  if (result.is_array() && op.shape.elements().size() == 1) {
    return Shape::Tuple({std::move(result)});
  }
  if (op.shape.is_array() && result.elements().size() == 1) {
    return result.element(0);
  }
  return result;
}

Result DeclaredArray(const Instruction& op) {
  REQUIRE(op.shape.is_array(), "needs an array shape, not ",
          op.shape.ToString());
  return op.shape;
}

absl::Status CheckDims(std::string_view what, const Dims& dims, int64_t rank) {
  std::vector<bool> seen(rank);
  for (int64_t dim : dims) {
    REQUIRE(dim >= 0 && dim < rank, what, " ", ToString(dims),
            " is out of range for rank ", rank);
    REQUIRE(!seen[dim], what, " ", ToString(dims), " names dimension ", dim,
            " twice");
    seen[dim] = true;
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> SoleDimension(const Instruction& op, int64_t rank) {
  const Dims& dims = op.Get(attr::kDimensions);
  REQUIRE(dims.size() == 1, "takes one dimension, not ", ToString(dims));
  RETURN_IF_ERROR(CheckDims("dimensions", dims, rank));
  return dims[0];
}

absl::Status CheckSameDims(Operands operands) {
  REQUIRE(!operands.empty(), "needs an operand");
  for (const Shape& operand : operands) {
    REQUIRE(operand.dims() == operands[0].dims(), "operands ",
            operands[0].ToString(), " and ", operand.ToString(),
            " differ in size");
  }
  return absl::OkStatus();
}

absl::Status CheckParameters(const Computation& callee, Operands arguments,
                             bool ignore_precision) {
  const auto& parameters = callee.parameters();
  REQUIRE(parameters.size() == arguments.size(), "%", callee.name(), " has ",
          parameters.size(), " parameters, but is given ", arguments.size());
  const auto matches =
      ignore_precision ? CompatibleIgnoringPrecision : Compatible;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Shape& wanted = callee.at(parameters[i]).shape;
    REQUIRE(matches(wanted, arguments[i]), "parameter ", i, " of %",
            callee.name(), " is ", wanted.ToString(), ", but is given ",
            arguments[i].ToString());
  }
  return absl::OkStatus();
}

absl::Status CheckSignature(const Computation& callee, Operands arguments,
                            const Shape& result) {
  RETURN_IF_ERROR(
      CheckParameters(callee, arguments, /*ignore_precision=*/true));
  REQUIRE(CompatibleIgnoringPrecision(callee.root().shape, result), "%",
          callee.name(), " must return ", result.ToString(), ", not ",
          callee.root().shape.ToString());
  return absl::OkStatus();
}

Result CombinedShape(const Computation& combiner, Operands inputs,
                     const Dims& dims) {
  const std::vector<Shape> scalars = ScalarsOf(inputs);
  std::vector<Shape> arguments = scalars;
  arguments.insert(arguments.end(), scalars.begin(), scalars.end());
  const Shape& root = combiner.root().shape;
  RETURN_IF_ERROR(CheckSignature(
      combiner, arguments,
      root.is_tuple() ? Shape::Tuple(scalars) : TupleIfSeveral(scalars)));
  std::vector<Shape> results;
  for (const Shape& leaf : root.Leaves()) {
    results.emplace_back(leaf.type(), dims);
  }
  return TupleIfSeveral(std::move(results));
}

absl::StatusOr<int64_t> NarrowSize(__int128 size) {
  REQUIRE(size >= 0, "gives a dimension a negative size");
  REQUIRE(size <= INT64_MAX, "gives a dimension a size past 2^63");
  return static_cast<int64_t>(size);
}

absl::StatusOr<Dims> WindowedDims(const Dims& base, const Window& window) {
  REQUIRE(window.size() == base.size(), "the window has ", window.size(),
          " dimensions, but needs ", base.size());
  auto dilated = [](__int128 size, int64_t by) -> __int128 {
    return size == 0 ? 0 : (size - 1) * by + 1;
  };
  Dims positions;
  for (size_t i = 0; i < base.size(); ++i) {
    const WindowDim& w = window[i];
    REQUIRE(w.size > 0 && w.stride > 0 && w.base_dilation > 0 &&
                w.window_dilation > 0,
            "window sizes, strides and dilations must be positive");
    // These bound the index arithmetic of every evaluator.
    for (const __int128 extent :
         {dilated(base[i], w.base_dilation), dilated(w.size, w.window_dilation),
          __int128{w.pad_low}, __int128{w.pad_high}}) {
      REQUIRE(extent < INT64_MAX / 4 && extent > INT64_MIN / 4,
              "the window is too large");
    }
    const __int128 room = dilated(base[i], w.base_dilation) + w.pad_low +
                          w.pad_high - dilated(w.size, w.window_dilation);
    positions.push_back(room < 0 ? 0
                                 : static_cast<int64_t>(room / w.stride + 1));
  }
  return positions;
}

}  // namespace hlocheck::shape_rules

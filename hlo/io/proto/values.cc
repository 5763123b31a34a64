#include "hlo/io/proto/values.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hlo/io/arrays/raw_array.h"
#include "hlo/io/text/value_text.h"
#include "hlo/shape_inference.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

using google::protobuf::RepeatedField;

std::string TypeName(pb::Type type) {
  return type == pb::OPAQUE_TYPE ? "opaque"
                                 : absl::AsciiStrToLower(pb::Type_Name(type));
}

pb::Type TypeFromName(std::string_view name) {
  pb::Type type =
      name == "opaque" ? pb::OPAQUE_TYPE : pb::PRIMITIVE_TYPE_INVALID;
  pb::Type_Parse(absl::AsciiStrToUpper(name), &type);
  return type;
}

// In a tile, "*" joins a dimension to the next.
constexpr int64_t kJoinedDimension = INT64_MIN;

std::string LayoutDetails(const pb::Layout& layout) {
  std::string text = layout.tiles().empty() ? "" : "T";
  for (const pb::Layout::Tile& tile : layout.tiles()) {
    absl::StrAppend(&text, "(",
                    absl::StrJoin(tile.dimensions(), ",",
                                  [](std::string* out, int64_t size) {
                                    absl::StrAppend(out,
                                                    size == kJoinedDimension
                                                        ? "*"
                                                        : absl::StrCat(size));
                                  }),
                    ")");
  }
  auto append = [&](std::string_view name, bool present,
                    const absl::AlphaNum& value) {
    if (present) absl::StrAppend(&text, name, "(", value, ")");
  };
  const int64_t alignment = layout.tail_padding_alignment_in_elements();
  append("L", alignment > 1, alignment);
  append("#", layout.index_primitive_type() != 0,
         TypeName(layout.index_primitive_type()));
  append("*", layout.pointer_primitive_type() != 0,
         TypeName(layout.pointer_primitive_type()));
  append("E", layout.element_size_in_bits() != 0,
         layout.element_size_in_bits());
  append("S", layout.memory_space() != 0, layout.memory_space());
  if (!layout.split_configs().empty()) text += "SC";
  for (const pb::Layout::Split& split : layout.split_configs()) {
    absl::StrAppend(&text, "(", split.dimension(), ":",
                    absl::StrJoin(split.split_indices(), ","), ")");
  }
  const int64_t prefix = layout.dynamic_shape_metadata_prefix_bytes();
  append("M", prefix != 0, prefix);
  return text;
}

absl::Status ReadLayoutDetails(std::string_view details, pb::Layout& layout) {
  Scanner in("layout", details);
  std::string_view name;
  while (!in.AtEnd()) {
    if (in.Peek() != '(') name = in.Until('(');
    if (name == "T") {
      pb::Layout::Tile& tile = *layout.add_tiles();
      in.List("(", ")", [&] {
        tile.add_dimensions(in.Accept("*") ? kJoinedDimension : in.Integer());
      });
      continue;
    }
    in.Expect("(");
    if (name == "SC") {
      pb::Layout::Split& split = *layout.add_split_configs();
      split.set_dimension(in.Integer());
      Assign(ReadDims(in, ":", ")"), split.mutable_split_indices());
      continue;
    }
    if (name == "L") {
      layout.set_tail_padding_alignment_in_elements(in.Integer());
    }
    if (name == "#") layout.set_index_primitive_type(TypeFromName(in.Word()));
    if (name == "*") layout.set_pointer_primitive_type(TypeFromName(in.Word()));
    if (name == "E") layout.set_element_size_in_bits(in.Integer());
    if (name == "S") layout.set_memory_space(in.Integer());
    if (name == "M") {
      layout.set_dynamic_shape_metadata_prefix_bytes(in.Integer());
    }
    in.Expect(")");
  }
  return in.status();
}

absl::StatusOr<Shape> ReadShapeProto(const pb::Shape& proto) {
  if (proto.element_type() == pb::TUPLE || proto.element_type() == pb::BUFFER) {
    std::vector<Shape> elements;
    for (const pb::Shape& element : proto.tuple_shapes()) {
      ASSIGN_OR_RETURN(elements.emplace_back(), ReadShapeProto(element));
    }
    if (proto.element_type() == pb::TUPLE) {
      return Shape::Tuple(std::move(elements));
    }
    if (elements.size() != 1 || !elements[0].is_array()) {
      return absl::InvalidArgumentError("a buffer holds an array");
    }
    elements[0].set_buffer(true);
    return elements[0];
  }
  const std::optional<ElementType> type =
      ElementTypeFromName(TypeName(proto.element_type()));
  if (!type) {
    return absl::InvalidArgumentError(
        absl::StrCat("unknown element type ", proto.element_type()));
  }
  Shape shape(*type, ToDims(proto.dimensions()));
  if (proto.is_dynamic_dimension_size() == shape.rank()) {
    for (int i = 0; i < shape.rank(); ++i) {
      if (proto.is_dynamic_dimension(i)) shape.set_dynamic_dim(i, true);
    }
  }
  for (const pb::Type part : {proto.layout().index_primitive_type(),
                              proto.layout().pointer_primitive_type()}) {
    if (part != 0 && !ElementTypeFromName(TypeName(part))) {
      return absl::InvalidArgumentError(
          absl::StrCat("unknown element type ", part, " in a layout"));
    }
  }
  if (proto.layout().has_physical_shape() ||
      std::ranges::any_of(proto.layout().dim_level_types(), [](int level) {
        return level != pb::Layout::DIM_DENSE;
      })) {
    return absl::UnimplementedError("a sparse layout is not supported");
  }
  if (shape.is_array() && proto.has_layout() && !proto.layout().implied()) {
    shape.set_layout(Layout{ToDims(proto.layout().minor_to_major()),
                            LayoutDetails(proto.layout())});
  }
  return shape;
}

absl::Status CheckRanks(const pb::Shape& proto, const ReadBudget& budget) {
  for (const pb::Shape& element : proto.tuple_shapes()) {
    RETURN_IF_ERROR(CheckRanks(element, budget));
  }
  return budget.CheckRank(proto.dimensions_size());
}

// Calls `use` on the field for `type`, if that is a list of numbers.
template <typename Use>
bool WithNumberField(ElementType type, Use use) {
#define HLOCHECK_CASE(enumerator, field)                                 \
  case ElementType::enumerator:                                          \
    use([](const pb::Literal& proto) -> auto& { return proto.field(); }, \
        [](pb::Literal& proto) { return proto.mutable_##field(); });     \
    return true
  switch (type) {
    HLOCHECK_CASE(kPred, preds);
    HLOCHECK_CASE(kS32, s32s);
    HLOCHECK_CASE(kS64, s64s);
    HLOCHECK_CASE(kU32, u32s);
    HLOCHECK_CASE(kU64, u64s);
    HLOCHECK_CASE(kF32, f32s);
    HLOCHECK_CASE(kF64, f64s);
    HLOCHECK_CASE(kC64, c64s);
    HLOCHECK_CASE(kC128, c128s);
    default:
      return false;
  }
#undef HLOCHECK_CASE
}

template <typename T>
std::string_view BytesOf(const RepeatedField<T>& field) {
  return {reinterpret_cast<const char*>(field.data()),
          field.size() * sizeof(T)};
}

template <typename T>
void AssignBytes(std::string_view bytes, RepeatedField<T>* field) {
  field->Resize(bytes.size() / sizeof(T), T());
  if (!bytes.empty()) {
    std::memcpy(field->mutable_data(), bytes.data(), bytes.size());
  }
}

const google::protobuf::FieldDescriptor* BytesField(ElementType type) {
  return pb::Literal::descriptor()->FindFieldByName(
      absl::StrCat(NameOf(type), "s"));
}

// XLA's literals are neither tiled nor packed.
Shape WithPlainLayouts(Shape shape) {
  if (shape.layout()) shape.set_layout(Layout{shape.MinorToMajor()});
  if (!shape.is_tuple()) return shape;
  std::vector<Shape> elements;
  elements.reserve(shape.elements().size());
  for (const Shape& element : shape.elements()) {
    elements.push_back(WithPlainLayouts(element));
  }
  return Shape::Tuple(std::move(elements));
}

absl::Status CheckFullSize(const Shape& shape, const Dims& sizes) {
  if (sizes.empty() || sizes == shape.dims()) return absl::OkStatus();
  return absl::UnimplementedError(
      absl::StrCat("a saved ", shape.ToString(),
                   " that is smaller than its bound is not supported"));
}

absl::Status WrongSize(const Shape& shape) {
  return absl::InvalidArgumentError(
      absl::StrCat("the saved elements do not make up ", shape.ToString()));
}

absl::StatusOr<Literal> TakePacked(std::string_view& bytes, const Shape& shape,
                                   ReadBudget& budget) {
  if (!shape.is_array()) {
    Literal value(shape.type(), {});
    for (const Shape& element : shape.elements()) {
      ASSIGN_OR_RETURN(value.mutable_elements().emplace_back(),
                       TakePacked(bytes, element, budget));
    }
    return value;
  }
  RETURN_IF_ERROR(budget.SpendOnArray(shape));
  if (shape.is_dynamic()) {
    Dims sizes(shape.rank());
    for (int64_t& size : sizes) {
      if (bytes.size() < sizeof(int32_t)) return WrongSize(shape);
      std::memcpy(&size, bytes.data(), sizeof(int32_t));
      bytes.remove_prefix(sizeof(int32_t));
    }
    RETURN_IF_ERROR(CheckFullSize(shape, sizes));
  }
  const int bits = BitWidth(shape.type());
  const int64_t per_byte = std::max(8 / bits, 1);
  const int64_t unpacked_size = shape.element_count() * ByteSize(shape.type());
  const int64_t size =
      unpacked_size / per_byte + (unpacked_size % per_byte != 0 ? 1 : 0);
  if (size > std::ssize(bytes)) return WrongSize(shape);
  const std::string_view packed = bytes.substr(0, size);
  bytes.remove_prefix(size);
  if (per_byte == 1) return ArrayFromBytes(packed, shape, shape.MinorToMajor());
  std::string unpacked(unpacked_size, '\0');
  for (int64_t i = 0; i < unpacked_size; ++i) {
    unpacked[i] =
        (packed[i / per_byte] >> (i % per_byte * bits)) & ((1 << bits) - 1);
  }
  return ArrayFromBytes(unpacked, shape, shape.MinorToMajor());
}

}  // namespace

absl::StatusOr<Shape> ShapeFromProto(const pb::Shape& proto,
                                     ReadBudget& budget) {
  RETURN_IF_ERROR(CheckRanks(proto, budget));
  ASSIGN_OR_RETURN(Shape shape, ReadShapeProto(proto));
  RETURN_IF_ERROR(budget.SpendOnShape(shape));
  RETURN_IF_ERROR(ValidateShape(shape));
  return shape;
}

absl::Status ShapeToProto(const Shape& shape, pb::Shape& proto) {
  if (shape.is_buffer()) {
    Shape array = shape;
    array.set_buffer(false);
    proto.set_element_type(pb::BUFFER);
    return ShapeToProto(array, *proto.add_tuple_shapes());
  }
  proto.set_element_type(TypeFromName(NameOf(shape.type())));
  for (const Shape& element : shape.elements()) {
    RETURN_IF_ERROR(ShapeToProto(element, *proto.add_tuple_shapes()));
  }
  if (!shape.is_array()) return absl::OkStatus();
  Assign(shape.dims(), proto.mutable_dimensions());
  for (int64_t i = 0; i < shape.rank(); ++i) {
    proto.add_is_dynamic_dimension(shape.is_dynamic_dim(i));
  }
  pb::Layout& layout = *proto.mutable_layout();
  Assign(shape.MinorToMajor(), layout.mutable_minor_to_major());
  layout.set_tail_padding_alignment_in_elements(1);
  layout.set_implied(!shape.layout() && shape.rank() > 0);
  return shape.layout() ? ReadLayoutDetails(shape.layout()->details, layout)
                        : absl::OkStatus();
}

absl::StatusOr<Literal> LiteralFromProto(const pb::Literal& proto,
                                         ReadBudget& budget) {
  if (proto.shape().element_type() == pb::TUPLE) {
    std::vector<Literal> elements;
    for (const pb::Literal& element : proto.tuple_literals()) {
      ASSIGN_OR_RETURN(elements.emplace_back(),
                       LiteralFromProto(element, budget));
    }
    return Literal::Tuple(std::move(elements));
  }
  ASSIGN_OR_RETURN(const Shape shape, ShapeFromProto(proto.shape(), budget));
  if (!shape.is_array()) return Literal(shape);
  RETURN_IF_ERROR(budget.SpendOnArray(shape));
  RETURN_IF_ERROR(CheckFullSize(shape, ToDims(proto.dynamic_sizes())));
  std::string_view bytes;
  std::string scratch;
  if (!WithNumberField(shape.type(),
                       [&](auto get, auto) { bytes = BytesOf(get(proto)); })) {
    bytes = pb::Literal::GetReflection()->GetStringReference(
        proto, BytesField(shape.type()), &scratch);
  }
  if (std::ssize(bytes) != shape.element_count() * ByteSize(shape.type())) {
    return WrongSize(shape);
  }
  return ArrayFromBytes(bytes, shape, shape.MinorToMajor());
}

absl::Status LiteralToProto(const Literal& literal, const Shape& shape,
                            pb::Literal& proto) {
  RETURN_IF_ERROR(
      ShapeToProto(WithPlainLayouts(shape), *proto.mutable_shape()));
  for (size_t i = 0; i < literal.elements().size(); ++i) {
    RETURN_IF_ERROR(LiteralToProto(literal.elements()[i], shape.element(i),
                                   *proto.add_tuple_literals()));
  }
  if (!literal.is_array()) return absl::OkStatus();
  if (literal.byte_size() > INT32_MAX) {
    return absl::InvalidArgumentError("a proto cannot hold more than 2 GiB");
  }
  if (shape.is_dynamic()) Assign(shape.dims(), proto.mutable_dynamic_sizes());
  std::string bytes = ArrayToBytes(literal, shape.MinorToMajor());
  if (!WithNumberField(shape.type(), [&](auto, auto get) {
        AssignBytes(bytes, get(proto));
      })) {
    pb::Literal::GetReflection()->SetString(&proto, BytesField(shape.type()),
                                            std::move(bytes));
  }
  return absl::OkStatus();
}

absl::StatusOr<Literal> LiteralFromPackedBytes(std::string_view bytes,
                                               const Shape& shape,
                                               ReadBudget& budget) {
  ASSIGN_OR_RETURN(Literal literal, TakePacked(bytes, shape, budget));
  if (!bytes.empty()) return WrongSize(shape);
  return literal;
}

}  // namespace hlocheck

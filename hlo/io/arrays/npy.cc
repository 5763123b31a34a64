#include "hlo/io/arrays/npy.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hlo/io/arrays/raw_array.h"
#include "hlo/io/text/scanner.h"
#include "hlo/shape_inference.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// "f4", or "V2" for a type that NumPy lacks.
std::string TypeCode(ElementType type) {
  const bool whole_bytes = BitWidth(type) >= 8;
  char kind = 'V';
  if (type == ElementType::kPred) kind = 'b';
  if (IsInteger(type) && whole_bytes) kind = IsSigned(type) ? 'i' : 'u';
  if (type == ElementType::kF16 || type == ElementType::kF32 ||
      type == ElementType::kF64) {
    kind = 'f';
  }
  if (IsComplex(type)) kind = 'c';
  return absl::StrCat(std::string(1, kind), ByteSize(type));
}

std::string DescribeType(std::string_view code) {
  if (code.starts_with('V')) {
    return absl::StrCat("void", absl::CHexEscape(code.substr(1)));
  }
  for (const ElementTypeInfo& info : ArrayElementTypes()) {
    if (TypeCode(info.type) == code) return std::string(info.name);
  }
  return absl::StrCat("dtype('", absl::CHexEscape(code), "')");
}

struct Header {
  std::string_view descr;
  bool fortran_order = false;
  Dims dims;
};

// {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
absl::StatusOr<Header> ParseHeader(std::string_view text) {
  Header header;
  Scanner in("", text);
  in.Expect("{");
  while (in.ok() && !in.Accept("}")) {
    const std::string_view key = in.RawString();
    in.Expect(":");
    if (key == "descr") {
      header.descr = in.RawString();
    } else if (key == "fortran_order") {
      header.fortran_order = in.Word() == "True";
    } else {
      in.Expect("(");
      while (in.ok() && !in.Accept(")")) {
        header.dims.push_back(in.Integer());
        in.Accept(",");
      }
    }
    in.Accept(",");
  }
  if (!in.ok() || header.descr.size() < 2) {
    return absl::InvalidArgumentError("got no plain NumPy array");
  }
  return header;
}

absl::Status Truncated() {
  return absl::InvalidArgumentError("got a truncated or damaged array");
}

// Leaves the elements in `bytes`.
absl::StatusOr<Header> TakeHeader(std::string_view& bytes) {
  if (bytes.size() < 12) return Truncated();
  if (!IsNpy(bytes)) return absl::InvalidArgumentError("got no NumPy array");
  const size_t length_bytes = bytes[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, bytes.data() + 8, length_bytes);
  bytes.remove_prefix(8 + length_bytes);
  if (length > std::min<size_t>(bytes.size(), UINT16_MAX)) return Truncated();
  const std::string_view text = bytes.substr(0, length);
  bytes.remove_prefix(length);
  return ParseHeader(text);
}

// Every type of a byte or less that NumPy lacks is saved as V1, so only these
// bits can show that the array is of another. ml_dtypes clears them, and a view
// of int8 has the sign in them.
absl::Status CheckUnusedBits(std::string_view elements, ElementType type) {
  const int width = BitWidth(type);
  if (width >= 8) return absl::OkStatus();
  const bool has_sign = IsInteger(type) && IsSigned(type);
  for (const uint8_t byte : elements) {
    if (byte >> width == 0 ||
        (has_sign && static_cast<int8_t>(byte) >> (width - 1) == -1)) {
      continue;
    }
    return absl::InvalidArgumentError(absl::StrCat(
        "got the byte 0x", absl::Hex(byte, absl::kZeroPad2), ", which is no ",
        NameOf(type), " value; the array may be of another type"));
  }
  return absl::OkStatus();
}

// What is `asked`, at the live sizes, or else what the file says it holds.
Shape ShapeToRead(std::string_view code, const Dims& dims,
                  const std::optional<Shape>& asked) {
  if (asked) {
    Dims live = asked->dims();
    for (size_t d = 0; d < std::min(live.size(), dims.size()); ++d) {
      if (asked->is_dynamic_dim(d))
        live[d] = std::clamp<int64_t>(dims[d], 0, live[d]);
    }
    return Shape(asked->type(), live);
  }
  ElementType type = code == "V2" ? ElementType::kU16 : ElementType::kU8;
  for (const ElementTypeInfo& info : ArrayElementTypes()) {
    if (code[0] != 'V' && TypeCode(info.type) == code) type = info.type;
  }
  if (code == "f1") type = ElementType::kF8E5M2;
  return ValidateShape(Shape(type, dims)).ok() &&
                 std::ranges::count(dims, Shape::kUnbounded) == 0
             ? Shape(type, dims)
             : Shape(type);
}

}  // namespace

bool IsNpy(std::string_view bytes) { return bytes.starts_with(kMagic); }

absl::StatusOr<Literal> DecodeNpy(std::string_view bytes,
                                  const std::optional<Shape>& asked) {
  ASSIGN_OR_RETURN(const Header header, TakeHeader(bytes));
  const std::string_view code = header.descr.substr(1);
  const Shape wanted = ShapeToRead(code, header.dims, asked);
  const ElementType type = wanted.type();
  // ml_dtypes gives this one type a kind of its own.
  const bool same_type = code == TypeCode(type) ||
                         (code == "f1" && type == ElementType::kF8E5M2) ||
                         (!asked && code == absl::StrCat("V", ByteSize(type)));
  if (!same_type || header.dims != wanted.dims()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "got ", DescribeType(code), "[", absl::StrJoin(header.dims, ","), "]"));
  }
  if (std::ssize(bytes) != wanted.element_count() * ByteSize(type)) {
    return Truncated();
  }
  RETURN_IF_ERROR(CheckUnusedBits(bytes, type));

  const Shape row_major(type, wanted.dims());
  Literal array =
      ArrayFromBytes(bytes, row_major,
                     header.fortran_order ? DimsExcept(wanted.rank())
                                          : row_major.MinorToMajor());
  if (header.descr[0] == '>') {
    const std::span<std::byte> data(array.mutable_data(), array.byte_size());
    const int part = ByteSize(ComponentType(type));
    for (auto first = data.begin(); first != data.end(); first += part) {
      std::reverse(first, first + part);
    }
  }
  return array;
}

absl::StatusOr<Dims> NpyDims(std::string_view bytes) {
  ASSIGN_OR_RETURN(Header header, TakeHeader(bytes));
  if (std::ranges::any_of(header.dims, [](int64_t size) { return size < 0; }))
    return Truncated();
  return std::move(header.dims);
}

std::string NpyHeader(const Literal& array) {
  const std::string code = TypeCode(array.type());
  std::string header = absl::StrCat(
      "{'descr': '", code[0] == 'V' || ByteSize(array.type()) == 1 ? "|" : "<",
      code, "', 'fortran_order': False, 'shape': (",
      absl::StrJoin(array.dims(), ", "), array.dims().size() == 1 ? "," : "",
      "), }");
  // With the ten bytes before it, the header fills whole blocks of 64.
  header.append(63 - (header.size() + 10) % 64, ' ').push_back('\n');
  const char version_and_length[] = {1, 0,
                                     static_cast<char>(header.size() & 0xff),
                                     static_cast<char>(header.size() >> 8)};
  return absl::StrCat(kMagic, std::string_view(version_and_length, 4), header);
}

std::string EncodeNpy(const Literal& array) {
  return absl::StrCat(
      NpyHeader(array),
      std::string_view(reinterpret_cast<const char*>(array.data()),
                       array.byte_size()));
}

}  // namespace hlocheck

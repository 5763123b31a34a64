#include "hlo/io/text/value_text.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cfloat>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hlo/shape_inference.h"

namespace hlocheck {
namespace {

// In the order in which they must come.
constexpr std::string_view kLayoutParts[] = {"D", "T", "L",  "#", "*",
                                             "E", "S", "SC", "M"};

// After a computation's result shape, a brace may also open its body.
bool AtLayout(Scanner& in) {
  if (in.Touches('{')) {
    const size_t start = in.offset();
    in.Accept("{");
    const bool empty = in.Touches('}');
    in.Rewind(start);
    if (empty) return true;
  }
  const size_t start = in.offset();
  const bool found =
      in.Accept("{") && (absl::ascii_isdigit(in.Peek()) || in.Peek() == ':');
  in.Rewind(start);
  return found;
}

// One pair of parentheses after the name of a part.
std::string ReadLayoutArguments(Scanner& in, std::string_view part) {
  std::string text;
  if (part == "T") {
    in.List("(", ")", [&] {
      const int64_t size = in.Accept("*") ? INT64_MIN : in.Integer();
      absl::StrAppend(&text, text.empty() ? "" : ",",
                      size == INT64_MIN ? "*" : absl::StrCat(size));
    });
    return absl::StrCat("(", text, ")");
  }
  in.Expect("(");
  if (part == "SC") {
    const int64_t dim = in.Integer();
    return absl::StrCat("(", dim, ":",
                        absl::StrJoin(ReadDims(in, ":", ")"), ","), ")");
  }
  if (part == "D") {
    text = in.Until(')');
  } else if (part == "#" || part == "*") {
    if (!ElementTypeFromName(in.PeekWord()))
      in.FailExpecting("an element type");
    text = in.Word();
  } else {
    const int64_t value = in.Integer();
    text = absl::StrCat(part == "L" ? std::max<int64_t>(value, 1) : value);
  }
  in.Expect(")");
  return absl::StrCat("(", text, ")");
}

// In one spelling, and without the parts that only restate a default.
std::string ReadLayoutDetails(Scanner& in) {
  std::string details;
  for (const std::string_view name : kLayoutParts) {
    if (!(absl::ascii_isalpha(name[0]) ? in.AcceptWord(name)
                                       : in.Accept(name))) {
      continue;
    }
    std::string part(name);
    do {
      part += ReadLayoutArguments(in, name);
    } while ((name == "T" || name == "SC") && in.Peek() == '(');
    if (name != "D" && part != "E(0)" && part != "L(1)" && part != "M(0)" &&
        part != "S(0)") {
      details += part;
    }
  }
  return details;
}

Layout ReadLayout(Scanner& in) {
  Layout layout;
  in.Expect("{");
  while (absl::ascii_isdigit(in.Peek())) {
    layout.minor_to_major.push_back(in.Integer());
    in.Accept(",");
  }
  if (in.Accept(":")) layout.details = ReadLayoutDetails(in);
  if (const std::string_view part = in.PeekWord();
      !part.empty() && std::ranges::count(kLayoutParts, part) == 0) {
    in.LackAt(in.offset(), absl::StrCat("'", part, "' in a layout"));
  }
  in.Expect("}");
  return layout;
}

Shape ReadArrayShape(Scanner& in) {
  const size_t start = in.offset();
  const std::optional<ElementType> type = ElementTypeFromName(in.PeekWord());
  if (!type || *type == ElementType::kTuple) {
    if (!type && AtShape(in) && !in.PeekWord().empty())
      in.LackAt(start, absl::StrCat("the element type '", in.PeekWord(), "'"));
    in.FailExpecting("an element type");
    return {};
  }
  in.Word();
  Dims dims;
  Dims dynamic;
  in.List("[", "]", [&] {
    const bool unbounded = in.Accept("?");
    if (unbounded || in.Accept("<=")) dynamic.push_back(std::ssize(dims));
    dims.push_back(unbounded ? Shape::kUnbounded : in.Integer());
    if (!unbounded && dims.back() < 0) {
      in.FailAt(start, "a size cannot be negative");
    }
    in.Check(start, in.budget().CheckRank(std::ssize(dims)));
  });
  Shape shape(*type, std::move(dims));
  for (int64_t dim : dynamic) shape.set_dynamic_dim(dim, true);
  if (AtLayout(in)) shape.set_layout(ReadLayout(in));
  in.Check(start, ValidateShape(shape));
  return in.ok() ? shape : Shape();
}

Shape ReadAnyShape(Scanner& in) {
  in.Check(in.offset(), in.budget().Spend(sizeof(Shape)));
  if (in.Peek() == '(') {
    std::vector<Shape> elements;
    in.List("(", ")", [&] { elements.push_back(ReadAnyShape(in)); });
    return Shape::Tuple(std::move(elements));
  }
  if (!in.AcceptWord("b")) return ReadArrayShape(in);
  in.Expect("(");
  Shape buffer = ReadArrayShape(in);
  buffer.set_buffer(true);
  if (!buffer.is_array()) in.Fail("a buffer holds an array");
  in.Expect(")");
  return buffer;
}

double ParseRounding(const std::string& text, int direction) {
  const int usual = std::fegetround();
  std::fesetround(direction);
  const double value = std::strtod(text.c_str(), nullptr);
  std::fesetround(usual);
  return value;
}

// A double that rounds to `format` as `text` itself does. The nearest one does,
// unless it is half-way between two values of the format and the text is not.
double PastFalseTie(std::string_view text, double nearest,
                    const FloatFormat& format) {
  if (format.precision() >= DBL_MANT_DIG || !std::isnormal(nearest) ||
      format.Encode(std::nextafter(nearest, -HUGE_VAL)) ==
          format.Encode(std::nextafter(nearest, HUGE_VAL))) {
    return nearest;
  }
  const double below = ParseRounding(std::string(text), FE_DOWNWARD);
  const double above = ParseRounding(std::string(text), FE_UPWARD);
  // A tie has an even last bit as a double.
  return (std::bit_cast<uint64_t>(below) & 1) != 0 ? below : above;
}

uint64_t ReadFloat(Scanner& in, ElementType type) {
  const FloatFormat& format = FormatOf(type);
  const size_t start = in.offset();
  const std::string_view text = in.NumberText();
  double value = text == "true" ? 1 : 0;
  if (text != "true" && text != "false" && !absl::SimpleAtod(text, &value)) {
    in.FailAt(start,
              absl::StrCat("'", text, "' is no ", NameOf(type), " value"));
  }
  value = PastFalseTie(text, value, format);
  if (std::isnan(value) && in.Accept("(")) {
    uint64_t payload = 0;
    if (!absl::SimpleHexAtoi(in.NumberText(), &payload) || payload == 0 ||
        payload >> format.mantissa_bits != 0) {
      in.FailAt(start,
                absl::StrCat("the NaN's payload does not fit ", NameOf(type)));
    }
    in.Expect(")");
    const uint64_t mask = (uint64_t{1} << format.mantissa_bits) - 1;
    if (format.has_infinity()) return (format.Encode(value) & ~mask) | payload;
  }
  if (!std::isnan(value) && !text.ends_with("inf") &&
      type != ElementType::kF8E8M0FNU && !std::isfinite(format.Round(value))) {
    in.FailAt(start, absl::StrCat(text, " is out of range for ", NameOf(type)));
  }
  return format.Encode(value);
}

uint64_t ReadInteger(Scanner& in, ElementType type) {
  const size_t start = in.offset();
  const std::string_view text = in.NumberText();
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  int64_t negative = 0;
  uint64_t positive = 0;
  if (absl::SimpleAtoi(text, &positive) && positive <= MaxInteger(type)) {
    return positive;
  }
  // XLA reads a negative u64 as its two's complement.
  const int64_t lowest =
      type == ElementType::kU64 ? INT64_MIN : MinInteger(type);
  if (absl::SimpleAtoi(text, &negative) && negative <= 0 &&
      negative >= lowest) {
    return negative;
  }
  in.FailAt(start, absl::StrCat("'", text, "' is no ", NameOf(type), " value"));
  return 0;
}

// Collects before it allocates, so that a huge shape with a short text is
// cheap.
class ArrayReader {
 public:
  ArrayReader(Scanner& in, const Shape& shape) : in_(in), shape_(shape) {}

  std::optional<Literal> Read() {
    const size_t start = in_.offset();
    if (in_.Accept("{...}")) return std::nullopt;
    // For an array XLA takes a lone value as the first element, not as a splat.
    if (in_.Peek() != '{' && shape_.element_count() > 0) {
      ReadElement();
    } else {
      ReadFrom(0);
    }
    if (elided_) return std::nullopt;
    in_.Check(start, in_.budget().SpendOnArray(shape_));
    if (!in_.ok()) return std::nullopt;
    Literal array(shape_);
    std::memcpy(array.mutable_data(), bytes_.data(), bytes_.size());
    return array;
  }

 private:
  void ReadFrom(int64_t dim) {
    if (dim == shape_.rank()) {
      ReadElement();
      return;
    }
    const size_t start = in_.offset();
    int64_t count = 0;
    in_.Expect("{");
    elided_ |= dim == 0 && in_.Accept("...");
    // XLA does not insist on the commas.
    for (; in_.ok() && !in_.Accept("}"); ++count) {
      in_.Nested([&] { ReadFrom(dim + 1); });
      in_.Accept(",");
    }
    if (!elided_ && count != shape_.dim(dim)) {
      in_.FailAt(start,
                 absl::StrCat("dimension ", dim, " of ", shape_.ToString(),
                              " has ", shape_.dim(dim), " elements, but ",
                              count, " are given"));
    }
  }

  void ReadElement() {
    const ElementType type = shape_.type();
    if (!IsComplex(type)) {
      Append(IsFloat(type) ? ReadFloat(in_, type) : ReadInteger(in_, type));
      return;
    }
    const bool pair = in_.Accept("(");
    Append(ReadFloat(in_, type));
    if (pair) in_.Expect(",");
    Append(pair ? ReadFloat(in_, type) : 0);
    if (pair) in_.Expect(")");
  }

  void Append(uint64_t bits) {
    const ElementType part = ComponentType(shape_.type());
    if (BitWidth(part) < 8) bits &= (1U << BitWidth(part)) - 1;
    bytes_.append(reinterpret_cast<const char*>(&bits), ByteSize(part));
  }

  Scanner& in_;
  const Shape& shape_;
  std::string bytes_;
  bool elided_ = false;
};

void AppendArray(const Literal& literal, size_t dim, int64_t& next,
                 std::string& out) {
  if (dim == literal.dims().size()) {
    out += literal.ElementToString(next++);
    return;
  }
  const bool innermost = dim + 1 == literal.dims().size();
  out += innermost ? "{" : "{ ";
  for (int64_t i = 0; i < literal.dims()[dim]; ++i) {
    if (i > 0) out += ", ";
    AppendArray(literal, dim + 1, next, out);
  }
  out += innermost ? "}" : " }";
}

}  // namespace

bool AtShape(Scanner& in) {
  if (in.Peek() == '(') return true;
  const size_t start = in.offset();
  const std::string_view word = in.PeekWord();
  const bool found = in.Accept(word) && in.Peek() == (word == "b" ? '(' : '[');
  in.Rewind(start);
  return found;
}

Dims ReadDims(Scanner& in, std::string_view open, std::string_view close) {
  Dims dims;
  in.List(open, close, [&] { dims.push_back(in.Integer()); });
  return dims;
}

Shape ReadShape(Scanner& in) {
  // Whoever keeps the shape pays for it.
  const int64_t spent = in.budget().spent();
  Shape shape = ReadAnyShape(in);
  in.budget().Refund(in.budget().spent() - spent);
  return shape;
}

std::optional<Literal> ReadLiteral(Scanner& in, const Shape& shape) {
  if (shape.is_array()) return ArrayReader(in, shape).Read();
  if (!shape.is_tuple()) {
    in.Fail(absl::StrCat("a constant cannot be ", shape.ToString()));
    return std::nullopt;
  }
  if (in.Accept("{...}")) return std::nullopt;
  std::vector<Literal> elements;
  in.Expect("(");
  for (const Shape& element : shape.elements()) {
    if (std::optional<Literal> value = ReadLiteral(in, element)) {
      elements.push_back(*std::move(value));
    }
    in.Accept(",");
  }
  in.Expect(")");
  if (elements.size() != shape.elements().size()) return std::nullopt;
  return Literal::Tuple(std::move(elements));
}

std::string PrintLiteral(const Literal& literal) {
  std::string text;
  if (literal.is_tuple()) {
    for (const Literal& element : literal.elements()) {
      absl::StrAppend(&text, text.empty() ? "" : ", ", PrintLiteral(element));
    }
    return absl::StrCat("( ", text, " )");
  }
  int64_t next = 0;
  AppendArray(literal, 0, next, text);
  return text;
}

}  // namespace hlocheck

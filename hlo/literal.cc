#include "hlo/literal.h"

#include <sys/mman.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"

namespace hlocheck {
namespace {

// Aligned for any element type, which make_shared does not promise for bytes,
// and if it is large, so that no vector straddles two cache lines.
std::shared_ptr<std::byte[]> Allocate(int64_t size) {
  constexpr int64_t kUnit = sizeof(std::max_align_t);
  const int64_t alignment = size < 1024 ? 1 : 64;
  auto units = std::make_shared_for_overwrite<std::max_align_t[]>(
      (size + alignment) / kUnit + 1);
  auto* bytes = reinterpret_cast<std::byte*>(units.get());
  bytes += -reinterpret_cast<uintptr_t>(bytes) % alignment;
  // Faults on small pages would cost more than most ops on a large array.
  constexpr uintptr_t kHugePage = 2 << 20;
  if (const uintptr_t skip = -reinterpret_cast<uintptr_t>(bytes) % kHugePage;
      size >= 4 * int64_t{kHugePage})
    madvise(bytes + skip, (size - skip) / kHugePage * kHugePage, MADV_HUGEPAGE);
  return {std::move(units), bytes};
}

std::string NanToString(const FloatFormat& format, uint64_t bits) {
  std::string text = std::signbit(format.Decode(bits)) ? "-nan" : "nan";
  if (!format.has_infinity()) return text;
  const uint64_t quiet = uint64_t{1} << (format.mantissa_bits - 1);
  const uint64_t payload = bits & (2 * quiet - 1);
  if (payload != quiet) absl::StrAppend(&text, "(0x", absl::Hex(payload), ")");
  return text;
}

std::string FloatToString(const FloatFormat& format, uint64_t bits) {
  const double value = format.Decode(bits);
  if (std::isnan(value)) return NanToString(format, bits);
  // XLA reads "-0" as an integer, which has no sign.
  if (value == 0 && std::signbit(value)) return "-0.0";
  char text[32];
  // XLA reads a narrow float by way of f32, so f32's digits are safe. But it
  // rounds anything above the smallest f8e8m0fnu up.
  const bool needs_all_digits =
      format.precision() > 24 ||
      (format.specials == FloatSpecials::kPowersOfTwo && bits == 0);
  const auto end = needs_all_digits ? std::to_chars(text, std::end(text), value,
                                                    std::chars_format::general)
                                    : std::to_chars(text, std::end(text),
                                                    static_cast<float>(value),
                                                    std::chars_format::general);
  double read = 0;
  std::from_chars(text, end.ptr, read);
  // XLA refuses a complex part that is past the largest value before rounding.
  const bool is_past_range =
      std::isfinite(value) && std::fabs(read) > format.MaxFinite();
  if (format.Encode(read) == bits && !is_past_range) return {text, end.ptr};
  // Reading through double rounds twice, which moves a few f32 values.
  return {text, std::to_chars(text, std::end(text), value).ptr};
}

}  // namespace

Literal::Literal(ElementType type, Dims dims)
    : type_(type), dims_(std::move(dims)) {
  if (!is_array()) return;
  count_ = Product(dims_);
  storage_ = Allocate(byte_size());
  std::memset(storage_.get(), 0, byte_size());
}

Literal::Literal(const Shape& shape) : Literal(shape.type(), shape.dims()) {
  for (const Shape& element : shape.elements()) elements_.emplace_back(element);
}

Literal Literal::Tuple(std::vector<Literal> elements) {
  Literal tuple;
  tuple.elements_ = std::move(elements);
  return tuple;
}

Literal Literal::FromDoubles(ElementType type, Dims dims,
                             const std::vector<double>& values) {
  Literal literal(type, std::move(dims));
  CHECK(literal.count_ == std::ssize(values));
  for (int64_t i = 0; i < literal.count_; ++i) literal.SetDouble(i, values[i]);
  return literal;
}

Literal Literal::FromIntegers(ElementType type, Dims dims,
                              const std::vector<int64_t>& values) {
  if (IsFloat(type) || IsComplex(type)) {
    return FromDoubles(type, std::move(dims), {values.begin(), values.end()});
  }
  Literal literal(type, std::move(dims));
  CHECK(literal.count_ == std::ssize(values));
  for (int64_t i = 0; i < literal.count_; ++i) literal.SetBits(i, values[i]);
  return literal;
}

Literal Literal::FromLeaves(const Shape& shape,
                            std::span<const Literal>& leaves) {
  if (shape.is_array()) {
    CHECK(!leaves.empty());
    Literal leaf = leaves.front();
    leaves = leaves.subspan(1);
    return leaf;
  }
  Literal literal(shape.type(), {});
  for (const Shape& element : shape.elements()) {
    literal.elements_.push_back(FromLeaves(element, leaves));
  }
  return literal;
}

Shape Literal::shape() const {
  if (!is_tuple()) return Shape(type_, dims_);
  std::vector<Shape> shapes;
  shapes.reserve(elements_.size());
  for (const Literal& element : elements_) shapes.push_back(element.shape());
  return Shape::Tuple(std::move(shapes));
}

std::vector<Literal> Literal::Leaves() const {
  if (is_array()) return {*this};
  std::vector<Literal> leaves;
  for (const Literal& element : elements_) {
    for (Literal& leaf : element.Leaves()) leaves.push_back(std::move(leaf));
  }
  return leaves;
}

std::byte* Literal::mutable_data() {
  if (is_shared()) {
    std::shared_ptr<std::byte[]> own = Allocate(byte_size());
    std::memcpy(own.get(), storage_.get(), byte_size());
    storage_ = std::move(own);
  }
  return storage_.get();
}

Literal Literal::Reinterpret(ElementType type, Dims dims) const {
  Literal view;
  view.type_ = type;
  view.count_ = Product(dims);
  view.dims_ = std::move(dims);
  view.storage_ = storage_;
  CHECK(view.byte_size() == byte_size());
  return view;
}

uint64_t Literal::GetBits(int64_t i) const {
  const int size = ByteSize(type_);
  uint64_t bits = 0;
  std::memcpy(&bits, data() + i * size, std::min(size, 8));
  return bits;
}

void Literal::SetBits(int64_t i, uint64_t bits) {
  const int size = ByteSize(type_);
  if (BitWidth(type_) < 8) bits &= (1U << BitWidth(type_)) - 1;
  std::memcpy(mutable_data() + i * size, &bits, std::min(size, 8));
}

int64_t Literal::GetInteger(int64_t i) const {
  const int unused = IsSigned(type_) ? 64 - BitWidth(type_) : 0;
  return static_cast<int64_t>(GetBits(i) << unused) >> unused;
}

double Literal::GetDouble(int64_t i) const {
  if (IsComplex(type_)) return GetComplex(i).real();
  if (IsFloat(type_)) return FormatOf(type_).Decode(GetBits(i));
  return IsSigned(type_) ? static_cast<double>(GetInteger(i))
                         : static_cast<double>(GetBits(i));
}

void Literal::SetDouble(int64_t i, double value) {
  if (IsComplex(type_)) {
    SetComplex(i, value);
  } else if (IsFloat(type_)) {
    SetBits(i, FormatOf(type_).Encode(value));
  } else if (type_ == ElementType::kPred) {
    SetBits(i, value != 0 ? 1 : 0);
  } else {
    SetBits(i, static_cast<int64_t>(value));
  }
}

std::complex<double> Literal::GetComplex(int64_t i) const {
  if (!IsComplex(type_)) return GetDouble(i);
  const int size = ByteSize(type_) / 2;
  uint64_t parts[2] = {};
  std::memcpy(&parts[0], data() + 2 * i * size, size);
  std::memcpy(&parts[1], data() + (2 * i + 1) * size, size);
  return {FormatOf(type_).Decode(parts[0]), FormatOf(type_).Decode(parts[1])};
}

void Literal::SetComplex(int64_t i, std::complex<double> value) {
  const int size = ByteSize(type_) / 2;
  const uint64_t parts[2] = {FormatOf(type_).Encode(value.real()),
                             FormatOf(type_).Encode(value.imag())};
  std::memcpy(mutable_data() + 2 * i * size, &parts[0], size);
  std::memcpy(mutable_data() + (2 * i + 1) * size, &parts[1], size);
}

std::string Literal::ElementToString(int64_t i) const {
  if (IsComplex(type_)) {
    const Literal parts = Reinterpret(ComponentType(type_), {2 * count_});
    return absl::StrCat("(", parts.ElementToString(2 * i), ", ",
                        parts.ElementToString(2 * i + 1), ")");
  }
  if (IsFloat(type_)) return FloatToString(FormatOf(type_), GetBits(i));
  if (type_ == ElementType::kPred) return GetBits(i) != 0 ? "true" : "false";
  return IsSigned(type_) ? absl::StrCat(GetInteger(i))
                         : absl::StrCat(GetBits(i));
}

bool Literal::operator==(const Literal& other) const {
  return type_ == other.type_ && dims_ == other.dims_ &&
         elements_ == other.elements_ &&
         (count_ == 0 || std::memcmp(data(), other.data(), byte_size()) == 0);
}

}  // namespace hlocheck

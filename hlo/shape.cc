#include "hlo/shape.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace hlocheck {

int64_t Product(std::span<const int64_t> sizes) {
  // Unsigned, because huge sizes may overflow on their way to a zero.
  uint64_t product = 1;
  for (int64_t size : sizes) product *= size;
  return static_cast<int64_t>(product);
}

Dims RowMajorStrides(std::span<const int64_t> sizes) {
  Dims strides(sizes.size());
  uint64_t stride = 1;
  for (size_t i = sizes.size(); i-- > 0;) {
    strides[i] = static_cast<int64_t>(stride);
    stride *= sizes[i];
  }
  return strides;
}

Dims DimsExcept(int64_t rank, std::span<const int64_t> excluded) {
  Dims kept;
  for (int64_t i = 0; i < rank; ++i) {
    if (std::ranges::find(excluded, i) == excluded.end()) kept.push_back(i);
  }
  return kept;
}

Dims Joined(Dims a, const Dims& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Dims Joined(std::initializer_list<Dims> parts) {
  Dims all;
  for (const Dims& part : parts) all = Joined(std::move(all), part);
  return all;
}

Dims Inverse(const Dims& order) {
  Dims inverse(order.size());
  for (size_t d = 0; d < order.size(); ++d) inverse[order[d]] = d;
  return inverse;
}

Dims Pick(std::span<const int64_t> values, std::span<const int64_t> positions) {
  Dims picked;
  picked.reserve(positions.size());
  for (int64_t position : positions) picked.push_back(values[position]);
  return picked;
}

Shape::Shape(ElementType type, Dims dims)
    : type_(type), dims_(std::move(dims)) {}

Shape Shape::Tuple(std::vector<Shape> elements) {
  Shape shape;
  shape.elements_ = std::move(elements);
  return shape;
}

bool Shape::is_dynamic_dim(int64_t i) const {
  return std::ranges::binary_search(dynamic_dims_, i);
}

void Shape::set_dynamic_dim(int64_t i, bool dynamic) {
  std::erase(dynamic_dims_, i);
  if (dynamic) {
    dynamic_dims_.insert(std::ranges::lower_bound(dynamic_dims_, i), i);
  }
}

bool Shape::is_dynamic() const {
  return !dynamic_dims_.empty() ||
         std::ranges::any_of(elements_, &Shape::is_dynamic);
}

void Shape::set_layout(std::optional<Layout> layout) {
  layout_ = std::move(layout);
}

Dims Shape::MinorToMajor() const {
  if (layout_) return layout_->minor_to_major;
  Dims order = DimsExcept(rank());
  std::ranges::reverse(order);
  return order;
}

std::vector<Shape> Shape::Leaves() const {
  if (is_array()) return {*this};
  std::vector<Shape> leaves;
  for (const Shape& element : elements_) {
    for (Shape& leaf : element.Leaves()) leaves.push_back(std::move(leaf));
  }
  return leaves;
}

Shape Shape::WithType(ElementType type) const {
  Shape shape = *this;
  shape.type_ = type;
  // Tiles and packing depend on the element's size.
  if (layout_ && BitWidth(type) != BitWidth(type_)) {
    shape.layout_->details.clear();
  }
  return shape;
}

std::string Shape::ToString() const { return Print(false); }
std::string Shape::ToStringWithLayout() const { return Print(true); }

std::string Shape::Print(bool with_layout) const {
  if (is_tuple()) {
    auto print = [&](std::string* out, const Shape& element) {
      out->append(element.Print(with_layout));
    };
    return absl::StrCat("(", absl::StrJoin(elements_, ", ", print), ")");
  }
  std::string text = absl::StrCat(NameOf(type_), "[");
  for (int64_t i = 0; i < rank(); ++i) {
    if (i > 0) text += ",";
    if (dims_[i] == kUnbounded) {
      text += "?";
    } else {
      absl::StrAppend(&text, is_dynamic_dim(i) ? "<=" : "", dims_[i]);
    }
  }
  text += "]";
  if (with_layout && layout_ && (rank() > 0 || !layout_->details.empty())) {
    absl::StrAppend(&text, "{", absl::StrJoin(layout_->minor_to_major, ","),
                    layout_->details.empty() ? "" : ":", layout_->details, "}");
  }
  return is_buffer_ ? absl::StrCat("b(", text, ")") : text;
}

bool Compatible(const Shape& a, const Shape& b) {
  return a.type() == b.type() && a.dims() == b.dims() &&
         std::ranges::equal(a.elements(), b.elements(), Compatible);
}

}  // namespace hlocheck

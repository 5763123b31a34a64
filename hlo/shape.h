// The type of an HLO value: an array, a token, or a tuple of shapes.
//
//   const Shape matrix(ElementType::kF32, {2, 3});      // f32[2,3]
//   Shape::Tuple({matrix, Shape::Token()}).ToString();  // (f32[2,3], token[])

#ifndef HLO_SHAPE_H_
#define HLO_SHAPE_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hlo/element_type.h"

namespace hlocheck {

// Sizes, dimension numbers or a multi-dimensional index.
using Dims = std::vector<int64_t>;

int64_t Product(std::span<const int64_t> sizes);
Dims RowMajorStrides(std::span<const int64_t> sizes);
// 0, 1, ..., rank - 1 without those in `excluded`.
Dims DimsExcept(int64_t rank, std::span<const int64_t> excluded = {});
// values[positions[0]], values[positions[1]], ...
Dims Pick(std::span<const int64_t> values, std::span<const int64_t> positions);
Dims Joined(Dims a, const Dims& b);
Dims Joined(std::initializer_list<Dims> parts);
// The permutation that undoes `order`.
Dims Inverse(const Dims& order);

// How XLA lays an array out in memory. Only `bitcast` lets it decide a value.
struct Layout {
  Dims minor_to_major;
  // What follows the colon, as written: "T(8,128)E(4)S(1)".
  std::string details{};

  bool operator==(const Layout&) const = default;
};

class Shape {
 public:
  // The size of a dimension written "?".
  static constexpr int64_t kUnbounded = INT64_MIN;

  // The empty tuple.
  Shape() = default;
  // An array; a scalar without `dims`.
  explicit Shape(ElementType type, Dims dims = {});
  static Shape Tuple(std::vector<Shape> elements);
  static Shape Token() { return Shape(ElementType::kToken); }

  ElementType type() const { return type_; }
  bool is_tuple() const { return type_ == ElementType::kTuple; }
  bool is_token() const { return type_ == ElementType::kToken; }
  bool is_array() const { return KindOf(type_) != TypeKind::kNotArray; }
  bool is_scalar() const { return is_array() && dims_.empty(); }

  // A dynamic dimension ("<=8") has its bound here.
  const Dims& dims() const { return dims_; }
  int64_t dim(int64_t i) const { return dims_[i]; }
  int64_t rank() const { return static_cast<int64_t>(dims_.size()); }
  int64_t element_count() const { return Product(dims_); }

  bool is_dynamic_dim(int64_t i) const;
  void set_dynamic_dim(int64_t i, bool dynamic);
  // Whether any leaf has a dynamic dimension.
  bool is_dynamic() const;

  // Absent where the text gave none, which means row-major.
  const std::optional<Layout>& layout() const { return layout_; }
  void set_layout(std::optional<Layout> layout);
  Dims MinorToMajor() const;

  // Written b(f32[2]): an array that custom-calls change in place.
  bool is_buffer() const { return is_buffer_; }
  void set_buffer(bool is_buffer) { is_buffer_ = is_buffer; }

  const std::vector<Shape>& elements() const { return elements_; }
  const Shape& element(int64_t i) const { return elements_[i]; }

  // The arrays in this shape, depth-first. Tokens are left out.
  std::vector<Shape> Leaves() const;

  // The same array, layout included, of another element type.
  Shape WithType(ElementType type) const;

  // "f32[2,3]" and "f32[2,3]{1,0}".
  std::string ToString() const;
  std::string ToStringWithLayout() const;

  // Compares layouts too. Most code wants Compatible.
  bool operator==(const Shape&) const = default;

 private:
  std::string Print(bool with_layout) const;

  ElementType type_ = ElementType::kTuple;
  bool is_buffer_ = false;
  Dims dims_;
  Dims dynamic_dims_;  // Sorted.
  std::optional<Layout> layout_;
  std::vector<Shape> elements_;
};

// Same structure, element types and sizes, whatever the layouts and whichever
// dimensions are dynamic.
bool Compatible(const Shape& a, const Shape& b);

}  // namespace hlocheck

#endif  // HLO_SHAPE_H_

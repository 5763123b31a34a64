// A value: an array, a token, or a tuple of literals.
//
// Arrays are dense, row-major and little-endian whatever the layout of the
// instruction that made them. A pred or sub-byte element sits in the low bits
// of its own byte, and the other bits are zero. Copies share their storage
// until one of them is written.
//
//   const Literal x = Literal::FromDoubles(ElementType::kBF16, {2}, {1, 0.1});
//   x.GetDouble(1);  // 0.10009765625, the nearest bf16.

#ifndef HLO_LITERAL_H_
#define HLO_LITERAL_H_

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "hlo/element_type.h"
#include "hlo/shape.h"

namespace hlocheck {

class Literal {
 public:
  // The empty tuple.
  Literal() = default;
  // All bits zero.
  explicit Literal(const Shape& shape);
  Literal(ElementType type, Dims dims);
  static Literal Tuple(std::vector<Literal> elements);

  // Rounds or wraps the values, given in row-major order, to `type`.
  static Literal FromDoubles(ElementType type, Dims dims,
                             const std::vector<double>& values);
  static Literal FromIntegers(ElementType type, Dims dims,
                              const std::vector<int64_t>& values);

  // The inverse of Leaves. Takes what `shape` needs off the front of `leaves`.
  static Literal FromLeaves(const Shape& shape,
                            std::span<const Literal>& leaves);

  Shape shape() const;
  ElementType type() const { return type_; }
  bool is_tuple() const { return type_ == ElementType::kTuple; }
  bool is_array() const { return KindOf(type_) != TypeKind::kNotArray; }
  const Dims& dims() const { return dims_; }
  int64_t element_count() const { return count_; }

  const std::vector<Literal>& elements() const { return elements_; }
  std::vector<Literal>& mutable_elements() { return elements_; }
  // The arrays in this value, depth-first. Tokens are left out.
  std::vector<Literal> Leaves() const;

  int64_t byte_size() const { return count_ * ByteSize(type_); }
  const std::byte* data() const { return storage_.get(); }
  std::byte* mutable_data();
  // Whether writing would first copy the storage.
  bool is_shared() const { return storage_.use_count() > 1; }

  // The same bytes as another array of equal byte size.
  Literal Reinterpret(ElementType type, Dims dims) const;

  // One element by its row-major position; loops over whole arrays want data().
  // Bits: any type but c128.
  uint64_t GetBits(int64_t i) const;
  void SetBits(int64_t i, uint64_t bits);
  // Integers and pred. A u64 keeps its bits.
  int64_t GetInteger(int64_t i) const;
  // Any type. An integer is rounded; a complex number gives its real part.
  double GetDouble(int64_t i) const;
  // Any type. For an integer type the value must fit in int64_t.
  void SetDouble(int64_t i, double value);
  std::complex<double> GetComplex(int64_t i) const;
  void SetComplex(int64_t i, std::complex<double> value);

  // As HLO text writes it, in the fewest digits that read back the same.
  std::string ElementToString(int64_t i) const;

  // Same shape and same bits.
  bool operator==(const Literal& other) const;

 private:
  ElementType type_ = ElementType::kTuple;
  int64_t count_ = 0;
  Dims dims_;
  std::shared_ptr<std::byte[]> storage_;
  std::vector<Literal> elements_;
};

}  // namespace hlocheck

#endif  // HLO_LITERAL_H_

// An enclosure holds the legal values of an array, a token or a tuple: one
// legal value, called the center, and a Range around each element. The envelope
// is computed on enclosures as the reference is on literals.

#ifndef INTERPRETER_ENVELOPE_ENCLOSURE_H_
#define INTERPRETER_ENVELOPE_ENCLOSURE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "hlo/literal.h"
#include "interpreter/envelope/range.h"

namespace hlocheck {

class Enclosure {
 public:
  Enclosure() = default;
  // Only this value is legal.
  explicit Enclosure(Literal value);
  // An array, with a range for each element.
  Enclosure(Literal center, std::vector<Range> ranges);
  static Enclosure Tuple(std::vector<Enclosure> elements);
  // Nothing is known but one legal value.
  static Enclosure Unbounded(const Literal& center);
  // Any value is legal.
  static Enclosure Open(const Literal& center, Basis basis);
  // Takes one enclosure for each array of `form` off the front of `arrays`.
  static Enclosure FromLeaves(const Literal& form,
                              std::span<const Enclosure>& arrays);

  bool is_tuple() const { return center_.is_tuple(); }
  const std::vector<Enclosure>& elements() const { return elements_; }
  std::vector<Enclosure>& mutable_elements() { return elements_; }
  Literal center() const;
  bool pinned() const;
  // The arrays, depth-first.
  std::vector<Enclosure> Leaves() const;

  bool is_unbounded() const { return is_unbounded_; }
  // Whether an element has that basis.
  bool Has(Basis basis) const;
  // Gives each element at least that basis, unless it is Unbounded.
  void Raise(Basis basis);

  // Of an array.
  ElementType type() const { return center_.type(); }
  int64_t element_count() const { return center_.element_count(); }
  Bounded at(int64_t i) const;
  // Empty if it is pinned or unbounded.
  std::span<const Range> ranges() const {
    return ranges_ ? std::span<const Range>(*ranges_)
                   : std::span<const Range>();
  }
  // The same ranges, for the same elements in another shape.
  Enclosure Reshaped(Literal center) const;
  // These cost what the window does, unless the array is shared. It must not be
  // unbounded.
  Enclosure Slice(const Dims& starts, const Dims& sizes) const;
  void UpdateSlice(const Enclosure& update, const Dims& starts);
  // As an op sees it under the policy.
  Bounded Read(int64_t i, const Policy& policy) const;

 private:
  bool is_unbounded_ = false;
  Literal center_;  // The empty tuple for any tuple.
  std::shared_ptr<std::vector<Range>> ranges_;  // Null if pinned or unbounded.
  std::vector<Enclosure> elements_;
};

std::vector<Literal> CentersOf(std::span<const Enclosure> values);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_ENCLOSURE_H_

#include "interpreter/envelope/enclosure.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "interpreter/index_space.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

Dims PositionsInWindow(const Dims& dims, const Dims& starts,
                       const Dims& sizes) {
  const Dims strides = RowMajorStrides(dims);
  const int64_t corner = std::inner_product(starts.begin(), starts.end(),
                                            strides.begin(), int64_t{0});
  Dims positions = Offsets(sizes, strides);
  for (int64_t& position : positions) position += corner;
  return positions;
}

}  // namespace

Enclosure::Enclosure(Literal value) {
  for (const Literal& element : value.elements()) {
    elements_.emplace_back(element);
  }
  if (!value.is_tuple()) center_ = std::move(value);
}

Enclosure::Enclosure(Literal center, std::vector<Range> ranges)
    : center_(std::move(center)) {
  if (!std::ranges::all_of(ranges, &Range::pinned)) {
    ranges_ = std::make_shared<std::vector<Range>>(std::move(ranges));
  }
}

Enclosure Enclosure::Tuple(std::vector<Enclosure> elements) {
  Enclosure tuple;
  tuple.elements_ = std::move(elements);
  return tuple;
}

Enclosure Enclosure::Unbounded(const Literal& center) {
  if (center.is_array()) {
    Enclosure anything(center);
    anything.is_unbounded_ = true;
    return anything;
  }
  if (!center.is_tuple()) return Enclosure(center);
  std::vector<Enclosure> elements;
  for (const Literal& element : center.elements()) {
    elements.push_back(Unbounded(element));
  }
  return Tuple(std::move(elements));
}

Enclosure Enclosure::Open(const Literal& center, Basis basis) {
  return {center, std::vector(center.element_count(),
                              Range::Everything(center.type(), basis))};
}

Enclosure Enclosure::FromLeaves(const Literal& form,
                                std::span<const Enclosure>& arrays) {
  if (form.is_array()) return std::exchange(arrays, arrays.subspan(1))[0];
  Enclosure value(form);
  for (size_t i = 0; i < value.elements_.size(); ++i)
    value.elements_[i] = FromLeaves(form.elements()[i], arrays);
  return value;
}

std::vector<Enclosure> Enclosure::Leaves() const {
  if (center_.is_array()) return {*this};
  std::vector<Enclosure> arrays;
  for (const Enclosure& element : elements_)
    std::ranges::move(element.Leaves(), std::back_inserter(arrays));
  return arrays;
}

Literal Enclosure::center() const {
  return is_tuple() ? Literal::Tuple(CentersOf(elements_)) : center_;
}

bool Enclosure::pinned() const {
  return ranges_ == nullptr && (!is_unbounded_ || element_count() == 0) &&
         std::ranges::all_of(elements_, &Enclosure::pinned);
}

bool Enclosure::Has(Basis basis) const {
  if (is_unbounded_) return basis == Basis::kGrown && !pinned();
  if (ranges_ == nullptr) {
    return std::ranges::any_of(elements_, [&](const Enclosure& element) {
      return element.Has(basis);
    });
  }
  return std::ranges::any_of(*ranges_, [&](const Range& range) {
    return range.basis == basis && !range.pinned;
  });
}

void Enclosure::Raise(Basis basis) {
  for (Enclosure& element : elements_) element.Raise(basis);
  if (ranges_ == nullptr) return;
  if (ranges_.use_count() > 1)
    ranges_ = std::make_shared<std::vector<Range>>(*ranges_);
  for (Range& range : *ranges_) range.basis = std::max(range.basis, basis);
}

Bounded Enclosure::at(int64_t i) const {
  Bounded element{};
  LoadLanes(center_, i, 1, element.center);
  element.range = ranges_         ? (*ranges_)[i]
                  : is_unbounded_ ? Range::Everything(type())
                                  : PinnedRange(type(), element.center);
  return element;
}

Enclosure Enclosure::Reshaped(Literal center) const {
  Enclosure other(std::move(center));
  other.ranges_ = ranges_;
  return other;
}

Enclosure Enclosure::Slice(const Dims& starts, const Dims& sizes) const {
  Literal center = SliceAt(center_, starts, sizes);
  if (ranges_ == nullptr) return Enclosure(std::move(center));
  std::vector<Range> ranges;
  for (const int64_t i : PositionsInWindow(center_.dims(), starts, sizes))
    ranges.push_back((*ranges_)[i]);
  return {std::move(center), std::move(ranges)};
}

void Enclosure::UpdateSlice(const Enclosure& update, const Dims& starts) {
  if (!update.pinned() && ranges_.use_count() != 1) {
    std::vector<Range> own(element_count());
    for (int64_t i = 0; i < element_count(); ++i) own[i] = at(i).range;
    ranges_ = std::make_shared<std::vector<Range>>(std::move(own));
  } else if (ranges_.use_count() > 1) {
    ranges_ = std::make_shared<std::vector<Range>>(*ranges_);
  }
  UpdateSliceAt(center_, update.center_, starts);
  if (ranges_ == nullptr) return;
  int64_t next = 0;
  for (const int64_t i :
       PositionsInWindow(center_.dims(), starts, update.center_.dims()))
    (*ranges_)[i] = update.at(next++).range;
}

Bounded Enclosure::Read(int64_t i, const Policy& policy) const {
  Bounded element = at(i);
  element.range = Flushed(type(), policy, element);
  return element;
}

std::vector<Literal> CentersOf(std::span<const Enclosure> values) {
  std::vector<Literal> centers;
  centers.reserve(values.size());
  for (const Enclosure& value : values) centers.push_back(value.center());
  return centers;
}

}  // namespace hlocheck

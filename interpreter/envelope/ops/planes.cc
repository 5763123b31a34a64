#include "interpreter/envelope/ops/planes.h"

#include <utility>
#include <vector>

namespace hlocheck {
namespace {

constexpr uint64_t kIsPresent = 1;
constexpr uint64_t kHasRange = 2;
constexpr uint64_t kMayBeNan = 4;
constexpr int kBasisShift = 3;

}  // namespace

Planes PlanesOf(const Enclosure& value) {
  if (value.is_tuple()) {
    Planes tuples;
    for (const Enclosure& element : value.elements()) {
      Planes planes = PlanesOf(element);
      for (size_t k = 0; k < planes.size(); ++k)
        tuples[k].mutable_elements().push_back(std::move(planes[k]));
    }
    return tuples;
  }
  const Literal center = value.center();
  if (!center.is_array()) return {center, center};
  Planes planes = {Literal(kPlaneTypes[0], center.dims()),
                   Literal(kPlaneTypes[1], center.dims())};
  const bool is_pinned = value.pinned();
  for (int64_t i = 0; i < center.element_count(); ++i) {
    const Range range = is_pinned ? Range{.pinned = true} : value.at(i).range;
    const uint64_t ranged = kHasRange | static_cast<uint64_t>(range.basis)
                                            << kBasisShift;
    if (!range.pinned) planes[0].SetComplex(i, {range.lo, range.hi});
    planes[1].SetBits(i, kIsPresent | (range.pinned ? 0 : ranged) |
                             (range.may_nan ? kMayBeNan : 0));
  }
  return planes;
}

Enclosure FromPlanes(const Literal& center, const Planes& planes,
                     Filling filling) {
  if (center.is_tuple()) {
    std::vector<Enclosure> elements;
    for (size_t i = 0; i < center.elements().size(); ++i) {
      elements.push_back(FromPlanes(
          center.elements()[i],
          {planes[0].elements()[i], planes[1].elements()[i]}, filling));
    }
    return Enclosure::Tuple(std::move(elements));
  }
  Enclosure centers(center);
  if (!center.is_array()) return centers;
  std::vector<Range> ranges(center.element_count());
  for (size_t i = 0; i < ranges.size(); ++i) {
    const uint64_t flags = planes[1].GetBits(i);
    const std::complex<double> ends = planes[0].GetComplex(i);
    if ((flags & kHasRange) != 0) {
      ranges[i] = {.lo = ends.real(),
                   .hi = ends.imag(),
                   .may_nan = (flags & kMayBeNan) != 0,
                   .basis = static_cast<Basis>(flags >> kBasisShift)};
    } else if (flags == 0 && filling == Filling::kOpen) {
      ranges[i] = Range::Everything(center.type(), Basis::kChoice);
    } else {
      ranges[i] = centers.at(i).range;
    }
  }
  return {center, std::move(ranges)};
}

Shape ShapeOfPlane(const Shape& shape, int plane) {
  if (shape.is_array()) return shape.WithType(kPlaneTypes[plane]);
  if (!shape.is_tuple()) return shape;
  std::vector<Shape> elements;
  for (const Shape& element : shape.elements())
    elements.push_back(ShapeOfPlane(element, plane));
  return Shape::Tuple(std::move(elements));
}

}  // namespace hlocheck

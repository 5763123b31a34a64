#include "check/judges/large/lost_terms.h"

#include <algorithm>
#include <vector>

#include "check/judges/large/excerpt.h"
#include "check/judges/large/known_indices.h"
#include "check/judges/large/reads.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

// Samples do well enough with fewer.
constexpr int64_t kTermsInALongFold = 32;
// That takes about a second.
constexpr int64_t kMostRead = int64_t{1} << 24;

bool IsPlainArray(const Shape& shape) {
  return shape.is_array() && !shape.is_dynamic();
}

bool CanBeRead(const Program& program) {
  const Computation& entry = *program.module.entry;
  return program.devices == 0 && IsPlainArray(entry.root().shape) &&
         std::ranges::all_of(entry.ParameterShapes(), IsPlainArray) &&
         std::ranges::all_of(entry.instructions(), [](const Instruction& op) {
           return op.called.empty() || Folds(op);
         });
}

bool HasALongFold(const Computation& entry) {
  return std::ranges::any_of(entry.instructions(), [&](const Instruction& op) {
    return TermsInAResult(entry, op) >= kTermsInALongFold;
  });
}

Dims Without(Dims all, const Dims& some, int64_t size) {
  std::vector<bool> is_among(size);
  for (const int64_t position : some) is_among[position] = true;
  std::erase_if(all, [&](int64_t position) { return is_among[position]; });
  return all;
}

// Ones among zeros, or zeros among ones.
Literal Marked(const Shape& shape, const Dims& positions, double mark) {
  Literal array = BroadcastTo(
      shape.dims(), Literal::FromDoubles(shape.type(), {}, {1 - mark}));
  for (const int64_t position : positions) array.SetDouble(position, mark);
  return array;
}

}  // namespace

std::vector<std::vector<Literal>> InputsForLostTerms(
    const Obligation& obligation) {
  const Module* const sides[] = {&obligation.before.module,
                                 &obligation.after.module};
  const int64_t size = sides[0]->entry->root().shape.element_count();
  if (obligation.tiles || !CanBeRead(obligation.before) ||
      !CanBeRead(obligation.after) || size == 0 ||
      (!HasALongFold(*sides[0]->entry) && !HasALongFold(*sides[1]->entry)))
    return {};
  const absl::StatusOr<KnownIndices> known = KnownIndices::For(obligation);
  if (!known.ok()) return {};
  // Neighbours would read what the other has lost.
  const Dims middle = {size / 2};
  const absl::StatusOr<std::vector<Dims>> reads[] = {
      PositionsRead(*sides[0], *known, middle, kMostRead),
      PositionsRead(*sides[1], *known, middle, kMostRead)};
  if (!reads[0].ok() || !reads[1].ok()) return {};

  const std::vector<Shape> shapes = sides[0]->entry->ParameterShapes();
  std::vector<std::vector<Literal>> inputs;
  for (const int side : {0, 1}) {
    std::vector<Dims> own(shapes.size());
    for (size_t i = 0; i < shapes.size(); ++i)
      own[i] = Without((*reads[side])[i], (*reads[1 - side])[i],
                       shapes[i].element_count());
    if (std::ranges::all_of(own, &Dims::empty)) continue;
    for (const double mark : {1.0, 0.0}) {
      std::vector<Literal>& arrays = inputs.emplace_back();
      for (size_t i = 0; i < shapes.size(); ++i) {
        const Literal* indices = known->OfParameter(i);
        arrays.push_back(indices != nullptr ? *indices
                                            : Marked(shapes[i], own[i], mark));
      }
    }
  }
  return inputs;
}

}  // namespace hlocheck

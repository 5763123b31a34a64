#include "hlo/annotations/tiles.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace hlocheck {
namespace {

using Wide = __int128;

// Past this, a product of extents and tiles could overflow.
constexpr Wide kLargest = Wide{1} << 62;

// Tiling splits an element's position into digits, and gives each a new stride.
struct Digit {
  int64_t weight;  // In the position without tiles.
  int64_t live;    // How many values it takes.
  int64_t extent;  // With padding.
};

struct Step {
  int64_t weight;
  int64_t stride;

  bool operator==(const Step&) const = default;
};

// Nothing for a layout that places its elements in a way that we do not know.
std::optional<std::vector<Dims>> TilesOf(const Shape& shape) {
  std::vector<Dims> tiles;
  if (!shape.layout()) return tiles;
  std::string_view rest = shape.layout()->details;
  if (absl::StrContains(rest, "P(") || absl::StrContains(rest, "SC("))
    return std::nullopt;
  if (!absl::StrContains(rest, "T(")) return tiles;
  rest.remove_prefix(rest.find("T(") + 1);
  while (absl::ConsumePrefix(&rest, "(")) {
    const std::string_view sizes = rest.substr(0, rest.find(')'));
    rest.remove_prefix(std::min(rest.size(), sizes.size() + 1));
    Dims& tile = tiles.emplace_back();
    for (const std::string_view size : absl::StrSplit(sizes, ',')) {
      if (!absl::SimpleAtoi(size, &tile.emplace_back()) || tile.back() < 1)
        return std::nullopt;
    }
  }
  return tiles;
}

// Cuts the last digits in two, and moves their inner parts to the end.
void Apply(const Dims& tile, std::vector<Digit>& digits) {
  while (digits.size() < tile.size()) digits.insert(digits.begin(), {1, 1, 1});
  const size_t first = digits.size() - tile.size();
  for (size_t i = 0; i < tile.size(); ++i) {
    const auto [weight, live, extent] = digits[first + i];
    auto tiles_in = [&](int64_t size) { return (size - 1) / tile[i] + 1; };
    digits[first + i] = {live > tile[i] ? weight * tile[i] : weight,
                         tiles_in(live), tiles_in(extent)};
    digits.push_back({weight, std::min(live, tile[i]), tile[i]});
  }
}

// From a position without tiles to that in memory, as few steps as it takes.
std::optional<std::vector<Step>> PlacementOf(const Shape& shape) {
  const std::optional<std::vector<Dims>> tiles = TilesOf(shape);
  if (!tiles) return std::nullopt;
  std::vector<Digit> digits;
  int64_t weight = 1;
  for (const int64_t d : shape.MinorToMajor()) {
    digits.insert(digits.begin(), {weight, shape.dim(d), shape.dim(d)});
    weight *= shape.dim(d);
  }
  for (const Dims& tile : *tiles) Apply(tile, digits);

  std::vector<Step> steps;
  Wide stride = 1;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    if (digit->live > 1)
      steps.push_back({digit->weight, static_cast<int64_t>(stride)});
    stride *= digit->extent;
    if (stride > kLargest) return std::nullopt;
  }
  std::ranges::sort(steps, {}, &Step::weight);
  std::vector<Step> fewest = {{1, 1}};
  for (const Step& step : steps) {
    const Step& last = fewest.back();
    if (step.weight % last.weight != 0 ||
        Wide{step.weight / last.weight} * last.stride != step.stride) {
      fewest.push_back(step);
    }
  }
  return fewest;
}

bool HasTiles(const Shape& shape) {
  const std::optional<std::vector<Dims>> tiles = TilesOf(shape);
  return !tiles || !tiles->empty();
}

}  // namespace

bool TilesCancel(const Shape& from, const Shape& to) {
  if ((!HasTiles(from) && !HasTiles(to)) || from.element_count() <= 0 ||
      to.element_count() <= 0) {
    return true;
  }
  const std::optional<std::vector<Step>> placement = PlacementOf(from);
  return placement && placement == PlacementOf(to) &&
         (placement->size() == 1 ||
          BitWidth(from.type()) == BitWidth(to.type()));
}

}  // namespace hlocheck

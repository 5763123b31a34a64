#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "check/report/difference.h"
#include "check/report/pages/figures.h"

namespace hlocheck {
namespace {

constexpr int64_t kMostColumns = 64;
constexpr int64_t kMostRows = 48;
constexpr int64_t kWidth = 768;
constexpr int64_t kLargestCell = 28;
constexpr int64_t kMostListed = 8;
// A wrong element this far under the worst one is the palest.
constexpr double kDecades = 4;

int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// The worst of the elements that a cell stands for.
struct Cell {
  auto badness() const { return std::pair(is_wrong, distance); }

  bool is_wrong = false;
  double distance = 0;
  int64_t element = -1;
};

// The last dimension runs across, and the others down. A vector is wrapped.
struct Grid {
  explicit Grid(const MarkedArray& array) {
    const Dims& dims = array.observed.dims();
    const int64_t count = array.observed.element_count();
    width = dims.size() > 1 && dims.back() > 1 ? dims.back()
                                               : std::min(count, kMostColumns);
    across = DivideUp(width, kMostColumns);
    down = DivideUp(DivideUp(count, width), kMostRows);
    columns = DivideUp(width, across);
    cells.resize(columns * DivideUp(DivideUp(count, width), down));
    for (int64_t i = 0; i < count; ++i) {
      const Cell it{array.is_wrong[i],
                    DistanceAt(array.expected, array.observed, i), i};
      Cell& cell = cells[i / width / down * columns + i % width / across];
      if (cell.element < 0 || it.badness() > cell.badness()) cell = it;
    }
  }

  int64_t width;  // In elements, as are the two sides of a cell.
  int64_t across;
  int64_t down;
  int64_t columns;
  std::vector<Cell> cells;
};

std::string IndexText(const Literal& array, int64_t i) {
  Dims index = RowMajorStrides(array.dims());
  for (size_t d = 0; d < index.size(); ++d)
    index[d] = i / index[d] % array.dims()[d];
  return absl::StrCat("[", absl::StrJoin(index, ","), "]");
}

Markup Drawing(const MarkedArray& array, const Grid& grid) {
  double farthest = 0;
  for (const Cell& cell : grid.cells) {
    if (cell.is_wrong && std::isfinite(cell.distance))
      farthest = std::max(farthest, cell.distance);
  }
  const int64_t side = std::min(kLargestCell, kWidth / grid.columns);
  Markup squares;
  for (int64_t k = 0; k < std::ssize(grid.cells); ++k) {
    const auto [is_wrong, distance, i] = grid.cells[k];
    if (i < 0) continue;
    const double heat =
        distance >= farthest
            ? 1
            : std::max(0.0, 1 + std::log10(distance / farthest) / kDecades);
    squares.Add(
        "<rect class='$0' x='$1' y='$2' width='$3' height='$3' opacity='$4'>"
        "<title>$5 is $6; the reference has $7</title></rect>\n",
        is_wrong       ? "wrong"
        : distance > 0 ? "legal"
                       : "same",
        k % grid.columns * side, k / grid.columns * side, side - 1,
        is_wrong ? 0.35 + 0.65 * heat : 0.6, IndexText(array.observed, i),
        array.observed.ElementToString(i), array.expected.ElementToString(i));
  }
  return Markup(
      "<div class='scroll'><svg role='img' aria-label='Heat map' width='$0' "
      "height='$1'>\n$2</svg></div>",
      grid.columns * side, std::ssize(grid.cells) / grid.columns * side,
      squares);
}

Markup FirstWrongElements(const MarkedArray& array) {
  Markup rows;
  for (int64_t i = 0, listed = 0;
       i < std::ssize(array.is_wrong) && listed < kMostListed; ++i) {
    if (!array.is_wrong[i]) continue;
    ++listed;
    rows.Add("<tr><td>$0</td><td>$1</td><td>$2</td></tr>\n",
             IndexText(array.observed, i), array.observed.ElementToString(i),
             array.expected.ElementToString(i));
  }
  return Markup(
      "<table><tr><th>First wrong</th><th>Is</th><th>Should be</th></tr>\n"
      "$0</table>",
      rows);
}

}  // namespace

Markup HeatMap(const MarkedArray& array) {
  if (array.is_wrong.empty()) return {};
  const Grid grid(array);
  return Markup(
      "<p><code>$0</code>: $1 of $2 elements are wrong.</p>$3"
      "<p class='faint'><span class='wrong'>■</span> wrong, and stronger if "
      "further off <span class='legal'>■</span> different but legal "
      "<span class='same'>■</span> equal. A row has $4 elements$5.</p>$6",
      array.observed.shape().ToString(),
      std::ranges::count(array.is_wrong, true), array.is_wrong.size(),
      Drawing(array, grid), grid.width,
      grid.across * grid.down == 1
          ? Markup()
          : Markup(", and a square shows the worst of $0 × $1", grid.down,
                   grid.across),
      FirstWrongElements(array));
}

}  // namespace hlocheck

#include <algorithm>
#include <vector>

#include "check/report/changes.h"
#include "check/report/pages/figures.h"

namespace hlocheck {
namespace {

constexpr int64_t kContext = 2;
constexpr int64_t kMostRows = 300;

// Marks the words between what the two lines begin and end with.
Markup Marked(std::string_view line, std::string_view other) {
  if (other.empty() || DefinedName(line) != DefinedName(other))
    return Markup("$0", line);
  size_t from = std::ranges::mismatch(line, other).in1 - line.begin();
  size_t to = line.rend() - std::mismatch(line.rbegin(), line.rend() - from,
                                          other.rbegin(), other.rend() - from)
                                .first;
  auto is_in_word = [&](size_t i) {
    return std::string_view(" ,(){}[]=").find(line[i]) == std::string::npos;
  };
  while (from > 0 && is_in_word(from - 1)) --from;
  while (to < line.size() && is_in_word(to)) ++to;
  return Markup("$0<mark>$1</mark>$2", line.substr(0, from),
                line.substr(from, to - from), line.substr(to));
}

Markup Cell(const std::string& line, const std::string& other,
            std::string_view change, std::string_view instruction) {
  const bool is_changed = !line.empty() && line != other;
  const bool is_wrong =
      !instruction.empty() && DefinedName(line) == instruction;
  return Markup("<td class='$0$1'>$2</td>", is_changed ? change : "",
                is_wrong ? " wrong" : "",
                is_changed ? Marked(Shortened(line), Shortened(other))
                           : Markup("$0", Shortened(line)));
}

// The changes and their context; if they are many, those around the
// instruction.
std::vector<int64_t> ShownRows(const std::vector<LinePair>& rows,
                               std::string_view instruction) {
  std::vector<int64_t> shown;
  int64_t center = 0;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    const bool is_wrong =
        !instruction.empty() && DefinedName(rows[i].before) == instruction;
    if (rows[i].before == rows[i].after && !is_wrong) continue;
    for (int64_t k =
             std::max(i - kContext, shown.empty() ? 0 : shown.back() + 1);
         k < std::min(i + kContext + 1, std::ssize(rows)); ++k) {
      shown.push_back(k);
    }
    if (is_wrong) center = std::ssize(shown);
  }
  const int64_t count = std::min(std::ssize(shown), kMostRows);
  const int64_t first =
      std::clamp<int64_t>(center - count * 3 / 4, 0, std::ssize(shown) - count);
  return {shown.begin() + first, shown.begin() + first + count};
}

}  // namespace

Markup SideBySide(const Module& before, const Module& after,
                  std::string_view instruction) {
  const std::vector<LinePair> rows = AlignedLines(before, after);
  Markup table("<table><tr><th>Before</th><th>After</th></tr>\n");
  int64_t next = 0;
  auto skip_to = [&](int64_t row) {
    if (row == next) return;
    const int64_t changed =
        std::count_if(rows.begin() + next, rows.begin() + row,
                      [](const LinePair& it) { return it.before != it.after; });
    table.Add(
        "<tr><td class='gap' colspan=2>$0 $1, $2</td></tr>\n", row - next,
        row - next == 1 ? "line" : "lines",
        changed == 0 ? Markup("unchanged") : Markup("$0 changed", changed));
  };
  for (const int64_t i : ShownRows(rows, instruction)) {
    skip_to(i);
    table.Add("<tr>$0$1</tr>\n",
              Cell(rows[i].before, rows[i].after, "gone", instruction),
              Cell(rows[i].after, rows[i].before, "new", instruction));
    next = i + 1;
  }
  skip_to(std::ssize(rows));
  table.Add("</table>");
  return table;
}

}  // namespace hlocheck

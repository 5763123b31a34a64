#include "hlo/suggestion.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace hlocheck {
namespace {

constexpr size_t kLongestName = 100;
constexpr size_t kShortestPart = 4;

// Two neighbours that trade places are one edit.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& best = edits[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      best = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                       edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = std::min(best, edits[i - 2][j - 2] + 1);
    }
  }
  return edits[a.size()][b.size()];
}

const std::string* Nearest(std::string_view typed,
                           std::span<const std::string> known) {
  const std::string name = absl::AsciiStrToLower(typed.substr(0, kLongestName));
  const size_t letters = std::ranges::count_if(name, absl::ascii_isalnum);
  const size_t most = std::max<size_t>(1, letters / 3);
  const std::string* nearest = nullptr;
  size_t least = SIZE_MAX;
  for (const std::string& candidate : known) {
    const size_t distance = EditDistance(name, candidate);
    const bool is_part =
        letters >= kShortestPart && absl::StrContains(candidate, name);
    if (distance > 0 && distance < least && (distance <= most || is_part)) {
      least = distance;
      nearest = &candidate;
    }
    if (distance == 0 && typed != candidate) return &candidate;
  }
  return nearest;
}

}  // namespace

absl::Status UnknownName(std::string_view kind, std::string_view name,
                         std::span<const std::string> known,
                         std::string_view hint) {
  const std::string* nearest = Nearest(name, known);
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown ", kind, " \"", name, "\"; ",
      nearest != nullptr ? absl::StrCat("did you mean \"", *nearest, "\"?")
      : hint.empty() ? absl::StrCat("there are ", absl::StrJoin(known, ", "))
                     : std::string(hint)));
}

}  // namespace hlocheck

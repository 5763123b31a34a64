#include "hlo/io/arrays/array_names.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace hlocheck {
namespace {

using SlotsByKey = absl::flat_hash_map<std::string, std::vector<size_t>>;

std::string_view WithoutNumber(std::string_view name) {
  const size_t dot = name.find_last_not_of("0123456789");
  return dot != name.npos && name[dot] == '.' ? name.substr(0, dot) : name;
}

// Some versions of JAX escape the quotes in params['w'] once more.
std::string Plain(std::string_view op_name) {
  return absl::StrReplaceAll(op_name, {{"\\", ""}});
}

SlotsByKey KeysOf(std::span<const ArraySlot> slots) {
  SlotsByKey keys;
  for (size_t i = 0; i < slots.size(); ++i) {
    const std::string stem(WithoutNumber(slots[i].name));
    keys[stem].push_back(i);
    if (Plain(slots[i].op_name) != stem)
      keys[Plain(slots[i].op_name)].push_back(i);
  }
  // These leave no doubt, and the last least of all.
  for (size_t i = 0; i < slots.size(); ++i) keys[slots[i].name] = {i};
  for (size_t i = 0; i < slots.size(); ++i) keys[absl::StrCat("arr_", i)] = {i};
  keys.erase("");
  return keys;
}

std::string Listed(std::span<const std::string> names) {
  constexpr size_t kMostShown = 12;
  std::string list;
  for (const std::string& name :
       names.first(std::min(names.size(), kMostShown)))
    absl::StrAppend(&list, list.empty() ? "" : ", ", name);
  return absl::StrCat(list, names.size() > kMostShown ? "..." : "");
}

std::string Quoted(std::string_view key) {
  return absl::StrCat("\"", key, "\"");
}

absl::Status Unmatched(std::string_view cause,
                       std::span<const std::string> keys,
                       std::span<const ArraySlot> slots) {
  std::vector<std::string> wanted;
  for (const ArraySlot& slot : slots) {
    wanted.push_back(slot.name.empty() ? absl::StrCat("arr_", wanted.size())
                                       : slot.name);
  }
  return absl::InvalidArgumentError(absl::StrCat(
      cause, "; the file has ", Listed(keys), ", and the module takes ",
      wanted.empty() ? "none" : Listed(wanted),
      ". Use those names, or save by position: np.savez(file, a, b, ...)"));
}

}  // namespace

absl::StatusOr<std::vector<size_t>> MatchKeys(
    std::span<const std::string> keys, std::span<const ArraySlot> slots) {
  if (keys.size() == 1 && slots.size() == 1 && !keys[0].starts_with("arr_"))
    return std::vector<size_t>{0};
  const SlotsByKey known = KeysOf(slots);
  std::vector<std::optional<size_t>> chosen(slots.size());
  for (size_t k = 0; k < keys.size(); ++k) {
    const auto found = known.find(absl::StripPrefix(keys[k], "%"));
    if (found == known.end())
      return Unmatched(absl::StrCat("nothing is named ", Quoted(keys[k])), keys,
                       slots);
    const std::vector<size_t>& meant = found->second;
    if (meant.size() > 1) {
      return Unmatched(
          absl::StrCat(Quoted(keys[k]), " could be for ", slots[meant[0]].role,
                       " or for ", slots[meant[1]].role),
          keys, slots);
    }
    if (const std::optional<size_t> other =
            std::exchange(chosen[meant[0]], k)) {
      return Unmatched(
          absl::StrCat(Quoted(keys[*other]), " and ", Quoted(keys[k]),
                       " are both for ", slots[meant[0]].role),
          keys, slots);
    }
  }
  std::vector<size_t> order;
  for (const std::optional<size_t>& key : chosen) {
    if (!key)
      return Unmatched(absl::StrCat(slots[order.size()].role, " has no array"),
                       keys, slots);
    order.push_back(*key);
  }
  return order;
}

}  // namespace hlocheck

#include "hlo/attributes.h"

#include <algorithm>

#include "absl/log/check.h"

namespace hlocheck {
namespace {

struct AttributeInfo {
  std::string_view name;
  AttributeValue absent;
};

const std::vector<AttributeInfo>& Table() {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `type` is a type.
#define HLOCHECK_ROW(key, spelling, type, absent) {spelling, type{absent}},
  static const auto* const kTable =
      new std::vector<AttributeInfo>{HLOCHECK_ATTRIBUTES(HLOCHECK_ROW)};
#undef HLOCHECK_ROW
  return *kTable;
}

}  // namespace

std::string_view NameOf(AttributeId id) {
  return Table()[static_cast<int>(id)].name;
}

const AttributeValue& DefaultValue(AttributeId id) {
  return Table()[static_cast<int>(id)].absent;
}

Attributes::Attributes() = default;
Attributes::Attributes(const Attributes&) = default;
Attributes::Attributes(Attributes&&) noexcept = default;
Attributes& Attributes::operator=(const Attributes&) = default;
Attributes& Attributes::operator=(Attributes&&) noexcept = default;
Attributes::~Attributes() = default;

bool Attributes::Has(AttributeId id) const {
  return std::ranges::find(entries_, id, &Entry::first) != entries_.end();
}

const AttributeValue& Attributes::GetValue(AttributeId id) const {
  const auto found = std::ranges::find(entries_, id, &Entry::first);
  return found == entries_.end() ? DefaultValue(id) : found->second;
}

void Attributes::SetValue(AttributeId id, AttributeValue&& value) {
  CHECK(value.index() == DefaultValue(id).index());
  const auto found = std::ranges::find(entries_, id, &Entry::first);
  if (found == entries_.end()) {
    entries_.emplace_back(id, std::move(value));
  } else {
    found->second = std::move(value);
  }
}

void Attributes::Erase(AttributeId id) {
  std::erase_if(entries_,
                [&](const Entry& entry) { return entry.first == id; });
}

Order OrderOf(const Attributes& compare) {
  const std::string& order = compare.Get(attr::kComparisonOrder).word;
  if (order == "WEAK") return Order::kWeak;
  const bool is_total = order == "TOTAL" ||
                        compare.Get(attr::kComparisonType).word == "TOTALORDER";
  return is_total ? Order::kTotal : Order::kPartial;
}

void SetOrder(Order order, Attributes& compare) {
  compare.Erase(AttributeId::kComparisonOrder);
  compare.Erase(AttributeId::kComparisonType);
  if (order == Order::kWeak) compare.Set(attr::kComparisonOrder, {"WEAK"});
  if (order == Order::kTotal)
    compare.Set(attr::kComparisonType, {"TOTALORDER"});
}

bool Attributes::operator==(const Attributes& other) const {
  auto agrees = [&](const Entry& entry) {
    return GetValue(entry.first) == other.GetValue(entry.first);
  };
  return std::ranges::all_of(entries_, agrees) &&
         std::ranges::all_of(other.entries_, agrees);
}

}  // namespace hlocheck

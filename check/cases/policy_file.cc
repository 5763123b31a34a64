#include "check/cases/policy_file.h"

#include <algorithm>
#include <filesystem>
#include <variant>

#include "absl/strings/str_cat.h"
#include "hlo/io/file.h"
#include "hlo/status_macros.h"
#include "hlo/suggestion.h"
#include "interpreter/envelope/elements/function_error.h"
#include "nlohmann/json.hpp"

namespace hlocheck {
namespace {

struct Field {
  const char* name;
  std::variant<bool Policy::*, double Policy::*, UlpTable Policy::*> member;
};

constexpr Field kFields[] = {
    {"exact", &Policy::exact},
    {"function_error", &Policy::function_error},
    {"f16_function_error", &Policy::f16_function_error},
    {"division_error", &Policy::division_error},
    {"function_ulps", &Policy::function_ulps},
    {"highest_function_ulps", &Policy::highest_function_ulps},
    {"product_error", &Policy::product_error},
    {"high_product_error", &Policy::high_product_error},
    {"highest_product_error", &Policy::highest_product_error},
    {"f8_sum_error", &Policy::f8_sum_error},
    {"tf32_from_products", &Policy::tf32_from_products},
    {"truncates_sums", &Policy::truncates_sums},
    {"sums_in_result_type", &Policy::sums_in_result_type},
    {"exceeds_algorithms", &Policy::exceeds_algorithms},
    {"contracts", &Policy::contracts},
    {"excess_precision", &Policy::excess_precision},
    {"flushes_subnormals", &Policy::flushes_subnormals},
    {"open_integer_results", &Policy::open_integer_results},
    {"reorders_combiners", &Policy::reorders_combiners},
    {"open_default_rng", &Policy::open_default_rng},
    {"open_named_rng", &Policy::open_named_rng},
    {"min_max_drop_nan", &Policy::min_max_drop_nan},
    {"rewrites", &Policy::rewrites}};

Json JsonOf(bool flag) { return flag; }
Json JsonOf(double number) { return number; }
Json JsonOf(const UlpTable& table) {
  Json json = Json::object();
  for (const auto& [function, row] : table) {
    for (const auto& [type, ulps] : row) json[function][NameOf(type)] = ulps;
  }
  return json;
}

absl::Status Read(const std::string& key, const Json& json, bool& flag) {
  if (!json.is_boolean())
    return absl::InvalidArgumentError(key + " must be true or false");
  flag = json.get<bool>();
  return absl::OkStatus();
}

absl::Status Read(const std::string& key, const Json& json, double& number) {
  if (!json.is_number() || json < 0) {
    return absl::InvalidArgumentError(key +
                                      " must be a number, and not negative");
  }
  number = json.get<double>();
  return absl::OkStatus();
}

absl::Status Read(const std::string& key, const Json& json, UlpTable& table) {
  if (!json.is_object()) {
    return absl::InvalidArgumentError(
        key + R"( must be a table, such as {"log": {"f32": 100}})");
  }
  const std::vector<std::string> functions = ApproximateFunctions();
  for (const auto& [function, given] : json.items()) {
    if (std::ranges::count(functions, function) == 0)
      return UnknownName("function", function, functions);
    const Json row = given.is_object() ? given : Json{{"f32", given}};
    for (const auto& [name, ulps] : row.items()) {
      const std::string path = absl::StrCat(key, ".", function, ".", name);
      const std::optional<ElementType> type = ElementTypeFromName(name);
      if (!type || !IsFloat(*type))
        return absl::InvalidArgumentError(path + " names no float type");
      RETURN_IF_ERROR(Read(path, ulps, table[function][*type]));
    }
  }
  return absl::OkStatus();
}

// A figure for all functions, or for all products, outranks the finer ones of
// the base.
void DropFinerFigures(const Json& json, Policy& policy) {
  for (UlpTable* table :
       {&policy.function_ulps, &policy.highest_function_ulps}) {
    std::erase_if(*table, [&](const auto& row) {
      return json.contains(IsDivision(row.first) ? "division_error"
                                                 : "function_error");
    });
  }
  if (const Json error = json.value("product_error", Json());
      error.is_number()) {
    policy.high_product_error = error.get<double>();
    policy.highest_product_error =
        std::min(policy.highest_product_error, error.get<double>());
  }
}

Json FieldsOf(const Policy& policy) {
  Json json;
  for (const Field& field : kFields) {
    std::visit([&](auto member) { json[field.name] = JsonOf(policy.*member); },
               field.member);
  }
  return json;
}

}  // namespace

Json PolicyJson(const Policy& policy) {
  const absl::StatusOr<const Policy*> known = FindPolicy(policy.name);
  return known.ok() && FieldsOf(**known) == FieldsOf(policy) ? Json(policy.name)
                                                             : FieldsOf(policy);
}

absl::StatusOr<Policy> PolicyFromJson(const Json& json) {
  const Json base = json.is_object() ? json.value("base", Json("ieee")) : json;
  if (!base.is_string())
    return absl::InvalidArgumentError(
        "a policy is a name, or an object whose base is one");
  ASSIGN_OR_RETURN(const Policy* known, FindPolicy(base.get<std::string>()));
  Policy policy = *known;
  if (!json.is_object()) return policy;
  policy.name = "custom";
  DropFinerFigures(json, policy);
  for (const auto& [key, value] : json.items()) {
    if (key == "base") continue;
    const Field* field = std::ranges::find(kFields, key, &Field::name);
    if (field == std::end(kFields))
      return absl::InvalidArgumentError(
          absl::StrCat("a policy has no \"", key, "\""));
    RETURN_IF_ERROR(std::visit(
        [&](auto member) { return Read(key, value, policy.*member); },
        field->member));
  }
  return policy;
}

absl::StatusOr<Policy> LoadPolicy(const std::string& name_or_path) {
  const absl::StatusOr<const Policy*> known = FindPolicy(name_or_path);
  if (known.ok()) return **known;
  if (std::error_code error; !std::filesystem::exists(name_or_path, error))
    return known.status();
  ASSIGN_OR_RETURN(const std::string text, ReadFile(name_or_path));
  absl::StatusOr<Policy> policy;
  try {
    policy = PolicyFromJson(Json::parse(text));
  } catch (const Json::exception& error) {
    policy = absl::InvalidArgumentError(error.what());
  }
  if (policy.ok()) return policy;
  return absl::InvalidArgumentError(
      absl::StrCat(name_or_path, ": ", policy.status().message()));
}

}  // namespace hlocheck

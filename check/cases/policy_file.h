// Policies as JSON: {"base": "xla-cpu", "function_error": 64}.

#ifndef CHECK_CASES_POLICY_FILE_H_
#define CHECK_CASES_POLICY_FILE_H_

#include <string>

#include "absl/status/statusor.h"
#include "check/report/report_json.h"
#include "interpreter/envelope/policy.h"

namespace hlocheck {

// A built-in policy's name, or else the path of a file.
absl::StatusOr<Policy> LoadPolicy(const std::string& name_or_path);

// A built-in policy is just its name.
Json PolicyJson(const Policy& policy);
absl::StatusOr<Policy> PolicyFromJson(const Json& json);

}  // namespace hlocheck

#endif  // CHECK_CASES_POLICY_FILE_H_

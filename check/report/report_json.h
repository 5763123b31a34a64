// Writes a report as JSON, for programs to read. docs/commands.md gives the
// keys.

#ifndef CHECK_REPORT_REPORT_JSON_H_
#define CHECK_REPORT_REPORT_JSON_H_

#include <string>

#include "check/report/report.h"
#include "nlohmann/json_fwd.hpp"

namespace hlocheck {

using Json = nlohmann::ordered_json;

// Null if nothing failed.
Json CulpritJson(const Report& report);
Json ReportJson(const Conclusion& conclusion);
// A tuple is a list, and all else has `type` and `dims`.
Json ShapeJson(const Shape& shape);

// Bytes that are not UTF-8, which a module's metadata may hold, are replaced.
std::string JsonText(const Json& json);

}  // namespace hlocheck

#endif  // CHECK_REPORT_REPORT_JSON_H_

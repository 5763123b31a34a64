#include "hlo/calls/call_options.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "hlo/io/text/annotation_text.h"

namespace hlocheck {

CallOptions::CallOptions(const Instruction& custom_call) {
  if (const std::string* config =
          FindAnnotation(custom_call.annotations, "backend_config"))
    text_ = absl::StrReplaceAll(*config, {{" ", ""}, {"\"", ""}});
}

std::optional<int64_t> CallOptions::Integer(std::string_view name) const {
  int64_t value = 0;
  if (!absl::SimpleAtoi(Value(name), &value)) return std::nullopt;
  return value;
}

std::string_view CallOptions::Value(std::string_view name) const {
  for (std::string_view part : absl::StrSplit(text_, absl::ByAnyChar("{,:}"))) {
    if (absl::ConsumePrefix(&part, name) && absl::ConsumePrefix(&part, "="))
      return part;
  }
  return "";
}

}  // namespace hlocheck

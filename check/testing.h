// What the tests of judges share.

#ifndef CHECK_TESTING_H_
#define CHECK_TESTING_H_

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "check/judges/inputs.h"
#include "check/judges/obligation.h"
#include "hlo/io/parser.h"

namespace hlocheck {

inline constexpr std::string_view kSums = R"(
  sum { a = f32[] parameter(0) b = f32[] parameter(1) c = add(a, b) }
  most { a = f32[] parameter(0) b = f32[] parameter(1) c = maximum(a, b) })";

// From the instructions of each entry, on ordinary inputs.
inline Obligation PairOf(std::string_view before, std::string_view after,
                         std::string_view callees = kSums) {
  auto parse = [&](std::string_view entry) {
    return ParseModule(absl::StrCat(callees, "\nENTRY e {\n", entry, "\n}"))
        .value();
  };
  const Obligation pair{{parse(before)}, {parse(after)}};
  return pair.On(RandomArguments(*pair.before.module.entry, 1));
}

// An array of this shape that is full of one value.
inline std::string Full(std::string_view name, std::string_view shape,
                        std::string_view value) {
  return absl::StrCat(" ", name, "0 = ", shape.substr(0, shape.find('[')),
                      "[] constant(", value, ") ", name, " = ", shape,
                      " broadcast(", name, "0), dimensions={} ");
}

inline JudgingRules XlaRules() { return {**FindPolicy("xla-cpu")}; }

}  // namespace hlocheck

#endif  // CHECK_TESTING_H_

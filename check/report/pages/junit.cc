#include "check/report/pages/junit.h"

#include <algorithm>

#include "check/report/pages/markup.h"

namespace hlocheck {

std::string JunitXml(std::string_view suite, std::span<const TestCase> cases,
                     double seconds) {
  using enum TestCase::Result;
  Markup elements;
  for (const TestCase& it : cases) {
    elements.Add("<testcase classname=\"$0\" name=\"$1\">$2</testcase>\n",
                 suite, it.name,
                 it.result == kPassed
                     ? Markup("<system-out>$0</system-out>", it.text)
                     : Markup("<$0 message=\"$1\">$2</$0>",
                              it.result == kFailure ? "failure"
                              : it.result == kError ? "error"
                                                    : "skipped",
                              it.message, it.text));
  }
  auto count = [&](TestCase::Result result) {
    return std::ranges::count(cases, result, &TestCase::result);
  };
  return Markup(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="$0" tests="$1" failures="$2" errors="$3" skipped="$4" time="$5">
$6</testsuite>
</testsuites>
)",
                suite, cases.size(), count(kFailure), count(kError),
                count(kSkipped), seconds, elements)
      .text();
}

}  // namespace hlocheck

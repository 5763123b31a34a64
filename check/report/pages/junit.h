// JUnit's XML, which CI systems show.

#ifndef CHECK_REPORT_PAGES_JUNIT_H_
#define CHECK_REPORT_PAGES_JUNIT_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace hlocheck {

struct TestCase {
  enum class Result : uint8_t { kPassed, kFailure, kError, kSkipped };

  std::string name{};
  Result result = Result::kPassed;
  std::string message{};
  std::string text{};
};

std::string JunitXml(std::string_view suite, std::span<const TestCase> cases,
                     double seconds);

}  // namespace hlocheck

#endif  // CHECK_REPORT_PAGES_JUNIT_H_

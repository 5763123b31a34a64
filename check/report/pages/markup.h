// HTML or XML in which only string literals can be tags.

#ifndef CHECK_REPORT_PAGES_MARKUP_H_
#define CHECK_REPORT_PAGES_MARKUP_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/substitute.h"

namespace hlocheck {

class Markup {
 public:
  Markup() = default;
  // Puts the parts in place of $0, $1 and so on. Strings are escaped, for an
  // element or a quoted attribute.
  template <size_t N, typename... Parts>
  explicit Markup(const char (&form)[N], const Parts&... parts) {
    Add(form, parts...);
  }

  template <size_t N, typename... Parts>
  void Add(const char (&form)[N], const Parts&... parts) {
    absl::SubstituteAndAppend(&text_, std::string_view(form), TextOf(parts)...);
  }

  const std::string& text() const { return text_; }
  bool empty() const { return text_.empty(); }

 private:
  static const std::string& TextOf(const Markup& part) { return part.text_; }
  static std::string TextOf(std::string_view text);
  static std::string TextOf(double number);

  std::string text_;
};

}  // namespace hlocheck

#endif  // CHECK_REPORT_PAGES_MARKUP_H_

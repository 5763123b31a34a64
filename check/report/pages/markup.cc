#include "check/report/pages/markup.h"

#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "check/report/report_text.h"

namespace hlocheck {

std::string Markup::TextOf(std::string_view text) {
  // XML allows neither of the last two, even as references.
  return absl::StrReplaceAll(Printable(text), {{"&", "&amp;"},
                                               {"<", "&lt;"},
                                               {">", "&gt;"},
                                               {"\"", "&quot;"},
                                               {"'", "&#39;"},
                                               {"\uFFFE", "\uFFFD"},
                                               {"\uFFFF", "\uFFFD"}});
}

std::string Markup::TextOf(double number) {
  return absl::StrFormat("%.*f", number == std::floor(number) ? 0 : 2, number);
}

}  // namespace hlocheck

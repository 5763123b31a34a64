#include "check/report/pages/page.h"

#include <algorithm>
#include <vector>

#include "check/report/changes.h"
#include "check/report/pages/style.h"
#include "check/version.h"
#include "hlo/io/file.h"

namespace hlocheck {
namespace {

constexpr int64_t kMostLines = 120;

}  // namespace

std::string Page(std::string_view title, const Markup& body) {
  return Markup(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>$0</title>
<style>$1</style>
<main class="hlocheck">
$2
<footer>$3</footer>
</main>
)",
                title, Markup(kStyle), body, VersionLine())
      .text();
}

Markup Section(std::string_view id, std::string_view heading,
               const Markup& body) {
  if (body.empty()) return {};
  return Markup("<section class='$0'><h2>$1</h2>\n$2</section>\n", id, heading,
                body);
}

Markup VerdictChip(std::string_view verdict) {
  return Markup("<span class='chip $0'>$0</span>", verdict);
}

Markup Bar(double share, std::string_view verdict) {
  return Markup("<span class='bar $0'><i style='width:$1%'></i></span>",
                verdict, 100 * std::clamp(share, 0.0, 1.0));
}

Markup Reproducer(const std::string& folder, std::string_view command) {
  Markup markup;
  if (const absl::StatusOr<Module> module = LoadModule(folder + "/module.hlo");
      module.ok()) {
    const std::vector<std::string> lines = CodeLines(*module);
    markup.Add("<pre>");
    for (int64_t i = 0; i < std::min(std::ssize(lines), kMostLines); ++i)
      markup.Add("$0\n", Shortened(lines[i]));
    if (std::ssize(lines) > kMostLines)
      markup.Add("… and $0 more lines", std::ssize(lines) - kMostLines);
    markup.Add("</pre>");
  }
  markup.Add("<pre class='command'>$0</pre>\n", command);
  return markup;
}

}  // namespace hlocheck

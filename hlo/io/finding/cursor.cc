#include "hlo/io/finding/cursor.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/ascii.h"

namespace hlocheck {
namespace {

constexpr size_t kLongestMargin = 1024;
constexpr int kLinesCompared = 3;

// Takes a number, a word or one other character off the front.
std::string_view TakePiece(std::string_view& text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  size_t length = std::min<size_t>(text.size(), 1);
  for (const auto is_alike : {absl::ascii_isdigit, absl::ascii_isalpha}) {
    if (length == 0 || !is_alike(text[0])) continue;
    while (length < text.size() && is_alike(text[length])) ++length;
  }
  const std::string_view piece = text.substr(0, length);
  text.remove_prefix(length);
  return piece;
}

// The lengths of the longest starts of `a` and of `b` that are alike.
std::pair<size_t, size_t> AlikeStarts(std::string_view a, std::string_view b) {
  std::pair<size_t, size_t> lengths;
  for (std::string_view rest_a = a, rest_b = b;;) {
    const std::string_view x = TakePiece(rest_a);
    const std::string_view y = TakePiece(rest_b);
    if (x.empty() || y.empty()) return lengths;
    if (x != y && !(absl::ascii_isdigit(x[0]) && absl::ascii_isdigit(y[0])))
      return lengths;
    lengths = {a.size() - rest_a.size(), b.size() - rest_b.size()};
  }
}

// What `lead` has in common with the lines after the one that holds `offset`,
// as far as those are sure to belong together.
std::string_view SharedMargin(std::string_view lead, std::string_view text,
                              size_t offset, int64_t& work) {
  lead = absl::StripTrailingAsciiWhitespace(lead.substr(0, kLongestMargin));
  std::string_view line = RestOfLine(text, offset);
  int64_t depth = 0;
  for (int compared = 0; compared < kLinesCompared && !lead.empty();) {
    depth += std::ranges::count(line, '{') - std::ranges::count(line, '}');
    offset += line.size() + 1;
    work += std::ssize(line) + 1;
    const bool has_closed =
        compared > 0 && depth <= 0 && line.find('}') != line.npos;
    if (offset >= text.size() || has_closed) break;
    line = RestOfLine(text, offset);
    if (absl::StripLeadingAsciiWhitespace(line).empty()) continue;
    lead = lead.substr(0, AlikeStarts(lead, line).first);
    ++compared;
  }
  return lead;
}

}  // namespace

bool IsNameCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '-';
}

std::string_view RestOfLine(std::string_view text, size_t offset) {
  text.remove_prefix(offset);
  return text.substr(0, text.find('\n'));
}

size_t StringLength(std::string_view text, std::string_view quote) {
  bool is_escaped = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\n') return i;
    if (!is_escaped && !quote.empty() && text[i] == quote[0] &&
        text.substr(i).starts_with(quote)) {
      return i;
    }
    is_escaped = !is_escaped && text[i] == '\\';
  }
  return text.size();
}

std::optional<size_t> MarginLength(std::string_view line,
                                   std::string_view margin) {
  const auto [of_margin, of_line] = AlikeStarts(margin, line);
  if (of_margin < margin.size()) return std::nullopt;
  return of_line;
}

Cursor::Cursor(std::string_view text, size_t line_start, size_t offset,
               int64_t& work)
    : text_(text),
      margin_(SharedMargin(text.substr(line_start, offset - line_start), text,
                           offset, work)),
      offset_(offset),
      work_(&work) {}

void Cursor::Advance(size_t length) {
  offset_ += length;
  *work_ += static_cast<int64_t>(length);
}

bool Cursor::SkipBlanks() {
  bool has_ended_line = false;
  bool is_in_comment = false;
  while (offset_ < text_.size()) {
    if (text_[offset_] == '\n') {
      has_ended_line = true;
      Advance(1);
      if (!margin_.empty())
        Advance(MarginLength(RestOfLine(text_, offset_), margin_).value_or(0));
    } else if (rest().starts_with(is_in_comment ? "*/" : "/*")) {
      is_in_comment = !is_in_comment;
      Advance(2);
    } else if (is_in_comment || absl::ascii_isspace(text_[offset_])) {
      Advance(1);
    } else if (rest().starts_with("//")) {
      Advance(RestOfLine(text_, offset_).size());
    } else {
      break;
    }
  }
  return has_ended_line;
}

bool Cursor::AtEnd() {
  SkipBlanks();
  return offset_ == text_.size();
}

bool Cursor::At(std::string_view token) {
  SkipBlanks();
  return rest().starts_with(token);
}

bool Cursor::Accept(std::string_view token) {
  if (!At(token)) return false;
  Advance(token.size());
  return true;
}

bool Cursor::AcceptWord(std::string_view word) {
  return At(word) &&
         (rest().size() == word.size() ||
          !IsNameCharacter(rest()[word.size()])) &&
         Accept(word);
}

std::string_view Cursor::Name() {
  Accept("%");
  const size_t start = offset_;
  while (offset_ < text_.size() && IsNameCharacter(text_[offset_])) Advance(1);
  return Since(start);
}

void Cursor::SkipToken() {
  if (IsNameCharacter(text_[offset_])) {
    Name();
    return;
  }
  const bool is_string = text_[offset_] == '"';
  Advance(1);
  if (!is_string) return;
  Advance(StringLength(rest(), "\""));
  if (rest().starts_with('"')) Advance(1);
}

bool Cursor::SkipItem() {
  int64_t depth = 0;
  do {
    if (AtEnd()) return false;
    const char c = text_[offset_];
    if (c == '{' || c == '(' || c == '[') ++depth;
    if (c == '}' || c == ')' || c == ']') --depth;
    SkipToken();
  } while (depth > 0);
  return true;
}

std::string Cursor::CutOut(size_t start) const {
  const std::string_view before = text_.substr(0, start);
  std::string kept(std::ranges::count(before, '\n'), '\n');
  kept.append(start - (before.rfind('\n') + 1), ' ');
  size_t at = kept.size();
  kept.append(Since(start));
  while ((at = kept.find('\n', at)) != std::string::npos) {
    ++at;
    std::fill_n(kept.begin() + at,
                MarginLength(RestOfLine(kept, at), margin_).value_or(0), ' ');
  }
  return kept;
}

}  // namespace hlocheck

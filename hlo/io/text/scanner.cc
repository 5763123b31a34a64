#include "hlo/io/text/scanner.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace hlocheck {
namespace {

bool IsWordCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '-';
}

// The file may be anything, and its bytes must not drive the user's terminal.
std::string Printable(std::string_view text) {
  std::string printable(text);
  for (char& c : printable) {
    if (!absl::ascii_isprint(c)) c = absl::ascii_isspace(c) ? ' ' : '?';
  }
  return printable;
}

}  // namespace

absl::Status ErrorInText(std::string_view file, std::string_view text,
                         TextPosition position, std::string_view message) {
  for (int32_t i = 1; i < position.line; ++i) {
    text.remove_prefix(text.find('\n') + 1);
  }
  text = text.substr(0, text.find('\n'));
  // A constant's line can be megabytes long.
  constexpr size_t kContext = 100;
  const size_t column = position.column - 1;
  const size_t first = column - std::min(column, kContext);
  return absl::InvalidArgumentError(absl::StrCat(
      file, ":", position.line, ":", position.column, ": ", message, "\n",
      absl::StripTrailingAsciiWhitespace(
          Printable(text.substr(first, column - first + kContext))),
      "\n", std::string(column - first, ' '), "^"));
}

Scanner::Scanner(std::string_view file, std::string_view text,
                 const ReadLimits& limits)
    : file_(file), text_(text), budget_(limits) {}

void Scanner::Check(size_t offset, const absl::Status& status) {
  if (!status.ok()) FailAt(offset, status.message());
}

void Scanner::FailAt(size_t offset, std::string_view message) {
  if (ok()) status_ = ErrorInText(file_, text_, PositionOf(offset), message);
  end_ = next_ = text_.size();
}

void Scanner::LackAt(size_t offset, std::string_view what) {
  if (!ok()) return;
  FailAt(offset, absl::StrCat("hlocheck does not know ", what));
  status_ = absl::UnimplementedError(status_.message());
}

void Scanner::FailExpecting(std::string_view what) {
  if (AtEnd()) {
    FailAt(end_, absl::StrCat("expected ", what, ", but the text ends"));
    return;
  }
  const size_t length = std::clamp<size_t>(PeekWord().size(), 1, 40);
  const std::string_view found = text_.substr(next_, length);
  Fail(absl::StrCat("expected ", what, ", found '", absl::CHexEscape(found),
                    "'",
                    absl::ascii_isprint(found[0])
                        ? ""
                        : " (HLO text is ASCII outside of strings)"));
}

size_t Scanner::offset() {
  while (next_ < text_.size()) {
    const std::string_view rest = text_.substr(next_);
    if (absl::ascii_isspace(rest[0])) {
      ++next_;
    } else if (rest.starts_with("//")) {
      next_ = std::min(text_.find('\n', next_), text_.size());
    } else if (rest.starts_with("/*")) {
      const size_t close = text_.find("*/", next_ + 2);
      if (close == std::string_view::npos) {
        FailAt(next_, "the comment never ends");
      } else {
        next_ = close + 2;
      }
    } else {
      break;
    }
  }
  return next_;
}

void Scanner::Rewind(size_t offset) {
  if (ok()) end_ = next_ = offset;
}

TextPosition Scanner::PositionOf(size_t offset) {
  if (offset < counted_) {
    counted_ = 0;
    counted_position_ = {};
  }
  for (; counted_ < offset; ++counted_) {
    ++counted_position_.column;
    if (text_[counted_] == '\n') {
      counted_position_ = {counted_position_.line + 1, 1};
    }
  }
  return counted_position_;
}

std::string_view Scanner::Since(size_t offset) const {
  return text_.substr(offset, end_ - offset);
}

char Scanner::Peek() { return AtEnd() ? '\0' : text_[next_]; }

std::string_view Scanner::Take(size_t length) {
  const std::string_view taken = text_.substr(next_, length);
  end_ = next_ += taken.size();
  return taken;
}

bool Scanner::Accept(std::string_view punctuation) {
  if (!text_.substr(offset()).starts_with(punctuation)) return false;
  Take(punctuation.size());
  return true;
}

void Scanner::Expect(std::string_view punctuation) {
  if (!Accept(punctuation)) FailExpecting(absl::StrCat("'", punctuation, "'"));
}

bool Scanner::AcceptWord(std::string_view word) {
  return PeekWord() == word && Accept(word);
}

std::string_view Scanner::PeekWord() {
  const std::string_view rest = text_.substr(offset());
  return rest.substr(
      0, std::ranges::find_if_not(rest, IsWordCharacter) - rest.begin());
}

std::string_view Scanner::Word() {
  const size_t length = PeekWord().size();
  if (length == 0) FailExpecting("a name");
  return Take(length);
}

std::string_view Scanner::Name() {
  Accept("%");
  return Word();
}

int64_t Scanner::Integer() {
  const char* first = text_.data() + offset();
  int64_t value = 0;
  const auto [last, error] =
      std::from_chars(first, text_.data() + text_.size(), value);
  if (error != std::errc()) {
    FailExpecting("a 64-bit integer");
    return 0;
  }
  Take(last - first);
  return value;
}

std::string_view Scanner::NumberText() {
  size_t end = offset();
  while (end < text_.size() &&
         (IsWordCharacter(text_[end]) || text_[end] == '+')) {
    ++end;
  }
  if (end == next_) FailExpecting("a number");
  return Take(end - next_);
}

size_t Scanner::EndOfString(size_t quote) {
  for (size_t i = quote + 1; i < text_.size(); ++i) {
    if (text_[i] == '"') return i + 1;
    if (text_[i] == '\\') ++i;
  }
  FailAt(quote, "the string never ends");
  return text_.size();
}

std::string Scanner::QuotedString() {
  if (Peek() != '"') FailExpecting("a quoted string");
  const size_t start = next_;
  const size_t end = EndOfString(start);
  if (!ok()) return "";
  std::string value;
  std::string error;
  if (!absl::CUnescape(Take(end - start).substr(1, end - start - 2), &value,
                       &error)) {
    FailAt(start, Printable(error));
  }
  return value;
}

std::string_view Scanner::Balanced() {
  const size_t start = offset();
  size_t end = start;
  int64_t depth = 0;
  // JSON and MLIR dictionaries may hold other brackets that do not pair up.
  const bool only_braces = Peek() == '{';
  while (ok() && end < text_.size()) {
    const char c = text_[end];
    const bool opens = c == '{' || (!only_braces && (c == '(' || c == '['));
    const bool closes = c == '}' || (!only_braces && (c == ')' || c == ']'));
    if (depth == 0 &&
        (closes || c == ',' || c == '/' || absl::ascii_isspace(c) ||
         (only_braces && end > start))) {
      break;
    }
    if (opens) ++depth;
    if (closes) --depth;
    end = c == '"' ? EndOfString(end) : end + 1;
  }
  if (depth > 0) FailAt(start, "the bracket is never closed");
  if (end == start) FailExpecting("a value");
  return Take(end - start);
}

std::string_view Scanner::RawString() {
  const std::string_view quote = Peek() == '"' ? "\"" : "'";
  Expect(quote);
  const size_t start = end_;
  const size_t close = text_.find(quote, start);
  if (close == std::string_view::npos) FailAt(start, "the string never ends");
  Rewind(close + 1);
  return ok() ? text_.substr(start, close - start) : "";
}

std::string_view Scanner::Until(char c) {
  const size_t end = text_.find(c, offset());
  if (end == std::string_view::npos) {
    FailExpecting(absl::StrCat("'", std::string_view(&c, 1), "'"));
  }
  return Take(end - next_);
}

void Scanner::List(std::string_view open, std::string_view close,
                   absl::FunctionRef<void()> item) {
  Expect(open);
  if (Accept(close)) return;
  Nested([&] {
    do {
      item();
    } while (Accept(","));
  });
  if (!Accept(close)) FailExpecting(absl::StrCat("',' or '", close, "'"));
}

void Scanner::Nested(absl::FunctionRef<void()> body) {
  Check(offset(), budget_.CheckNesting("brackets", depth_ + 1));
  if (!ok()) return;
  ++depth_;
  body();
  --depth_;
}

}  // namespace hlocheck

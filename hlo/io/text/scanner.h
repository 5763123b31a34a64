// Reads the words, numbers and punctuation of HLO text.
//
// The first failure is kept, and from then on the scanner is at the end of its
// text. So a caller needs no error checks, except that a loop must end on
// !ok().

#ifndef HLO_IO_TEXT_SCANNER_H_
#define HLO_IO_TEXT_SCANNER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "hlo/io/budget.h"

namespace hlocheck {

struct TextPosition {
  int32_t line = 1;
  int32_t column = 1;
};

// "file:line:column: message", then that line with a caret under the column.
absl::Status ErrorInText(std::string_view file, std::string_view text,
                         TextPosition position, std::string_view message);

class Scanner {
 public:
  Scanner(std::string_view file, std::string_view text,
          const ReadLimits& limits = {});

  ReadBudget& budget() { return budget_; }

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  void Fail(std::string_view message) { FailAt(offset(), message); }
  void FailAt(size_t offset, std::string_view message);
  // Fails as Unimplemented: the text may be right for a later XLA.
  void LackAt(size_t offset, std::string_view what);
  // Fails unless `status` is OK.
  void Check(size_t offset, const absl::Status& status);
  // Fails with "expected `what`, found ...".
  void FailExpecting(std::string_view what);

  // Of the next token. All that follows skips blanks and comments first.
  size_t offset();
  void Rewind(size_t offset);
  TextPosition PositionOf(size_t offset);
  // From `offset` to the end of the last token.
  std::string_view Since(size_t offset) const;
  bool AtEnd() { return offset() == text_.size(); }
  // '\0' at the end.
  char Peek();
  // Whether `c` follows the last token with no blank between.
  bool Touches(char c) const { return end_ < text_.size() && text_[end_] == c; }

  bool Accept(std::string_view punctuation);
  void Expect(std::string_view punctuation);
  bool AcceptWord(std::string_view word);

  // Letters, digits and "_.-", or empty if none follows.
  std::string_view PeekWord();
  std::string_view Word();
  // A word, without the % that it may start with.
  std::string_view Name();
  int64_t Integer();
  // The characters of a number, sign and exponent included, or of inf or true.
  std::string_view NumberText();
  std::string QuotedString();
  // Up to the next blank, comma or closing bracket outside brackets and quotes.
  std::string_view Balanced();
  // A string in 'single' or "double" quotes, as written.
  std::string_view RawString();
  // Up to `c`, which is left unread.
  std::string_view Until(char c);

  // open, item, comma, item..., close.
  void List(std::string_view open, std::string_view close,
            absl::FunctionRef<void()> item);
  // Runs `body` one level deeper.
  void Nested(absl::FunctionRef<void()> body);

 private:
  std::string_view Take(size_t length);
  size_t EndOfString(size_t quote);

  std::string_view file_;
  std::string_view text_;
  ReadBudget budget_;
  size_t end_ = 0;   // Of the last token.
  size_t next_ = 0;  // At or after end_; only blanks and comments lie between.
  int64_t depth_ = 0;
  // Where PositionOf got to, so that a pass through the file is linear.
  size_t counted_ = 0;
  TextPosition counted_position_;
  absl::Status status_;
};

}  // namespace hlocheck

#endif  // HLO_IO_TEXT_SCANNER_H_

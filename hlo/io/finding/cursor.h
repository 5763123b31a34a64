// A place in text whose lines may all start with a margin, such as the prefix
// of a log or the "> " of a quoted mail. Moving on passes over the margins.
//
// Unlike Scanner, a cursor never fails, and is cheap to copy for a look ahead.

#ifndef HLO_IO_FINDING_CURSOR_H_
#define HLO_IO_FINDING_CURSOR_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hlocheck {

bool IsNameCharacter(char c);
// From `offset` up to the end of its line.
std::string_view RestOfLine(std::string_view text, size_t offset);
// Up to the first `quote` that no backslash escapes, or the end of the line.
size_t StringLength(std::string_view text, std::string_view quote);

// How much of `line` its margin takes. Margins are alike if they differ only in
// their numbers and blanks.
std::optional<size_t> MarginLength(std::string_view line,
                                   std::string_view margin);

class Cursor {
 public:
  // At the start, with no margin. It and its copies count in `work` about how
  // many characters they have read.
  Cursor(std::string_view text, int64_t& work) : text_(text), work_(&work) {}
  // At `offset`, with the margin that its line shares with the next few.
  Cursor(std::string_view text, size_t line_start, size_t offset,
         int64_t& work);

  size_t offset() const { return offset_; }
  std::string_view margin() const { return margin_; }
  std::string_view rest() const { return text_.substr(offset_); }
  std::string_view Since(size_t start) const {
    return text_.substr(start, offset_ - start);
  }

  // Passes over blanks, comments and margins. Gives whether a line ended.
  bool SkipBlanks();
  // All that follows calls SkipBlanks first.
  bool AtEnd();
  bool At(std::string_view token);
  bool Accept(std::string_view token);
  bool AcceptWord(std::string_view word);
  // Letters, digits and "_.-", after a % if there is one. May be empty.
  std::string_view Name();
  // A name, a string, a character, or brackets with all that they hold. Gives
  // false, at the end of the text, if those are never closed.
  bool SkipItem();
  void SkipToEnd() { offset_ = text_.size(); }

  // Since(start), on the lines and in the columns that it has in the text, with
  // blanks in place of the margins.
  std::string CutOut(size_t start) const;

 private:
  void SkipToken();
  void Advance(size_t length);

  std::string_view text_;
  std::string_view margin_;
  size_t offset_ = 0;
  int64_t* work_;
};

}  // namespace hlocheck

#endif  // HLO_IO_FINDING_CURSOR_H_

#include "hlo/io/finding/finder.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "hlo/io/finding/cursor.h"
#include "hlo/io/finding/extent.h"
#include "hlo/io/finding/string_literal.h"

namespace hlocheck {
namespace {

// Of strings in strings.
constexpr int kDeepest = 3;
// Trying a place may read on to the end of the text, so that trying all of them
// could take quadratic time. Real text stays far below this many readings.
constexpr int64_t kMostReadings = 64;
constexpr int64_t kFreeWork = 1 << 16;

// The weakest first. Prose may quote a part of a module beside the whole, and a
// test may have what it expects in comments.
enum class Claim : uint8_t { kInstruction, kComment, kComputations, kModule };

struct Candidate {
  Claim claim = Claim::kModule;
  int64_t line = 0;
  absl::StatusOr<FoundModule> module{};
};

// Puts blanks in place of a terminal's colours and a web page's fixed spaces,
// and ends lines with \n.
std::string WithoutDecoration(std::string_view decorated) {
  std::string text(absl::StripPrefix(decorated, "\xEF\xBB\xBF"));
  if (!absl::StrContains(text, '\n')) std::ranges::replace(text, '\r', '\n');
  for (size_t at = 0; (at = text.find("\xC2\xA0", at)) != text.npos;)
    text.replace(at, 2, "  ");
  for (size_t at = 0; (at = text.find("\x1B[", at)) != text.npos; ++at) {
    const size_t last = text.find_first_not_of("0123456789;", at + 2);
    if (last != text.npos && (text[last] == 'm' || text[last] == 'K'))
      std::fill(text.begin() + at, text.begin() + last + 1, ' ');
  }
  return text;
}

// Whether an escape follows what could be the start of a module. A path on
// Windows has backslashes too.
bool HasEscapedModule(std::string_view string, std::string_view escape) {
  size_t first = string.find('{');
  for (const std::string_view word : {"HloModule ", "#loc", "func.func "})
    first = std::min(first, string.find(word));
  return string.find(escape, first) != string.npos;
}

bool IsComment(std::string_view line) {
  return absl::StripLeadingAsciiWhitespace(line).starts_with("//");
}

// Whether a line ends as those inside a module do.
bool EndsLikeHlo(std::string_view line) {
  line = absl::StripTrailingAsciiWhitespace(line);
  return line.ends_with('}') ||
         (absl::StrContains(line, ", ") &&
          absl::StrContains(line.substr(line.rfind(' ') + 1), '='));
}

bool StartsWithAttribute(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  const size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
  return end > 0 && end != text.npos && text[end] == '=';
}

class Finder {
 public:
  Finder(std::string_view text, std::string_view place, int64_t first_line,
         int depth)
      : text_(WithoutDecoration(text)),
        place_(place),
        first_line_(first_line),
        depth_(depth),
        line_(LineAt(0, first_line)) {}

  // The strongest candidate, or why it cannot be trusted.
  std::optional<Candidate> Find() && {
    for (size_t at = 0; at < text_.size() && !IsSettled(); at = TryAt(at)) {
      MoveTo(at);
      if (work_ / kMostReadings > std::ssize(text_) + kFreeWork) {
        return Candidate{Claim::kModule, line_.number,
                         Error(line_.number,
                               "too much of this text looks like the start of "
                               "a module; save the module alone")};
      }
    }
    if (!best_ || !best_->module.ok()) return std::move(best_);
    if (rival_line_ > 0 && best_->claim == Claim::kInstruction) {
      best_->module = Error(rival_line_,
                            "several instructions need a computation around "
                            "them: ENTRY main { ... }");
    } else if (rival_line_ > 0) {
      best_->module =
          Error(best_->line,
                absl::StrCat(
                    "there are two modules or more, one here and one on line ",
                    rival_line_, "; keep one in the file"));
    } else if (stray_line_ > 0) {
      best_->module = Stray(stray_line_, best_->line);
    }
    return std::move(best_);
  }

 private:
  struct Line {
    size_t end() const { return start + text.size(); }

    size_t start = 0;
    std::string_view text{};
    int64_t number = 0;
    // Most lines of a long log have neither, and their words need no look.
    bool has_brace = false;
    bool has_shape = false;
    // Quotes before this offset are inside a string, or close it.
    size_t string_end = 0;
    bool has_instruction = false;
  };

  Line LineAt(size_t start, int64_t number) const {
    const std::string_view text = RestOfLine(text_, start);
    return {.start = start,
            .text = text,
            .number = number,
            .has_brace = absl::StrContains(text, '{'),
            .has_shape =
                absl::StrContains(text, '[') && absl::StrContains(text, '(')};
  }

  void MoveTo(size_t offset) {
    while (offset > line_.end()) {
      if (!absl::StripAsciiWhitespace(line_.text).empty())
        earlier_lines_ = {line_, earlier_lines_[0]};
      line_ = LineAt(line_.end() + 1, line_.number + 1);
    }
  }

  // Of the first token at or after `in`.
  int64_t LineNumberOf(Cursor in) const {
    in.SkipBlanks();
    return line_.number + std::ranges::count(in.Since(line_.start), '\n');
  }

  bool IsSettled() const {
    return best_ && best_->claim == Claim::kModule &&
           (rival_line_ > 0 || !best_->module.ok());
  }

  absl::Status Error(int64_t line, std::string_view message) const {
    return absl::InvalidArgumentError(
        absl::StrCat(place_, ":", line, ": ", message));
  }

  absl::Status Stray(int64_t line, int64_t module_line) const {
    return Error(
        line, absl::StrCat(
                  "this looks like a part of the module on line ", module_line,
                  ", but is outside it; the module is damaged or cut off"));
  }

  // `make` is called only if the candidate is the best so far.
  void Offer(Claim claim, int64_t line,
             absl::FunctionRef<absl::StatusOr<FoundModule>()> make) {
    if (!best_ || claim > best_->claim) {
      best_ = Candidate{claim, line, make()};
      rival_line_ = stray_line_ = 0;
      may_go_on_ = false;
    } else if (claim == best_->claim && rival_line_ == 0) {
      rival_line_ = line;
    } else if (may_go_on_ && stray_line_ == 0 && claim != Claim::kComment) {
      stray_line_ = line;
    }
  }

  // Each Try gives where to go on.
  size_t TryAt(size_t at) {
    const std::string_view rest = line_.text.substr(at - line_.start);
    if (rest.empty()) return at + 1;
    if (at == line_.start &&
        HasEscapedModule(rest.substr(0, rest.find_first_of("\"'")), "\\n")) {
      return TryString(at, "");
    }
    if (const std::string_view quote = QuoteAt(at); !quote.empty()) {
      const std::string_view inside = rest.substr(quote.size());
      const std::string_view string =
          inside.substr(0, StringLength(inside, quote));
      // Three quotes may hold lines of HLO, which has escapes of its own.
      const bool is_escaped =
          string.size() < inside.size()
              ? HasEscapedModule(string, "\\n") ||
                    HasEscapedModule(string, "\\\"") ||
                    string.starts_with("HloModule ")
              : quote.size() == 1 && HasEscapedModule(string, "\\n");
      if (is_escaped) return TryString(at + quote.size(), quote);
      line_.string_end = at + string.size() + 2 * quote.size();
    }
    const char before = at > 0 ? text_[at - 1] : ' ';
    if (absl::ascii_isspace(rest[0]) || rest[0] == '/' || before == '%' ||
        (IsNameCharacter(before) && before != '-')) {
      return at + 1;
    }
    const Cursor on_line(rest, work_);
    if (rest.starts_with("HloModule ") ||
        ((rest.starts_with("ENTRY ") ||
          (line_.has_brace && AtComputationHead(on_line))) &&
         AtComputation(CursorAt(at)))) {
      return TryHlo(at);
    }
    if (AtMlir(on_line)) return TryMlir(at);
    if (line_.has_shape && AtInstruction(on_line)) return TryInstruction(at);
    return at + 1;
  }

  // What starts in a comment ends with the comment, as a FileCheck line does.
  Cursor CursorAt(size_t at) {
    if (!IsComment(line_.text)) return {text_, line_.start, at, work_};
    comment_end_ = std::max(comment_end_, line_.end());
    while (comment_end_ < text_.size()) {
      const std::string_view next = RestOfLine(text_, comment_end_ + 1);
      work_ += std::ssize(next);
      if (!IsComment(next) && !absl::StripAsciiWhitespace(next).empty()) break;
      comment_end_ += next.size() + 1;
    }
    return {std::string_view(text_).substr(0, comment_end_), line_.start, at,
            work_};
  }

  // The one that opens a string here, if any.
  std::string_view QuoteAt(size_t at) const {
    const std::string_view rest = std::string_view(text_).substr(at);
    if (at < line_.string_end || (rest[0] != '"' && rest[0] != '\'')) return "";
    // b'...' is one, and it's is none.
    if (rest[0] == '\'' && at >= 2 && absl::ascii_isalnum(text_[at - 1]) &&
        absl::ascii_isalnum(text_[at - 2])) {
      return "";
    }
    return rest.substr(0, rest.starts_with(std::string(3, rest[0])) ? 3 : 1);
  }

  size_t TryString(size_t start, std::string_view quote) {
    const StringLiteral literal =
        ReadStringLiteral(text_, line_.start, start, quote);
    if (depth_ == kDeepest) return literal.end;
    std::optional<Candidate> found =
        Finder(literal.value,
               literal.keeps_lines
                   ? place_
                   : absl::StrCat(place_, ":", line_.number, ": in the string"),
               literal.keeps_lines ? line_.number : 1, depth_ + 1)
            .Find();
    if (found) {
      Offer(found->claim, literal.keeps_lines ? found->line : line_.number,
            [&] { return std::move(found->module); });
    }
    return literal.end;
  }

  FoundModule Cut(const Cursor& end, size_t start, bool is_mlir = false) const {
    return {is_mlir, end.CutOut(start).insert(0, first_line_ - 1, '\n'),
            place_};
  }

  Claim UnlessInComment(Claim claim) const {
    return IsComment(line_.text) ? Claim::kComment : claim;
  }

  // The line before, if it looks like the module's own and nothing parts them.
  const Line* LostTop(const Cursor& in, size_t start) const {
    auto own_text = [&](std::string_view line) {
      return absl::StripAsciiWhitespace(
          line.substr(MarginLength(line, in.margin()).value_or(0)));
    };
    if (!own_text(line_.text.substr(0, start - line_.start)).empty())
      return nullptr;
    const Line& line = earlier_lines_[own_text(earlier_lines_[0].text).empty()];
    const std::string_view text = own_text(line.text);
    return !IsComment(text) && (line.has_instruction || EndsLikeHlo(text))
               ? &line
               : nullptr;
  }

  size_t TryHlo(size_t start) {
    Cursor in = CursorAt(start);
    const bool has_header = in.At("HloModule ");
    const Extent extent = SkipHlo(in);
    if (extent == Extent::kNone) return start + 1;
    const bool lacks_entry = extent == Extent::kWithoutEntry;
    const bool surely_ends = Cursor(in).AtEnd() || AtClosingQuote(in);
    const Claim claim = UnlessInComment(
        has_header || !lacks_entry ? Claim::kModule : Claim::kComputations);
    const bool is_first = !best_ || claim > best_->claim;
    Offer(claim, line_.number, [&]() -> absl::StatusOr<FoundModule> {
      if (const Line* top = has_header ? nullptr : LostTop(in, start))
        return Stray(top->number, line_.number);
      if (surely_ends) return Cut(in, start);
      if (!lacks_entry) {
        if (AtInstruction(in) || Cursor(in).At("}"))
          return Stray(LineNumberOf(in), line_.number);
        return Cut(in, start);
      }
      if (absl::StrContains(in.rest(), "ENTRY ") &&
          !absl::StrContains(in.rest(), "HloModule ")) {
        // The parser can say best what is wrong on the way there.
        in.SkipToEnd();
        return Cut(in, start);
      }
      return Error(
          LineNumberOf(in),
          absl::StrCat("this is no HLO, but the module on line ", line_.number,
                       " has had no ENTRY yet; it is damaged or cut off"));
    });
    if (is_first) may_go_on_ = extent != Extent::kWhole && !surely_ends;
    return in.offset();
  }

  size_t TryMlir(size_t start) {
    Cursor in = CursorAt(start);
    if (SkipMlir(in) == Extent::kNone) return std::max(start + 1, in.offset());
    Offer(UnlessInComment(Claim::kModule), line_.number,
          [&] { return Cut(in, start, /*is_mlir=*/true); });
    return in.offset();
  }

  size_t TryInstruction(size_t start) {
    line_.has_instruction = true;
    Cursor in = CursorAt(start);
    if (SkipInstruction(in) == Extent::kUnclosed) return line_.end();
    if (IsComment(line_.text) && (!best_ || best_->claim != Claim::kComment))
      return in.offset();
    Offer(Claim::kInstruction, line_.number,
          [&]() -> absl::StatusOr<FoundModule> {
            if (Cursor(in).At("}") || StartsWithAttribute(in.rest()))
              return Stray(LineNumberOf(in), line_.number);
            return Cut(in, start);
          });
    return in.offset();
  }

  const std::string text_;
  const std::string place_;
  const int64_t first_line_;
  const int depth_;
  int64_t work_ = 0;

  Line line_;
  // The last two that are not blank, the nearest first.
  std::array<Line, 2> earlier_lines_;
  size_t comment_end_ = 0;

  std::optional<Candidate> best_;
  // Whether a later instruction might be the best candidate's own.
  bool may_go_on_ = false;
  int64_t rival_line_ = 0;
  int64_t stray_line_ = 0;
};

}  // namespace

absl::StatusOr<std::optional<FoundModule>> FindModule(std::string_view text,
                                                      std::string_view file) {
  std::optional<Candidate> found = Finder(text, file, 1, 0).Find();
  if (!found) return std::nullopt;
  return std::move(found->module);
}

}  // namespace hlocheck

#include "hlo/io/finding/extent.h"

#include <algorithm>
#include <initializer_list>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "hlo/element_type.h"

namespace hlocheck {
namespace {

bool AtAny(Cursor in, std::initializer_list<std::string_view> tokens) {
  return std::ranges::any_of(
      tokens, [&](std::string_view token) { return in.At(token); });
}

bool AtLineEnd(Cursor in) { return in.SkipBlanks() || in.AtEnd(); }

bool Touches(const Cursor& in, char c) { return in.rest().starts_with(c); }

bool AtShape(Cursor in) {
  constexpr int kDeepestLook = 8;
  int depth = 0;
  while (depth < kDeepestLook && in.Accept("(")) ++depth;
  if (depth > 0 && in.At(")")) return true;
  return ElementTypeFromName(in.Name()).has_value() && in.At("[");
}

bool AcceptAssignment(Cursor& in) {
  in.AcceptWord("ROOT");
  return !in.Name().empty() && in.Accept("=") && !in.At("=");
}

// A layout touches its shape and holds no names, unlike a computation's body.
void SkipShape(Cursor& in) {
  if (!in.At("(")) in.Name();
  in.SkipItem();
  if (Cursor ahead = in;
      Touches(in, '{') && ahead.Accept("{") && !AcceptAssignment(ahead)) {
    in.SkipItem();
  }
}

// Stops before the brace.
bool AcceptComputationHead(Cursor& in) {
  in.AcceptWord("ENTRY");
  if (in.Name().empty()) return false;
  if (in.At("(")) {
    Cursor first = in;
    first.Accept("(");
    if (!first.At(")") && (first.Name().empty() || !first.At(":")))
      return false;
    if (!in.SkipItem() || !in.Accept("->")) return false;
    SkipShape(in);
  }
  return in.At("{");
}

// , NAME=VALUE, any number of times. Leaves `in` right after the last.
void SkipAttributes(Cursor& in) {
  for (Cursor ahead = in; ahead.Accept(",") && AcceptAssignment(ahead);
       in = ahead) {
    do {
      ahead.SkipItem();
    } while (!ahead.rest().empty() && !absl::ascii_isspace(ahead.rest()[0]) &&
             !AtAny(ahead, {",", ")"}) && !AtClosingQuote(ahead));
  }
}

// FileNames and the other tables: a title, and then rows that have numbers.
void SkipStackFrames(Cursor& in) {
  for (const std::string_view title :
       {"FileNames", "FunctionNames", "FileLocations", "StackFrames"}) {
    if (!in.AcceptWord(title)) continue;
    while (!in.AtEnd() && absl::ascii_isdigit(in.rest()[0])) {
      in.Name();
      in.SkipItem();
    }
  }
}

// Gives whether the body has a ROOT, or nothing if it is never closed.
std::optional<bool> SkipBody(Cursor& in) {
  bool has_root = false;
  in.Accept("{");
  while (!in.Accept("}")) {
    has_root |= in.AcceptWord("ROOT");
    if (!in.SkipItem()) return std::nullopt;
  }
  return has_root;
}

enum class MlirItem : uint8_t { kNone, kAlias, kModule, kOther };

MlirItem MlirItemAt(Cursor in) {
  using enum MlirItem;
  if (in.Accept("#") || in.Accept("!"))
    return !in.Name().empty() && in.At("= ") ? kAlias : kNone;
  if (in.At("\"builtin.module\"(")) return kModule;
  if (AtAny(in, {"\"func.func\"(", "\"vhlo.func_v", "\"sdy.mesh\"("}))
    return kOther;
  const std::string_view name = in.Name();
  if (name == "module" || name == "builtin.module") {
    if (in.Accept("@")) in.SkipItem();
    in.AcceptWord("attributes");
    return in.At("{") ? kModule : kNone;
  }
  if (name != "func.func" && name != "sdy.mesh" &&
      !name.starts_with("vhlo.func_v")) {
    return kNone;
  }
  if (!in.At("@")) in.Name();  // Its visibility.
  if (!in.Accept("@") || !in.SkipItem()) return kNone;
  return AtAny(in, {"(", "="}) ? kOther : kNone;
}

// An op or an alias ends with its line, or with its body.
bool SkipMlirItem(Cursor& in) {
  for (bool is_in_angles = false;;) {
    const bool is_body = in.At("{") && !is_in_angles;
    is_in_angles = in.At("<");
    if (!in.SkipItem()) return false;
    if (AtClosingQuote(in) || AtAny(in, {")", "}"})) return true;
    if ((is_body || AtLineEnd(in)) &&
        !AtAny(in, {"{", ": ", "-> ", "loc(", "attributes {"})) {
      return true;
    }
  }
}

}  // namespace

bool AtInstruction(Cursor in) {
  if (Cursor named = in; AcceptAssignment(named)) in = named;
  if (!AtShape(in)) return false;
  SkipShape(in);
  return !AtLineEnd(in) && !in.Name().empty() && Touches(in, '(');
}

bool AtComputation(Cursor in) {
  return AcceptComputationHead(in) && in.Accept("{") && AcceptAssignment(in) &&
         AtShape(in);
}

bool AtComputationHead(Cursor in) { return AcceptComputationHead(in); }

bool AtMlir(Cursor in) { return MlirItemAt(in) != MlirItem::kNone; }

bool AtClosingQuote(Cursor in) {
  if (AtAny(in, {"`", "~~~", "'", R"(""")", "</"})) return true;
  // C++'s )delimiter"
  if (!in.Accept(")")) return false;
  in.Name();
  return Touches(in, '"');
}

Extent SkipHlo(Cursor& in) {
  if (in.AcceptWord("HloModule")) {
    if (in.Name().empty()) return Extent::kNone;
    if (Touches(in, ':')) in.Accept(":");
    const size_t bare = in.offset();
    SkipAttributes(in);
    SkipStackFrames(in);
    // As in "the HloModule below".
    if (Cursor ahead = in; !absl::StrContains(in.Since(bare), '=') &&
                           !(AcceptComputationHead(ahead) &&
                             ahead.Accept("{") && AcceptAssignment(ahead))) {
      return Extent::kNone;
    }
  }
  Extent extent = Extent::kWithoutEntry;
  for (Cursor ahead = in; AcceptComputationHead(ahead); ahead = in) {
    const bool is_entry = Cursor(in).AcceptWord("ENTRY");
    // After the entry, it may be the start of another module.
    if (extent != Extent::kWithoutEntry && (is_entry || !AtComputation(in)))
      break;
    in = ahead;
    const std::optional<bool> has_root = SkipBody(in);
    if (!has_root) return Extent::kUnclosed;
    SkipAttributes(in);
    if (is_entry) extent = *has_root ? Extent::kWhole : Extent::kWithoutRoot;
  }
  return extent;
}

Extent SkipInstruction(Cursor& in) {
  for (;;) {
    const bool is_comma = in.At(",");
    if (!in.SkipItem()) return Extent::kUnclosed;
    if (AtClosingQuote(in) ||
        (AtLineEnd(in) && !is_comma && !Cursor(in).At(",")))
      return Extent::kInstruction;
  }
}

Extent SkipMlir(Cursor& in) {
  const size_t start = in.offset();
  bool has_op = false;
  bool has_module = false;
  for (MlirItem item; (item = MlirItemAt(in)) != MlirItem::kNone;) {
    // Only aliases stand beside a module.
    if (item != MlirItem::kAlias) {
      if (has_module || (has_op && item == MlirItem::kModule)) break;
      has_op = true;
      has_module = item == MlirItem::kModule;
    }
    if (!SkipMlirItem(in)) return has_op ? Extent::kUnclosed : Extent::kNone;
  }
  return has_op && absl::StrContains(in.Since(start), "func") ? Extent::kWhole
                                                              : Extent::kNone;
}

}  // namespace hlocheck

#include "hlo/io/text/attribute_text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/groups_text.h"
#include "hlo/io/text/joined_text.h"
#include "hlo/io/text/known_words.h"
#include "hlo/io/text/packing_text.h"
#include "hlo/io/text/value_text.h"

namespace hlocheck {
namespace {

constexpr std::string_view kDirections[] = {"EQ", "NE", "LT", "LE", "GT", "GE"};

constexpr std::pair<std::string_view, int64_t WindowDim::*> kWindowFields[] = {
    {"size", &WindowDim::size},
    {"stride", &WindowDim::stride},
    {"lhs_dilate", &WindowDim::base_dilation},
    {"rhs_dilate", &WindowDim::window_dilation},
};

// "1_2x3_4" as {{1,2},{3,4}}, each with from `least` to `most` numbers.
Groups ReadPerDimension(Scanner& in, size_t least, size_t most) {
  Groups rows;
  do {
    const size_t start = in.offset();
    Dims& row = rows.emplace_back(1, in.Integer());
    while (in.Touches('_') && in.Accept("_")) row.push_back(in.Integer());
    if (row.size() < least || row.size() > most) {
      in.FailAt(start, "wrong count of numbers for a dimension");
    }
    row.resize(most);
    in.Check(start, in.budget().CheckRank(std::ssize(rows)));
  } while (in.Touches('x') && in.Accept("x"));
  return rows;
}

// One part of "b01f_01io->b01f". A "?" stands for a dimension that only a
// custom-call's target understands.
void ReadLabels(Scanner& in, std::string_view labels, std::string_view letters,
                int64_t& first, int64_t& second, Dims& spatial) {
  const size_t known = labels.size() - std::ranges::count(labels, '?');
  first = labels.find(letters[0]);
  second = labels.find(letters[1]);
  for (char digit = '0'; spatial.size() + 2 < known && digit <= '9'; ++digit) {
    spatial.push_back(labels.find(digit));
  }
  if (first < 0 || second < 0 || std::ranges::count(spatial, -1) > 0 ||
      spatial.size() + 2 != known) {
    in.Fail(absl::StrCat("dim_labels need each of '", letters,
                         "' and the digits from 0 once"));
  }
}

void Read(Scanner& in, bool& value) {
  value = in.AcceptWord("true");
  if (!value && !in.AcceptWord("false")) in.FailExpecting("true or false");
}
void Read(Scanner& in, int64_t& value) { value = in.Integer(); }
void Read(Scanner& in, double& value) {
  const size_t start = in.offset();
  if (!absl::SimpleAtod(in.NumberText(), &value)) {
    in.FailAt(start, "expected a number");
  }
  value = FormatOf(ElementType::kF32).Round(value);  // As XLA keeps it.
}
void Read(Scanner& in, std::string& value) { value = in.QuotedString(); }
void Read(Scanner& in, Dims& value) { value = ReadDims(in); }
void Read(Scanner& in, Keyword& value) { value.word = in.Word(); }
void Read(Scanner& in, Keywords& value) {
  in.List("{", "}", [&] {
    RequireKnownWord(in, NameOf(AttributeId::kOperandPrecision));
    value.push_back({absl::AsciiStrToLower(in.Word())});
  });
}
void Read(Scanner& in, BlockScaling& value) { value = ReadBlockScaling(in); }
void Read(Scanner& in, Sparsity& value) { value = ReadSparsity(in); }
void Read(Scanner& in, Groups& value) { value = ReadGroups(in); }

void Read(Scanner& in, Direction& value) {
  const auto* found = std::ranges::find(kDirections, in.PeekWord());
  if (found == std::end(kDirections)) {
    in.FailExpecting("EQ, NE, LT, LE, GT or GE");
    return;
  }
  in.Word();
  value = static_cast<Direction>(found - kDirections);
}

void Read(Scanner& in, Window& window) {
  in.Expect("{");
  while (in.ok() && !in.Accept("}")) {
    const size_t start = in.offset();
    const std::string_view name = in.Word();
    const auto* field = std::ranges::find(
        kWindowFields, name, [](const auto& f) { return f.first; });
    in.Expect("=");
    if (field == std::end(kWindowFields) && name != "pad" &&
        name != "rhs_reversal") {
      in.LackAt(start, absl::StrCat("the field '", name, "' of a window"));
    }
    const size_t numbers = name == "pad" ? 2 : 1;
    const Groups rows = ReadPerDimension(in, numbers, numbers);
    if (!window.empty() && window.size() != rows.size()) {
      in.FailAt(start, "the window's fields differ in rank");
    }
    if (!in.ok()) return;
    window.resize(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      if (name == "pad") {
        window[i].pad_low = rows[i][0];
        window[i].pad_high = rows[i][1];
      } else if (name == "rhs_reversal") {
        window[i].reversed = rows[i][0] != 0;
      } else {
        window[i].*field->second = rows[i][0];
      }
    }
  }
}

void Read(Scanner& in, Padding& padding) {
  for (const Dims& row : ReadPerDimension(in, 2, 3)) {
    padding.push_back({row[0], row[1], row[2]});
  }
}

void Read(Scanner& in, SliceBounds& bounds) {
  in.List("{", "}", [&] {
    SliceDim& dim = bounds.emplace_back();
    in.Expect("[");
    dim.start = in.Integer();
    in.Expect(":");
    dim.limit = in.Integer();
    if (in.Accept(":")) dim.stride = in.Integer();
    in.Expect("]");
  });
}

void Read(Scanner& in, ConvolutionDims& d) {
  ReadLabels(in, in.Until('_'), "bf", d.input_batch, d.input_feature,
             d.input_spatial);
  in.Expect("_");
  ReadLabels(in, in.Until('-'), "io", d.kernel_input_feature,
             d.kernel_output_feature, d.kernel_spatial);
  in.Expect("->");
  ReadLabels(in, in.Balanced(), "bf", d.output_batch, d.output_feature,
             d.output_spatial);
}

std::string Print(bool value) { return value ? "true" : "false"; }
std::string Print(int64_t value) { return absl::StrCat(value); }
std::string Print(double value) {
  return Literal::FromDoubles(ElementType::kF32, {}, {value})
      .ElementToString(0);
}
std::string Print(const std::string& value) { return Quote(value); }
std::string Print(Direction value) {
  return std::string(kDirections[static_cast<int>(value)]);
}
std::string Print(const Keyword& value) { return value.word; }
std::string Print(const BlockScaling& value) {
  return PrintBlockScaling(value);
}
std::string Print(const Sparsity& value) { return PrintSparsity(value); }
std::string Print(const SliceDim& d) {
  return absl::StrCat("[", d.start, ":", d.limit,
                      d.stride == 1 ? "" : absl::StrCat(":", d.stride), "]");
}
template <typename T>
std::string Print(const std::vector<T>& items) {
  return absl::StrCat(
      "{", JoinText(items, ",", [](const T& item) { return Print(item); }),
      "}");
}

std::string Print(const Padding& padding) {
  const bool interior = std::ranges::any_of(padding, &PadDim::interior);
  return JoinText(padding, "x", [&](const PadDim& d) {
    return absl::StrCat(d.low, "_", d.high,
                        interior ? absl::StrCat("_", d.interior) : "");
  });
}

std::string Print(const Window& window) {
  if (window.empty()) return "{}";
  std::vector<std::string> fields;
  auto add = [&](std::string_view name, auto format) {
    const std::string text = JoinText(window, "x", format);
    if (name == "size" ||
        text != JoinText(Window(window.size()), "x", format)) {
      fields.push_back(absl::StrCat(name, "=", text));
    }
  };
  for (const auto& [name, member] : kWindowFields) {
    add(name, [&](const WindowDim& d) { return d.*member; });
    if (name != "stride") continue;
    add("pad", [](const WindowDim& d) {
      return absl::StrCat(d.pad_low, "_", d.pad_high);
    });
  }
  add("rhs_reversal", [](const WindowDim& d) { return d.reversed ? 1 : 0; });
  return absl::StrCat("{", absl::StrJoin(fields, " "), "}");
}

std::string Print(const ConvolutionDims& d) {
  auto labels = [](std::string_view letters, int64_t first, int64_t second,
                   const Dims& spatial) {
    std::string text(spatial.size() + 2, '?');
    // A proto may hold anything. A label that is left out fails when it is
    // read.
    auto put = [&](int64_t dim, char label) {
      if (dim < 0 || dim >= ReadLimits().max_rank) return;
      if (dim >= std::ssize(text)) text.resize(dim + 1, '?');
      text[dim] = label;
    };
    put(first, letters[0]);
    put(second, letters[1]);
    for (size_t i = 0; i < std::min<size_t>(spatial.size(), 10); ++i) {
      put(spatial[i], '0' + i);
    }
    return text;
  };
  return absl::StrCat(
      labels("bf", d.input_batch, d.input_feature, d.input_spatial), "_",
      labels("io", d.kernel_input_feature, d.kernel_output_feature,
             d.kernel_spatial),
      "->", labels("bf", d.output_batch, d.output_feature, d.output_spatial));
}

}  // namespace

AttributeValue ReadAttribute(Scanner& in, AttributeId id) {
  AttributeValue value = DefaultValue(id);
  if (std::holds_alternative<Keyword>(value) || id == AttributeId::kDirection)
    RequireKnownWord(in, NameOf(id));
  std::visit([&](auto& alternative) { Read(in, alternative); }, value);
  if (id == AttributeId::kAlgorithm || id == AttributeId::kDistribution) {
    absl::AsciiStrToLower(&std::get<Keyword>(value).word);
  }
  return value;
}

void RespellOrder(ElementType compared, Attributes& compare) {
  const std::string& word = compare.Get(attr::kComparisonOrder).word;
  const bool is_inexact = IsFloat(ComponentType(compared));
  if (word == (is_inexact ? "PARTIAL" : "TOTAL")) {
    compare.Erase(AttributeId::kComparisonOrder);
  } else if (word == "TOTAL") {
    SetOrder(Order::kTotal, compare);
  }
}

std::string PrintAttribute(const AttributeValue& value) {
  return std::visit([](const auto& alternative) { return Print(alternative); },
                    value);
}

}  // namespace hlocheck

#include "hlo/io/text/metadata_text.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/text/annotation_text.h"
#include "utf8_validity.h"

namespace hlocheck {
namespace {

// A path may have any bytes, but XLA's protos hold only UTF-8.
std::string QuoteAsUtf8(std::string_view text) {
  std::string valid;
  for (size_t length;
       (length = utf8_range::SpanStructurallyValid(text)) < text.size();) {
    absl::StrAppend(&valid, text.substr(0, length), "\uFFFD");
    text.remove_prefix(length + 1);
  }
  return Quote(valid.append(text));
}

template <typename Row>
using IntegerField = std::pair<std::string_view, int64_t Row::*>;

constexpr IntegerField<StackFrames::Location> kLocationFields[] = {
    {"file_name_id", &StackFrames::Location::file_name_id},
    {"function_name_id", &StackFrames::Location::function_name_id},
    {"line", &StackFrames::Location::line},
    {"end_line", &StackFrames::Location::end_line},
    {"column", &StackFrames::Location::column},
    {"end_column", &StackFrames::Location::end_column},
};
constexpr IntegerField<StackFrames::Frame> kFrameFields[] = {
    {"file_location_id", &StackFrames::Frame::file_location_id},
    {"parent_frame_id", &StackFrames::Frame::parent_frame_id},
};

void ReadTable(Scanner& in, std::string_view title,
               absl::FunctionRef<void()> read_row) {
  if (!in.AcceptWord(title)) in.FailExpecting(title);
  while (absl::ascii_isdigit(in.Peek())) {
    in.Integer();
    read_row();
  }
}

template <typename Row, size_t N>
Row ReadRow(Scanner& in, const IntegerField<Row> (&fields)[N]) {
  Row row;
  ReadFields(in, [&](std::string_view name) {
    const int64_t value = in.Integer();
    for (const auto& [field, member] : fields) {
      if (field == name) row.*member = value;
    }
  });
  return row;
}

void AppendNames(std::string& out, std::string_view title,
                 const std::vector<std::string>& names) {
  absl::StrAppend(&out, title, "\n");
  for (size_t i = 0; i < names.size(); ++i) {
    absl::StrAppend(&out, i + 1, " ", QuoteAsUtf8(names[i]), "\n");
  }
  out += "\n";
}

template <typename Row, size_t N>
void AppendRows(std::string& out, std::string_view title,
                const std::vector<Row>& rows,
                const IntegerField<Row> (&fields)[N]) {
  absl::StrAppend(&out, title, "\n");
  for (size_t i = 0; i < rows.size(); ++i) {
    absl::StrAppend(&out, i + 1, " {");
    for (const auto& [field, member] : fields) {
      absl::StrAppend(&out, field, "=", rows[i].*member, " ");
    }
    out.back() = '}';
    out += "\n";
  }
  out += "\n";
}

}  // namespace

Metadata ReadMetadata(Scanner& in) {
  Metadata metadata;
  ReadFields(in, [&](std::string_view name) {
    if (name == "op_name") {
      metadata.op_name = in.QuotedString();
    } else if (name == "source_file") {
      metadata.source_file = in.QuotedString();
    } else if (name == "source_line") {
      metadata.source_line = in.Integer();
    } else if (name == "stack_frame_id") {
      metadata.stack_frame_id = in.Integer();
    } else {
      metadata.other.emplace_back(name, in.Balanced());
    }
  });
  return metadata;
}

std::string PrintMetadata(const Metadata& metadata) {
  std::string text;
  auto append_string = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) {
      absl::StrAppend(&text, " ", name, "=", QuoteAsUtf8(value));
    }
  };
  auto append_integer = [&](std::string_view name, int64_t value) {
    if (value != 0) absl::StrAppend(&text, " ", name, "=", value);
  };
  append_string("op_name", metadata.op_name);
  append_string("source_file", metadata.source_file);
  append_integer("source_line", metadata.source_line);
  append_integer("stack_frame_id", metadata.stack_frame_id);
  for (const auto& [name, value] : metadata.other) {
    absl::StrAppend(&text, " ", name, "=", value);
  }
  if (text.empty()) return text;
  text[0] = '{';
  return text + "}";
}

StackFrames ReadStackFrames(Scanner& in) {
  StackFrames tables;
  ReadTable(in, "FileNames",
            [&] { tables.file_names.push_back(in.QuotedString()); });
  ReadTable(in, "FunctionNames",
            [&] { tables.function_names.push_back(in.QuotedString()); });
  ReadTable(in, "FileLocations",
            [&] { tables.locations.push_back(ReadRow(in, kLocationFields)); });
  ReadTable(in, "StackFrames",
            [&] { tables.frames.push_back(ReadRow(in, kFrameFields)); });
  // XLA writes the parent one too high.
  for (StackFrames::Frame& frame : tables.frames) {
    frame.parent_frame_id = std::max<int64_t>(frame.parent_frame_id, 1) - 1;
  }
  return tables;
}

std::string PrintStackFrames(const StackFrames& tables) {
  std::vector<StackFrames::Frame> frames = tables.frames;
  for (StackFrames::Frame& frame : frames) ++frame.parent_frame_id;
  std::string text;
  AppendNames(text, "FileNames", tables.file_names);
  AppendNames(text, "FunctionNames", tables.function_names);
  AppendRows(text, "FileLocations", tables.locations, kLocationFields);
  AppendRows(text, "StackFrames", frames, kFrameFields);
  return text;
}

}  // namespace hlocheck
